"""The topics of a prefix: their names, how they are made, and whether existing ones fit."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from aiokafka import TopicPartition
from aiokafka.partitioner import murmur2

from revtide.kafka.connection import answering, partition_counts
from revtide.kafka.hooks.reaching import Admin
from revtide.kafka.topic_settings import Wanted, check_topics, create_topics
from revtide.model.rules import graduated
from revtide.settings import Settings
from revtide.stages.signals import MARK
from revtide.stages.stage import EVENTS, EVERYWHERE, FIRST_STAGE, Stage
from revtide.stages.topology import ROW_TOPICS, STAGES, Topic, topic_name
from revtide.support.errors import RevtideError

DEFAULT_PARTITIONS = 4

_FOREVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACTED = {"cleanup.policy": "compact"}


@dataclass(frozen=True)
class Layout:
    prefix: str
    partitions: int
    own_stages: tuple[str, ...] = ()
    """The names of the user's own, each with a topic of that name."""

    @property
    def row_topics(self) -> tuple[Topic, ...]:
        return (*ROW_TOPICS, *self.own_stages)

    def public(self, topic: Topic) -> str:
        return topic_name(self.prefix, topic)

    def changelog(self, stage: str) -> str:
        return f"{self.prefix}.private.{stage}-changelog.v1"

    @cached_property
    def handoff_topics(self) -> dict[str, str]:
        """By the stage that reads each."""
        stages = (*(stage.name for stage in STAGES), *self.own_stages)
        return {stage: f"{self.prefix}.private.{stage}-handoffs.v1" for stage in stages}

    def inputs(self, stage: Stage) -> list[str]:
        return [self.handoff_topics[stage.name], *[self.public("events")] * (EVENTS in stage.reads)]

    @property
    def notes(self) -> str:
        """One partition; see ``coordination``."""
        return f"{self.prefix}.private.notes.v1"

    @property
    def derived(self) -> list[str]:
        """The private topics that workers can fill again from the events."""
        return [*self.handoff_topics.values(), *map(self.changelog, self.handoff_topics)]

    @property
    def written_by_workers(self) -> list[str]:
        return [*map(self.public, self.row_topics), *self.derived, self.notes]

    def partition_of(self, key: str) -> int:
        """As the Java client chooses it."""
        return _hash(key) % self.partitions

    def homes_of(self, stage: str, owner: str) -> Sequence[int]:
        """The partitions of a stage's table that hold this owner's parts."""
        return _homes(self.partitions, stage == FIRST_STAGE, owner)

    def sources(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, number) for number in range(self.size_of(topic))]

    def size_of(self, topic: str) -> int:
        return 1 if topic == self.notes else self.partitions

    def needs(self) -> dict[str, dict[str, str]]:
        """Each topic, with the settings that exact results depend on."""
        logs = dict.fromkeys([self.public("events"), self.public("rejected")], _FOREVER)
        return logs | dict.fromkeys(self.written_by_workers, _COMPACTED)

    def wanted(self, topics: Iterable[str]) -> dict[str, Wanted]:
        needs = self.needs()
        return {topic: Wanted(self.size_of(topic), needs[topic], topic == self.notes) for topic in topics}


@lru_cache(maxsize=2**16)
def _hash(key: str) -> int:
    return int(murmur2(key.encode())) & 0x7FFFFFFF


@lru_cache(maxsize=2**13)
def _homes(partitions: int, holds_facts: bool, owner: str) -> Sequence[int]:
    if owner == EVERYWHERE:
        return range(partitions)
    key = owner.removeprefix(MARK)
    return (_hash(graduated(key) if holds_facts else key) % partitions,)


def no_topics(settings: Settings) -> str:
    return (
        f"the broker has no topics for the prefix {settings.prefix!r}:"
        " run `revtide ingest`, `revtide init` or `revtide worker` first"
    )


async def ensure_layout(admin: Admin, settings: Settings, own_stages: Iterable[str] = ()) -> Layout:
    """Creates the public topics and the notes where missing, unless something that exists does not fit."""
    events = topic_name(settings.prefix, "events")
    size = (await partition_counts(admin, settings, [events])).get(events, DEFAULT_PARTITIONS)
    layout = Layout(settings.prefix, settings.partitions or size, tuple(own_stages))
    await ensure_topics(admin, settings, layout, [one for one in layout.needs() if one not in layout.derived])
    return layout


async def ensure_topics(admin: Admin, settings: Settings, layout: Layout, topics: Collection[str]) -> None:
    async with answering(settings, 60):
        seen: set[str] = set()
        while True:
            sizes = await partition_counts(admin, settings, topics)
            _check_sizes(layout, sizes)
            await check_topics(admin, layout.wanted(sizes.keys() - seen))
            seen |= sizes.keys()
            if not (missing := set(topics) - sizes.keys()):
                return
            if missing <= seen:
                await asyncio.sleep(0.05)  # Brokers learn of a new topic a moment after the controller.
            else:
                seen |= await create_topics(
                    admin, layout.wanted(sorted(missing - seen)), settings.replication
                )


def _check_sizes(layout: Layout, sizes: dict[str, int]) -> None:
    for topic in layout.needs():
        if sizes.get(topic, layout.size_of(topic)) != layout.size_of(topic):
            raise RevtideError(
                f"the topic {topic} has {sizes[topic]} partitions where {layout.size_of(topic)} are needed:"
                " give every public topic as many as --partitions says, or use another --prefix"
            )
