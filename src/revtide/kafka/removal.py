"""Removes the beginning of partitions, also of compacted topics."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import KafkaError, PolicyViolationError

from revtide.kafka.connection import answering, partition_counts
from revtide.kafka.hooks.reaching import Admin
from revtide.kafka.topic_settings import change_settings, own_settings
from revtide.settings import Settings
from revtide.support.errors import RevtideError

_POLICY = "cleanup.policy"
_REMOVABLE = {_POLICY: "compact,delete", "retention.ms": "-1", "retention.bytes": "-1"}
"""Kafka removes records on request only where the policy names deletion. These settings delete no others."""
_SEGMENT, _BRIEF_SEGMENT = "segment.ms", "1001"
"""Odd, so that it is known again after a process that was killed has left it behind."""
_COMPACTION_LAG, _DAY_MS = "max.compaction.lag.ms", 86_400_000


async def remove_records(admin: Admin, settings: Settings, before: Mapping[TopicPartition, int]) -> None:
    """Those before each offset. It is safe to kill, and to run again."""
    if not before:
        return
    async with answering(settings, 60):
        found = await own_settings(admin, {source.topic for source in before})
        compacted = {topic: own for topic, own in found.items() if "compact" in own.get(_POLICY, "")}
        await _alter(admin, {topic: own | _REMOVABLE for topic, own in compacted.items()})
        while not await _removed(admin, before, compacted):
            await asyncio.sleep(0.1)
        await _alter(admin, {topic: own | {_POLICY: "compact"} for topic, own in compacted.items()})


@asynccontextmanager
async def closing_segments(admin: Admin, settings: Settings, topics: Collection[str]) -> AsyncIterator[bool]:
    """Meanwhile, the next record of each partition starts a new file. False if the broker refuses that.

    A broker deletes or compacts only whole files, and never a partition's last. So each partition whose
    records are to leave the disk must get a new record inside this block.
    """
    if not topics:
        yield True
        return
    async with answering(settings):
        found = await own_settings(admin, topics)
        brief = {topic: own | {_SEGMENT: _BRIEF_SEGMENT} for topic, own in found.items()}
        is_allowed = not await change_settings(admin, brief)
    try:
        await asyncio.sleep(int(_BRIEF_SEGMENT) / 1000 + 0.1)
        yield is_allowed
    finally:
        for own in found.values():
            if own.get(_SEGMENT) == _BRIEF_SEGMENT:
                del own[_SEGMENT]
        async with answering(settings):
            await change_settings(admin, found)


async def hasten_compaction(admin: Admin, settings: Settings, topics: Collection[str]) -> bool:
    """Has them compacted daily from now on. A quiet topic might never be. False if that is refused."""
    async with answering(settings):
        found = await own_settings(admin, await partition_counts(admin, settings, topics))
        slow = [topic for topic, own in found.items() if int(own.get(_COMPACTION_LAG, 2**63)) > _DAY_MS]
        daily = {topic: found[topic] | {_COMPACTION_LAG: str(_DAY_MS)} for topic in slow}
        return not await change_settings(admin, daily)


async def _removed(admin: Admin, before: Mapping[TopicPartition, int], compacted: Collection[str]) -> bool:
    try:
        await admin.delete_records({source: RecordsToDelete(offset) for source, offset in before.items()})
    except KafkaError as error:
        # A broker hears of the new policy a moment after the controller.
        if error.retriable or (compacted and isinstance(error, PolicyViolationError)):
            return False
        raise
    return True


async def _alter(admin: Admin, wanted: Mapping[str, Mapping[str, str]]) -> None:
    if refusal := await change_settings(admin, wanted):
        raise RevtideError(
            f"the broker would not change the {_POLICY} of {refusal.topic}, to remove its old records:"
            f" {refusal.words or 'this user may lack the AlterConfigs right'}"
        )
