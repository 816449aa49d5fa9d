"""Writes to the embedded store."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from revtide.model.events import Event, Packed
from revtide.model.rejected import Rejected
from revtide.privacy.register import Register
from revtide.privacy.rules import cleaned_rules
from revtide.privacy.scrubber import Scrubber
from revtide.settings import Settings
from revtide.settings.store import AsOf
from revtide.store.database import create_store, writing
from revtide.store.event_blocks import in_blocks
from revtide.store.log import FEED, Log
from revtide.store.position import position_of, store_position
from revtide.store.publisher import Publisher
from revtide.store.store_file import StoreFile, refuse_if_read_only
from revtide.store.thread import StoreThread
from revtide.support import clock
from revtide.support.errors import RevtideError

_LIVE_PATIENCE_SECONDS = 25
"""A feed must answer its peer. Any other writer waits for its turn however long that takes."""

logger = logging.getLogger(__name__)

T = TypeVar("T")


class EmbeddedSink:
    def __init__(self, settings: Settings, *, live: bool) -> None:
        self._settings, self._live = settings, live
        self._thread = StoreThread(settings.db)
        self._connection: sqlite3.Connection | None = None

    async def open(self) -> None:
        def connect() -> None:
            self._connection = connection = create_store(self._settings.db, self._keep_waiting)
            self._file, self._log = StoreFile(self._settings.db), Log(connection)
            self._adopt(self._log.register())

        await self._thread.run(connect)
        await self._change(self._announce_recomputation)

    async def close(self) -> None:
        await self._thread.close(lambda: self._connection.close() if self._connection else None)

    async def write(
        self,
        events: Sequence[Event | Packed],
        rejected: Sequence[Rejected] = (),
        cursors: Mapping[str, str] | None = None,
    ) -> None:
        scrubber = self._scrubber
        blocks = in_blocks(scrubber.events(events))
        named = {FEED + name: value for name, value in (cursors or {}).items()}

        def append() -> Callable[[], None]:
            now = self._scrubber
            cleaned = blocks if now is scrubber else in_blocks(now.events(events))
            added = self._log.append(cleaned, now.rejected(rejected), now.cursors(named))
            if self._live and blocks:
                self._publish()
            return partial(self._publisher.ahead.add, self._log.end() - len(added), added)

        read_ahead = await self._change(append)
        if blocks and not self._live:
            await self._thread.run(read_ahead)

    async def cursor(self, name: str) -> str | None:
        return await self._thread.run(partial(self._log.cursor, FEED + name))

    async def kept(self) -> list[Rejected]:
        return await self._thread.run(self._log.kept)

    async def resolve(self, ids: Collection[str]) -> None:
        await self._change(partial(self._log.resolve, ids))

    async def settle(self) -> None:
        await self._change(self._publish)

    async def rebuild(self) -> None:
        await self._change(self._mark_unfinished)
        await self.settle()

    async def follow_clock(self) -> None:
        settled = clock.today()
        while True:
            await asyncio.sleep(1)
            if (today := clock.today()) != settled:
                try:
                    await self.settle()
                    settled = today
                except RevtideError as error:
                    logger.warning("the aggregates have not moved on to %s yet: %s", today, error)
                    await asyncio.sleep(30)

    def _keep_waiting(self, seconds: float) -> bool:
        return not self._thread.stopping and not (self._live and seconds > _LIVE_PATIENCE_SECONDS)

    async def _change(self, work: Callable[[], T]) -> T:
        def transaction() -> T:
            self._file.refuse_if_gone()
            refuse_if_read_only(self._settings.db)
            with writing(self._log.connection, self._keep_waiting):
                if (register := self._log.register()) != self._scrubber.register:
                    self._adopt(register)
                result = work()
            self._file.refuse_if_gone()
            return result

        return await self._thread.run(transaction)

    def _adopt(self, register: Register) -> None:
        """Running sums, and the settings' own rules, may name someone who has been forgotten since."""
        rules = cleaned_rules(self._settings.rules(), register)
        self._publisher = Publisher(self._log, self._log.connection, rules)
        self._scrubber = Scrubber(register, rules, drop_text=self._settings.drop_text)

    def _announce_recomputation(self) -> None:
        position, rules = position_of(self._log.connection), self._publisher.rules
        if position is None:
            return
        position.recipe.refuse_if_newer(f"the store {self._settings.db}")
        if changed := position.recipe.changed_by_user(rules):
            logger.warning("%s changed: rebuilding the aggregates from the stored events", ", ".join(changed))
            self._mark_unfinished()
        elif position.unfinished or not position.recipe.holds_for(rules):
            logger.warning("bringing the aggregates up to date from the stored events")

    def _mark_unfinished(self) -> None:
        if position := position_of(self._log.connection):
            store_position(self._log.connection, position.model_copy(update={"unfinished": True}))

    def _publish(self) -> None:
        position = position_of(self._log.connection)
        if position:
            position.recipe.refuse_if_newer(f"the store {self._settings.db}")
        # Going back to the latest event's day would undo the work of a feed that is following the clock.
        followed = position is not None and position.follows_clock and position.day == clock.today()
        as_of: AsOf = self._settings.as_of or ("now" if self._live or followed else "latest")
        self._publisher.publish(as_of, check=self._thread.check)


@asynccontextmanager
async def open_embedded_sink(settings: Settings, *, live: bool = False) -> AsyncIterator[EmbeddedSink]:
    sink = EmbeddedSink(settings, live=live)
    ticking = None
    try:
        await sink.open()
        if live:
            ticking = asyncio.create_task(sink.follow_clock())
            await sink.settle()
        yield sink
        if not live:
            await sink.settle()
    finally:
        if ticking:
            ticking.cancel()
        await sink.close()
