"""One reader's way through the store."""

import pickle
import sqlite3
import time
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from tempfile import SpooledTemporaryFile

from pydantic import BaseModel

from revtide.model.change import Change
from revtide.privacy.register import Register
from revtide.runners import LOGS, no_topic
from revtide.stages.topology import KEYED_BY, ROW_TOPICS, TOPICS, Topic
from revtide.store.database import (
    StoreFile,
    StoreThread,
    is_frozen,
    open_file,
    refuse_if_read_only,
    snapshot,
    writing,
)
from revtide.store.log import Log, events_in
from revtide.store.position import position_of
from revtide.store.source import ReadersDay

_RECHECK_SECONDS = 1
"""The clock can change a reader's rows while the store stays as it is."""
_BOOKMARK = "subscriber:"
_CHANGES_AT_ONCE = 1000
_SPOOLED_IN_MEMORY = 32 * 2**20

_Page = tuple[Topic, int, list[tuple[str, bytes | None]]]
"""Keys and values of a topic, and the number up to which it has then been read."""


class Bookmark(BaseModel):
    """Where a subscriber stopped in a topic: a stored format."""

    version: int = 1
    seq: int


class Subscriber:
    """Everything here runs on the reader's thread.

    It holds no snapshot while its consumer has control, since SQLite could not empty its write-ahead log
    for as long as that consumer stalled. So it copies changed rows aside, and pages through the events.
    """

    def __init__(
        self, view: ReadersDay, log: Log, thread: StoreThread, topics: Collection[Topic], group: str | None
    ) -> None:
        self._view, self._log, self._thread, self._group = view, log, thread, group
        own = position.recipe.own_stages if (position := position_of(log.connection)) else {}
        for topic in set(topics).difference(TOPICS, own):
            raise no_topic(topic, own)
        self._topics = [topic for topic in (*ROW_TOPICS, *own, *LOGS) if topic in topics]
        self._seen = dict.fromkeys(self._topics, 0)
        self._continues: set[Topic] = set()
        """Topics of which the consumer already has rows."""
        self._scratch: sqlite3.Connection | None = None
        self._file, self._frozen = StoreFile(thread.path), is_frozen(thread.path)
        self._version, self._checked_at = None, 0.0
        for topic in self._topics:
            if group and (text := self._log.cursor(self._bookmark(topic))):
                self._seen[topic] = Bookmark.model_validate_json(text).seq
                self._continues.add(topic)
        self._saved = dict(self._seen)
        self._named: dict[Topic, set[str]] = {}
        """The keys that the consumer may hold and that may be a login. ``forget`` leaves no deletion."""
        self._register: Register | None = None

    def may_have_news(self) -> bool:
        self._file.refuse_if_gone()
        version = self._log.connection.execute("PRAGMA data_version").fetchone()
        if version == self._version and time.monotonic() - self._checked_at < _RECHECK_SECONDS:
            return False
        self._version, self._checked_at = version, time.monotonic()
        if self._frozen and (connection := open_file(self._thread.path)):  # It would never see a change.
            self._log.connection.close()
            self._log.connection, self._frozen = connection, is_frozen(self._thread.path)
        return True

    def news(self) -> Generator[list[Change], None, None]:
        with SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as spool:
            with snapshot(self._log.connection):
                last_event, pages = self._log.end(), 0
                for page in self._changed():
                    pickle.dump(page, spool)
                    pages += 1
            spool.seek(0)
            for _ in range(pages):
                topic, self._seen[topic], found = pickle.load(spool)
                if found:
                    yield [Change(topic, key, value) for key, value in found]
        while self._seen.get("events", last_event) < last_event:
            yield self._next_events(last_event)

    def save(self) -> None:
        if not self._group or self._seen == self._saved:
            return
        bookmarks = {
            self._bookmark(topic): Bookmark(seq=seq).model_dump_json() for topic, seq in self._seen.items()
        }
        refuse_if_read_only(self._thread.path)
        with writing(self._log.connection, lambda _seconds: not self._thread.stopping):
            self._log.append([], [], bookmarks)
        self._saved = dict(self._seen)

    def _bookmark(self, topic: Topic) -> str:
        return f"{_BOOKMARK}{self._group}:{topic}"

    def _changed(self) -> Iterator[_Page]:
        topics = [topic for topic in self._topics if topic not in LOGS]
        # A group's bookmark means something only among the published rows.
        may_differ = topics and not self._group
        scratch = self._view.recomputed(self._log, topics, self._thread.check) if may_differ else None
        yield from self._forgotten(topics)
        for topic in topics:
            for page in self._rows(topic, scratch):
                if topic in self._named:
                    self._named[topic].update(key for key, _ in page[2] if "#" not in key)
                yield page
        self._scratch = scratch
        self._continues.update(topics)
        if "rejected" in self._topics:
            query = "SELECT seq, key, value FROM rejected WHERE seq > ? ORDER BY seq"
            yield from _in_pages("rejected", self._log.connection.execute(query, [self._seen["rejected"]]))

    def _forgotten(self, topics: list[Topic]) -> Iterator[_Page]:
        known, self._register = self._register, (register := self._log.register())
        if known is None:
            query = "SELECT key FROM rows WHERE topic = ? AND NOT instr(key, '#')"
            for topic in filter(_may_have_logins_as_keys, topics):
                held = self._log.connection.execute(query, [topic]) if topic in self._continues else ()
                self._named[topic] = {key for (key,) in held}
        elif register != known:
            for topic, keys in self._named.items():
                gone = sorted(filter(register.is_key_of_theirs, keys))
                keys.difference_update(gone)
                yield topic, self._seen[topic], [(key, None) for key in gone]

    def _rows(self, topic: Topic, scratch: sqlite3.Connection | None) -> Iterator[_Page]:
        source, seen, continues = scratch or self._log.connection, self._seen[topic], topic in self._continues
        if continues and scratch is not self._scratch:
            query = "SELECT key FROM rows WHERE topic = ? AND (value NOT NULL OR seq > ?)"
            gone = {key for (key,) in (self._scratch or self._log.connection).execute(query, (topic, seen))}
            gone.difference_update(key for (key,) in source.execute(query, (topic, 2**62)))
            seen, continues = 0, False
            yield topic, seen, [(key, None) for key in sorted(gone)]
        # From the start, the topic's index finds its rows. Later, the few new rows are quicker to sift.
        which = "+topic = ?" if continues else "topic = ? AND value NOT NULL"
        numbers = f"SELECT seq FROM rows WHERE seq > ? AND {which}"
        query = f"SELECT seq, key, unpacked(value) FROM rows WHERE seq IN ({numbers})"
        yield from _in_pages(topic, source.execute(f"{query} ORDER BY seq", (seen, topic)))
        yield topic, source.execute("SELECT coalesce(max(seq), 0) FROM rows").fetchone()[0], []

    def _next_events(self, last: int) -> list[Change]:
        """Events are only ever added, so each page can have a snapshot of its own."""
        changes: list[Change] = []
        query = "SELECT seq, key, value FROM event_blocks WHERE seq > ? AND seq <= ? ORDER BY seq"
        connection = self._log.connection
        with snapshot(connection), closing(connection.execute(query, (self._seen["events"], last))) as blocks:
            for self._seen["events"], key, block in blocks:
                changes += [Change("events", key, value) for value in events_in(block)]
                if len(changes) >= _CHANGES_AT_ONCE:
                    return changes
        self._seen["events"] = last
        return changes


def groups_with_rows(log: Log) -> list[str]:
    """Those that may hold a row under a person's login."""
    bookmarks = (name.split(":") for name in log.cursors(_BOOKMARK))
    return sorted({group for _, group, topic in bookmarks if _may_have_logins_as_keys(topic)})


def _may_have_logins_as_keys(topic: Topic) -> bool:
    return topic not in LOGS and not KEYED_BY.get(topic, "").startswith("owner/repo")


def _in_pages(topic: Topic, cursor: sqlite3.Cursor) -> Iterator[_Page]:
    while found := cursor.fetchmany(_CHANGES_AT_ONCE):
        yield topic, found[-1][0], [(key, value) for _, key, value in found]
