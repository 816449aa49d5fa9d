"""Gathers records by partition, and sends them as whole batches."""

import asyncio
import itertools
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import InvalidTimestampError, TopicAuthorizationFailedError

from revtide.kafka.connection import new_client
from revtide.kafka.hooks.producing import (
    GZIP,
    PLAIN,
    ZSTD,
    Header,
    Record,
    compress_quickly,
    filled_batch,
)
from revtide.kafka.layout import Layout
from revtide.kafka.lease import BrokerClock, Lease, elapsed
from revtide.model.change import Change
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected
from revtide.settings import Settings
from revtide.stages.table import to_json
from revtide.stages.topology import TOPICS, Topic
from revtide.support.errors import UnavailableError

BATCH_BYTES = 512 * 1024
_WORTH_COMPRESSING = 4
"""Records. Setting up a compressor for fewer only adds to the delay of live mail."""
_APPEND_TIME = 1

Place = tuple[str, int]


def new_producer(settings: Settings) -> AIOKafkaProducer:
    compress_quickly()
    return new_client(AIOKafkaProducer, settings, enable_idempotence=True, acks="all")


class Envelopes:
    """What goes around a record: CloudEvents attributes as headers, compression, and the time."""

    def __init__(self, layout: Layout, lease: Lease | None = None) -> None:
        self.layout, self.clock = layout, BrokerClock(lease)
        self._run, self._numbers = uuid.uuid4().hex[:16].encode(), itertools.count()
        self._common = {
            topic: [
                ("ce_specversion", b"1.0"),
                ("ce_source", f"/revtide/{layout.prefix}".encode()),
                ("ce_type", f"revtide.{topic}.v1".encode()),
                ("content-type", b"application/json"),
            ]
            for topic in {*TOPICS, *layout.own_stages}
        }
        self._events, self._rows = layout.public("events"), set(map(layout.public, layout.row_topics))

    def codec(self, topic: str, records: int) -> int:
        """Every client can read gzip; the busy topics need something that costs less to write."""
        if records < _WORTH_COMPRESSING and topic != self._events:
            return PLAIN
        return GZIP if topic in self._rows else ZSTD

    def headers(self, topic: Topic, key: bytes, identity: bytes | None = None) -> list[Header]:
        identity = identity or b"%s-%d" % (self._run, next(self._numbers))
        return [*self._common[topic], ("ce_id", identity), ("ce_subject", key)]


class Outbox:
    def __init__(self, envelopes: Envelopes) -> None:
        self._envelopes, self._layout = envelopes, envelopes.layout
        self.records: dict[Place, list[Record]] = defaultdict(list)

    def add_events(self, events: Iterable[EventRecord]) -> None:
        topic = self._layout.public("events")
        for event in events:
            raw_key = (key := event.key).encode()
            headers = self._envelopes.headers("events", raw_key, event.id.encode())
            if event.time:
                headers.append(("ce_time", to_json(event.time)[1:-1]))
            self.records[topic, self._layout.partition_of(key)].append((raw_key, event.json(), headers))

    def add_rejected(self, rejected: Iterable[Rejected]) -> None:
        parts = (part for one in rejected for part in one.parts())
        self.add_changes(Change("rejected", part.id, part.model_dump_json().encode()) for part in parts)

    def add_changes(self, changes: Iterable[Change]) -> None:
        for topic, key, value in changes:
            raw_key, place = key.encode(), (self._layout.public(topic), self._layout.partition_of(key))
            self.records[place].append((raw_key, value, self._envelopes.headers(topic, raw_key)))

    def add_note(self, name: str, value: bytes | None) -> None:
        self.records[self._layout.notes, 0].append((name.encode(), value, None))

    async def set_clock(self, producer: AIOKafkaProducer) -> None:
        """The broker answers any write to the notes with its time."""
        await self._send_to(producer, (self._layout.notes, 0), [(b"clock", b"null", None)])

    async def send(self, producer: AIOKafkaProducer, only: Collection[str] | None = None) -> dict[Place, int]:
        """Returns, once the broker has acknowledged everything, the last offset written to each partition.

        With ``only``, the records for other topics stay here.
        """
        places = [place for place in self.records if only is None or place[0] in only]
        records = {place: some for place in places if (some := self.records.pop(place))}
        tasks = [
            asyncio.ensure_future(self._send_to(producer, place, some)) for place, some in records.items()
        ]
        try:
            return dict(zip(records, await asyncio.gather(*tasks), strict=True))
        finally:
            for task in tasks:
                task.cancel()

    async def _send_to(self, producer: AIOKafkaProducer, place: Place, records: list[Record]) -> int:
        """One batch at a time, so that a failure leaves a beginning and never a hole."""
        topic, clock, done, last = place[0], self._envelopes.clock, 0, -1
        while done < len(records):
            codec = self._envelopes.codec(topic, len(records) - done)
            batch = filled_batch(BATCH_BYTES, codec, clock.timestamp(), itertools.islice(records, done, None))
            count, sent_at = batch.record_count(), elapsed()
            delivered = await _deliver(producer, batch, place)
            if delivered.timestamp_type == _APPEND_TIME:
                clock.set(delivered.timestamp, sent_at)
            done, last = done + count, delivered.offset + count - 1
        return last


async def _deliver(producer: AIOKafkaProducer, batch: Any, place: Place) -> Any:
    topic, partition = place
    try:
        return await (await producer.send_batch(batch, topic, partition=partition))
    except TopicAuthorizationFailedError:
        raise TopicAuthorizationFailedError(topic) from None
    except InvalidTimestampError:
        raise UnavailableError(
            f"{topic} refused a write as too late: it was long on its way, or the brokers' clocks differ"
        ) from None
