"""The changelogs and handoff topics: whether they are whole, and making them anew."""

import asyncio
import re
from collections.abc import Collection
from contextlib import aclosing

from aiokafka import TopicPartition

from revtide.kafka.connection import answering, partition_counts
from revtide.kafka.hooks.reaching import Admin
from revtide.kafka.layout import ensure_topics
from revtide.kafka.private_records import ORIGIN
from revtide.kafka.progress import Progress
from revtide.kafka.sink import Sender
from revtide.kafka.tail import open_tail
from revtide.settings import Settings
from revtide.stages.recipe import Recipe
from revtide.support.errors import RevtideError


async def begin_empty_topics(progress: Progress, settings: Settings, recipe: Recipe) -> None:
    """Makes those that are missing, and gives each empty partition its first record."""
    layout = progress.layout
    counts = await partition_counts(progress.admin, settings, layout.derived)
    topics = [topic for topic in layout.derived if counts.get(topic, layout.partitions) == layout.partitions]
    await ensure_topics(progress.admin, settings, layout, topics)
    async with open_tail(settings) as tail:  # A new one knows nothing of deleted topics.
        ends = await tail.ends([at for topic in topics for at in layout.sources(topic)])
    async with aclosing(Sender(settings, layout)) as sender:
        outbox = sender.outbox()
        for source in [source for source, end in ends.items() if not end]:
            outbox.records[source].append((ORIGIN, recipe.fingerprint.encode(), None))
        await sender.send(outbox)


async def damaged_topic(progress: Progress, settings: Settings, recipe: Recipe) -> str | None:
    """One that is missing, or has a partition that does not begin as it should."""
    layout = progress.layout
    counts = await partition_counts(progress.admin, settings, layout.derived)
    if wrong := [topic for topic in layout.derived if counts.get(topic) != layout.partitions]:
        return wrong[0]
    await ensure_topics(progress.admin, settings, layout, layout.derived)
    unseen: set[TopicPartition] = {at for topic in layout.derived for at in layout.sources(topic)}
    async with open_tail(settings, max_partition_fetch_bytes=4096) as tail, answering(settings):
        ends = await tail.ends(unseen)
        for source, start in (await tail.starts(ends)).items():
            if start == ends[source]:
                return str(source.topic)
        tail.assign(unseen)
        while unseen:
            for source, records in (await tail.consumer.getmany(*unseen, timeout_ms=100)).items():
                if (records[0].key, records[0].value) != (ORIGIN, recipe.fingerprint.encode()):
                    return str(source.topic)
                unseen.remove(source)
                tail.consumer.pause(source)
    return None


async def delete_derived_topics(progress: Progress, settings: Settings) -> None:
    """The broker forgets the group's offsets in them too. A stage that is gone loses its public topic."""
    admin, layout = progress.admin, progress.layout
    private = re.compile(rf"{re.escape(layout.prefix)}\.private\.(?:([\w-]+)-)?(?:changelog|handoffs)\.v1")
    async with answering(settings, 60):
        found = [match for topic in await admin.list_topics() if (match := private.fullmatch(topic))]
        gone = {match[1] for match in found} - {None, *layout.handoff_topics}
        # First, since only the private ones tell of it.
        await _delete(admin, settings, [*map(layout.public, gone)])
        await _delete(admin, settings, {*layout.derived, *(match[0] for match in found)})


async def _delete(admin: Admin, settings: Settings, topics: Collection[str]) -> None:
    if existing := await partition_counts(admin, settings, topics):
        response = await admin.delete_topics(sorted(existing))
        if refused := [topic for topic, code in response.topic_error_codes if code]:
            raise RevtideError(
                f"the broker would not delete {min(refused)}: computing the aggregates again"
                " needs the Delete right to the private topics, and to the topic of a stage that is dropped"
            )
        while await partition_counts(admin, settings, topics):
            await asyncio.sleep(0.05)
