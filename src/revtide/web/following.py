"""Follows the store, so that the server knows when it changed and how far its answers can be trusted."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from hashlib import blake2b
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from revtide.health import Health, HealthWatch
from revtide.model.rules import Rules
from revtide.store import Query, Store
from revtide.store.source import Source
from revtide.support.errors import UnavailableError
from revtide.support.waiting import in_thread

log = logging.getLogger(__name__)

_WAIT_SECONDS = 60
_RETRY_SECONDS = 1
_QUESTIONS_AT_ONCE = 8
"""Each runs on a thread that competes with the event loop. They must not fill FastAPI's pool of 40, since
snapshots can wait for one another, and one that is open needs a thread to finish."""

State = Literal["loading", "ok", "unavailable"]


class Status(BaseModel):
    status: State = Field(description="Of this server alone: a feed's or a worker's problem leaves it `ok`.")
    problem: str | None = Field(description="A sentence while anything is wrong, from a feed to this server.")
    rows_loaded: bool = Field(description="Whether the lists answer.")
    events_loaded: bool = Field(description="Whether timelines and activity answer.")
    as_of: date | None
    windows: list[str]
    newest_event: str | None = Field(description="By the as-of day. Its time, or else its day.")
    rows: dict[str, int]
    revision: int = Field(description="Grows with every change.")
    stale_since: datetime | None = Field(description="When the problem began.")
    health: Health


class Outline(NamedTuple):
    """What the event loop knows of the store without asking it."""

    rules: Rules
    rows: dict[str, int]
    loaded: Collection[str] = ()
    as_of: date | None = None
    newest_event: str | None = None

    @staticmethod
    def of(store: Store) -> "Outline":
        newest = store.values("pull-requests", ["coalesce(last_at, last_day)"], _NEWEST)
        rows = {topic: store.count(topic) for topic in store.topics}
        return Outline(store.rules, rows, store.loaded, store.as_of, newest[0][0] if newest else None)


_NEWEST = Query(order=["-last_day", "-last_at"], limit=1)


class Following:
    """It belongs to the event loop, and never blocks it. Only other threads take the source's snapshots."""

    def __init__(self, source: Source, watch: HealthWatch) -> None:
        self.source, self.watch = source, watch
        self.outline = Outline(Rules(), {})
        self.problem: str | None = None
        """Why the store or broker is unavailable."""
        self.revision = time.time_ns() // 10**6
        """It starts from the clock, so that a restarted server does not repeat one."""
        self.closed = False
        self.turns = asyncio.Semaphore(_QUESTIONS_AT_ONCE)
        self.turn_to_stream = asyncio.Lock()
        self._started = secrets.token_hex(6)
        self._failing_since: datetime | None = None
        self._changed = asyncio.Event()

    @property
    def rows_loaded(self) -> bool:
        return "pull-requests" in self.outline.loaded

    @property
    def events_loaded(self) -> bool:
        return "events" in self.outline.loaded

    @property
    def state(self) -> State:
        return "unavailable" if self.problem else "ok" if self.rows_loaded else "loading"

    def run_id(self, store: Store) -> str:
        """While it stays the same, the store's positions hold."""
        return blake2b(f"{self._started} {store.generation}".encode(), digest_size=6).hexdigest()

    def status(self) -> Status:
        health, outline = self.watch.health, self.outline
        return Status(
            status=self.state,
            problem=self.problem or health.problem,
            rows_loaded=self.rows_loaded,
            events_loaded=self.events_loaded,
            as_of=outline.as_of,
            windows=list(outline.rules.windows),
            newest_event=outline.newest_event if self.rows_loaded else None,
            rows={topic: count * self.rows_loaded for topic, count in outline.rows.items()},
            revision=self.revision,
            stale_since=min(filter(None, [health.stale_since, self._failing_since]), default=None),
            health=health,
        )

    async def until(self, condition: Callable[[], object], seconds: float | None) -> bool:
        """Wait until the condition holds, the time is up or the server stops. Says whether it holds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition() and not self.closed:
                    await self._changed.wait()
        return bool(condition())

    async def change_from(self, revision: int, seconds: float) -> bool:
        return await self.until(lambda: self.revision != revision, seconds)

    def announce(self) -> None:
        self.revision += 1
        self._changed.set()
        self._changed = asyncio.Event()

    def close(self) -> None:
        """Release everyone who waits."""
        self.closed = True
        self.announce()

    async def follow(self) -> None:
        """Runs until cancelled. Only an error that waiting cannot cure ends it."""
        mark: Hashable = None
        while True:
            if (now := await in_thread(partial(self.source.wait, mark, _WAIT_SECONDS))) == mark:
                continue
            try:
                self.outline = await in_thread(self._read_outline)
                mark, problem = now, self.source.problem
            except UnavailableError as error:
                problem = str(error)
            if problem and not self.problem:
                log.warning("%s; trying again", problem)
            self._failing_since = (self._failing_since or datetime.now(UTC)) if problem else None
            self.problem = problem
            self.announce()
            if mark != now:
                await asyncio.sleep(_RETRY_SECONDS)

    def _read_outline(self) -> Outline:
        with self.source.snapshot() as store:
            return Outline.of(store)
