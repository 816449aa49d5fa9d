"""Keeps the derived tables in step with the events, the day, the rules and the computation."""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from functools import partial

from revtide.model.change import Change
from revtide.model.rules import Rules
from revtide.settings.store import AsOf
from revtide.stages.decoding import FactReader
from revtide.stages.encoding import still_holds
from revtide.stages.pipeline import Pipeline
from revtide.stages.recipe import Recipe
from revtide.stages.stage import Outputs
from revtide.stages.topology import STAGES
from revtide.store.columns import built_in_schemas
from revtide.store.log import Log
from revtide.store.position import Position, newest_day, position_of, resolve_day, store_position
from revtide.store.read_ahead import ReadAhead
from revtide.store.rows import RowWriter
from revtide.store.sqlite_table import SqliteTable
from revtide.support.progress import progress

_BACKFILL = 5000
"""Events at once, above which work is long enough for a progress bar and too large for running sums."""


class Publisher:
    """Writes to the store itself, or for a reader to a scratch file. The caller holds the transaction."""

    def __init__(
        self, log: Log, connection: sqlite3.Connection, rules: Rules, topics: Collection[str] | None = None
    ) -> None:
        self.log, self.connection, self.rules = log, connection, rules
        self._recipe, self._reader = Recipe.current(rules), FactReader(rules)
        self._rows = RowWriter(connection)
        self.ahead = ReadAhead(self._reader)
        self._new_pipeline = partial(Pipeline, partial(SqliteTable, connection), rules, topics)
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
        if before and (before.unfinished or day < before.day or not before.recipe.holds_for(self.rules)):
            before, unconfirmed = None, self._start_over()
        kept, self._kept = self._kept, None  # Running sums must not outlive a rollback.
        pipeline = kept[0] if kept and kept[1:] == (before, self._last_row()) else self._new_pipeline()
        if before is None:
            self._rows.declare(built_in_schemas(), self.rules.windows)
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
        ahead, self.ahead = self.ahead, ReadAhead(self._reader)
        if ahead.start == start:
            for copies in ahead.take():
                check()
                pipeline.take_in(copies)
                self._rows.note_actors(copies)
            start = ahead.end
        del ahead
        with bar("Reading the stored events", after.seq - start) as done:
            for values in self.log.batches_after(start):
                check()
                pipeline.take_in(copies := self._reader.decode(values))
                self._rows.note_actors(copies)
                done(len(values))
        due = {stage: self._due(stage, day) for stage in pipeline.tables} if before else {}
        since = before.day.toordinal() if before else None
        with bar("Aggregating", len(pipeline.touched[STAGES[0].name])) as done:
            for stage, outputs in pipeline.publish(day, due, since, keep_sums=not backfill):
                check()
                yield stage, outputs
                done(len(outputs.due))

    def _borrow_facts(self, pipeline: Pipeline) -> int:
        """Facts do not depend on the day, so a scratch file can take the store's. Up to which event?"""
        position = position_of(self.log.connection)
        if self.connection is self.log.connection or not (position and position.recipe.holds_for(self.rules)):
            return 0
        stored, own = (SqliteTable(file, STAGES[0]) for file in (self.log.connection, self.connection))
        pipeline.touched[STAGES[0].name] |= own.copy_from(stored)
        return position.seq

    def _start_over(self) -> set[tuple[str, str]]:
        """The rows stay for now. Returns their topics and keys."""
        self.connection.execute("DELETE FROM parts")
        self.connection.execute("DELETE FROM due")
        self.connection.execute("DELETE FROM actors")
        return set(self.connection.execute("SELECT topic, key FROM rows WHERE value NOT NULL"))

    def _differences(self, rows: list[Change], unconfirmed: set[tuple[str, str]]) -> list[Change]:
        """Leaves out the rows from before a start-over that still hold."""

        def differs(topic: str, key: str, value: bytes | None) -> bool:
            if (topic, key) not in unconfirmed:
                return True
            unconfirmed.remove((topic, key))
            query = "SELECT value FROM rows WHERE topic = ? AND key = ?"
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
