"""Keeps a feed's report up to date, and writes it to the store."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from revtide.health.report import HEARTBEAT_SECONDS, RECENT_NOTIFICATIONS, FeedReport, Mode, read_report
from revtide.model.rejected import Rejected
from revtide.producer.intake import Account, Ignored, Outcome, Parsed
from revtide.runners import Sink
from revtide.support.errors import RevtideError

log = logging.getLogger(__name__)

SLOW_ANSWER_SECONDS = 15
"""A wait that lasts this long is reported as a failure, well before the request itself times out."""
_LAST_REPORT_SECONDS = 5
_REPEAT_ALARM = timedelta(minutes=10)
_LONGEST_TEXT = 500


class Trouble(NamedTuple):
    since: datetime
    text: str


class FeedMonitor:
    """One feed's health, as its own process knows it."""

    def __init__(self, source: str, mode: Mode) -> None:
        self._report = FeedReport(source=source, mode=mode, release=_release(), written_at=_now())
        self._waits: dict[object, Trouble] = {}
        self._unwritten: Trouble | None = None
        self._gap: Trouble | None = None
        self._resumed = False
        self._quiet_until = _now()

    @classmethod
    def of_finished_run(cls, source: str, account: Account) -> "FeedMonitor":
        monitor = cls(source, "finished")
        monitor.succeeded()
        report = monitor._report
        report.parsed, report.ignored, report.rejected = account.parsed, account.ignored, account.rejected
        report.last_mail = _now() if account.parsed + account.ignored + account.rejected else None
        return monitor

    def report(self) -> FeedReport:
        """For the store."""
        report = self._report.model_copy(update={"written_at": _now()}, deep=True)
        slow = [wait for wait in self._waits.copy().values() if _is_slow(wait)]
        return _troubled(report, min(slow, default=self._gap))

    def local_report(self) -> FeedReport:
        """For this process. A store that refuses a report would refuse mail too, and cannot say so."""
        return _troubled(self.report(), self._unwritten)

    def written(self, failure: str | None) -> None:
        since = self._unwritten.since if self._unwritten else _now()
        self._unwritten = Trouble(since, failure) if failure else None

    def succeeded(self) -> None:
        """The source answered as it should, with or without mail."""
        self._report.last_success, self._report.error, self._report.failing_since = _now(), None, None

    def failed(self, reason: str) -> None:
        self._report.error = reason[:_LONGEST_TEXT]
        self._report.failing_since = self._report.failing_since or _now()

    def lacks(self, mail: str | None) -> None:
        """Says what is missing, until it is called with None. New mail coming in does not mend it."""
        self._gap = Trouble(self._gap.since if self._gap else _now(), mail) if mail else None

    def failing_seconds(self) -> float:
        return (_now() - (self._report.failing_since or _now())).total_seconds()

    def ended(self, mode: Mode) -> None:
        self._report.mode = mode

    @contextmanager
    def waiting(self, complaint: str) -> Iterator[Callable[[], None]]:
        """Marks a wait that could hang, from any thread. Call what it gives at each sign of life."""
        key = object()

        def start_again() -> None:
            self._waits[key] = Trouble(_now(), complaint)

        start_again()
        try:
            yield start_again
        except Exception:
            if _is_slow(self._waits[key]):  # It has been reported, and must not seem to recover.
                _troubled(self._report, self._waits[key])
            raise
        finally:
            del self._waits[key]

    def took(self, outcomes: Iterable[Outcome]) -> None:
        """Counts mail that has been stored."""
        report = self._report
        before = report.parsed + report.ignored + report.rejected
        for outcome in outcomes:
            if isinstance(outcome, Parsed):
                report.parsed += outcome.mails
                report.recent += [False] * outcome.mails
            elif isinstance(outcome, Rejected):
                report.rejected += 1
                self._note_rejection(outcome)
            elif isinstance(outcome, Ignored):
                report.ignored += 1
        del report.recent[:-RECENT_NOTIFICATIONS]
        if report.parsed + report.ignored + report.rejected > before:
            report.last_mail = _now()

    async def resume(self, sink: Sink) -> None:
        """Carry on from the stored report, once, so that a restart hides nothing."""
        if self._resumed:
            return
        report = self._report
        earlier, self._resumed = read_report(await sink.cursor(report.cursor_name)), True
        if earlier is None:
            return
        report.last_success = report.last_success or earlier.last_success
        report.last_mail = report.last_mail or earlier.last_mail
        report.parsed += earlier.parsed
        report.ignored += earlier.ignored
        report.rejected += earlier.rejected
        if earlier.release == report.release:
            report.recent = (earlier.recent + report.recent)[-RECENT_NOTIFICATIONS:]
            report.last_rejection = report.last_rejection or earlier.last_rejection

    def _note_rejection(self, rejected: Rejected) -> None:
        log.info("rejected %s: %s", rejected.place, rejected.reason)
        report = self._report
        report.recent = [*report.recent[1 - RECENT_NOTIFICATIONS :], True]
        report.last_rejection = rejected.reason[:_LONGEST_TEXT]
        if report.rejects_too_many and report.mode != "delivering" and _now() >= self._quiet_until:
            self._quiet_until = _now() + _REPEAT_ALARM
            log.error(
                "%s: %d of the last %d notifications were rejected (the latest: %s). The mail format may "
                "have changed, and the aggregates lack this mail. `revtide rejected` lists it; after an "
                "upgrade, `revtide rejected --retry` reads it again.",
                report.source,
                sum(report.recent),
                len(report.recent),
                rejected.reason,
            )


async def write_reports(monitors: Collection[FeedMonitor], sink: Sink) -> None:
    """A failure is noted and not raised: no mail depends on a report."""
    monitors, failure = list(monitors), None
    try:
        for monitor in monitors:
            await monitor.resume(sink)
        reports = [monitor.report() for monitor in monitors]
        await sink.write([], cursors={report.cursor_name: report.model_dump_json() for report in reports})
    except (RevtideError, OSError) as error:
        failure = str(error)
    for monitor in monitors:
        monitor.written(failure)


async def keep_reporting(monitors: Collection[FeedMonitor], sink: Sink) -> None:
    """Runs until cancelled. More monitors may join meanwhile."""
    while True:
        await write_reports(monitors, sink)
        await asyncio.sleep(HEARTBEAT_SECONDS)


async def write_last_reports(monitors: Collection[FeedMonitor], sink: Sink) -> None:
    """A store that is down must not hold up an exit."""
    with suppress(TimeoutError):
        await asyncio.wait_for(write_reports(monitors, sink), _LAST_REPORT_SECONDS)


def _troubled(report: FeedReport, trouble: Trouble | None) -> FeedReport:
    if trouble and not report.error:
        report.failing_since, report.error = trouble
    return report


def _is_slow(wait: Trouble) -> bool:
    return (_now() - wait.since).total_seconds() >= SLOW_ANSWER_SECONDS


def _now() -> datetime:
    return datetime.now(UTC)


@cache
def _release() -> str:
    return version("revtide")
