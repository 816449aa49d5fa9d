"""Turns what the agents absorbed, and the passing of days, into acknowledged outputs.

The agents share this step because the guarantees rest on its order: rows, handoffs and changelogs in any
order, then the signals that the changelogs allow, and only then the offsets. Faust's own order is not safe;
see docs/architecture.md. It also lets a backlog publish a busy key once, rather than once for each record.
"""

import asyncio
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date

from aiokafka import AIOKafkaProducer

from revtide.kafka.connection import answering
from revtide.kafka.coordination import DAY, DAY_OF_PARTITION, NEWEST_OF_PARTITION, time_note
from revtide.kafka.layout import Layout
from revtide.kafka.outbox import Outbox
from revtide.kafka.worker.agents import hand_off
from revtide.kafka.worker.health import Health
from revtide.kafka.worker.intake import Intake
from revtide.kafka.worker.shard import Shard, StagePartition, StartAgain
from revtide.settings import Settings
from revtide.stages import signals
from revtide.stages.stage import Outputs, Signal, Stage
from revtide.stages.topology import STAGES
from revtide.support.batches import in_batches

_KEYS_AT_ONCE = 100
_MOST_RECORDS_WAITING = 50_000


class CommitStep:
    def __init__(
        self,
        settings: Settings,
        layout: Layout,
        shards: Mapping[int, Shard],
        outbox: Outbox,
        producer: AIOKafkaProducer,
        health: Health,
    ) -> None:
        self._settings, self._layout, self._shards = settings, layout, shards
        self._outbox, self._producer, self._health = outbox, producer, health
        handoffs = [layout.handoff_topics[stage.name] for stage in STAGES if not stage.can_wait]
        self._awaited = {*map(layout.public, layout.row_topics), *handoffs}
        self._signals: list[tuple[StagePartition, list[Signal]]] = []
        self._unconfirmed: list[tuple[StagePartition, list[Signal]]] = []
        """Signals that were sent, in that order."""
        self._began = 0.0
        self._sending: asyncio.Task[None] | None = None

    async def publish(self, stages: Sequence[Stage], intake: Intake) -> None:
        """Sends what subscribers are waiting for, of the keys that these stages' agents have touched."""
        shards = self._shards.values()
        offsets = intake.in_hand([topic for stage in stages for topic in self._layout.inputs(stage)])
        touched = [[shard.stages[stage.name].take_touched() for shard in shards] for stage in stages]
        self._began = self._began or time.perf_counter()
        for stage, keys_by_shard in zip(stages, touched, strict=True):
            for shard, keys in zip(shards, keys_by_shard, strict=True):
                await self._compute(shard.stages[stage.name], keys, shard.day)
        prompt = {shard.stages[stage.name] for stage in stages if not stage.can_wait for shard in shards}
        marked = {stage.table.changelog.topic for stage, _ in self._signals if stage in prompt}
        await self.send(self._awaited | marked)
        if marked:
            await self._send_signals(prompt, self._awaited)
        intake.computed.update(offsets)

    async def finish(self, intake: Intake) -> None:
        """Sends all the rest, after which the offsets may be committed."""
        offsets = dict(intake.computed)
        for number, shard in self._shards.items():
            if shard.marker:
                self._mark(number, shard.day)
        await self._deliver()
        intake.done.update(offsets)
        if self._began:
            self._health.batch_seconds.observe(time.perf_counter() - self._began)
        self._began = 0.0

    async def tick(self, number: int, day: date) -> None:
        shard, today = self._shards[number], day.toordinal()
        if shard.day != today:
            # The next start goes by this note, which a worker with another clock may have set back.
            self._outbox.add_note(DAY, time_note(date.fromordinal(max(shard.day, today))))
            await self.send()
        if shard.day > today:
            raise StartAgain(f"its tables have reached {date.fromordinal(shard.day)}, and the day is {day}")
        for stage in shard.stages.values():
            await self._compute(stage, stage.schedule.take(today), today, shard.day)
        await self._deliver()
        self._mark(number, today)
        self._outbox.add_note(f"{DAY_OF_PARTITION}{number}", time_note(day))
        await self.send()

    async def send(self, only: Collection[str] | None = None) -> None:
        """One request after another, so that the records of each partition keep their order."""
        await self._await_earlier_send()
        await self._send(only)

    async def _await_earlier_send(self) -> None:
        earlier, self._sending = self._sending, None
        if earlier:
            await earlier

    async def _send_meanwhile(self) -> None:
        """Lets the broker take one part of a backlog while the next is computed."""
        waiting = sum(map(len, self._outbox.records.values()))
        if self._sending is None or self._sending.done() or waiting > _MOST_RECORDS_WAITING:
            await self._await_earlier_send()
            self._sending = asyncio.create_task(self._send(None))
        await asyncio.sleep(0)

    async def _send(self, only: Collection[str] | None) -> None:
        if not self._outbox.records:
            return
        async with answering(self._settings):
            written = await self._outbox.send(self._producer, only)
        for shard in self._shards.values():
            for stage in shard.stages.values():
                if (offset := written.get(stage.table.changelog)) is not None:
                    if offset <= stage.table.offset:
                        raise StartAgain(f"the topic {stage.table.changelog.topic} was made anew")
                    stage.table.offset = offset

    async def _compute(
        self, stage: StagePartition, keys: Iterable[str], day: int, since: int | None = None
    ) -> None:
        for some in in_batches(keys, _KEYS_AT_ONCE):
            outputs = stage.processor.publish(some, day, since)
            stage.schedule.update(outputs.due)
            self._route(outputs)
            if outputs.signals:
                self._signals.append((stage, outputs.signals))
            if len(some) == _KEYS_AT_ONCE:
                await self._send_meanwhile()

    def _route(self, outputs: Outputs) -> None:
        self._outbox.add_changes(outputs.rows)
        hand_off(self._outbox, self._layout, outputs.handoffs)

    def _mark(self, number: int, day: int) -> None:
        if (marker := self._shards[number].mark(day)) and marker.newest_event:
            self._outbox.add_note(f"{NEWEST_OF_PARTITION}{number}", time_note(marker.newest_event))

    async def _deliver(self) -> None:
        await self.send()
        await self._send_signals({stage for stage, _ in self._signals})
        sent, self._unconfirmed = self._unconfirmed, []
        for stage, some in sent:
            signals.confirm(stage.table, some)
        await self.send()

    async def _send_signals(
        self, stages: Collection[StagePartition], only: Collection[str] | None = None
    ) -> None:
        """Those of these stages, whose changelogs must have been sent: see ``signals``."""
        going = [entry for entry in self._signals if entry[0] in stages]
        self._signals = [entry for entry in self._signals if entry[0] not in stages]
        for _, some in going:
            self._route(signals.messages(some))
        await self.send(only)
        self._unconfirmed += going
