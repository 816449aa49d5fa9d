"""What the mail covers, and so which figures and comparisons it can carry."""

from collections import Counter
from collections.abc import Collection
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Literal

from revtide.reports.periods import Period, month_of

GRACE_DAYS = 7
"""A list can be this quiet at either end of a period without any mail being missing."""

Extent = Literal["none", "part", "whole"]


class Coverage:
    """The store knows only notifications, so a day "with mail" is one with an event on a pull request."""

    def __init__(self) -> None:
        self._events: Counter[int] = Counter()
        self._ends: dict[str, tuple[int, int]] = {}

    def add(self, repo: str, days: Collection[int]) -> None:
        """The day of each distinct event of a pull request. Add everything before asking anything."""
        self._events.update(days)
        if dated := [*filter(None, days), *self._ends.get(repo, ())]:
            self._ends[repo] = min(dated), max(dated)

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
        return Period(*map(date.fromordinal, self._ends[repo]))

    def events_in(self, period: Period) -> int:
        days = period.ordinals
        return sum(count for day, count in self._events.items() if day in days)

    def extent(self, period: Period) -> Extent:
        if self.span is None or not self.events_in(period):
            return "none"
        return "whole" if reaches_over(self.span, period) and not self.gaps(period.months) else "part"

    def gaps(self, months: range) -> list[range]:
        """The runs of months without mail among these. Before the first mail and after the last is no gap."""
        with_mail = {month_of(day) for day in self.days}
        within = [month for month in self.span.months if month in months] if self.span else []
        runs = [list(run) for seen, run in groupby(within, with_mail.__contains__) if not seen]
        return [range(run[0], run[-1] + 1) for run in runs]


def reaches_over(mail: Period, period: Period) -> bool:
    return max(mail.first - period.first, period.last - mail.last).days <= GRACE_DAYS
