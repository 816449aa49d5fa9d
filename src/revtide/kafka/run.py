"""The unit in which a worker's agents and tables get their records."""

from collections.abc import Iterator
from concurrent.futures import Future
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from revtide.kafka.hooks.decoding import Batch, Record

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
