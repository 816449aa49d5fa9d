"""Private parts of Faust's consumer, and of aiokafka's group coordinator below it.

Faust spends far longer on a message than revtide does on an event, so each fetched run of records
travels through it as one message, still compressed. Faust's own acknowledgements count single offsets and
are not used.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import RebalanceInProgressError
from aiokafka.protocol.group import HeartbeatRequest, SyncGroupRequest
from faust.app.base import BootStrategy
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT
from faust.types.tuples import ConsumerMessage

from revtide.kafka.hooks.decoding import Run, batches_left_whole

FAUST_LOGGER = logging.getLogger("faust")
"""A subclass would log Faust's routine warnings under revtide's name, where they are shown."""


@dataclass
class Wiring:
    new_consumer: Callable[[Any], AIOKafkaConsumer]
    """Makes one that uses this assignor."""
    room: Callable[[], Awaitable[None]]
    """Awaited before each fetch."""
    foresee: Callable[[Run], Run]
    """Gets each run some time before its agent does."""
    now: Callable[[], float]
    vouched: Callable[[float], None]
    """Called, on the consumer's thread, with a time at which the group still counted this member."""


class _RunMessage(ConsumerMessage):
    run: Run


def run_of(event: EventT[Any]) -> Run:
    return cast(_RunMessage, event.message).run


class _Thread(driver.AIOKafkaConsumerThread):
    logger = FAUST_LOGGER

    def __post_init__(self) -> None:
        super().__post_init__()
        self.wiring: Wiring = cast(App, self.app).wiring
        self.positions: dict[TP, int] = {}
        self.assigned: Any = None
        self.client: Any = None
        """aiokafka's consumer, once the thread has started."""

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        self.client = self.wiring.new_consumer(self.app.assignor)
        return self.client

    async def on_start(self) -> None:
        await super().on_start()
        consumer = self.client
        on_each_heartbeat(consumer, self.wiring.now, self.wiring.vouched)
        seek = consumer.seek

        def noted_seek(source: TP, offset: int) -> None:
            seek(source, offset)
            self.current_assignment()
            self.positions[source] = offset

        consumer.seek = noted_seek

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """aiokafka's own leaves a partition where it is if nothing was ever committed."""

        async def seek_all() -> dict[TP, int]:
            committed = await self.committed()
            for source, offset in committed.items():
                self.client.seek(TopicPartition(*source), offset)
            return committed

        return cast(dict[TP, int], await self.call_thread(seek_all))

    async def committed(self) -> dict[TP, int]:
        """Of the agents' partitions."""
        consumer, changelogs = self.client, self.app.tables.changelog_topics
        sources = [source for source in consumer.assignment() if source.topic not in changelogs]
        found = await consumer._coordinator.fetch_committed_offsets(sources)
        return {TP(*source): max(found[source].offset, 0) if source in found else 0 for source in sources}

    def current_assignment(self) -> Any:
        """The noted positions hold for one assignment, and are forgotten with it."""
        subscription = self.client._subscription.subscription
        assignment = subscription.assignment if subscription else None
        if assignment is not self.assigned:
            self.assigned, self.positions = assignment, {}
        return assignment

    async def _fetch_records(
        self,
        consumer: AIOKafkaConsumer,
        active_partitions: set[TP],
        timeout: float | None = None,
        max_records: int | None = None,
    ) -> Any:
        with batches_left_whole():
            fetched = await super()._fetch_records(consumer, active_partitions, timeout, max_records)
        assignment, runs = self.current_assignment(), {}
        for source in assignment.tps if assignment else ():
            batches = [sealed.value[0] for sealed in fetched.get(source, ())]
            start = self.positions.get(source, batches[0].base_offset if batches else None)
            state = assignment.state_value(source)
            if start is not None and state.has_valid_position and state.position > start:
                self.positions[source] = state.position
                runs[source] = [Run(TP(*source), start, state.position, batches)]
        return runs

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It takes a quiet list for a stuck stream."""


class _Consumer(driver.Consumer):
    logger = FAUST_LOGGER

    def _new_consumer_thread(self) -> _Thread:
        """Its loop is of the main one's kind, which is uvloop's where that exists."""
        self.thread = _Thread(self, loop=self.loop, thread_loop=type(self.loop)(), beacon=self.beacon)
        return self.thread

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        await cast(App, self.app).wiring.room()
        return await super()._getmany(active_partitions, min(timeout, 0.2))

    async def sleep(self, n: Any) -> None:
        """With no partition at work Faust naps for a second, through the start of each recovery."""
        await super().sleep(0.05 if n == 1 else n)

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        generation = self.app.consumer_generation_id
        message = _RunMessage(
            tp.topic, tp.partition, record.end - 1, time.time(), 0, [], None, b"", None, 0, 0, record.source,
            generation_id=generation,
        )  # fmt: skip
        message.run = cast(App, self.app).wiring.foresee(record)
        return message


class _Transport(driver.Transport):
    Consumer = _Consumer


class _Tables(TableManager):
    logger = FAUST_LOGGER

    async def sleep(self, n: Any) -> None:
        """Faust's only pause here is a second at each start, for tables that are declared late."""


class _Boot(BootStrategy):
    enable_kafka_producer = False  # It is not idempotent, and only warns of a failed delivery.


class App(faust.App):
    BootStrategy = _Boot
    logger = FAUST_LOGGER

    def __init__(self, name: str, wiring: Wiring, **settings: Any) -> None:
        self.wiring = wiring
        super().__init__(name, TableManager=_Tables, **settings)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def commit_offsets(self, offsets: Mapping[TP, int]) -> bool:
        """False if the group has moved on. Whoever has the partitions next then repeats some work."""
        return bool(await cast(_Consumer, self.consumer).thread.commit(offsets))

    async def committed_offsets(self) -> dict[TP, int]:
        thread = cast(_Consumer, self.consumer).thread
        return cast(dict[TP, int], await thread.call_thread(thread.committed))

    async def leave_group(self) -> None:
        """So that others take over at once. Faust's orderly stop can take longer than a supervisor waits."""
        thread = cast(_Consumer, self.consumer).thread
        await thread.call_thread(thread.client._coordinator._maybe_leave_group)

    async def failure(self) -> BaseException | None:
        await self.wait()
        return self.crash_reason


def on_each_heartbeat(
    consumer: AIOKafkaConsumer, now: Callable[[], float], vouched: Callable[[float], None]
) -> None:
    """Calls ``vouched`` with each time at which the group still counted this started consumer."""
    send = consumer._coordinator._send_req

    async def watched(request: Any) -> Any:
        sent = now()
        response = await send(request)
        beat = isinstance(request, HeartbeatRequest)
        if (beat or isinstance(request, SyncGroupRequest)) and (
            response.error_code == 0 or (beat and response.error_code == RebalanceInProgressError.errno)
        ):
            vouched(sent)
        return response

    consumer._coordinator._send_req = watched
