"""The real broker that tests use, and a plain client's view of it."""

import os
import socket
import tempfile
import threading
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import cache
from pathlib import Path
from socketserver import BaseRequestHandler, TCPServer
from types import SimpleNamespace

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from tests.support.processes import complete, require
from tools.kafka_broker import HOST, QUICK_FAILOVER, Broker, cluster, free_port

__all__ = [
    "administer",
    "free_port",
    "produce",
    "records",
    "shared_broker",
    "sharing_a_broker",
    "started_broker",
    "three_brokers",
]

_FOR_MANY_SMALL_TOPICS = {
    "log.cleaner.backoff.ms": 2000,
    "log.index.size.max.bytes": 2**16,
    "metric.reporters": "",
    "metrics.jmx.exclude": ".*",
}


def started_broker(folder, **options):
    """A broker of the caller's own, to use in a ``with``. It takes the options of Broker."""
    require("java")
    require("mvn")
    return Broker(folder, **options)


@contextmanager
def three_brokers(folder):
    """Any one of them may be harmed, and the others give up on it after three seconds."""
    require("java")
    require("mvn")
    nodes = cluster(folder, 3, QUICK_FAILOVER)
    with ExitStack() as running:
        for node in nodes:
            running.callback(node.kill)
            node.launch()
        for node in nodes:
            node.await_start()
        yield nodes


@contextmanager
def sharing_a_broker():
    """For the main test process, which starts the broker when any process first asks for it."""

    class Starter(BaseRequestHandler):
        def handle(self):
            self.request.sendall(start().address.encode())

    @cache
    def start():
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        return running.enter_context(Broker(folder, properties=_FOR_MANY_SMALL_TOPICS))

    with ExitStack() as running, TCPServer((HOST, 0), Starter) as server:
        os.environ["TEST_BROKER_STARTER"] = str(server.server_address[1])
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield
        server.shutdown()


def shared_broker():
    """TEST_KAFKA_BROKER may name the broker of ``make kafka``, which saves starting one."""
    if not (address := os.environ.get("TEST_KAFKA_BROKER")):
        require("java")
        require("mvn")
        with socket.create_connection((HOST, int(os.environ["TEST_BROKER_STARTER"]))) as starter:
            address = starter.recv(100).decode()
        assert address, "the broker did not start: the main test process printed why"
    assert address.partition(":")[0] in (HOST, "localhost"), "TEST_KAFKA_BROKER must be on loopback"
    return SimpleNamespace(address=address)


@asynccontextmanager
async def _admin(address):
    client = AIOKafkaAdminClient(bootstrap_servers=address)
    try:
        await client.start()
        yield client
    finally:
        await client.close()


def administer(address, action):
    """The result of ``await action(admin_client)``."""

    async def work():
        async with _admin(address) as client:
            return await action(client)

    return complete(work())


def produce(address, topic, messages):
    """Send ``(key, value, partition)`` as another program would. Partition None goes by the key."""

    async def work():
        async with AIOKafkaProducer(bootstrap_servers=address, enable_idempotence=True) as producer:
            sent = [await producer.send(topic, value, key, partition) for key, value, partition in messages]
            for acknowledgement in sent:
                await acknowledgement

    complete(work())


def records(address, topic):
    """Every record that the topic holds now, in order within each partition."""

    async def work():
        async with _admin(address) as client:
            (described,) = await client.describe_topics([topic])
        partitions = [TopicPartition(topic, one["partition"]) for one in described["partitions"]]
        async with AIOKafkaConsumer(
            bootstrap_servers=address, auto_offset_reset="earliest", fetch_max_wait_ms=50
        ) as consumer:
            consumer.assign(partitions)
            found = []
            for partition, end in (await consumer.end_offsets(partitions)).items():
                while await consumer.position(partition) < end:
                    found += (await consumer.getmany(partition, timeout_ms=200)).get(partition, [])
            return found

    return complete(work())
