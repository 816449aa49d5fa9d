"""Where a feed hands over what it has read, and says where it has got to."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from revtide.health.monitor import FeedMonitor
from revtide.mail.message import origin_of
from revtide.model.rejected import Rejected
from revtide.producer.intake import Account, Ignored, Outcome, Parsed, Unreadable
from revtide.runners import Sink
from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from revtide.support.waiting import back_off, pause
from revtide.support.wildcards import wildcards

log = logging.getLogger(__name__)
progress_log = logging.getLogger(f"{__package__}.progress")
progress_log.setLevel(logging.INFO)  # The user must learn what is being read, and that is no warning.


C = TypeVar("C", bound="Cursor")

LONGEST_STORE_DELAY = 10
REPEAT_WARNING_SECONDS = 60


class StoppedError(Exception):
    """A stop came before the end of the input."""


class Cursor(BaseModel):
    """Where a feed has got to. One that cannot be read is dropped: taking mail twice does no harm."""

    version: Literal[1] = 1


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
        unit: str = "mail",
    ) -> None:
        self.name, self.stop, self.follow = name, stop, follow
        self.monitor = monitor or FeedMonitor(name, "finished")
        self.failures = 0
        """In a row, since the feed last got anywhere."""
        self.parsed_any = False
        self.sink, self._account = sink, account
        self._position: str | None = None
        self._publishes = not follow and not settings.broker
        self._seeks_site = unit != "mail"
        """GitHub's own links say whether it is an Enterprise Server."""
        self._quiet_until = 0.0
        self._allowed = (
            _Limits(settings.allow_senders, settings.allow_lists) if unit == "mail" else _Limits((), ())
        )
        # Other limits get another cursor, so that mail which the old ones shut out is read again.
        self._cursor_name = name if self._allowed.everything else f"{name} {self._allowed.digest}"

    async def cursor(self, kind: type[C]) -> C | None:
        text = self._position = await self.sink.cursor(self._cursor_name)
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
        events = [event for one in outcomes if isinstance(one, Parsed) for event in one.records]
        rejected = [one for one in outcomes if isinstance(one, Rejected)]
        if self._seeks_site and (url := next((event.url for event in events if event.url), None)):
            await self.sink.amend_rules(lambda rules: rules.with_site_of(url))
            self._seeks_site = False
        if events or rejected or cursor:
            position = cursor.model_dump_json() if cursor else None
            with self.monitor.waiting("the store or broker is slow to take its events"):
                await self.sink.write(events, rejected, {self._cursor_name: position} if position else None)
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

    async def rename(self, old: str, new: str) -> None:
        await self.sink.amend_rules(lambda rules: rules.with_rename(old, new))

    async def publish(self) -> None:
        """Let readers see what has been taken. Only a single reading into the embedded store waits to."""
        if self._publishes:
            await self.sink.settle()

    async def rest(self, seconds: float) -> bool:
        """After a good look at the source: waits for the next one. False if there is to be none."""
        self.working()
        return self.follow and await pause(seconds, self.stop)

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise StoppedError

    def turned_away(self, error: Exception, answer: str) -> None:
        """As ``failed``, for a peer that may call many times a second."""
        if not self.failures or time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + REPEAT_WARNING_SECONDS
            slow = "the store or broker does not answer" if isinstance(error, TimeoutError) else None
            self.failed(str(error) or slow or type(error).__name__, answer)

    def failed(self, reason: str, remedy: str) -> None:
        self.failures += 1
        self.monitor.failed(reason)
        log.warning("%s: %s; %s", self.name, reason, remedy)

    def working(self) -> None:
        if self.failures:
            log.warning("%s: working again", self.name)
        self.failures = 0
        self.monitor.succeeded()


class _Limits:
    """On senders and lists. Headers can be forged: this proves nothing about a mail."""

    def __init__(self, allow_senders: Iterable[str], allow_lists: Iterable[str]) -> None:
        senders = sorted({_sender_pattern(one) for one in allow_senders})
        lists = sorted({_list_id(one) for one in allow_lists})
        self._senders, self._lists = (wildcards(one) if one else None for one in (senders, lists))
        self.everything = not senders and not lists
        self.digest = hashlib.sha256(repr((senders, lists)).encode()).hexdigest()[:12]

    def screen(self, outcome: Outcome) -> list[Outcome]:
        """The outcome, or for each mail the reason to ignore it. Rejected mail is held to the same limits."""
        mails = 1
        if isinstance(outcome, Parsed):
            sender, list_id, mails = outcome.sender, outcome.list_id, outcome.mails
        elif isinstance(outcome, Rejected) and outcome.origin == "mail":
            sender, list_id = origin_of(outcome.raw)
        else:
            return [outcome]
        if self._senders and not (sender and self._senders(sender)):
            return [Ignored("not from an allowed sender")] * mails
        if self._lists and not (list_id and self._lists(_list_id(list_id))):
            return [Ignored("not of an allowed list")] * mails
        return [outcome]


def _bare(text: str) -> str:
    return text.rpartition("<")[2].partition(">")[0].strip().lower()


def _sender_pattern(text: str) -> str:
    """A domain alone stands for everyone at it."""
    name, _, domain = _bare(text).rpartition("@")
    return f"{name or '*'}@{domain}"


def _list_id(text: str) -> str:
    """``dev@maven.apache.org`` and ``Maven <dev.maven.apache.org>`` name one list."""
    return _bare(text).replace("@", ".")
