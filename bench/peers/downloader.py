"""Downloads each of a file's paths, so many at once, and decodes the JSON."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp
import uvloop


async def download(server, paths, at_once):
    remaining = iter(Path(paths).read_text().split())

    async def work(session):
        for path in remaining:
            async with session.get(server + path, raise_for_status=True) as answer:
                json.loads(await answer.read())

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(int(at_once))))


if __name__ == "__main__":
    uvloop.run(download(*sys.argv[1:]))
