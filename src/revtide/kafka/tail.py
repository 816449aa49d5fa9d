"""Reads partitions from where it last stopped, and notices a broker that has gone away."""

import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from revtide.kafka.connection import ANSWER_SECONDS, answering, open_consumer
from revtide.kafka.hooks.reaching import learn_of
from revtide.settings import Settings

_QUIET_SECONDS = 3
_RECORDS_AT_ONCE = 5000


class Tail:
    def __init__(
        self, consumer: AIOKafkaConsumer, settings: Settings, seconds: float = ANSWER_SECONDS
    ) -> None:
        self.consumer, self._settings, self.seconds = consumer, settings, seconds
        self.positions: dict[TopicPartition, int] = {}
        self._heard_at = 0.0

    async def ends(self, sources: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        if not sources:
            return {}
        async with answering(self._settings, self.seconds):
            await learn_of(self.consumer, {source.topic for source in sources})
            return dict(await self.consumer.end_offsets(list(sources)))

    async def starts(self, ends: Mapping[TopicPartition, int]) -> dict[TopicPartition, int]:
        """Of the partitions that ``ends`` gave. Above zero once ``forget`` has deleted records."""
        async with answering(self._settings, self.seconds):
            return dict(await self.consumer.beginning_offsets(list(ends))) if ends else {}

    async def count(self, sources: Collection[TopicPartition]) -> int:
        """How many records there are, or at most that many in a compacted topic."""
        ends = await self.ends(sources)
        return sum(max(ends[at] - start, 0) for at, start in (await self.starts(ends)).items())

    async def to_end(self, sources: Collection[TopicPartition]) -> AsyncIterator[list[ConsumerRecord]]:
        """At least what is there now."""
        ends = await self.ends(sources)
        behind = {source for source, end in ends.items() if end > self.positions.get(source, 0)}
        if behind:
            self.assign(behind)
        while behind:
            if records := await self.poll(behind, 100):
                yield records
            async with answering(self._settings, self.seconds):
                # The position also moves over transaction markers, which are not records.
                behind = {source for source in behind if await self.consumer.position(source) < ends[source]}
        self.consumer.pause(*self.consumer.assignment())

    def assign(self, sources: Collection[TopicPartition]) -> None:
        self.consumer.assign(list(sources))
        self.consumer.resume(*sources)
        self._heard_at = time.monotonic()
        for source in sources:
            self.consumer.seek(source, self.positions.get(source, 0))

    async def poll(
        self,
        sources: Collection[TopicPartition],
        wait_ms: int = _QUIET_SECONDS * 1000,
        most: int = _RECORDS_AT_ONCE,
    ) -> list[ConsumerRecord]:
        async with answering(self._settings, self.seconds):
            fetched = await self.consumer.getmany(*sources, timeout_ms=wait_ms, max_records=most)
        if fetched or time.monotonic() - self._heard_at >= _QUIET_SECONDS:
            if not fetched:
                await self.ends(sources)
            self._heard_at = time.monotonic()
        self.positions.update({source: records[-1].offset + 1 for source, records in fetched.items()})
        return [record for records in fetched.values() for record in records]


@asynccontextmanager
async def open_tail(settings: Settings, group: str | None = None, **options: Any) -> AsyncIterator[Tail]:
    async with open_consumer(settings, group, **options) as consumer:
        yield Tail(consumer, settings)
