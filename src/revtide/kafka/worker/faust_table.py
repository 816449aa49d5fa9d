"""Faust tables that hold a stage's parts, by partition, with a changelog record for each part."""

from collections.abc import Iterable
from typing import Any

import faust
from faust.types import TP, EventT

from revtide.kafka.hooks.consuming import run_of
from revtide.kafka.hooks.decoding import Run
from revtide.kafka.layout import Layout
from revtide.kafka.lease import halt
from revtide.kafka.outbox import Outbox
from revtide.kafka.private_records import ORIGIN, part_key, part_named
from revtide.stages.table import MemoryTable, Parts


class TablePartition(MemoryTable):
    """What a stage sees. Each change also goes into the outbox, for the changelog."""

    def __init__(self, changelog: TP, outbox: Outbox) -> None:
        super().__init__()
        self.changelog, self._outbox = changelog, outbox
        self.offset = -1
        """Of the last changelog record that this reflects."""
        self.restored = True
        """Set when recovery changes it, which outdates whatever was computed from it."""

    def write(self, owner: str, parts: Parts) -> None:
        held = self.parts(owner)
        self._outbox.records[self.changelog] += [
            (part_key(owner, name), value, None) for name, value in parts.items() if value != held.get(name)
        ]
        super().write(owner, parts)

    def restore(self, run: Run) -> None:
        if run.start > self.offset + 1:
            halt(f"recovery skipped part of {run.source.topic}")
        for record in run.records():
            if record.offset > self.offset:
                owner, name = part_named(record.key)
                if record.key != ORIGIN or not self.part(owner, name):  # Admission judges by the first one.
                    super().write(owner, {name: record.value})
                self.offset, self.restored = record.offset, True


class StageTable(faust.Table[str, bytes]):
    """Faust assigns its partitions together with the agents', and replays its changelog after a rebalance."""

    def __init__(self, app: faust.App, stage: str, layout: Layout, outbox: Outbox) -> None:
        changelog = app.topic(
            layout.changelog(stage),
            key_serializer="raw",
            value_serializer="raw",
            acks=False,
            allow_empty=True,
        )
        # A buffer of 1 would make Faust go on reading the changelog after recovery.
        super().__init__(app, name=stage, changelog_topic=changelog, recovery_buffer_size=2)
        self._changelog, self._outbox = layout.changelog(stage), outbox
        self.held: dict[int, TablePartition] = {}

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        self.held = {
            source.partition: self.held.get(source.partition) or TablePartition(source, self._outbox)
            for source in assigned
            if source.topic == self._changelog
        }

    def persisted_offset(self, tp: TP) -> int:
        """Recovery resumes here, so a partition that stays is not read again."""
        return self.held[tp.partition].offset if tp.partition in self.held else -1

    async def on_changelog_event(self, event: EventT[Any]) -> None:
        run = run_of(event)
        try:
            if run.source.partition in self.held:
                self.held[run.source.partition].restore(run)
        except Exception as error:  # Faust would log it, and go on without the records.
            halt(f"{run.source.topic} holds a record that cannot be read: {error!r}")

    def apply_changelog_batch(self, batch: Iterable[EventT[Any]]) -> None:
        """Each run was applied as it came."""
