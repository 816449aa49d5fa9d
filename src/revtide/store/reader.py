"""Reads the embedded store as if it were the topics, and says how far its aggregates have got."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from revtide.runners import Batch, RunnerStatus, no_topic
from revtide.settings import Settings
from revtide.stages.topology import TOPICS, Topic
from revtide.store.database import StoreThread, explained, no_store, open_existing, open_file, snapshot
from revtide.store.log import FEED, Log
from revtide.store.position import Position, position_of
from revtide.store.source import ReadersDay
from revtide.store.subscriber import Subscriber
from revtide.support.errors import RevtideError

POLL_SECONDS = 0.05

logger = logging.getLogger(__name__)


class EmbeddedReader:
    def __init__(self, settings: Settings, *, live: bool) -> None:
        self._settings, self._live = settings, live

    async def read(
        self, topics: Collection[Topic], *, follow: bool = False, group: str | None = None
    ) -> AsyncGenerator[Batch, None]:
        if group and self._settings.as_of:
            raise RevtideError(
                "--group resumes among the rows as they were published, so it takes no --as-of"
            )
        thread, current = StoreThread(self._settings.db), False
        log = news = None
        try:
            while not (store := await thread.run(partial(open_file, self._settings.db))):
                for topic in set(topics).difference(TOPICS):
                    raise no_topic(topic)
                if not current:
                    current = True
                    if follow:
                        logger.warning("%s; waiting for it", no_store(self._settings.db))
                    yield Batch([], current)
                if not follow:
                    return
                await asyncio.sleep(POLL_SECONDS * 4)
            view, log = ReadersDay(self._settings, live=self._live), Log(store)
            subscriber = await thread.run(partial(Subscriber, view, log, thread, topics, group))
            while True:
                if await thread.run(subscriber.may_have_news):
                    news, changed = subscriber.news(), False
                    while (changes := await thread.run(partial(next, news, None))) is not None:
                        changed = True
                        yield Batch(changes, current)
                        await thread.run(subscriber.save)
                    if not current:
                        current = True
                        yield Batch([], current)
                    if changed:
                        await thread.run(subscriber.save)
                if not follow:
                    return
                await asyncio.sleep(POLL_SECONDS)
        finally:
            await thread.close(lambda: [part.close() for part in (news, log and log.connection) if part])

    async def status(self) -> RunnerStatus:
        return await asyncio.to_thread(status_of, self._settings.db)

    async def cursors(self, prefix: str) -> dict[str, str]:
        return await asyncio.to_thread(explained(self._settings.db)(self._cursors), prefix)

    def _cursors(self, prefix: str) -> dict[str, str]:
        if not (store := open_file(self._settings.db)):
            return {}
        with closing(store):
            return {name.removeprefix(FEED): text for name, text in Log(store).cursors(FEED + prefix).items()}


@asynccontextmanager
async def open_embedded_reader(settings: Settings, *, live: bool = False) -> AsyncIterator[EmbeddedReader]:
    """A live reader waits for a store that is not there yet."""
    if not live and not settings.db.exists():
        raise no_store(settings.db)
    yield EmbeddedReader(settings, live=live)


def status_of(path: Path) -> RunnerStatus:
    with explained(path), closing(open_existing(path)) as store, snapshot(store):
        log, position = Log(store), position_of(store)
        events, newest = log.end(), log.newest_time()
        (rejected,) = store.execute("SELECT count(DISTINCT key) FROM rejected").fetchone()
    behind = events - (position.seq if position else 0)
    unfinished = _unfinished(position) if position else None
    day = position.day if position else None
    return RunnerStatus(day, events, behind, not (behind or unfinished), rejected, newest, unfinished)


def _unfinished(position: Position) -> str | None:
    if position.unfinished:
        return "A rebuild is unfinished. It goes on at the next `revtide ingest`, `serve` or `rebuild`."
    if not position.recipe.is_newer and not position.recipe.holds_for(position.recipe.rules_today):
        return (
            "An upgrade is unfinished: the stored results are an earlier release's, so each reader computes"
            " its own. It goes on at the next `revtide ingest` or `rebuild`."
        )
    return None
