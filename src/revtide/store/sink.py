"""Writes to the embedded store."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from revtide.model.events import Event
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.privacy.register import Register
from revtide.privacy.scrubber import Scrubber, cleaned_rules
from revtide.settings import Settings
from revtide.settings.store import AsOf
from revtide.stages.recipe import Recipe, described
from revtide.store.database import (
    StoreFile,
    StoreThread,
    create_store,
    no_store,
    refuse_if_read_only,
    writing,
)
from revtide.store.log import FEED, Log, in_blocks
from revtide.store.position import position_of, store_position
from revtide.store.publisher import Publisher
from revtide.store.upkeep import TICK_SECONDS, Upkeep
from revtide.support import clock
from revtide.support.errors import RevtideError

DROP_TEXT = "drop-text"
"""Among the cursors. It is set while the store takes no text."""
_LIVE_PATIENCE_SECONDS = 25
"""A feed must answer its peer. Any other writer waits for its turn however long that takes."""

logger = logging.getLogger(__name__)

T = TypeVar("T")


class EmbeddedSink:
    """The settings change the store's rules once, as it opens. From then on it follows the store's."""

    def __init__(self, settings: Settings, *, live: bool) -> None:
        self._settings, self._live = settings, live
        self._rules, self._own_stages = Rules(), described(settings.stages)
        self._adopted: tuple[Register, Recipe | None, bool] | None = None
        self._thread = StoreThread(settings.db)
        self._connection: sqlite3.Connection | None = None

    async def open(self) -> None:
        def connect() -> None:
            self._connection = connection = create_store(self._settings.db, self._keep_waiting)
            self._file, self._log = StoreFile(self._settings.db), Log(connection)
            self._upkeep = Upkeep(connection, self._thread.check)

        await self._thread.run(connect)
        await self._change(self._apply_settings)

    async def close(self) -> None:
        await self._thread.close(lambda: self._connection.close() if self._connection else None)

    async def write(
        self,
        events: Sequence[Event | EventRecord],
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

    async def amend_rules(self, amended: Callable[[Rules], Rules]) -> None:
        await self._change(lambda: self._change_rules(amended(self._rules)))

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

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            with suppress(RevtideError):  # The next write reports a failure that lasts.
                await self._thread.run(self._upkeep.tick)

    async def finish(self) -> None:
        with suppress(RevtideError):  # The mail is stored, whatever happens here.
            await self._thread.run(self._upkeep.finish)

    def _keep_waiting(self, seconds: float) -> bool:
        return not self._thread.stopping and not (self._live and seconds > _LIVE_PATIENCE_SECONDS)

    async def _change(self, work: Callable[[], T]) -> T:
        def transaction() -> T:
            self._file.refuse_if_gone()
            refuse_if_read_only(self._settings.db)
            with writing(self._log.connection, self._keep_waiting):
                self._follow_store()
                result = work()
            self._file.refuse_if_gone()
            return result

        return await self._thread.run(transaction)

    def _follow_store(self) -> None:
        """Another process may have forgotten someone, or changed the rules."""
        position = position_of(self._log.connection)
        found = self._log.register(), position.recipe if position else None, bool(self._log.cursor(DROP_TEXT))
        if found == self._adopted:
            return
        register, recipe, drop_text = found
        if recipe:
            recipe.refuse_if_newer(where := f"the store {self._settings.db}")
            if "stages" not in self._settings.reset:
                recipe.refuse_writer_with(self._own_stages, where, self._settings.command("rebuild"))
        rules = recipe.rules_today if recipe else Rules()
        if not self._adopted or register != self._adopted[0] or rules.differences(self._rules):
            self._rules, self._publisher = rules, self._publisher_for(rules)
        self._adopted, self._scrubber = found, Scrubber(register, rules, drop_text=drop_text)

    def _publisher_for(self, rules: Rules) -> Publisher:
        return Publisher(self._log, self._log.connection, rules, stages=self._settings.stages)

    def _apply_settings(self) -> None:
        settings, dropped = self._settings, bool(self._log.cursor(DROP_TEXT))
        settings.mention_what_stays(self._rules, dropped)
        if settings.drops_text(dropped) != dropped:
            self._log.append([], [], {DROP_TEXT: "" if dropped else "true"})
        self._change_rules(cleaned_rules(settings.rules(self._rules), self._log.register()))

    def _change_rules(self, rules: Rules) -> None:
        store, position = self._log.connection, position_of(self._log.connection)
        recipe = Recipe.current(rules, self._own_stages)
        if not (changed := rules.differences(self._rules)):
            if position and (position.unfinished or not recipe.goes_on_from(position.recipe)):
                logger.warning("bringing the aggregates up to date from the stored events")
        elif position:
            logger.warning("%s changed: rebuilding the aggregates from the stored events", ", ".join(changed))
            store_position(
                store, position.model_copy(update={"recipe": recipe.pending(), "unfinished": True})
            )
        else:
            self._publisher_for(rules).publish("latest", check=self._thread.check)
        self._follow_store()

    def _mark_unfinished(self) -> None:
        if position := position_of(self._log.connection):
            store_position(self._log.connection, position.model_copy(update={"unfinished": True}))

    def _publish(self) -> None:
        position = position_of(self._log.connection)
        # Going back to the latest event's day would undo the work of a feed that is following the clock.
        followed = position is not None and position.follows_clock and position.day == clock.today()
        as_of: AsOf = self._settings.as_of or ("now" if self._live or followed else "latest")
        self._publisher.publish(as_of, check=self._thread.check)


@asynccontextmanager
async def open_embedded_sink(
    settings: Settings, *, live: bool = False, create: bool = True
) -> AsyncIterator[EmbeddedSink]:
    settings.refuse_future_day()
    if not create and not (settings.db.is_file() and settings.db.stat().st_size):
        raise no_store(settings.db)
    sink = EmbeddedSink(settings, live=live)
    duties = []
    try:
        await sink.open()
        duties.append(asyncio.create_task(sink.keep_up()))
        if live:
            duties.append(asyncio.create_task(sink.follow_clock()))
            await sink.settle()
        yield sink
        if not live:
            await sink.settle()
        await sink.finish()
    finally:
        for duty in duties:
            duty.cancel()
        await sink.close()
