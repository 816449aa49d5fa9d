"""Runs several feeds side by side, so that one which fails does not stop the others."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from revtide.health.monitor import FeedMonitor, keep_reporting, write_last_reports
from revtide.health.report import FeedReport
from revtide.producer.feeds.outlet import LONGEST_STORE_DELAY, Outlet, StoppedError
from revtide.producer.feeds.paths import Files
from revtide.producer.feeds.sources import Context, Feed, OutageError, endless, feeds_for
from revtide.producer.intake import Account, Unreadable
from revtide.runners import Sink
from revtide.settings import Settings
from revtide.support.errors import RevtideError, UnavailableError
from revtide.support.waiting import back_off, pause, unless_stopped

log = logging.getLogger(__name__)

ATTEMPTS = 4
"""For a source that is read once. One that is followed is tried for ever."""
OUTAGE_DELAY = 20
"""A server that is down is asked this often, so that its return shows soon, until the outage grows long."""
LONGEST_DELAY = 300
CHECK_SECONDS = 8
"""When following, a source that takes longer to answer the first check is left to its feed."""
ONE_OFF = "revtide ingest"
"""The name under which every run that is not following reports, as their sources are without number."""
GRACE_SECONDS = 5
"""How long a stop waits for what is in flight. What it then cuts off has not moved a cursor."""


class Feeds:
    """The sources of one command. Raises RevtideError for one that is not written as a source."""

    def __init__(self, sources: Sequence[str], settings: Settings, *, follow: bool) -> None:
        self.follow = follow or endless(sources)
        self._settings = settings
        self._feeds = feeds_for(sources, Context(settings, self.follow, self._start))
        self._monitors = {feed.name: FeedMonitor(feed.name, "following") for feed in self._feeds}
        self._launch: Callable[[Feed], object] = self._feeds.append

    @property
    def names(self) -> list[str]:
        return [feed.name for feed in self._feeds]

    def reports(self) -> list[FeedReport]:
        """Each feed's health at this moment."""
        return [monitor.local_report() for monitor in list(self._monitors.values())]

    def size(self) -> int | None:
        """The bytes to be read, where all sources are files."""
        match self._feeds:
            case [Files() as files]:
                return files.size()
        return None

    async def check(self) -> None:
        """Raise RevtideError if no source at all can be used, so that a mistake leaves no store behind."""
        checks = [asyncio.ensure_future(self._problem(feed)) for feed in self._feeds]
        try:
            for check in asyncio.as_completed(checks):
                if await check is None:
                    return
        finally:
            for task in checks:
                task.cancel()
        if checks:
            raise RevtideError("; ".join(str(task.result()) for task in checks))

    async def run(
        self, sink: Sink, stop: asyncio.Event, advance: Callable[[int], None] | None = None
    ) -> Account:
        """Until every source has been read or, when following, until the stop.

        A source that could not be read to its end is among the account's unreadable inputs.
        """
        units = {feed.unit for feed in self._feeds}
        account = Account(units.pop() if len(units) == 1 else "input")
        for feed in self._feeds:
            if isinstance(feed, Files):
                feed.advance = advance
        try:
            async with asyncio.TaskGroup() as tasks:
                self._launch = lambda feed: tasks.create_task(self._tend(feed, sink, account, stop))
                for feed in self._feeds:
                    self._launch(feed)
                if self.follow:
                    tasks.create_task(unless_stopped(keep_reporting(self._monitors.values(), sink), stop))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        if self.follow:
            await write_last_reports(self._monitors.values(), sink)
        elif not account.unreadable:
            await write_last_reports([FeedMonitor.of_finished_run(ONE_OFF, account)], sink)
        return account

    def closing_lines(self, account: Account) -> list[str]:
        """A source with a cursor that gave nothing has no news, which is not to say that it holds no mail."""
        nothing = not (account.parsed or account.ignored or account.rejected or account.unreadable)
        if nothing and not any(isinstance(feed, Files) for feed in self._feeds):
            return ["No new mail." if account.unit == "mail" else "Nothing new."]
        return account.lines()

    def _start(self, feed: Feed) -> None:
        if feed.name not in self._monitors:
            self._monitors[feed.name] = FeedMonitor(feed.name, "following")
            self._launch(feed)

    async def _problem(self, feed: Feed) -> str | None:
        failures = 0
        while True:
            try:
                await asyncio.wait_for(feed.check(), CHECK_SECONDS if self.follow else None)
            except (OutageError, TimeoutError) as error:
                failures += 1
                if self.follow:
                    return None
                if failures == ATTEMPTS:
                    return f"cannot read {feed.name}: {error}"
                await asyncio.sleep(back_off(failures, LONGEST_DELAY))
            except (RevtideError, OSError) as error:
                return f"cannot read {feed.name}: {_reason(error)}"
            else:
                return None

    async def _tend(self, feed: Feed, sink: Sink, account: Account, stop: asyncio.Event) -> None:
        outlet = Outlet(
            feed.name, self._settings, sink, account, stop, self.follow, self._monitors[feed.name], feed.unit
        )
        finished = False
        with suppress(StoppedError):
            finished = await unless_stopped(_persist(feed, outlet), stop, grace=GRACE_SECONDS)
        outlet.monitor.ended("stopped" if stop.is_set() else "finished")
        if not finished and not self.follow:
            account.add(Unreadable(feed.name, "stopped before the end"))


async def _persist(feed: Feed, outlet: Outlet) -> None:
    while True:
        try:
            return await feed.run(outlet)
        except StoppedError:
            raise
        except Exception as error:
            if not outlet.follow:
                if isinstance(feed, Files) or not _blames_the_source(error):
                    raise
                if not isinstance(error, OutageError) or outlet.failures + 1 == ATTEMPTS:
                    return await outlet.offer([Unreadable(feed.name, _reason(error))])
            await _wait_to_retry(error, outlet)


def _blames_the_source(error: Exception) -> bool:
    return isinstance(error, RevtideError | OSError) and not isinstance(error, UnavailableError)


async def _wait_to_retry(error: Exception, outlet: Outlet) -> None:
    outlet.raise_if_stopped()
    delay = back_off(outlet.failures + 1, _longest_delay(error, outlet.monitor.failing_seconds()))
    outlet.failed(_reason(error), f"trying again in {delay:g} s")
    if not isinstance(error, RevtideError | OSError):
        log.info("where it happened", exc_info=error)
    await pause(delay, outlet.stop)
    outlet.raise_if_stopped()


def _longest_delay(error: Exception, failing_seconds: float) -> float:
    if isinstance(error, UnavailableError):
        return LONGEST_STORE_DELAY
    if isinstance(error, OutageError):
        return min(max(OUTAGE_DELAY, round(failing_seconds / 20)), LONGEST_DELAY)
    return LONGEST_DELAY


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, RevtideError) else f"{type(error).__name__}: {error}"
