"""A bare aiokafka relay: one process passes each record from each topic to the next, and does no work."""

import sys
from itertools import pairwise

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def relay(broker, *topics):
    following = dict(pairwise(topics))
    async with (
        AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer,
        AIOKafkaConsumer(*following, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer,
    ):
        async for record in consumer:
            await producer.send(following[record.topic], record.value, record.key)


if __name__ == "__main__":
    uvloop.run(relay(*sys.argv[1:]))
