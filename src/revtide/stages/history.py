"""The history stage: every month and week of a repository, each as it stood on its last day."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import msgspec

from revtide.model.rows import History
from revtide.model.rules import Rules
from revtide.stages.activity import Activity, Sums, activity_of, count, has_early_number
from revtide.stages.days import UNDATED, as_date
from revtide.stages.encoding import pack, to_json
from revtide.stages.facts import first_day_of, opening_of
from revtide.stages.periods import UNITS, CalendarPeriod, periods_between, periods_of
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.rollup import Tally, summed_by
from revtide.stages.signals import to_topic
from revtide.stages.stage import Contribution, RowTopic, Stage
from revtide.stages.statistics import bump, largest
from revtide.stages.volumes import by_speaker, is_long

MAX_PEOPLE = 1000
HISTORY = RowTopic("history", History, "owner/repo@2024-06 for a month, owner/repo@2024-W23 for a week")


class _Part(msgspec.Struct, array_like=True, gc=False):
    """A stored format."""

    activity: Activity
    earlier: dict[str, Activity]
    """By name, the periods that read otherwise on their last day, before a reopening or a removal."""
    first_day: int = UNDATED
    backlog: list[tuple[int, int]] = []
    without_opening: list[tuple[int, int]] = []
    """Like ``backlog``, the days on which this count rose or fell, and by how much."""
    early_number_since: int | None = None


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
            opened = opening.day if (opening := opening_of(events)) else None
            part.first_day = first_day_of(events)
            part.backlog = pull_request.backlog_changes
            part.early_number_since = events[0].day if has_early_number(name) else None
            if opened != events[0].day:
                part.without_opening = [(events[0].day, 1), *([] if opened is None else [(opened, -1)])]
        yield pull_request.repo, name, pack(part) if events else None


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
        self._sums: dict[str, Sums] = {}
        self._first_days: dict[int, int] = {}
        self._backlog: dict[int, int] = {}
        self._without_opening: dict[int, int] = {}
        self._early_numbers: dict[int, int] = {}
        self._touched: set[str] = set()
        self._touched_days: dict[int, Sequence[Sums]] = {}
        self._told: dict[CalendarPeriod, tuple[int, bool]] = {}
        """The backlog in each row that was last given, and whether it was a lower bound."""
        self._told_from: object = None

    def due(self) -> int | None:
        return min(period.last for period in periods_of(self.day)) + 1 if self._first_days else None

    def add(self, name: str, value: bytes, sign: int) -> None:
        part = _unpack(value)
        sums_on = partial(self._sums_on, part.earlier, False) if part.earlier else self._all_sums_on
        count(part.activity, sign, sums_on)
        for period, activity in part.earlier.items():
            count(activity, sign, partial(self._sums_on, {period: activity}, True))
        if part.first_day:
            bump(self._first_days, part.first_day, sign)
        if part.early_number_since is not None:
            bump(self._early_numbers, part.early_number_since, sign)
        for day, change in part.backlog:
            bump(self._backlog, day, sign * change)
        for day, change in part.without_opening:
            bump(self._without_opening, day, sign * change)

    def _all_sums_on(self, day: int) -> Sequence[Sums]:
        if (found := self._touched_days.get(day)) is None:
            found = self._touched_days[day] = self._sums_on({}, False, day)
        return found

    def _sums_on(self, named: Mapping[str, object], among_named: bool, day: int) -> Sequence[Sums]:
        """Those of the day's periods that are among the named ones, or else those that are not."""
        found = []
        for name, _, _, _ in periods_of(day) if day else ():
            if (name in named) == among_named:
                if (sums := self._sums.get(name)) is None:
                    sums = self._sums[name] = Sums()
                self._touched.add(name)
                found.append(sums)
        return found

    def signals(self) -> tuple[Mapping[str, bytes | None], bool]:
        is_first, before = self._told_from is None, self._told
        changed = {period for period in before if period.name in self._touched}
        first_days = min(self._first_days, default=0), min(self._early_numbers, default=None)
        inputs = self.day, first_days, dict(self._backlog), dict(self._without_opening)
        if inputs != self._told_from:
            self._told, self._told_from = dict(self._backlogs()), inputs
            changed.update(period for period, _ in self._told.items() ^ before.items())
        self._touched.clear()
        self._touched_days.clear()
        rows = {to_topic(HISTORY.name, f"{self.key}@{one.name}"): self._row(one) for one in sorted(changed)}
        return rows, is_first

    def _backlogs(self) -> Iterator[tuple[CalendarPeriod, tuple[int, bool]]]:
        """Each period from the first event to the as-of day, with what was open at its end."""
        early_number_since = min(self._early_numbers, default=math.inf)
        for unit in UNITS if self._first_days else ():
            days, backlog, unopened = sorted(self._backlog | self._without_opening, reverse=True), 0, 0
            for period in periods_between(min(self._first_days), self.day, unit):
                while days and days[-1] <= period.last:
                    backlog += self._backlog.get(day := days.pop(), 0)
                    unopened += self._without_opening.get(day, 0)
                yield period, (backlog, unopened > 0 or period.last < early_number_since)

    def _row(self, period: CalendarPeriod) -> bytes | None:
        if period not in self._told:
            return None
        backlog, is_lower_bound = self._told[period]
        sums = self._sums.get(period.name) or Sums()
        fields = sums.figures() | {
            "repo": self.key,
            "period": period.name,
            "unit": period.unit,
            "first_day": as_date(period.first),
            "last_day": as_date(period.last),
            "backlog": backlog,
            "backlog_is_lower_bound": is_lower_bound,
            "reviewers": largest(sums.reviews, MAX_PEOPLE),
            "mergers": largest(sums.mergers, MAX_PEOPLE),
        }
        return to_json({name: fields[name] for name in _FIELDS})


_FIELDS = tuple(History.model_fields)

STAGE = Stage(
    name="history",
    reads=("pull-requests",),
    keyed_by="owner/repo",
    publishes=(HISTORY,),
    processor=summed_by(HistoryTally),
    contributions=_contributions,
    can_wait=True,
)
