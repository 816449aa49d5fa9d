"""Private parts of aiokafka's decoder, and the unit in which a worker's agents and tables get records."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec
from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_leaving_whole = ContextVar("leaving_whole", default=False)

T = TypeVar("T")


class _Forgiving(bytearray):
    """Header keys are the only text that the decoder makes."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Forgiving(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class Record(msgspec.Struct, gc=False):
    offset: int
    key: Any
    value: bytes | None


class Batch:
    """The compiled decoder's batch. Only if that fails does the slow one read the same bytes."""

    def __init__(self, batch: Any, raw: memoryview) -> None:
        self._batch, self._raw = batch, raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __reduce__(self) -> tuple[Callable[[bytes], "Batch"], tuple[bytes]]:
        return _only_batch_in, (bytes(self._raw),)

    def __next__(self) -> Any:
        return next(self._batch)

    def __iter__(self) -> Iterator[Any]:
        return iter([Sealed(self.next_offset - 1, [self])] if _leaving_whole.get() else self._read(list))

    def records(self) -> list[Record]:
        """It can be asked only once. Each record's headers are let go at once, which keeps memory warm."""
        return self._read(lambda batch: [Record(one.offset, one.key, one.value) for one in batch])

    def _read(self, take: Callable[[Any], list[T]]) -> list[T]:
        try:
            return take(self._batch)
        except UnicodeDecodeError:
            slow = _DefaultRecordBatchPy(self._raw)
            slow._maybe_uncompress()
            slow._buffer = _Forgiving(slow._buffer)
            return take(slow)


class Sealed(NamedTuple):
    """Passes through aiokafka as a batch's last record, while the batch is still compressed."""

    offset: int
    value: list[Batch]
    """The one batch. aiokafka asks for a value's length."""
    key: None = None
    timestamp: None = None
    timestamp_type: None = None
    checksum: None = None
    headers: tuple[()] = ()


class _Fetched:
    def __init__(self, data: bytes) -> None:
        self._records, self._rest = MemoryRecords(data), memoryview(data)
        self.has_next, self.size_in_bytes = self._records.has_next, self._records.size_in_bytes

    def next_batch(self) -> Batch:
        size = 12 + int.from_bytes(self._rest[8:12])  # A batch begins with its offset and its length.
        raw, self._rest = self._rest[:size], self._rest[size:]
        return Batch(self._records.next_batch(), raw)


def _only_batch_in(data: bytes) -> Batch:
    return _Fetched(data).next_batch()


def forgive_header_keys() -> None:
    """aiokafka gives up for good at one that is not UTF-8."""
    fetcher.MemoryRecords = _Fetched


@contextmanager
def batches_left_whole() -> Iterator[None]:
    """Within this, each record that the task fetches stands for a whole batch: see ``Sealed``."""
    token = _leaving_whole.set(True)
    try:
        yield
    finally:
        _leaving_whole.reset(token)


if TYPE_CHECKING:  # A worker's helper does without Faust, which is slow to load.
    from faust.types import TP


class Run(NamedTuple):
    """Records that one fetch brought from one partition."""

    source: "TP"
    start: int
    """Where the consumer stood before it. Faust drops messages around a rebalance, and this shows the gap."""
    end: int
    """Where it stands now. Offsets in between may be compacted away, or mark a producer's transactions."""
    batches: list[Batch]
    ahead: Future[Any] | None = None
    """What another process is making of it."""

    def unpacked(self) -> Iterator[list[Record]]:
        """The records from ``start`` on, a batch at a time, so that each is read while still in the cache."""
        for batch in self.batches:
            records = batch.records()
            if records and records[0].offset < self.start:
                records = [record for record in records if record.offset >= self.start]
            yield records

    def records(self) -> Iterator[Record]:
        return chain.from_iterable(self.unpacked())
