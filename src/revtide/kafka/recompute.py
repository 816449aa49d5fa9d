"""Computes the tables and rows of a prefix again from its events, for an upgrade, a rebuild or a repair.

One process does it while no worker runs, and publishes nothing until it has read every event. So no total
falls back on the way. It keeps no place: if it is cut short, the next start does all of it again.
"""

import asyncio
import sqlite3
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from datetime import date
from functools import partial
from typing import NamedTuple, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import InconsistentGroupProtocolError
from pydantic import ValidationError

from revtide.kafka.connection import answering, open_consumer
from revtide.kafka.coordination import AGREED, DAY, NEWEST_OF_PARTITION, AgreedRecipe, time_note
from revtide.kafka.derived_topics import begin_empty_topics, delete_derived_topics
from revtide.kafka.hooks.consuming import on_each_heartbeat
from revtide.kafka.hooks.producing import abandon, before_each_request
from revtide.kafka.layout import Layout
from revtide.kafka.lease import Lease
from revtide.kafka.outbox import Envelopes, Outbox, new_producer
from revtide.kafka.private_records import MARKER, Marker, part_key, rejection_of
from revtide.kafka.progress import Progress
from revtide.kafka.removal import closing_segments, remove_records
from revtide.kafka.tail import Tail, open_tail
from revtide.model.change import Change
from revtide.privacy.scrubber import Scrubber
from revtide.settings import Settings
from revtide.stages.decoding import FactReader
from revtide.stages.facts import newest_time
from revtide.stages.pipeline import Pipeline
from revtide.stages.stage import FIRST_STAGE
from revtide.stages.table import still_holds
from revtide.stages.topology import stages_with
from revtide.store.database import create_scratch
from revtide.store.sqlite_table import SqliteTable
from revtide.support.batches import in_batches
from revtide.support.progress import progress as progress_bar

_PARTS_AT_ONCE = 10_000

T = TypeVar("T")


class GroupLock(NamedTuple):
    member: AIOKafkaConsumer
    """It has every partition of the events, so it can commit their offsets."""
    lease: Lease


async def recompute(
    progress: Progress, settings: Settings, lock: GroupLock, agreed: AgreedRecipe, day: date
) -> None:
    """Does the work that the recipe calls for, and marks it as done unless that has changed meanwhile."""
    async with open_tail(settings) as tail:
        job = _Recomputation(progress, settings, tail, agreed, lock)
        with closing(job.scratch):
            await delete_derived_topics(progress, settings)
            await begin_empty_topics(progress, settings, agreed.wanted)
            try:
                await job.run(lock, day)
            finally:
                await abandon(job.producer)


class _Recomputation:
    """The computing runs on a thread, so that the lock's heartbeats go on."""

    def __init__(
        self, progress: Progress, settings: Settings, tail: Tail, agreed: AgreedRecipe, lock: GroupLock
    ) -> None:
        self._progress, self._settings, self._tail, self._agreed = progress, settings, tail, agreed
        self._layout, self._outbox = progress.layout, Outbox(Envelopes(progress.layout, lock.lease))
        self.producer: AIOKafkaProducer = new_producer(settings)
        self.scratch = create_scratch()
        self.scratch.execute("BEGIN")
        rules = agreed.wanted.rules
        self._reader, self._scrubber = FactReader(rules), Scrubber(progress.notes.register, rules)
        self._stages = stages_with(settings.stages)
        self._pipeline = Pipeline(partial(SqliteTable, self.scratch), rules, stages=self._stages)
        self._events = self._layout.sources(self._layout.public("events"))
        self._newest_time = 0

    async def run(self, lock: GroupLock, day: date) -> None:
        async with answering(self._settings):
            await self.producer.start()
            before_each_request(self.producer, lock.lease.check_before_sending)
            await self._outbox.set_clock(self.producer)
        published = PublishedRows(self.scratch, self._layout, republish=self._agreed.republish)
        await published.read(self._tail)
        await self._read_events()
        self._outbox.add_note(DAY, time_note(day))
        sent_whole = {source.topic for source in published.outdated}
        async with closing_segments(self._progress.admin, self._settings, sent_whole):
            await self._publish(published, day)
        await self._write_changelogs(day)
        await remove_records(self._progress.admin, self._settings, published.outdated)
        async with answering(self._settings):
            await lock.member.commit({at: self._tail.positions.get(at, 0) for at in self._events})
        await self._progress.notes.refresh()
        if self._progress.notes.agreed == self._agreed:
            self._outbox.add_note(AGREED, self._agreed.done(self._layout).as_note())
            await self._send()

    async def _read_events(self) -> None:
        seen_before = await self._progress.committed()

        def take_in(records: list[ConsumerRecord]) -> None:
            def reject(position: int, error: ValidationError) -> None:
                record = records[position]
                if record.offset >= seen_before.get(source := (record.topic, record.partition), 0):
                    self._outbox.add_rejected(self._scrubber.rejected([rejection_of(source, record, error)]))

            values = self._scrubber.records([record.value or b"" for record in records])
            copies = self._reader.decode(values, reject)
            self._newest_time = max(self._newest_time, newest_time(copies.values(), int(time.time())))
            self._pipeline.take_in(copies)

        with progress_bar("Reading the stored events", await self._tail.count(self._events)) as done:
            for _ in range(2):  # `forget` may move unread records beyond where the first reading ends.
                async for records in self._tail.to_end(self._events):
                    await _in_thread(partial(take_in, records))
                    done(len(records))

    async def _publish(self, published: "PublishedRows", day: date) -> None:
        steps = self._pipeline.publish(day.toordinal(), keep_sums=False)
        with progress_bar("Aggregating", len(self._pipeline.touched[FIRST_STAGE])) as done:
            while step := await _in_thread(lambda: next(steps, None)):
                self._outbox.add_changes(published.differences(step[1].rows))
                await self._send()
                done(len(step[1].due))
        self._outbox.add_changes(published.leftovers())
        await self._send()

    async def _write_changelogs(self, day: date) -> None:
        records, layout = self._outbox.records, self._layout
        for stage in self._stages:
            changelog = layout.changelog(stage.name)
            for parts in in_batches(SqliteTable(self.scratch, stage).everything(), _PARTS_AT_ONCE):
                for owner, name, value in parts:
                    for number in layout.homes_of(stage.name, owner):
                        records[changelog, number].append((part_key(owner, name), value, None))
                await self._send()
        marker = Marker.of(day, self._newest_time)
        stored, newest = marker.model_dump_json().encode(), marker.newest_event
        for number in range(layout.partitions):
            records[layout.changelog(FIRST_STAGE), number].append((MARKER, stored, None))
            self._outbox.add_note(f"{NEWEST_OF_PARTITION}{number}", time_note(newest) if newest else None)
        await self._send()

    async def _send(self) -> None:
        async with answering(self._settings):
            await self._outbox.send(self.producer)


async def _in_thread(work: Callable[[], T]) -> T:
    """A cancellation waits for the work, whose scratch file must not be closed under it."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


class PublishedRows:
    """What the public topics hold, so that only differences are sent."""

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
        for topic in layout.row_topics:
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
            is_sent_whole = change.value and change.topic in self._sent_whole
            if is_sent_whole or not still_holds(published, change.value):
                found.append(change)
        return found

    def leftovers(self) -> list[Change]:
        """Deletions for the rows that ``differences`` was never shown."""
        query = "SELECT topic, key FROM published WHERE value NOT NULL"
        return [Change(topic, key, None) for topic, key in self._scratch.execute(query)]


@asynccontextmanager
async def lock_group(settings: Settings, layout: Layout) -> AsyncIterator[GroupLock | None]:
    """Makes this process the only member of the workers' group. None if another was quicker.

    Kafka admits to a group only those who share a protocol with its members. A protocol that nobody else has
    therefore waits for every worker to leave, and keeps all of them out, whatever their release.
    """
    lease = Lease(settings.session_seconds)
    alone = type("Alone", (RangePartitionAssignor,), {"name": f"recompute-{uuid.uuid4().hex}"})
    options = lease.group_options | {"partition_assignment_strategy": [alone], "fetch_max_bytes": 1}
    async with AsyncExitStack() as closing:
        member = await closing.enter_async_context(open_consumer(settings, layout.prefix, **options))
        on_each_heartbeat(member, lease.now, lease.vouched)
        member.subscribe([layout.public("events")])
        async with answering(settings, 60):
            joined = await _joined(member)
        yield GroupLock(member, lease) if joined else None


async def _joined(member: AIOKafkaConsumer) -> bool:
    try:
        while not member.assignment():
            await member.getmany(max_records=1)  # This is where a refusal comes to light.
            await asyncio.sleep(0.02)
    except InconsistentGroupProtocolError:
        return False
    member.pause(*member.assignment())
    return True
