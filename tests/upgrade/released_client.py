"""Run under an earlier release: ``released_client.py OPTIONS TOPIC...`` prints what its client gets."""

import asyncio
import json
import sys

import revtide


async def main(options, *topics):
    found = {}
    for topic in topics:
        values = revtide.subscribe(topic, once=True, **json.loads(options))
        found[topic] = [value.model_dump(mode="json") async for value in values]
    print(json.dumps(found))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
