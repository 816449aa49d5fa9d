"""How far the workers have got, as the broker knows it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError, for_code

from revtide.kafka.connection import ANSWER_SECONDS, answering, open_admin, partition_counts, partitions_of
from revtide.kafka.coordination import EVENTS_TOPIC, ROW_TOPIC, SharedState
from revtide.kafka.hooks.reaching import Admin, topic_id
from revtide.kafka.layout import Layout, no_topics
from revtide.kafka.tail import Tail, open_tail
from revtide.runners import RunnerStatus
from revtide.settings import Settings
from revtide.stages.topology import STAGES
from revtide.support.errors import RevtideError

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 10

T = TypeVar("T")
logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, admin: Admin, tail: Tail, layout: Layout, settings: Settings) -> None:
        self.admin, self.tail, self.layout, self._settings = admin, tail, layout, settings
        self.notes = SharedState(tail, layout)
        self._warn_at = time.monotonic() + _PATIENCE_SECONDS

    async def group(self) -> tuple[str, int]:
        """The consumer group's state, and how many workers are in it."""

        async def describe() -> tuple[str, int]:
            (response,) = await self.admin.describe_consumer_groups([self.layout.prefix])
            code, _name, state, _type, _protocol, members, *_ = response.groups[0]
            if code:
                raise for_code(code)
            return state, len(members)

        async with answering(self._settings, self.tail.seconds):
            return await from_coordinator(describe)

    async def committed(self) -> dict[TopicPartition, int]:
        async with answering(self._settings, self.tail.seconds):
            return await from_coordinator(lambda: self.admin.committed(self.layout.prefix))

    async def ends(self, *topics: str) -> dict[TopicPartition, int]:
        """Of every partition that these topics have now."""
        counts = await partition_counts(self.admin, self._settings, topics, self.tail.seconds)
        return await self.tail.ends(partitions_of(counts))

    async def topic_ids(self) -> dict[str, bytes]:
        """Of the events and the row topics, by the name of the note that keeps each."""
        topics = {EVENTS_TOPIC: "events"} | {ROW_TOPIC + topic: topic for topic in self.layout.row_topics}
        async with answering(self._settings, self.tail.seconds):
            ids = {name: await topic_id(self.admin, self.layout.public(one)) for name, one in topics.items()}
        return {name: found for name, found in ids.items() if found}

    async def status(self) -> RunnerStatus:
        state, workers = await self.group()
        await self.notes.refresh()
        done = await self.committed()  # Before the ends, so that work in flight cannot slip between the two.
        events = await self.ends(self.layout.public("events"))
        rejected = await self.ends(self.layout.public("rejected"))
        starts = await self.tail.starts(events | rejected)
        done |= {at: max(start, done.get(at, 0)) for at, start in starts.items()}
        behind = _behind(events, done), _behind(await self._handoffs(), done)
        unfinished = self.notes.unfinished
        return RunnerStatus(
            workers=workers,
            rebalancing="Rebalance" in state,
            partitions=self.layout.partitions,
            as_of=self.notes.day,
            events=_behind(events, starts),
            events_behind=behind[0],
            handoffs_behind=behind[1],
            caught_up=not any(behind) and self.notes.all_on_day and not unfinished,
            newest_event=self.notes.newest_event,
            unfinished=unfinished,
            rejected=_behind(rejected, starts),
        )

    async def settle(self) -> None:
        """Waits for what was written before the call, so it ends even while more keeps coming."""
        ends = await self.ends(self.layout.public("events"))
        await self.notes.refresh()
        while not self.notes.all_on_day or ((agreed := self.notes.agreed) and agreed.unfinished):
            await self._pause()
            await self.notes.refresh()
        for _ in range(len(STAGES) + 1):  # No chain of handoffs is longer, even through a finding.
            while _behind(ends, await self.committed()):
                await self._pause()
            ends = await self._handoffs()

    @property
    def stored_layout(self) -> Layout:
        """With the user's own stages that the notes name."""
        own_stages = agreed.wanted.own_stages if (agreed := self.notes.agreed) else {}
        return replace(self.layout, own_stages=tuple(own_stages))

    async def _handoffs(self) -> dict[TopicPartition, int]:
        return await self.ends(*self.stored_layout.handoff_topics.values())

    async def _pause(self) -> None:
        await asyncio.sleep(_POLL_SECONDS)
        if time.monotonic() > self._warn_at:
            self._warn_at = time.monotonic() + 6 * _PATIENCE_SECONDS
            if not (await self.group())[1]:
                logger.warning(
                    "still waiting, and no worker is running: start `revtide worker` on this prefix"
                )
            elif (agreed := self.notes.agreed) and agreed.unfinished:
                logger.warning("still waiting. %s", agreed.unfinished)


def _behind(ends: Mapping[TopicPartition, int], done: Mapping[TopicPartition, int]) -> int:
    return sum(max(end - done.get(at, 0), 0) for at, end in ends.items())


async def from_coordinator(ask: Callable[[], Awaitable[T]]) -> T:
    """A group has no coordinator for a moment when a cluster is new, and when a broker leaves."""
    while True:
        try:
            return await ask()
        except KafkaError as error:
            if not error.retriable:
                raise
        await asyncio.sleep(_POLL_SECONDS)


async def require_group(admin: Admin, settings: Settings, group: str) -> None:
    """Asked first, since a consumer that lacks the right to its group only waits."""
    async with answering(settings, group=group):
        await from_coordinator(lambda: admin.check_right_to_read(group))


async def existing_layout(admin: Admin, settings: Settings, seconds: float = ANSWER_SECONDS) -> Layout | None:
    """None until there are events and notes. A topic that a later version added may still be missing."""
    names = Layout(settings.prefix, 0)
    events = names.public("events")
    counts = await partition_counts(admin, settings, [events, names.notes], seconds)
    return Layout(settings.prefix, counts[events]) if len(counts) == 2 else None


@asynccontextmanager
async def open_progress(settings: Settings) -> AsyncIterator[Progress]:
    async with open_admin(settings) as admin:
        if (layout := await existing_layout(admin, settings)) is None:
            raise RevtideError(no_topics(settings))
        async with open_tail(settings) as tail:
            yield Progress(admin, tail, layout, settings)
