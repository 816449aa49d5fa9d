"""Which records the agents take, and how far each of their partitions has got."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from typing import Any, cast

import faust
from faust.types import TP

from revtide.kafka.hooks.consuming import run_of
from revtide.kafka.hooks.decoding import Run

MOST_IN_HAND = 150_000
"""Records that are absorbed and not yet published. A rebalance has to wait for that many."""


class Intake:
    def __init__(self) -> None:
        self.absorbed: dict[TP, int] = {}
        """The offset up to which the tables hold each partition's records."""
        self.computed: dict[TP, int] = {}
        """The offset up to which their outputs have been worked out."""
        self.done: dict[TP, int] = {}
        """The offset up to which all that the records caused is acknowledged. It may be committed."""
        self.has_gap = False
        """Faust dropped some records, so the consumer must go back."""
        self._open, self._arrived = asyncio.Event(), asyncio.Event()

    @property
    def is_open(self) -> bool:
        return self._open.is_set()

    @property
    def is_full(self) -> bool:
        return self._unfinished >= MOST_IN_HAND

    @property
    def is_ample(self) -> bool:
        """Whether to publish now, while there is room for what the helper reads meanwhile."""
        return self._unfinished >= MOST_IN_HAND // 3

    @property
    def _unfinished(self) -> int:
        return sum(self.absorbed.values()) - sum(self.done.values())

    def open(self, committed: Mapping[TP, int]) -> None:
        self.absorbed, self.computed, self.done = dict(committed), dict(committed), dict(committed)
        self._open.set()

    def close(self) -> None:
        self._open.clear()

    async def runs(self, stream: faust.StreamT[Any]) -> AsyncIterator[Run]:
        """Each record once and in order, while the tables are ready. Absorb a run without awaiting."""
        async for event in cast("faust.Stream[Any]", stream).noack().events():
            if ahead := (fetched := run_of(event)).ahead:
                await asyncio.shield(asyncio.wrap_future(ahead))
            while not self.is_open:
                await self._open.wait()
            if run := self.next_part_of(fetched):
                yield run
                self.absorbed[run.source] = run.end
            self._arrived.set()

    def next_part_of(self, run: Run) -> Run | None:
        expected = self.absorbed.get(run.source)
        if expected is None or run.end <= expected:
            return None
        if run.start > expected:
            self.has_gap = True
            return None
        return run if run.start == expected else run._replace(start=expected, ahead=None)

    def in_hand(self, topics: Collection[str]) -> dict[TP, int]:
        """Where the tables are ahead of the outputs."""
        return {
            at: end for at, end in self.absorbed.items() if at.topic in topics and end > self.computed[at]
        }

    async def wait(self, seconds: float) -> bool:
        """Whether anything has arrived."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._arrived.wait()
        arrived = self._arrived.is_set()
        self._arrived.clear()
        return arrived
