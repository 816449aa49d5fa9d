"""What the public topics hold, so that a recomputation sends only differences."""

import sqlite3
from collections.abc import Iterable

from aiokafka import TopicPartition

from revtide.kafka.layout import Layout
from revtide.kafka.tail import Tail
from revtide.model.change import Change
from revtide.stages.encoding import still_holds
from revtide.stages.topics import ROW_TOPICS


class PublishedRows:
    def __init__(self, scratch: sqlite3.Connection, layout: Layout, *, republish: bool) -> None:
        self._scratch, self._layout, self._republish = scratch, layout, republish
        scratch.execute("CREATE TABLE published (topic, key, value, PRIMARY KEY (topic, key))")
        self.outdated: dict[TopicPartition, int] = {}
        """The offsets before which the records must be removed, once every row has been sent again.

        When partitions are added, keys move. No deletion in a key's old partition could help: a reader
        cannot tell whether it came before or after the value in the new one.
        """
        self._sent_whole: set[str] = set()

    async def read(self, tail: Tail) -> None:
        layout = self._layout
        for topic in ROW_TOPICS:
            sources, has_moved = layout.sources(layout.public(topic)), self._republish
            async for records in tail.to_end(sources):
                keyed = [(record.key.decode(errors="replace"), record) for record in records if record.key]
                has_moved = has_moved or any(layout.partition_of(key) != one.partition for key, one in keyed)
                # A deletion in a key's old partition must not hide that the key still needs one.
                self._scratch.executemany(
                    "REPLACE INTO published VALUES (?, ?, ?)",
                    [(topic, key, one.value or (b"" if has_moved else None)) for key, one in keyed],
                )
            if has_moved:
                self._sent_whole.add(topic)
                self.outdated |= await tail.ends(sources)

    def differences(self, rows: Iterable[Change]) -> list[Change]:
        found, query = [], "DELETE FROM published WHERE topic = ? AND key = ? RETURNING value"
        for change in rows:
            ((published,),) = self._scratch.execute(query, change[:2]).fetchall() or [(None,)]
            if (change.value and change.topic in self._sent_whole) or not still_holds(
                published, change.value
            ):
                found.append(change)
        return found

    def leftovers(self) -> list[Change]:
        """Deletions for the rows that ``differences`` was never shown."""
        query = "SELECT topic, key FROM published WHERE value NOT NULL"
        return [Change(topic, key, None) for topic, key in self._scratch.execute(query)]
