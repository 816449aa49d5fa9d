"""The history stage: the months and weeks of a repository, each as it stood on its last day.

A period in which nothing happened has no row. Readers make those with ``filled``.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import msgspec

from revtide.model.rows import History
from revtide.model.rules import Rules
from revtide.stages.activity import Activity, Sums, activity_of, count, has_early_number
from revtide.stages.days import UNDATED, UNITS, CalendarPeriod, as_date, periods_between, periods_of
from revtide.stages.facts import WITNESSES, first_day_of, opening_of, witnesses_in
from revtide.stages.long_threads import by_speaker, is_long
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.rollup import Tally, summed_by
from revtide.stages.signals import to_topic
from revtide.stages.stage import Contribution, RowTopic, Stage
from revtide.stages.statistics import bump, largest, spelled_out
from revtide.stages.table import pack, to_json

MAX_PEOPLE = 1000
MAX_TIMES = 10_000
HISTORY = RowTopic("history", History, "owner/repo@2024-06 for a month, owner/repo@2024-W23 for a week")


class _Part(msgspec.Struct, array_like=True, gc=False):
    """A stored format."""

    activity: Activity
    earlier: dict[str, Activity]
    """By name, the periods that read otherwise on their last day, before a reopening or a removal."""
    steps: list[tuple[int, str, int]] = []
    """On which day a count that is carried from period to period rose or fell, its name, and by how much."""
    revisions: list[tuple[int, int]] = []
    """From which day, and until before which, the pull request read otherwise than this part says."""


_BEGUN, _BACKLOG, _WITHOUT_OPENING, _EARLY_NUMBERS = "+", "=", "?", "#"
"""The names of those counts. Any other is a witness."""


class Standing(NamedTuple):
    """What a period has from those before it."""

    backlog: int
    is_lower_bound: bool
    witnesses: tuple[str, ...]


_unpack = msgspec.msgpack.Decoder(_Part).decode


def _contributions(pull_request: PullRequestState) -> Iterator[Contribution]:
    events, revised = pull_request.all_events, _revised_periods(pull_request)
    for name, logins in by_speaker(pull_request):
        is_first = name == pull_request.key
        part = _Part(activity_of(pull_request, logins, milestones=is_first), {})
        for period in revised:
            then = pull_request.as_it_stood(period.last)
            speakers = logins if is_long(pull_request) else then.speakers
            part.earlier[period.name] = _within(activity_of(then, speakers, milestones=is_first), period)
        if is_first and events:
            part.steps = _steps(pull_request)
            revisions = [(UNDATED, date.max.toordinal())] if is_long(pull_request) else pull_request.revisions
            part.revisions = [(since, on) for since, on in revisions if since < on]
        yield pull_request.repo, name, pack(part) if events else None


def standing_on(value: bytes, day: int) -> tuple[Activity, bool] | None:
    """From the part under a pull request's key: its activity up to that day, and whether it was open then.

    The activity also holds later days. None if only its facts can tell.
    """
    part = _unpack(value)
    if any(since <= day < on for since, on in part.revisions):
        return None
    backlog = sum([change for on, measure, change in part.steps if measure == _BACKLOG and on <= day])
    return part.activity, backlog > 0


def _steps(pull_request: PullRequestState) -> list[tuple[int, str, int]]:
    events, opening = pull_request.all_events, opening_of(pull_request.all_events)
    steps = [(day, _BACKLOG, change) for day, change in pull_request.backlog_changes]
    if first_day := first_day_of(events):
        steps.append((first_day, _BEGUN, 1))
    if has_early_number(pull_request.key):
        steps.append((events[0].day, _EARLY_NUMBERS, 1))
    if not opening or opening.day != events[0].day:
        steps.append((events[0].day, _WITHOUT_OPENING, 1))
        steps += [(opening.day, _WITHOUT_OPENING, -1)] if opening else []
    sources = 0
    is_plain = len(pull_request.witnesses) == 1 and not pull_request.number_reused
    for fact in events[:1] if is_plain else events:
        if new := fact.source & WITNESSES & ~sources:
            sources |= new
            steps += [(fact.day, witness, 1) for witness in witnesses_in(new)]
    return steps


def _revised_periods(pull_request: PullRequestState) -> list[CalendarPeriod]:
    revisions = [(since, on) for since, on in pull_request.revisions if since < on]
    if not revisions:
        return []
    days = sorted({fact.day for fact in pull_request.all_events if fact.day})
    return sorted({
        period
        for since, on in revisions
        for day in days[bisect_left(days, since) : bisect_left(days, on)]
        for period in periods_of(day)
        if period.last < on
    })  # fmt: skip


def _within(activity: Activity, period: CalendarPeriod) -> Activity:
    def recent(days: Mapping[int, int]) -> dict[int, int]:
        return {day: comments for day, comments in days.items() if day >= period.first}

    reviews = {login: some for login, days in activity.reviews.items() if (some := recent(days))}
    return Activity(activity.milestones, reviews, recent(activity.replies))


class HistoryTally(Tally):
    """Its rows are signals, so that only those which changed are sent."""

    has_row = False

    def __init__(self, key: str, day: int, rules: Rules) -> None:
        super().__init__(key, day, rules)
        self._sums: dict[CalendarPeriod, Sums] = {}
        self._steps: dict[CalendarPeriod | None, dict[str, int]] = {}
        """The sum of each period's, and under None of the undated ones."""
        self._touched: set[CalendarPeriod] = set()
        self._touched_days: dict[int, Sequence[Sums]] = {}
        self._steps_before: dict[CalendarPeriod | None, dict[str, int]] = {}
        """Of the periods whose steps were touched since the rows were last given."""
        self._told: dict[CalendarPeriod, Standing] | None = None
        """The periods that had a row then."""

    def add(self, name: str, value: bytes, sign: int) -> None:
        part = _unpack(value)
        sums_on = partial(self._sums_on, part.earlier, False) if part.earlier else self._all_sums_on
        count(part.activity, sign, sums_on)
        for period, activity in part.earlier.items():
            count(activity, sign, partial(self._sums_on, {period: activity}, True))
        for day, measure, change in part.steps:
            for one in periods_of(day) if day else (None,):
                steps = self._steps.setdefault(one, {})
                if one not in self._steps_before:
                    self._steps_before[one] = dict(steps)
                bump(steps, measure, sign * change)

    def _all_sums_on(self, day: int) -> Sequence[Sums]:
        if (found := self._touched_days.get(day)) is None:
            found = self._touched_days[day] = self._sums_on({}, False, day)
        return found

    def _sums_on(self, named: Mapping[str, object], among_named: bool, day: int) -> Sequence[Sums]:
        """Those of the day's periods that are among the named ones, or else those that are not."""
        found = []
        for period in periods_of(day) if day else ():
            if (period.name in named) == among_named:
                if (sums := self._sums.get(period)) is None:
                    sums = self._sums[period] = Sums()
                self._touched.add(period)
                found.append(sums)
        return found

    def signals(self) -> tuple[Mapping[str, bytes | None], bool]:
        is_first, before = self._told is None, self._told or {}
        keeps_its_rows = all(one in before and self._sums[one] for one in self._touched) and all(
            self._steps[one] == steps for one, steps in self._steps_before.items()
        )
        told = self._told = before if keeps_its_rows else dict(self._standings())
        changed = self._touched & told.keys()
        if told is not before:
            changed.update(period for period, _ in told.items() ^ before.items())
        self._touched, self._touched_days, self._steps_before = set(), {}, {}
        rows = {
            to_topic(HISTORY.name, f"{self.key}@{one.name}"): (
                to_json(history_row(self.key, one, self._sums.get(one) or Sums(), told[one]))
                if one in told
                else None
            )
            for one in sorted(changed)
        }
        return rows, is_first

    def _standings(self) -> Iterator[tuple[CalendarPeriod, Standing]]:
        """Of the first period, and of each in which something happened."""
        periods = sorted(filter(None, {*self._sums, *self._steps}))
        for unit in UNITS:
            counts, before = dict(self._steps.get(None, {})), None
            standing = _standing(counts)
            for period in (one for one in periods if one.unit == unit):
                if steps := self._steps.get(period):
                    for measure, change in steps.items():
                        bump(counts, measure, change)
                    standing = _standing(counts)
                if _BEGUN in counts and (standing != before or self._sums.get(period)):
                    yield period, (before := standing)


def _standing(counts: Mapping[str, int]) -> Standing:
    is_lower_bound = _WITHOUT_OPENING in counts or _EARLY_NUMBERS not in counts
    witnesses = counts.keys() - {_BEGUN, _BACKLOG, _WITHOUT_OPENING, _EARLY_NUMBERS}
    return Standing(counts.get(_BACKLOG, 0), is_lower_bound, tuple(sorted(witnesses)))


def filled(rows: Iterable[History], as_of: date) -> list[History]:
    """With the periods in which nothing happened, up to that day. By repository, unit and period."""
    ordered, found = sorted(rows, key=lambda row: (row.repo, row.unit, row.first_day)), []
    for row, following in zip_longest(ordered, ordered[1:]):
        last = as_of.toordinal()
        if following and (following.repo, following.unit) == (row.repo, row.unit):
            last = following.first_day.toordinal() - 1
        quiet = periods_between(row.last_day.toordinal() + 1, last, row.unit)
        standing = Standing(row.backlog, row.backlog_is_lower_bound, tuple(row.witnesses))
        found += [
            row,
            *(History.model_validate(history_row(row.repo, one, Sums(), standing)) for one in quiet),
        ]
    return found


def history_row(repo: str, period: CalendarPeriod, sums: Sums, standing: Standing) -> dict[str, Any]:
    fields = sums.figures() | {
        "repo": repo,
        "period": period.name,
        "unit": period.unit,
        "first_day": as_date(period.first),
        "last_day": as_date(period.last),
        "backlog": standing.backlog,
        "backlog_is_lower_bound": standing.is_lower_bound,
        "reviewers": largest(sums.reviews, MAX_PEOPLE),
        "mergers": largest(sums.mergers, MAX_PEOPLE),
        "first_response_seconds": _listed(sums.response_times),
        "merge_seconds": _listed(sums.merge_times),
        "witnesses": standing.witnesses,
    }
    return {name: fields[name] for name in History.model_fields} | {"key": f"{repo}@{period.name}"}


def _listed(times: Mapping[int, int]) -> list[int] | None:
    return spelled_out(times) if sum(times.values()) <= MAX_TIMES else None


STAGE = Stage(
    name="history",
    reads=("pull-requests",),
    keyed_by="owner/repo",
    publishes=(HISTORY,),
    processor=summed_by(HistoryTally),
    contributions=_contributions,
    can_wait=True,
)
