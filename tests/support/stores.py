"""Stores that are made and read in the test's own process."""

import asyncio
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from revtide.runners import open_sink, open_store
from revtide.settings import Settings


def write_store(path, events, rejected=(), **settings):
    """As an ingest would. Gives the settings with which to read it."""
    chosen = Settings(db=path, **settings)

    async def write():
        async with open_sink(chosen) as sink:
            await sink.write(list(events), rejected)

    asyncio.run(write())
    return chosen


@contextmanager
def store_of(events, **settings):
    with TemporaryDirectory() as folder:
        chosen = write_store(Path(folder) / "revtide.db", events, **settings)
        with open_store(chosen) as store:
            yield store
