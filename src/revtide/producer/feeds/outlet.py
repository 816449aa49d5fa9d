"""Where a feed hands over what it has read."""

import asyncio
import logging
from collections.abc import Sequence
from typing import TypeVar

from pydantic import ValidationError

from revtide.health.monitor import FeedMonitor
from revtide.model.rejected import Rejected
from revtide.producer.feeds.allowed import Allowed
from revtide.producer.feeds.cursors import Cursor
from revtide.producer.intake import Account, Outcome, Parsed, Unreadable
from revtide.runners.ports import Sink
from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from revtide.support.waiting import back_off, pause

log = logging.getLogger(__name__)

C = TypeVar("C", bound=Cursor)

LONGEST_STORE_DELAY = 10


class Outlet:
    """One source's way to the sink. It applies the limits, keeps the account and saves the cursor."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        sink: Sink,
        account: Account,
        stop: asyncio.Event,
        follow: bool,
        monitor: FeedMonitor | None = None,
    ) -> None:
        self.name, self.stop, self.follow = name, stop, follow
        self.monitor = monitor or FeedMonitor(name, "finished")
        self.failures = 0
        """In a row, since the feed last got anywhere."""
        self.parsed_any = False
        self._sink, self._account = sink, account
        self._position: str | None = None
        self._allowed = Allowed(settings)
        # Other limits get another cursor, so that mail which the old ones shut out is read again.
        self._cursor_name = name if self._allowed.everything else f"{name} {self._allowed.digest}"

    async def cursor(self, kind: type[C]) -> C | None:
        text = self._position = await self._sink.cursor(self._cursor_name)
        try:
            return kind.model_validate_json(text) if text else None
        except ValidationError:
            log.warning("%s: the saved position cannot be read; starting from the beginning", self.name)
            return None

    async def take(self, outcomes: Sequence[Outcome], cursor: Cursor | None = None) -> None:
        """Return once it is all durable. When following, wait for a store that is down."""
        failures = 0
        while True:
            try:
                await self.offer(outcomes, cursor)
            except UnavailableError as error:
                if not self.follow:
                    raise
                failures += 1
                delay = back_off(failures, LONGEST_STORE_DELAY)
                self.failed(str(error), f"trying again in {delay:g} s")
                if not await pause(delay, self.stop):
                    raise
            else:
                if failures:
                    self.working()
                return

    async def offer(self, outcomes: Sequence[Outcome], cursor: Cursor | None = None) -> None:
        """As ``take``, but try only once."""
        if not self._allowed.everything:
            outcomes = [one for outcome in outcomes for one in self._allowed.screen(outcome)]
        events = [event for one in outcomes if isinstance(one, Parsed) for event in one.events or one.packed]
        rejected = [one for one in outcomes if isinstance(one, Rejected)]
        if events or rejected or cursor:
            position = cursor.model_dump_json() if cursor else None
            with self.monitor.waiting("the store or broker is slow to take its mail"):
                await self._sink.write(events, rejected, {self._cursor_name: position} if position else None)
            # Writing repeats is no progress: a feed that then fails again must wait longer each time.
            if position and position != self._position:
                self._position = position
                self.working()
            elif not self.failures:
                self.monitor.succeeded()
        self.parsed_any = self.parsed_any or bool(events)
        for outcome in outcomes:
            self._account.add(outcome)
            if self.follow and isinstance(outcome, Unreadable):
                log.warning("cannot read %s: %s", outcome.place, outcome.reason)
        self.monitor.took(outcomes)

    def failed(self, reason: str, remedy: str) -> None:
        self.failures += 1
        self.monitor.failed(reason)
        log.warning("%s: %s; %s", self.name, reason, remedy)

    def working(self) -> None:
        if self.failures:
            log.warning("%s: working again", self.name)
        self.failures = 0
        self.monitor.succeeded()


Inbox = Outlet
"""Its name in the first release."""
