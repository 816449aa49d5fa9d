"""Private parts of the client that aiokafka's consumer, producer and admin client share.

Left alone it puts general questions to a broker chosen at random, and waits on a frozen one for
40 seconds, with every other new connection queued behind.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    TopicAuthorizationFailedError,
    for_code,
)
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

_ANY_BROKER = "any"
_HEAD_START_SECONDS = 0.5
_HANDSHAKE_SECONDS = 6

T = TypeVar("T")


async def first_answer(attempts: Sequence[Callable[[], Awaitable[T]]]) -> T:
    """Begins each attempt when an earlier one has failed or is slow. If all fail, raises the last failure."""
    waiting, running = list(attempts), set[asyncio.Future[T]]()
    failure: BaseException = KafkaConnectionError("no broker is known")
    try:
        while waiting or running:
            if waiting:
                running.add(asyncio.ensure_future(waiting.pop(0)()))
            done, running = await asyncio.wait(
                running, timeout=_HEAD_START_SECONDS if waiting else None, return_when=asyncio.FIRST_COMPLETED
            )
            failures = [error for task in done if (error := task.exception())]
            if len(failures) < len(done):
                return next(task.result() for task in done if not task.exception())
            failure = failures[-1] if failures else failure
        raise failure
    finally:
        for task in running:
            task.cancel()
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())


class _Client(AIOKafkaClient):  # type: ignore[misc]
    _get_conn_lock = nullcontext()
    _bootstrap_servers: str
    probe: Callable[[str], Awaitable[object]]
    connecting: dict[tuple[object, int], asyncio.Lock]
    last_answered: object = None
    known_topics: frozenset[str] = frozenset()

    async def bootstrap(self) -> None:
        async def answered(address: str) -> str:
            if not await self.probe(address):
                raise KafkaConnectionError("it knows no broker")
            return address

        if len(addresses := self._bootstrap_servers.split(",")) > 1:
            self._bootstrap_servers = await first_answer([partial(answered, one) for one in addresses])
        await super().bootstrap()

    def get_random_node(self) -> str:
        return _ANY_BROKER

    async def send(self, node_id: Any, request: Any, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        if node_id != _ANY_BROKER:
            return await super().send(node_id, request, group=group)

        async def ask(node: object) -> Any:
            response = await self.send(node, request, group=group)
            if isinstance(request, MetadataRequest) and not response.brokers:
                raise KafkaConnectionError("it knows no broker")  # It is starting, or has refused a token.
            self.last_answered = node
            return response

        nodes = [broker.nodeId for broker in self.cluster.brokers()] or ["bootstrap"]
        nodes.sort(key=lambda node: (node != self.last_answered, random.random()))
        return await first_answer([partial(ask, node) for node in nodes])

    async def _get_conn(self, node_id: Any, *, group: int = ConnectionGroup.DEFAULT, **hints: Any) -> Any:
        if (connection := self._conns.get((node_id, group))) and connection.connected():
            return connection
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANDSHAKE_SECONDS), self.connecting[node_id, group]:
                return await super()._get_conn(node_id, group=group, **hints)
        self.force_metadata_update()
        return None

    def set_topics(self, topics: Collection[str]) -> Any:
        """Keeps those that it knew, which saves asking for them again."""
        self.known_topics = self.known_topics.union(topics)
        return super().set_topics(self.known_topics)

    async def _metadata_update(self, cluster_metadata: Any, topics: Collection[str] | None) -> bool:
        try:
            metadata = await self.send(_ANY_BROKER, _about(topics))
        except KafkaError:
            cluster_metadata.failed_update(None)
            return False
        cluster_metadata.update_metadata(metadata)
        # Requests to a broker that the cluster has given up on fail now, and go to its successor.
        present = {broker.nodeId for broker in cluster_metadata.brokers()}
        for (node, _group), connection in list(self._conns.items()):
            if node not in present:
                connection.close()
        return True


def _about(topics: Collection[str] | None) -> MetadataRequest:
    """A topic that a broker made on being asked about it would have the wrong settings."""
    return MetadataRequest(None if topics is None else list(topics), allow_auto_topic_creation=False)


def use_any_broker(owner: T, probe: Callable[[str], Awaitable[object]]) -> T:
    """For a consumer, producer or admin client that has not started. ``probe`` asks a server for brokers."""
    client = getattr(owner, "client", None) or owner._client  # type: ignore[attr-defined]
    client.__class__, client.probe, client.connecting = _Client, probe, defaultdict(asyncio.Lock)
    return owner


async def learn_of(consumer: AIOKafkaConsumer, topics: Collection[str]) -> None:
    """Otherwise the consumer pauses for each new topic, and waits for ever on one that it may not see."""
    await consumer._client.set_topics(topics)
    if hidden := consumer._client.cluster.unauthorized_topics.intersection(topics):
        raise TopicAuthorizationFailedError(", ".join(sorted(hidden)))


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    async def _get_cluster_metadata(self, topics: list[str] | None = None) -> Any:
        return await self._send_request(_about(topics))

    async def _send_to_controller(self, request: Any) -> Any:
        """Under KRaft any broker passes requests on, and each answer names one at random."""
        client = self._client
        while client.cluster.controller is None or not await client.ready(client.cluster.controller.nodeId):
            await asyncio.sleep(0.1)
            await client.force_metadata_update()
        return await super()._send_to_controller(request)

    async def check_right_to_read(self, group: str) -> None:
        """A broker checks the right before it finds that this heartbeat is no member's."""
        response = await self._send_request(
            HeartbeatRequest(group, -1, ""), await self.find_coordinator(group)
        )
        if response.error_code == GroupAuthorizationFailedError.errno:
            raise GroupAuthorizationFailedError(group)

    async def committed(self, group: str) -> dict[TopicPartition, int]:
        """aiokafka's own takes "I am not the coordinator" for a group that has committed nothing."""
        response = await self._send_request(
            OffsetFetchRequest(group, None), await self.find_coordinator(group)
        )
        if response.error_code:
            raise for_code(response.error_code)(group)
        return {
            TopicPartition(topic, number): offset
            for topic, partitions in response.topics
            for number, offset, *_ in partitions
            if offset >= 0
        }


_TEXT, _TAGS = CompactString("utf-8"), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)


class _Answer(Response):  # type: ignore[misc]
    """Version 10 of Metadata, as far as the first topic's id."""

    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", CompactArray(("error_code", Int16), ("name", _TEXT), *_ID)),
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class _Request(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self.topic = topic

    def build(self, _version: type[_Question]) -> _Question:
        return _Question([(0, 0, self.topic, {})], False, False, False, {})


async def topic_id(admin: Admin, topic: str) -> bytes | None:
    """As a JSON string. None if there is no such topic, or the broker is older than Kafka 2.8."""
    try:
        ((code, _name, high, low),) = (await admin._send_request(_Request(topic))).topics
    except NotImplementedError:
        return None
    return None if code or not (high or low) else b'"%016x%016x"' % (high % 2**64, low % 2**64)
