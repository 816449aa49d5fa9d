"""A worker's life: join, work, hand partitions over, stop. Any failure ends the process."""

import asyncio
import gc
import logging
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

from aiokafka.errors import IllegalStateError
from faust.types import TP

from revtide.kafka.connection import answering
from revtide.kafka.coordination import AgreedRecipe
from revtide.kafka.hooks.consuming import Wiring
from revtide.kafka.hooks.producing import before_each_request
from revtide.kafka.layout import Layout
from revtide.kafka.lease import Lease, halt
from revtide.kafka.outbox import Envelopes, Outbox, new_producer
from revtide.kafka.worker.admission import admit, watch_prefix, working_day
from revtide.kafka.worker.agents import Inputs, add_agent, build_app, new_consumer
from revtide.kafka.worker.commit_step import CommitStep
from revtide.kafka.worker.faust_table import StageTable
from revtide.kafka.worker.health import Health
from revtide.kafka.worker.intake import Intake
from revtide.kafka.worker.shard import Shard, StartAgain
from revtide.privacy.register import Register
from revtide.settings import Settings
from revtide.stages import findings
from revtide.stages.stage import FIRST_STAGE, Stage
from revtide.stages.topology import stages_with
from revtide.support.errors import RevtideError
from revtide.support.waiting import unless_stopped

BACKLOG_RECORDS = 1000
GATHER_SECONDS = 5.0
"""How long a stage with a backlog before it may put off publishing, since its keys will be touched again."""
FINISH_SECONDS = 0.5
COMMIT_SECONDS = 0.2
STARVED_SECONDS = 10
STALL_SECONDS = 150
"""Longer than any rebalance. Recovery may take longer still, as long as it keeps moving."""

logger = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, settings: Settings, layout: Layout, agreed: AgreedRecipe, register: Register, health: Health
    ) -> None:
        self._settings, self._layout, self._agreed = settings, layout, agreed
        self._recipe, self._stages = agreed.wanted, stages_with(settings.stages)
        self._intake, self._producer = Intake(), new_producer(settings)
        self._lease = Lease(settings.session_seconds)
        outbox = self._outbox = Outbox(Envelopes(layout, self._lease))
        self._shards: dict[int, Shard] = {}
        self._step = CommitStep(settings, layout, self._shards, outbox, self._producer, health)
        consumer = partial(new_consumer, settings, self._lease)
        inputs = self._inputs = Inputs(layout, self._recipe.rules, register, outbox, health)
        wiring = Wiring(consumer, self._room, inputs.foresee, self._lease.now, self._lease.vouched)
        self._app = build_app(settings, wiring)
        self._app.on_partitions_revoked.connect(self._hand_over)
        self._tables = {
            stage.name: StageTable(self._app, stage.name, layout, outbox) for stage in self._stages
        }
        for stage in self._stages:
            self._app.tables.add(self._tables[stage.name])
            add_agent(self._app, stage, layout, self._intake, inputs, self._shards)
        self._working, self._committing = asyncio.Lock(), asyncio.Lock()
        self._stopping, self._fed_at, self._finished_at, self._resumed_at = False, 0.0, 0.0, 0.0
        self._published_at = dict.fromkeys(self._tables, time.monotonic())
        self._committed: dict[TP, int] = {}
        health.ready, health.lag = lambda: self._intake.is_open, self._lag
        health.newest_time = lambda: max((shard.newest_time for shard in self._shards.values()), default=0)

    async def run(self, stop: asyncio.Event) -> bool:
        """Returns whether the worker should start again."""
        async with answering(self._settings):
            await self._producer.start()
            await self._outbox.set_clock(self._producer)
        before_each_request(self._producer, self._lease.check_before_sending)
        watch = watch_prefix(self._settings, self._layout, self._agreed)
        duties = (self._run_faust(), self._work(), self._commit_often(), self._watch(), watch, stop.wait())
        tasks, again = [asyncio.ensure_future(duty) for duty in duties], False
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            if isinstance(error := task.exception(), StartAgain):
                logger.warning("the worker is starting again: %s", error)
                again = True
            elif error:
                if not isinstance(error, RevtideError):
                    logger.info("the failure in full", exc_info=error)
                halt(str(error) if isinstance(error, RevtideError) else repr(error))
        # Whatever is cut short here is uncommitted, so the next worker does it again.
        self._stopping = True
        if again:
            self._intake.close()
        with suppress(Exception):
            async with asyncio.timeout(6):
                await self._hand_over()
                await self._app.leave_group()
        return again and not stop.is_set()

    async def _run_faust(self) -> None:
        starting = asyncio.ensure_future(self._app.start())
        crashed = asyncio.ensure_future(self._app.failure())
        await asyncio.wait([starting, crashed], return_when=asyncio.FIRST_COMPLETED)
        if starting.done():
            starting.result()
        raise RevtideError(f"its consumer failed: {await crashed!r}")

    @property
    def _has_partitions(self) -> bool:
        return self._app.tables.actives_ready and not self._app.rebalancing and not self._stopping

    async def _room(self) -> None:
        """Holds back the next fetch while the agents could not take it. Recovery is never held back."""
        while self._has_partitions and (
            self._intake.is_full or not self._intake.is_open or self._inputs.events.is_busy
        ):
            await asyncio.sleep(0.01)

    async def _work(self) -> None:
        while True:
            has_unsent = self._intake.computed != self._intake.done
            arrived = await self._intake.wait(0.25 if self._intake.is_open and not has_unsent else 0.04)
            if arrived or not self._lag():
                self._fed_at = time.monotonic()
            async with self._working:
                if self._has_partitions and not self._intake.is_open:
                    await self._resume()
                while self._intake.is_open and self._has_partitions:
                    if behind := self._behind():
                        await self._bring_to(*behind)
                    else:
                        await self._publish(is_busy=arrived)
                        await self._refetch_what_was_dropped()
                        break

    async def _resume(self) -> None:
        """After a rebalance, keeps what was computed from the partitions that recovery left as they were."""
        rebalances = self._app.rebalancing_count
        async with answering(self._settings):
            committed = await self._app.committed_offsets()
        if rebalances != self._app.rebalancing_count:
            return
        known = dict(self._shards)
        self._shards.clear()
        for number in self._tables[FIRST_STAGE].held:
            tables = {name: table.held[number] for name, table in self._tables.items()}
            stays = number in known and known[number].stands_on(tables)
            self._shards[number] = known[number] if stays else Shard(tables, self._recipe, self._stages)
        self._committed, self._fed_at, self._resumed_at = committed, time.monotonic(), time.monotonic()
        self._published_at = dict.fromkeys(self._tables, self._fed_at)
        self._intake.open(committed)
        logger.info("at work on partitions %s", sorted(self._shards))

    def _behind(self) -> tuple[int, date] | None:
        """A partition that must be brought to a day before anything of it is published."""
        for number, shard in self._shards.items():
            day = working_day(self._settings, shard.marker.day if shard.marker else None)
            if shard.day != day.toordinal() or not shard.scheduled:
                return number, day
        return None

    async def _bring_to(self, number: int, day: date) -> None:
        if not (shard := self._shards[number]).scheduled:
            for _ in shard.schedule():
                await asyncio.sleep(0)
                if not self._has_partitions:
                    return
        await self._step.tick(number, day)

    async def _publish(self, *, is_busy: bool) -> None:
        now, backlog = time.monotonic(), 0.0
        is_ample = self._intake.is_ample
        ready: list[Stage] = []
        for stage in self._stages:
            topics = self._layout.inputs(stage)
            backlog += self._lag(topics, self._intake.absorbed)
            patience, published_at = GATHER_SECONDS, self._published_at[stage.name]
            if stage is findings.STAGE:  # An early verdict saves reading many pull requests twice.
                patience = min(patience, published_at - self._resumed_at)
            may_gather = now - published_at < patience and not is_ample
            if not self._intake.in_hand(topics):
                self._published_at[stage.name] = now
            elif not (may_gather and backlog > BACKLOG_RECORDS):
                ready.append(stage)
        if ready:
            await self._step.publish(ready, self._intake)
        # Live mail goes ahead of changelogs and signals, which then share their requests.
        if not is_busy or backlog > BACKLOG_RECORDS or now - self._finished_at > FINISH_SECONDS:
            await self._step.finish(self._intake)
            self._finished_at = time.monotonic()
        self._published_at |= {stage.name: time.monotonic() for stage in ready}

    async def _refetch_what_was_dropped(self) -> None:
        # If the very last run was dropped, no later one shows the gap.
        is_starved = time.monotonic() - self._fed_at > STARVED_SECONDS and self._lag(
            None, self._intake.absorbed
        )
        if (self._intake.has_gap or is_starved) and self._has_partitions:
            self._intake.has_gap, self._fed_at = False, time.monotonic()
            logger.info("Faust dropped some records: going back to the committed offsets")
            await self._commit()
            with suppress(IllegalStateError):  # A rebalance has begun, and ends with the same seek.
                await self._app.consumer.perform_seek()

    async def _commit_often(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            await self._commit()

    async def _commit(self) -> None:
        async with self._committing:
            fresh = {at: end for at, end in self._intake.done.items() if end != self._committed.get(at)}
            if fresh and await self._app.commit_offsets(fresh):
                self._committed.update(fresh)

    async def _hand_over(self, *_signal: Any, **_details: Any) -> None:
        """Finishes what the agents have in hand before the group may give the partitions to another."""
        async with self._working:
            was_open = self._intake.is_open
            self._intake.close()
            try:
                if was_open:
                    if not self._behind():
                        await self._step.publish(self._stages, self._intake)
                    await self._step.finish(self._intake)
                    await self._commit()
            except Exception as error:  # Faust would go on, with tables that are ahead of their changelogs.
                if not self._stopping:
                    halt(str(error))
            self._intake.absorbed, self._intake.computed, self._intake.done = {}, {}, {}
            self._lease.joining(True)

    async def _watch(self) -> None:
        position, moved_at = None, time.monotonic()
        while True:
            await asyncio.sleep(0.25)
            if self._intake.is_open:
                self._lease.joining(False)
            self._lease.watch()
            offsets = [held.offset for table in self._tables.values() for held in table.held.values()]
            now = offsets, dict(self._intake.done)
            if now != position or (self._intake.is_open and not self._lag()):
                position, moved_at = now, time.monotonic()
            elif time.monotonic() - moved_at > STALL_SECONDS + 4 * self._settings.session_seconds:
                raise RevtideError("it has work to do and has made no progress for minutes")

    def _lag(self, topics: Collection[str] | None = None, offsets: dict[TP, int] | None = None) -> float:
        """The records in these topics beyond these offsets: by default, all that are not done."""
        if not (self._intake.is_open and self._has_partitions):
            return float("nan")
        return sum(
            max((self._app.consumer.highwater(at) or 0) - offset, 0)
            for at, offset in (offsets or self._intake.done).items()
            if topics is None or at.topic in topics
        )


async def work(settings: Settings, stop: asyncio.Event) -> bool:
    """Returns whether to start again. Faust's thread still runs then: the caller ends the process."""
    gc.freeze()  # Otherwise each full collection walks all of Faust.
    health = Health()
    async with health.answering(settings.host, settings.port):
        admission = asyncio.ensure_future(admit(settings))
        if not await unless_stopped(admission, stop):
            return False
        return await Worker(settings, *admission.result(), health).run(stop)
