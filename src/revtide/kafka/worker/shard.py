"""Every stage for one partition number, with the day that they have reached."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date

from revtide.kafka.private_records import MARKER, ORIGIN, Marker, part_named
from revtide.kafka.worker.faust_table import TablePartition
from revtide.kafka.worker.restart import StartAgain
from revtide.kafka.worker.schedule import Schedule
from revtide.stages.recipe import Recipe
from revtide.stages.signals import MARK
from revtide.stages.stage import Processor
from revtide.stages.table import Parts
from revtide.stages.topology import STAGES, open_processor
from revtide.support.batches import in_batches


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
    def __init__(self, tables: Mapping[str, TablePartition], recipe: Recipe) -> None:
        self.stages = {}
        for stage in STAGES:
            table = tables[stage.name]
            if table.part(*part_named(ORIGIN)) != recipe.fingerprint.encode():
                raise StartAgain(
                    f"the table of {stage.name} has lost records, or was filled under other rules"
                )
            self.stages[stage.name] = StagePartition(table, open_processor(stage, table, recipe.rules))
            table.restored = False
        self.scheduled = False
        self._first_table = tables[STAGES[0].name]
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
