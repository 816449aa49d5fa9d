"""The benchmark's broker, seen through a plain client."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tools.kafka_broker import Broker

PARTITIONS = 4


class Cluster(Broker):
    """It stamps each record as it appends it, so an output can be timed with nobody listening."""

    def __init__(self, folder):
        super().__init__(folder, properties={"log.message.timestamp.type": "LogAppendTime"})

    async def create(self, topics):
        async with self._admin() as admin:
            await admin.create_topics([NewTopic(topic, PARTITIONS, 1) for topic in topics])
        await self.size(topics)  # A new topic has no leader for a moment.

    async def topics(self, prefix):
        async with self._admin() as admin:
            return sorted(topic for topic in await admin.list_topics() if topic.startswith(prefix))

    @asynccontextmanager
    async def consumer(self, topics):
        """From the start of every partition."""
        async with self._admin() as admin:
            described = await admin.describe_topics(list(topics))
        async with AIOKafkaConsumer(bootstrap_servers=self.address, auto_offset_reset="earliest") as consumer:
            consumer.assign(
                [
                    TopicPartition(one["topic"], part["partition"])
                    for one in described
                    for part in one["partitions"]
                ]
            )
            yield consumer

    async def size(self, topics):
        """How many records were ever written to these topics."""
        async with self.consumer(topics) as consumer:
            return sum((await consumer.end_offsets(list(consumer.assignment()))).values())

    async def records(self, topics):
        async with self.consumer(topics) as consumer:
            for partition, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
                while await consumer.position(partition) < end:
                    for record in (await consumer.getmany(partition, timeout_ms=200)).get(partition, ()):
                        yield record

    async def outputs(self, topics):
        """Each topic's current rows under its short name, and when the first and the last were appended."""
        values, times = {topic: {} for topic in topics.values()}, set()
        async for record in self.records(topics.values()):
            values[record.topic][record.key] = record.value
            times.add(record.timestamp / 1000)
        rows = {
            name: {
                key.decode(): json.loads(value) for key, value in values[topic].items() if value is not None
            }
            for name, topic in topics.items()
        }
        return rows, min(times, default=None), max(times, default=None)

    async def await_silence(self, topics, program, seconds):
        """Until the topics have had output and then none for so long. The broker's files tell at no cost."""
        before, silent = 0, 0
        while silent < seconds:
            await asyncio.sleep(0.5)
            program.require_running()
            now = sum(map(self.bytes_on_disk, topics))
            before, silent = now, silent + 0.5 if now and now == before else 0

    def bytes_on_disk(self, topic):
        folders = [self.folder / "data" / f"{topic}-{partition}" for partition in range(PARTITIONS)]
        while True:
            with suppress(FileNotFoundError):  # Compaction replaced a segment meanwhile.
                return sum(segment.stat().st_size for folder in folders for segment in folder.glob("*.log"))

    @asynccontextmanager
    async def _admin(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()
