"""Kafka cannot find records by key, so this keeps a copy of the events in a temporary file."""

import asyncio
import sqlite3
import threading
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress

import msgspec
from aiokafka import ConsumerRecord, TopicPartition
from cramjam import zstd

from revtide.kafka.connection import answering, open_consumer
from revtide.kafka.tail import Tail
from revtide.settings import Settings
from revtide.support.errors import UnavailableError

POLL_SECONDS = 0.3


class _Subject(msgspec.Struct, gc=False):
    repo: str
    number: int


_subject_of = msgspec.json.Decoder(_Subject).decode


class KafkaLookup:
    def __init__(self, settings: Settings, sources: Callable[[], Awaitable[list[TopicPartition] | None]]):
        """``sources`` gives the partitions of the events topic, once it exists."""
        self._settings, self._sources, self._lock, self._closed = settings, sources, threading.Lock(), False
        # A database with no name lies in a temporary file that even a killed process does not leave behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE blocks (key TEXT, value BLOB); CREATE INDEX blocks_by_key ON blocks (key);"
        )

    async def follow(self) -> AsyncGenerator[set[str], None]:
        oldest: dict[TopicPartition, int] = {}
        is_loaded = False
        async with open_consumer(self._settings) as consumer:
            tail = Tail(consumer, self._settings)
            while not await self._has_lost_records(tail, oldest):
                async for records in tail.to_end(await self._sources() or []):
                    for record in records:
                        if (record.topic, record.partition) not in oldest:
                            oldest[TopicPartition(record.topic, record.partition)] = record.offset
                    keys = await asyncio.to_thread(self._keep, records)
                    if is_loaded:
                        yield keys
                if not is_loaded:
                    is_loaded = True
                    yield set()
                await asyncio.sleep(POLL_SECONDS)

    def events_of(self, keys: Collection[str]) -> dict[str, list[bytes]]:
        found: dict[str, list[bytes]] = {key: [] for key in keys}
        with self._lock:
            if self._closed:
                raise UnavailableError("the events are being read again")
            for key, values in found.items():
                for (block,) in self._db.execute("SELECT value FROM blocks WHERE key = ?", [key]):
                    values += msgspec.msgpack.decode(bytes(zstd.decompress(block)))
        return found

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()

    async def _has_lost_records(self, tail: Tail, oldest: Mapping[TopicPartition, int]) -> bool:
        """Whether the topic no longer holds all that was copied from it."""
        if not oldest:
            return False
        ends = await tail.ends(oldest)
        async with answering(self._settings):
            starts = await tail.consumer.beginning_offsets(list(oldest))
        return any(starts[at] > first or ends[at] < tail.positions[at] for at, first in oldest.items())

    def _keep(self, records: Iterable[ConsumerRecord]) -> set[str]:
        by_key = defaultdict(list)
        for record in records:
            with suppress(msgspec.DecodeError, UnicodeError):  # What is no event is the workers' to reject.
                subject = _subject_of(record.value or b"")
                by_key[f"{subject.repo}#{subject.number}"].append(record.value)
        blocks = [
            (key, bytes(zstd.compress(msgspec.msgpack.encode(values), level=1)))
            for key, values in by_key.items()
        ]
        with self._lock:
            if not self._closed:
                with self._db:
                    self._db.executemany("INSERT INTO blocks VALUES (?, ?)", blocks)
        return set(by_key)
