"""What was ingested: events, rejected input and cursors. Everything else is derived from the events.

The events of one pull request that arrived together are compressed as one block.
A row of ``event_blocks`` holds the number of its last event, the key, its events' digests one after another,
their newest day, and their JSON. That is either one plain event, or a Zstandard frame of lines.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from hashlib import sha256

from revtide.model.records import EventRecord, decode_event
from revtide.model.rejected import Rejected, reassemble
from revtide.model.rules import Rules
from revtide.privacy.register import Register, read_register
from revtide.stages.days import as_date
from revtide.stages.decoding import FactReader
from revtide.stages.timelines import Timeline
from revtide.store.compression import compressed, unpacked
from revtide.support.batches import in_batches

FEED = "feed:"
"""Starts the name of each cursor that a sink wrote."""
FORGOTTEN = "forgotten"
"""Among the cursors, the name of the register of forgotten people."""
EVENTS_AT_ONCE = 2000
_MOST_AT_ONCE = 20_000
DIGEST_BYTES = 10
_EVENTS_PER_BLOCK = 256


class Block:
    """Making it does the compressing, which then need not be done while the store is locked."""

    def __init__(self, key: str, events: dict[bytes, tuple[EventRecord, bytes]]) -> None:
        """By its digest, each event and its JSON."""
        self.key, self.events = key, events
        records, values = zip(*events.values(), strict=True)
        newest = max([record.day.toordinal() for record in records if record.day], default=None)
        self.records, self.columns = records, (key, b"".join(events), newest, _compressed(values))

    def without(self, stored: Iterable[bytes]) -> "Block | None":
        """``stored`` holds values of the digest column."""
        known = {run[at : at + DIGEST_BYTES] for run in stored for at in range(0, len(run), DIGEST_BYTES)}
        if known.isdisjoint(self.events):
            return self
        fresh = {digest: event for digest, event in self.events.items() if digest not in known}
        return Block(self.key, fresh) if fresh else None


def digest_of(value: bytes) -> bytes:
    return sha256(value).digest()[:DIGEST_BYTES]


def _compressed(values: Iterable[bytes]) -> bytes:
    return compressed(b"\n".join(values))


def in_blocks(events: Iterable[EventRecord]) -> list[Block]:
    by_key: dict[str, dict[bytes, tuple[EventRecord, bytes]]] = defaultdict(dict)
    for event in events:
        value = event.json()
        by_key[event.key][digest_of(value)] = event, value
    return [
        Block(key, dict(some))
        for key, found in by_key.items()
        for some in in_batches(found.items(), _EVENTS_PER_BLOCK)
    ]


def events_in(stored: bytes) -> list[bytes]:
    return unpacked(stored).split(b"\n")


def is_whole(digests: bytes, stored: bytes) -> bool:
    """Format 1 made its digests in another way, and a rewritten block may have a spare one."""
    return stored.startswith(b"{") or digests.startswith(b"".join(map(digest_of, events_in(stored))))


class Log:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def append(
        self, blocks: Sequence[Block], rejected: Sequence[Rejected], cursors: Mapping[str, str]
    ) -> list[EventRecord]:
        """The caller holds the transaction. Gives the events that were new, and leaves the others out."""
        added: list[EventRecord] = []
        seq, known, rows = self.end(), self._digests_like(blocks), []
        for block in blocks:
            if fresh := block.without(known.get(block.key, ())):
                added += fresh.records
                rows.append((seq + len(added), *fresh.columns))
        self.connection.executemany("INSERT INTO event_blocks VALUES (?, ?, ?, ?, ?)", rows)
        self.connection.executemany(
            "INSERT INTO rejected (key, part, value) SELECT ?1, ?2, ?3"
            " WHERE NOT EXISTS (SELECT 1 FROM rejected WHERE key = ?1 AND part = ?2)",
            (
                (part.id, part.part, part.model_dump_json().encode())
                for one in rejected
                for part in one.parts()
            ),
        )
        self.connection.executemany("INSERT OR REPLACE INTO cursors VALUES (?, ?)", cursors.items())
        return added

    def cursor(self, name: str) -> str | None:
        found = self.connection.execute("SELECT value FROM cursors WHERE name = ?", [name]).fetchone()
        return found[0] if found else None

    def cursors(self, prefix: str) -> dict[str, str]:
        query = "SELECT name, value FROM cursors WHERE substr(name, 1, length(?1)) = ?1"
        return dict(self.connection.execute(query, [prefix]))

    def register(self) -> Register:
        return read_register(self.cursor(FORGOTTEN))

    def _digests_like(self, blocks: Sequence[Block]) -> dict[str, list[bytes]]:
        """By key, stored digests among which are all that these blocks repeat."""
        query = "SELECT key, digest FROM event_blocks WHERE key IN (SELECT value FROM json_each(?))"
        arguments: list[str | bytes] = [json.dumps([block.key for block in blocks])]
        if sum(len(block.events) for block in blocks) == 1:  # A live comment need not fetch its thread's.
            query, arguments = f"{query} AND instr(digest, ?)", [*arguments, *blocks[0].events]
        found: dict[str, list[bytes]] = {}
        for key, digests in self.connection.execute(query, arguments):
            found.setdefault(key, []).append(digests)
        return found

    def blocks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Each block's number, and its events."""
        found = self.connection.execute("SELECT seq, value FROM event_blocks")
        return ((seq, events_in(block)) for seq, block in found)

    def rewrite(self, seq: int, change: Callable[[list[bytes]], list[bytes]]) -> None:
        """Replaces a block's events one for one. Each keeps its number, so bookmarks still hold."""
        (block,) = self.connection.execute("SELECT value FROM event_blocks WHERE seq = ?", [seq]).fetchone()
        events = change(events_in(block))
        digests, value = b"".join(map(digest_of, events)), _compressed(events)
        update = "UPDATE event_blocks SET digest = ?, value = ? WHERE seq = ?"
        try:
            self.connection.execute(update, (digests, value, seq))
        except sqlite3.IntegrityError:  # Two copies differed only in what has gone.
            self.connection.execute(update, (digests + digest_of(b"%d" % seq), value, seq))

    def blocks_of(self, keys: Iterable[str]) -> list[bytes]:
        query = "SELECT value FROM event_blocks WHERE key = ? ORDER BY seq"
        return [block for key in keys for (block,) in self.connection.execute(query, [key])]

    def events_of(self, keys: Iterable[str]) -> list[bytes]:
        """Each stored copy under these keys."""
        return [value for block in self.blocks_of(keys) for value in events_in(block)]

    def newest_time(self) -> datetime | None:
        now = datetime.now(UTC)
        newest = "SELECT coalesce(max(day), 1) FROM event_blocks WHERE day <= ?"
        query = f"SELECT value FROM event_blocks WHERE day >= ({newest})"
        blocks = self.connection.execute(query, [now.toordinal()])
        events = (decode_event(value) for (block,) in blocks for value in events_in(block))
        times = [
            event.time or datetime.combine(event.day, time.max, UTC)
            for event in events
            if event.day and event.day <= now.date()
        ]
        return min(max(times), now) if times else None

    def kept(self) -> list[Rejected]:
        found = self.connection.execute("SELECT value FROM rejected ORDER BY seq")
        return list(reassemble(value for (value,) in found))

    def resolve(self, ids: Collection[str]) -> None:
        self.connection.executemany("DELETE FROM rejected WHERE key = ?", ([one] for one in ids))

    def end(self) -> int:
        """The last event's number, which is also how many there are."""
        return int(self.connection.execute("SELECT coalesce(max(seq), 0) FROM event_blocks").fetchone()[0])

    def batches_after(self, seq: int) -> Iterator[list[bytes]]:
        """A long backlog comes grouped by pull request, so that each is stored once."""
        long = self.end() - seq > EVENTS_AT_ONCE
        how = "WHERE +seq > ? ORDER BY key" if long else "WHERE seq > ?"
        batch: list[bytes] = []
        previous = None
        for key, block in self.connection.execute(f"SELECT key, value FROM event_blocks {how}", [seq]):
            if len(batch) >= (_MOST_AT_ONCE if key == previous else EVENTS_AT_ONCE):
                yield batch
                batch = []
            batch += events_in(block)
            previous = key
        if batch:
            yield batch

    def newest_day(self, rules: Rules, today: date) -> date | None:
        """Of merged events: a postponed or excluded event, or a later copy of an old one, does not count."""
        newest, seen, reader = 0, set(), FactReader(rules)
        query = "SELECT key, day FROM event_blocks WHERE day > 0 ORDER BY day DESC"
        for stored_key, day in self.connection.execute(query):
            if min(day, today.toordinal()) <= newest:
                break
            if (key := rules.renamed_id(stored_key)) not in seen:
                seen.add(key)
                events = list(map(decode_event, self.events_of(rules.names_of(key))))
                timeline = Timeline(key, events, reader)
                newest = max([newest, *(one.fact.day for one in timeline.happenings(timeline.state(today)))])
        return as_date(newest)
