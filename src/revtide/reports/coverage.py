"""What the mail covers, and so which figures and comparisons it can carry."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Literal

from revtide.reports.periods import Period, month_of
from revtide.stages.facts import Fact

GRACE_DAYS = 7
"""A list can be this quiet at either end of a period without any mail being missing."""

Extent = Literal["none", "part", "whole"]


class Coverage:
    """A day "with mail" is one with an event on a pull request, whoever witnessed it."""

    def __init__(self) -> None:
        self._events: Counter[int] = Counter()
        self.repositories: defaultdict[str, Coverage] = defaultdict(Coverage)

    def add(self, repo: str, days: Collection[int]) -> None:
        """The ``event_days`` of a pull request. Add everything before asking anything."""
        self._events.update(days)
        self.repositories[repo]._events.update(days)

    @property
    def undated(self) -> int:
        return self._events[0]

    @cached_property
    def days(self) -> list[date]:
        """Those with mail, in order."""
        return [date.fromordinal(day) for day in sorted(self._events) if day]

    @property
    def span(self) -> Period | None:
        """From the first day with mail to the last."""
        return Period(self.days[0], self.days[-1]) if self.days else None

    def span_of(self, repo: str) -> Period:
        days = self.repositories[repo].days
        return Period(days[0], days[-1])

    def events_in(self, period: Period) -> int:
        days = period.ordinals
        return sum(count for day, count in self._events.items() if day in days)

    def extent(self, period: Period) -> Extent:
        if self.span is None or not self.events_in(period):
            return "none"
        months = range(period.months.start, min(period.months.stop, self.span.months.stop))
        return "whole" if reaches_over(self.span, period) and not self.gaps(months) else "part"

    def gaps(self, months: range) -> list[range]:
        """The runs of months without mail among these. Before the first mail is no gap."""
        with_mail = {month_of(day) for day in self.days}
        within = [month for month in months if month >= month_of(self.days[0])] if with_mail else []
        runs = [list(run) for seen, run in groupby(within, with_mail.__contains__) if not seen]
        return [range(run[0], run[-1] + 1) for run in runs]


def event_days(facts: Iterable[Fact]) -> list[int]:
    """Of reconciled facts. A status is no happening."""
    return [fact.day for fact in facts if fact.kind != "status"]


def reaches_over(mail: Period, period: Period) -> bool:
    return max(mail.first - period.first, period.last - mail.last).days <= GRACE_DAYS
