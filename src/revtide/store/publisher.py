"""Keeps the derived tables in step with the events, the day, the rules and the computation."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from functools import partial

from revtide.model.change import Change
from revtide.model.keys import repo_of
from revtide.model.records import EventRecord
from revtide.model.rules import Rules, other_name_of
from revtide.model.selection import Scope
from revtide.settings.store import AsOf
from revtide.stages import findings, pull_requests
from revtide.stages.decoding import Copies, FactReader
from revtide.stages.facts import from_parts
from revtide.stages.pipeline import Pipeline
from revtide.stages.recipe import Recipe, described
from revtide.stages.signals import MARK
from revtide.stages.stage import FIRST_STAGE, Outputs, Stage
from revtide.stages.table import pack, still_holds
from revtide.stages.topology import stages_with
from revtide.store.actors import forget_actors, note_actors
from revtide.store.columns import schemas_of
from revtide.store.log import Log
from revtide.store.position import Position, newest_day, position_of, resolve_day, store_position
from revtide.store.rows import RowWriter
from revtide.store.sqlite_table import SqliteTable
from revtide.support.batches import in_batches
from revtide.support.progress import progress

_BACKFILL = 5000
"""Events at once, above which work is long enough for a progress bar and too large for running sums."""
_PARTS_AT_ONCE = 1000
_KEYS_AT_ONCE = 200
MOST_READ_AHEAD = 100_000
"""Events. Their facts take about 20 MB."""


class ReadAhead:
    """Turns a bulk ingest's events into facts while other cores parse the next mail, which saves a tenth.

    It is only a cache, of the events after number ``start`` and up to ``end``.
    """

    def __init__(self, reader: FactReader) -> None:
        self._reader, self.start, self.end = reader, 0, 0
        self._packed: dict[str, list[bytes]] = defaultdict(list)

    def add(self, after: int, events: list[EventRecord]) -> None:
        """Of events that are committed, and follow that number. If another writer came between, it stops."""
        if self.start == self.end:
            self.start = self.end = after
        if after == self.end and after - self.start < MOST_READ_AHEAD:
            for key, facts in self._reader.gather(events).items():
                self._packed[key].append(pack(facts))
            self.end += len(events)

    def take(self) -> Iterator[Copies]:
        for keys in in_batches(sorted(self._packed), _KEYS_AT_ONCE):
            yield {key: from_parts(self._packed.pop(key)) for key in keys}


class Publisher:
    """Writes to the store itself, or for a reader to a scratch file. The caller holds the transaction."""

    def __init__(
        self,
        log: Log,
        connection: sqlite3.Connection,
        rules: Rules,
        topics: Collection[str] | None = None,
        *,
        stages: tuple[str, ...] = (),
        scope: Scope | None = None,
    ) -> None:
        """``stages`` is the user's setting. With ``scope``, only rows by repository come out right."""
        self.log, self.connection, self.rules, self._scope = log, connection, rules.stored, scope or Scope()
        self._recipe, self._reader = Recipe.current(rules, described(stages)), FactReader(self.rules)
        self._rows, self.ahead = RowWriter(connection), ReadAhead(self._reader)
        self._new_pipeline = partial(
            Pipeline, partial(SqliteTable, connection), rules, topics, stages_with(stages), self._is_wanted
        )
        self._kept: tuple[Pipeline, Position, int] | None = None
        """Running sums, with the position and the last row's number for which they hold."""

    def publish(self, as_of: AsOf, *, check: Callable[[], None] = lambda: None) -> None:
        """``check`` is called often, and may raise to abandon the work."""
        before = position_of(self.connection)
        newest = newest_day(self.log, self.rules) if as_of == "latest" else None
        day = resolve_day(as_of, lambda: newest)
        after = Position(
            seq=self.log.end(), day=day, recipe=self._recipe, follows_clock=as_of == "now", newest_day=newest
        )
        if after == before:
            return
        unconfirmed: set[tuple[str, str]] = set()
        if before and (before.unfinished or day < before.day or not self._recipe.goes_on_from(before.recipe)):
            before, unconfirmed = None, self._start_over()
        kept, self._kept = self._kept, None  # Running sums must not outlive a rollback.
        pipeline = kept[0] if kept and kept[1:] == (before, self._last_row()) else self._new_pipeline()
        if before is None:
            self._rows.declare(schemas_of(self._recipe), self.rules.windows)
        for stage, outputs in self._advance(pipeline, before, after, check):
            self._rows.write(self._differences(outputs.rows, unconfirmed))
            self._store_due(stage, outputs.due)
        self._rows.write(Change(topic, key, None) for topic, key in sorted(unconfirmed))
        store_position(self.connection, after)
        self._kept = pipeline, after, self._last_row()

    def _advance(
        self, pipeline: Pipeline, before: Position | None, after: Position, check: Callable[[], None]
    ) -> Iterator[tuple[str, Outputs]]:
        day, backfill = after.day.toordinal(), after.seq - (before.seq if before else 0) > _BACKFILL
        bar = progress if backfill else lambda *_: nullcontext(lambda _amount: None)
        start = before.seq if before else self._borrow_facts(pipeline)
        with bar("Reading the stored events", after.seq - start) as done:
            for copies in self._facts_after(start):
                check()
                pipeline.take_in(copies)
                note_actors(self.connection, copies)
                done(sum(map(len, copies.values())))
        due = {stage: self._due(stage, day) for stage in pipeline.tables} if before else {}
        since = before.day.toordinal() if before else None
        with bar("Aggregating", len(pipeline.touched[FIRST_STAGE])) as done:
            for stage, outputs in pipeline.publish(day, due, since, keep_sums=not backfill):
                check()
                yield stage, outputs
                done(len(outputs.due))

    def _facts_after(self, start: int) -> Iterator[Copies]:
        ahead, self.ahead = self.ahead, ReadAhead(self._reader)
        if ahead.start == start:
            yield from ahead.take()
            start = ahead.end
        yield from map(self._reader.decode, self.log.batches_after(start))

    def _is_wanted(self, key: str) -> bool:
        repo = repo_of(key)
        return not self._scope or self._scope.covers(repo) or self._scope.covers(other_name_of(repo))

    def _borrow_facts(self, pipeline: Pipeline) -> int:
        """Facts and evidence serve any day, so a scratch file can take the store's. Up to which event?"""
        store, position = self.log.connection, position_of(self.log.connection)
        if self.connection is store or not (position and position.recipe.holds_for(self.rules)):
            return 0

        def copied(stage: Stage, wanted: Callable[[str], bool] = bool) -> list[str]:
            owners = SqliteTable(self.connection, stage).copy_from(SqliteTable(store, stage), wanted)
            pipeline.touched[stage.name].update(owners)
            return owners

        if copied(findings.STAGE):
            copied(pull_requests.STAGE, self._is_wanted)
        else:  # A replica keeps no evidence.
            for parts in in_batches(SqliteTable(store, pull_requests.STAGE).everything(), _PARTS_AT_ONCE):
                copies: Copies = defaultdict(list)
                for key, _, value in parts:
                    if not key.startswith(MARK):
                        copies[key] += from_parts([value])
                pipeline.take_in(copies)
        return position.seq

    def _start_over(self) -> set[tuple[str, str]]:
        """The rows stay for now. Returns their topics and keys."""
        self.connection.execute("DELETE FROM parts")
        self.connection.execute("DELETE FROM due")
        forget_actors(self.connection)
        return set(self.connection.execute("SELECT topic, key FROM rows WHERE value NOT NULL"))

    def _differences(self, rows: list[Change], unconfirmed: set[tuple[str, str]]) -> list[Change]:
        """Leaves out the rows from before a start-over that still hold."""

        def differs(topic: str, key: str, value: bytes | None) -> bool:
            if (topic, key) not in unconfirmed:
                return True
            unconfirmed.remove((topic, key))
            query = "SELECT unpacked(value) FROM rows WHERE topic = ? AND key = ?"
            return not still_holds(self.connection.execute(query, (topic, key)).fetchone()[0], value)

        return [change for change in rows if differs(*change)] if unconfirmed else rows

    def _due(self, stage: str, day: int) -> list[str]:
        query = "SELECT key FROM due WHERE stage = ? AND day <= ?"
        return [key for (key,) in self.connection.execute(query, (stage, day))]

    def _last_row(self) -> int:
        return int(self.connection.execute("SELECT coalesce(max(seq), 0) FROM rows").fetchone()[0])

    def _store_due(self, stage: str, due: dict[str, int | None]) -> None:
        many, days = self.connection.executemany, due.items()
        many("INSERT OR REPLACE INTO due VALUES (?, ?, ?)", [(stage, key, day) for key, day in days if day])
        many("DELETE FROM due WHERE stage = ? AND key = ?", [(stage, key) for key, day in days if not day])
