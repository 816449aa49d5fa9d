"""Makes one process the only member of the workers' group.

Kafka admits to a group only those who share a protocol with its members. A protocol that nobody else has
therefore waits for every worker to leave, and keeps all of them out, whatever their release.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import InconsistentGroupProtocolError

from revtide.kafka.connection import answering, open_consumer
from revtide.kafka.hooks.membership import on_each_heartbeat
from revtide.kafka.layout import Layout
from revtide.kafka.lease import Lease
from revtide.settings import Settings


class GroupLock(NamedTuple):
    member: AIOKafkaConsumer
    """It has every partition of the events, so it can commit their offsets."""
    lease: Lease


@asynccontextmanager
async def lock_group(settings: Settings, layout: Layout) -> AsyncIterator[GroupLock | None]:
    """None if another process was quicker."""
    lease = Lease(settings.session_seconds)
    alone = type("Alone", (RangePartitionAssignor,), {"name": f"recompute-{uuid.uuid4().hex}"})
    options = lease.group_options | {"partition_assignment_strategy": [alone], "fetch_max_bytes": 1}
    async with AsyncExitStack() as closing:
        member = await closing.enter_async_context(open_consumer(settings, layout.prefix, **options))
        on_each_heartbeat(member, lease.now, lease.vouched)
        member.subscribe([layout.public("events")])
        async with answering(settings, 60):
            joined = await _joined(member)
        yield GroupLock(member, lease) if joined else None


async def _joined(member: AIOKafkaConsumer) -> bool:
    try:
        while not member.assignment():
            await member.getmany(max_records=1)  # This is where a refusal comes to light.
            await asyncio.sleep(0.02)
    except InconsistentGroupProtocolError:
        return False
    member.pause(*member.assignment())
    return True
