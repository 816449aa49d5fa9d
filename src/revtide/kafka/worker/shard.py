"""Every stage for one partition number, with the day that they have reached."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date

from revtide.kafka.private_records import MARKER, ORIGIN, Marker, part_named
from revtide.kafka.worker.faust_table import TablePartition
from revtide.stages.recipe import Recipe
from revtide.stages.signals import MARK
from revtide.stages.stage import FIRST_STAGE, Processor, Stage
from revtide.stages.table import Parts
from revtide.stages.topology import open_processor
from revtide.support.batches import in_batches
from revtide.support.errors import RevtideError


class StartAgain(RevtideError):
    """The worker must leave the group and start afresh. What it cannot mend while running, admission can."""


class Schedule:
    """Which keys fall due on which day, so that a tick looks at no others."""

    def __init__(self) -> None:
        self._day_of: dict[str, int] = {}
        self._keys_on: dict[int, set[str]] = {}

    def update(self, due: Mapping[str, int | None]) -> None:
        for key, day in due.items():
            if (before := self._day_of.pop(key, None)) is not None:
                self._keys_on[before].discard(key)
            if day is not None:
                self._day_of[key] = day
                self._keys_on.setdefault(day, set()).add(key)

    def take(self, day: int) -> list[str]:
        """The keys that are due by this day. They leave the schedule."""
        keys = [key for one in list(self._keys_on) if one <= day for key in self._keys_on.pop(one)]
        for key in keys:
            del self._day_of[key]
        return keys


class StagePartition:
    """One stage at work on one partition of its table."""

    def __init__(self, table: TablePartition, processor: Processor) -> None:
        self.table, self.processor, self.schedule = table, processor, Schedule()
        self._touched: dict[str, None] = {}
        """In the order of arrival, which is also their order in memory."""

    def absorb(self, key: str, parts: Parts) -> None:
        for touched in self.processor.absorb(key, parts):
            self._touched[touched] = None

    def take_touched(self) -> Collection[str]:
        touched, self._touched = self._touched, {}
        return touched


class Shard:
    def __init__(self, tables: Mapping[str, TablePartition], recipe: Recipe, stages: Sequence[Stage]) -> None:
        self.stages = {}
        for stage in stages:
            table = tables[stage.name]
            if table.part(*part_named(ORIGIN)) != recipe.fingerprint.encode():
                raise StartAgain(
                    f"the table of {stage.name} has lost records, or was filled under other rules"
                )
            self.stages[stage.name] = StagePartition(
                table, open_processor(stage, table, recipe.rules, stages)
            )
            table.restored = False
        self.scheduled = False
        self._first_table = tables[FIRST_STAGE]
        stored = self._first_table.part(*part_named(MARKER))
        self.marker = Marker.model_validate_json(stored) if stored else None
        self.newest_time = self.marker.newest_time if self.marker else 0

    def stands_on(self, tables: Mapping[str, TablePartition]) -> bool:
        return all(table is self.stages[name].table and not table.restored for name, table in tables.items())

    def schedule(self) -> Iterator[None]:
        """Works out from the tables what falls due when, pausing often for the caller to breathe."""
        for stage in self.stages.values() if self.marker else ():
            for keys in in_batches([key for key in stage.table.owners if not key.startswith(MARK)], 200):
                stage.schedule.update({key: stage.processor.due(key, self.day) for key in keys})
                yield
        self.scheduled = True

    @property
    def day(self) -> int:
        return self.marker.day.toordinal() if self.marker else 0

    def mark(self, day: int) -> Marker | None:
        """Stores the day and the newest event's time. Gives the marker if that changed it."""
        if self.marker and (day, self.newest_time) == (self.day, self.marker.newest_time):
            return None
        marker = self.marker = Marker.of(date.fromordinal(day), self.newest_time)
        owner, name = part_named(MARKER)
        self._first_table.write(owner, {name: marker.model_dump_json().encode()})
        return marker
