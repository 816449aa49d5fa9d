"""Private parts of Faust's consumer.

Faust spends far longer on a message than revtide does on an event, so each fetched run of records
travels through it as one message. Faust's own acknowledgements count single offsets and are not used.
"""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.protocol.group import HeartbeatRequest, SyncGroupRequest
from faust.app.base import BootStrategy
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT
from faust.types.tuples import ConsumerMessage

_REBALANCE_IN_PROGRESS = 27


class Run(NamedTuple):
    """Records that one fetch brought from one partition."""

    source: TP
    start: int
    """Where the consumer stood before it. Faust drops messages around a rebalance, and this shows the gap."""
    records: list[ConsumerRecord]

    @property
    def end(self) -> int:
        return int(self.records[-1].offset) + 1


@dataclass
class Wiring:
    options: Mapping[str, Any]
    """For AIOKafkaConsumer."""
    room: Callable[[], Awaitable[None]]
    """Awaited before each fetch."""
    now: Callable[[], float]
    vouched: Callable[[float], None]
    """Called, on the consumer's thread, with a time at which the group still counted this member."""


class _RunMessage(ConsumerMessage):
    run: Run


def run_of(event: EventT[Any]) -> Run:
    return cast(_RunMessage, event.message).run


class _Thread(driver.AIOKafkaConsumerThread):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.wiring: Wiring = cast(App, self.app).wiring
        self.positions: dict[TP, int] = {}

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(partition_assignment_strategy=[self.app.assignor], **self.wiring.options)

    async def on_start(self) -> None:
        await super().on_start()
        consumer = self._ensure_consumer()
        send, seek, seek_to_committed = (
            consumer._coordinator._send_req,
            consumer.seek,
            consumer.seek_to_committed,
        )

        async def watched(request: Any) -> Any:
            sent = self.wiring.now()
            response = await send(request)
            beat = isinstance(request, HeartbeatRequest)
            if (beat or isinstance(request, SyncGroupRequest)) and (
                response.error_code == 0 or (beat and response.error_code == _REBALANCE_IN_PROGRESS)
            ):
                self.wiring.vouched(sent)
            return response

        def noted_seek(source: TP, offset: int) -> None:
            seek(source, offset)
            self.positions[source] = offset

        async def noted_seek_to_committed() -> Any:
            committed = await seek_to_committed()
            self.positions.update({source: max(offset or 0, 0) for source, offset in committed.items()})
            return committed

        consumer._coordinator._send_req = watched
        consumer.seek, consumer.seek_to_committed = noted_seek, noted_seek_to_committed

    async def _fetch_records(self, *args: Any, **kwargs: Any) -> Any:
        runs = {}
        for source, records in (await super()._fetch_records(*args, **kwargs)).items():
            run = Run(TP(*source), self.positions.get(source, records[0].offset), records)
            self.positions[source], runs[source] = run.end, [run]
        return runs

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It takes a quiet list for a stuck stream."""


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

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
        message.run = record
        return message


class _Transport(driver.Transport):
    Consumer = _Consumer


class _Tables(TableManager):
    async def on_start(self) -> None:
        """Without Faust's pause for tables that are declared late."""
        await self._update_channels()
        await self.recovery.start()


class _Boot(BootStrategy):
    enable_kafka_producer = False  # It is not idempotent, and only warns of a failed delivery.


class App(faust.App):
    BootStrategy = _Boot

    def __init__(self, name: str, wiring: Wiring, **settings: Any) -> None:
        self.wiring = wiring
        super().__init__(name, TableManager=_Tables, **settings)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def commit_offsets(self, offsets: Mapping[TP, int]) -> bool:
        """False if the group has moved on. Whoever has the partitions next then repeats some work."""
        return bool(await cast(_Consumer, self.consumer)._commit(offsets))

    async def committed_offsets(self) -> dict[TP, int]:
        thread = cast(_Thread, cast(_Consumer, self.consumer)._thread)
        ask = thread._ensure_consumer()._coordinator.fetch_committed_offsets
        found = await thread.call_thread(ask, list(thread._ensure_consumer().assignment()))
        return {TP(*source): max(entry.offset, 0) for source, entry in found.items()}

    async def leave_group(self) -> None:
        """So that others take over at once. Faust's orderly stop can take longer than a supervisor waits."""
        thread = cast(_Thread, cast(_Consumer, self.consumer)._thread)
        await thread.call_thread(thread._ensure_consumer()._coordinator._maybe_leave_group)

    async def failure(self) -> BaseException | None:
        await self._crashed.wait()
        return self.crash_reason
