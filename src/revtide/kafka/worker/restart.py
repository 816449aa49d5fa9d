"""What a running worker cannot mend, its next start can: see ``admission``."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from revtide.kafka.connection import open_admin, open_consumer
from revtide.kafka.coordination import Terms
from revtide.kafka.layout import Layout
from revtide.kafka.progress import Progress
from revtide.kafka.tail import Tail
from revtide.settings import Settings
from revtide.stages.topics import ROW_TOPICS
from revtide.support.errors import RevtideError, UnavailableError

_LOOK_SECONDS = 2


class StartAgain(RevtideError):
    """The worker must leave the group and start afresh."""


async def watch_prefix(settings: Settings, layout: Layout, terms: Terms) -> NoReturn:
    """Raises once the prefix is no longer the one that the worker was admitted to."""
    topics = [*map(layout.public, ("events", *ROW_TOPICS)), *layout.derived]
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        with suppress(UnavailableError):  # The lease decides how long the broker may be away.
            async with open_admin(settings) as admin, open_consumer(settings) as consumer:
                progress = Progress(admin, Tail(consumer, settings), layout, settings)
                while True:
                    await progress.notes.refresh()
                    if progress.notes.terms != terms:
                        raise StartAgain("the aggregates are to be computed again")
                    if len(await progress.ends(*topics)) != len(topics) * layout.partitions:
                        raise StartAgain("a topic was deleted, or has another number of partitions")
                    if progress.notes.remade(await progress.topic_ids()):
                        raise StartAgain("a topic was deleted and made again")
                    await asyncio.sleep(_LOOK_SECONDS)
