"""Decides what counts as a problem, and words it. It has no I/O and no clock."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from revtide.health.account import FeedHealth, FeedState, Health, Problem
from revtide.health.report import HEARTBEAT_SECONDS, FeedReport
from revtide.runners import RunnerStatus
from revtide.settings.health import HealthSettings
from revtide.support.text import counted

SILENT_AFTER = timedelta(seconds=4 * HEARTBEAT_SECONDS)
BLIP_SECONDS = 5
"""A failure that the next tries mend within this time is no problem."""
ENDED_FEEDS_STAY = timedelta(days=1)
_STANDSTILLS = {"store", "unfinished", "workers", "lag"}
"""The kinds of problem under which the figures do not move. One can hide another, or give way to it."""


class Observation(NamedTuple):
    """What one look found."""

    now: datetime
    reports: Sequence[FeedReport]
    runner: RunnerStatus | None = None
    lag_seconds: float | None = None
    store_error: str | None = None
    keeps_up: bool = True
    """Whether the aggregates have passed a place where the events ended at an earlier look."""


def judge(found: Observation, limits: HealthSettings, earlier: Health | None = None) -> Health:
    """``earlier`` is the last look's account. A standstill lasts until the figures have caught up."""
    earlier = earlier or Health()
    stood_still = any(problem.kind in _STANDSTILLS for problem in earlier.problems)
    now, runner = found.now, found.runner
    reports = [report for report in found.reports if report.source not in limits.retired_sources]
    shown = sorted(
        (one for one in reports if one.mode == "following" or now - one.written_at < ENDED_FEEDS_STAY),
        key=lambda report: report.source,
    )
    problems = [
        *_store_problems(found, earlier.checked_at or now),
        *(problem for report in shown for problem in _feed_problems(report, now)),
        *_limit_problems(found._replace(reports=reports), limits, stood_still),
    ]
    began = {(problem.kind, problem.source): problem.since for problem in earlier.problems}
    for problem in problems:
        problem.since = min(problem.since, began.get((problem.kind, problem.source), now))
        if problem.kind in _STANDSTILLS and earlier.stale_since:
            problem.since = min(problem.since, earlier.stale_since)
    newest = runner.newest_event if runner else None
    return Health(
        problem=_summary(problems),
        stale_since=min((problem.since for problem in problems), default=None),
        problems=problems,
        checked_at=now,
        feeds=[_feed_health(report, now) for report in shown],
        rejected_share=_share([rejected for report in shown for rejected in report.recent]),
        workers=runner.workers if runner else None,
        events_behind=runner.events_behind if runner else None,
        handoffs_behind=runner.handoffs_behind if runner else None,
        lag_seconds=found.lag_seconds,
        unfinished=runner.unfinished if runner else None,
        newest_event=newest,
        newest_event_age_seconds=round((now - newest).total_seconds()) if newest else None,
    )


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _store_problems(found: Observation, last_look: datetime) -> Iterator[Problem]:
    if found.store_error:
        yield Problem(kind="store", text=_sentence(found.store_error), since=last_look)
    if found.runner and found.runner.unfinished:
        yield Problem(kind="unfinished", text=_sentence(found.runner.unfinished), since=found.now)
    if found.runner and found.runner.workers == 0:
        text = "No worker is running, so the figures do not change: start `revtide worker`."
        yield Problem(kind="workers", text=text, since=found.now)


def _feed_problems(report: FeedReport, now: datetime) -> Iterator[Problem]:
    state, source = _state(report, now), report.source
    if state == "silent":
        text = (
            f"The feed of {source} has not reported since {moment(report.written_at)}: "
            "its process has died, hangs or cannot write to the store."
        )
        yield Problem(kind="feed", text=text, source=source, since=report.written_at)
    elif (
        state == "failing"
        and report.failing_since
        and (now - report.failing_since).total_seconds() >= BLIP_SECONDS
    ):
        text = _sentence(f"The feed of {source} is failing: {report.error}")
        yield Problem(kind="feed", text=text, source=source, since=report.failing_since)
    if report.mode in ("following", "delivering") and report.rejects_too_many:
        text = (
            f"{sum(report.recent)} of the last {len(report.recent)} notifications from {source} were "
            f"rejected (the latest: {report.last_rejection}), so the figures lack them; "
            "`revtide rejected` lists them."
        )
        yield Problem(kind="rejected", text=text, source=source, since=report.last_mail or now)


def _limit_problems(found: Observation, limits: HealthSettings, stood_still: bool) -> Iterator[Problem]:
    now, runner = found.now, found.runner
    if runner is None:
        return
    is_late = (found.lag_seconds or 0) > limits.max_lag_seconds
    if (is_late or (stood_still and not found.keeps_up and not runner.unfinished)) and runner.workers != 0:
        since = now - timedelta(seconds=found.lag_seconds or 0)
        yield Problem(kind="lag", text=_lag_sentence(runner), since=since)
    if limits.max_hours_without_feed is not None and all(one.mode != "following" for one in found.reports):
        last = max((report.written_at for report in found.reports), default=None)
        if last is None or now - last > timedelta(hours=limits.max_hours_without_feed):
            text = f"No feed has run since {moment(last)}." if last else "No feed has ever reported here."
            yield Problem(kind="no_feed", text=text, since=last or now)
    if hours := limits.max_event_age_hours:
        newest = runner.newest_event
        if newest is None:
            yield Problem(kind="old_events", text="There is no event with a date yet.", since=now)
        elif now - newest > timedelta(hours=hours):
            text = f"The newest event is of {moment(newest)}, which is past the limit of {hours:g} h."
            yield Problem(kind="old_events", text=text, since=newest)


def _lag_sentence(runner: RunnerStatus) -> str:
    if runner.workers is None:
        return (
            f"The aggregates are {counted(runner.events_behind, 'event')} behind: an ingest is still at "
            "work, or it was killed and `revtide rebuild` will finish for it."
        )
    if runner.events_behind:
        return f"The workers are {counted(runner.events_behind, 'event')} behind."
    return "The workers have read every event, but have not finished the figures."


def _state(report: FeedReport, now: datetime) -> FeedState:
    if report.mode == "stopped" or report.mode == "finished":
        return report.mode
    # A report from the future is as doubtful: its writer could have died with a wrong clock.
    if report.mode == "following" and abs(now - report.written_at) > SILENT_AFTER:
        return "silent"
    return "failing" if report.error else "ok" if report.last_success else "starting"


def _feed_health(report: FeedReport, now: datetime) -> FeedHealth:
    state = _state(report, now)
    return FeedHealth(
        **report.model_dump(include={"source", "last_success", "last_mail", "parsed", "ignored", "rejected"}),
        state=state,
        error=report.error if state in ("failing", "silent") else None,
        reported_at=report.written_at,
        recent_notifications=len(report.recent),
        rejected_share=_share(report.recent),
    )


def _share(rejected: Sequence[bool]) -> float | None:
    return round(sum(rejected) / len(rejected), 3) if rejected else None


def _summary(problems: Sequence[Problem]) -> str | None:
    if len(problems) > 1:
        return f"{problems[0].text} ({counted(len(problems) - 1, 'more problem')})"
    return problems[0].text if problems else None


def _sentence(text: str) -> str:
    """Only a plain word gets a capital: a path or an address must stay as it is."""
    start = text[0].upper() if text.split()[0].isalpha() else text[0]
    return start + text[1:] + ("" if text.endswith((".", "?")) else ".")
