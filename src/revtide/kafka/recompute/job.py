"""Computes the tables and rows of a prefix again from its events, for an upgrade, a rebuild or a repair.

One process does it while no worker runs, and publishes nothing until it has read every event. So no total
falls back on the way. It keeps no place: if it is cut short, the next start does all of it again.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date
from functools import partial
from typing import TypeVar

from aiokafka import AIOKafkaProducer, ConsumerRecord
from pydantic import ValidationError

from revtide.kafka.connection import answering, open_consumer
from revtide.kafka.coordination import DAY, NEWEST_OF_PARTITION, TERMS, Terms, time_note
from revtide.kafka.hooks.producing import abandon, before_each_request
from revtide.kafka.outbox import Envelopes, Outbox, new_producer
from revtide.kafka.private_records import MARKER, Marker, part_key, rejection_of
from revtide.kafka.progress import Progress
from revtide.kafka.recompute.derived_topics import begin_empty_topics, delete_derived_topics
from revtide.kafka.recompute.group_lock import GroupLock
from revtide.kafka.recompute.published_rows import PublishedRows
from revtide.kafka.removal import remove_records
from revtide.kafka.tail import Tail
from revtide.privacy.scrubber import Scrubber
from revtide.settings import Settings
from revtide.stages.decoding import FactReader
from revtide.stages.facts import newest_time
from revtide.stages.pipeline import Pipeline
from revtide.stages.topology import STAGES
from revtide.store.database import create_scratch
from revtide.store.sqlite_table import SqliteTable
from revtide.support.batches import in_batches
from revtide.support.progress import progress as progress_bar

_PARTS_AT_ONCE = 10_000

T = TypeVar("T")


async def recompute(progress: Progress, settings: Settings, lock: GroupLock, terms: Terms, day: date) -> None:
    """Does the work that the terms call for, and marks it as done unless they have changed meanwhile."""
    async with open_consumer(settings) as consumer:
        job = _Recomputation(progress, settings, Tail(consumer, settings), terms, lock)
        with closing(job.scratch):
            await delete_derived_topics(progress, settings)
            await begin_empty_topics(progress, settings, terms.wanted)
            try:
                async with answering(settings):
                    await job.producer.start()
                before_each_request(job.producer, lock.lease.check_before_sending)
                await job.run(lock, day)
            finally:
                await abandon(job.producer)


class _Recomputation:
    """The computing runs on a thread, so that the lock's heartbeats go on."""

    def __init__(
        self, progress: Progress, settings: Settings, tail: Tail, terms: Terms, lock: GroupLock
    ) -> None:
        self._progress, self._settings, self._tail, self._terms = progress, settings, tail, terms
        self._layout, self._outbox = progress.layout, Outbox(Envelopes(progress.layout, lock.lease))
        self.producer: AIOKafkaProducer = new_producer(settings)
        self.scratch = create_scratch()
        self.scratch.execute("BEGIN")
        rules = terms.wanted.rules
        self._reader, self._scrubber = FactReader(rules), Scrubber(progress.notes.register, rules)
        self._pipeline = Pipeline(partial(SqliteTable, self.scratch), rules)
        self._events = self._layout.sources(self._layout.public("events"))
        self._newest_time = 0

    async def run(self, lock: GroupLock, day: date) -> None:
        async with answering(self._settings):
            await self._outbox.set_clock(self.producer)
        published = PublishedRows(self.scratch, self._layout, republish=self._terms.republish)
        await published.read(self._tail)
        await self._read_events()
        self._outbox.add_note(DAY, time_note(day))
        await self._publish(published, day)
        await self._write_changelogs(day)
        await remove_records(self._progress.admin, self._settings, published.outdated)
        async with answering(self._settings):
            await lock.member.commit({at: self._tail.positions.get(at, 0) for at in self._events})
        await self._progress.notes.refresh()
        if self._progress.notes.terms == self._terms:
            self._outbox.add_note(TERMS, self._terms.done(self._layout).as_note())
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

    async def _publish(self, published: PublishedRows, day: date) -> None:
        steps = self._pipeline.publish(day.toordinal(), keep_sums=False)
        with progress_bar("Aggregating", len(self._pipeline.touched[STAGES[0].name])) as done:
            while step := await _in_thread(lambda: next(steps, None)):
                self._outbox.add_changes(published.differences(step[1].rows))
                await self._send()
                done(len(step[1].due))
        self._outbox.add_changes(published.leftovers())
        await self._send()

    async def _write_changelogs(self, day: date) -> None:
        records, layout = self._outbox.records, self._layout
        for stage in STAGES:
            changelog = layout.changelog(stage.name)
            for parts in in_batches(SqliteTable(self.scratch, stage).everything(), _PARTS_AT_ONCE):
                for owner, name, value in parts:
                    for number in layout.homes_of(stage.name, owner):
                        records[changelog, number].append((part_key(owner, name), value, None))
                await self._send()
        marker = Marker.of(day, self._newest_time)
        stored, newest = marker.model_dump_json().encode(), marker.newest_event
        for number in range(layout.partitions):
            records[layout.changelog(STAGES[0].name), number].append((MARKER, stored, None))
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
