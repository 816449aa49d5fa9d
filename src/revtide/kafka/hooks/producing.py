"""Private parts of aiokafka's producer."""

import asyncio
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.codec import gzip_encode, zstd_encode
from aiokafka.errors import ProducerClosed
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

PLAIN: int = DefaultRecordBatch.CODEC_NONE
GZIP: int = DefaultRecordBatch.CODEC_GZIP
ZSTD: int = DefaultRecordBatch.CODEC_ZSTD

Header = tuple[str, bytes]
Record = tuple[bytes, bytes | None, list[Header] | None]


def filled_batch(size: int, codec: int, milliseconds: int, records: Iterable[Record]) -> Any:
    """With as many of the records as fit. A producer's own batches have one codec for all its topics."""
    batch = BatchBuilder(size, codec)
    for key, value, headers in records:
        if batch.append(timestamp=milliseconds, key=key, value=value, headers=headers or []) is None:
            break
    return batch


def compress_quickly() -> None:
    """aiokafka has no setting for the level, and its own takes 42 µs for a row where this takes 9."""
    encoders = sys.modules[DefaultRecordBatchBuilder.__module__]
    encoders.gzip_encode = partial(gzip_encode, compresslevel=1)  # type: ignore[attr-defined]
    encoders.zstd_encode = partial(zstd_encode, level=1)  # type: ignore[attr-defined]


def before_each_request(producer: AIOKafkaProducer, check: Callable[[], None]) -> None:
    """Call ``check`` just before every produce request goes out, retries included."""
    send = producer._sender._send_produce_req

    async def checked(node: int, batches: Any) -> None:
        check()
        await send(node, batches)

    producer._sender._send_produce_req = checked


async def abandon(producer: AIOKafkaProducer) -> None:
    """Close without delivering: ``stop`` would retry an idempotent batch for ever."""
    producer._closed = True
    if (task := producer._sender.sender_task) is not None:
        for _ in range(2):  # The first cancellation makes it wait for the requests in flight.
            task.cancel()
            await asyncio.sleep(0)
    producer._message_accumulator.fail_all(ProducerClosed())
    await producer.client.close()
