"""Days as ordinals: windows over them, and calendar months and ISO weeks."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple, TypeVar

from revtide.model.rows import Unit

T = TypeVar("T")

UNDATED = 0


@lru_cache(2**15)
def as_date(day: int) -> date | None:
    return date.fromordinal(day) if day else None


def widening(by_day: Mapping[int, T], day: int, spans: Mapping[str, int]) -> Iterator[tuple[str, list[T]]]:
    """Each window, shortest first, with what it holds beyond the one before."""
    days = sorted(by_day)
    end = bisect_right(days, day)
    for name, span in spans.items():
        start = bisect_right(days, day - span)
        yield name, [by_day[one] for one in days[start:end]]
        end = start


def next_crossing(days: Iterable[int], day: int, spans: Iterable[int]) -> int | None:
    """The first day after ``day`` on which one of these days enters or leaves a window."""
    ordered = sorted(days)
    if not ordered:
        return None
    leaving = ((bisect_right(ordered, day - span), span) for span in (0, *spans))
    return min((ordered[index] + span for index, span in leaving if index < len(ordered)), default=None)


UNITS: tuple[Unit, ...] = ("month", "week")


class CalendarPeriod(NamedTuple):
    name: str
    """``2024-06`` or ``2024-W23``."""
    unit: Unit
    first: int
    last: int


@lru_cache(2**15)
def periods_of(day: int) -> tuple[CalendarPeriod, CalendarPeriod]:
    """The month and the week that hold this day."""
    when = date.fromordinal(day)
    year, week, weekday = when.isocalendar()
    next_month = (when.replace(day=28) + timedelta(4)).replace(day=1)
    return (
        CalendarPeriod(when.isoformat()[:7], "month", day - when.day + 1, next_month.toordinal() - 1),
        CalendarPeriod(f"{year}-W{week:02}", "week", day - weekday + 1, day - weekday + 7),
    )


def periods_between(first: int, last: int, unit: Unit) -> Iterator[CalendarPeriod]:
    """Each one that holds any of these days."""
    while first <= last:
        yield (period := periods_of(first)[UNITS.index(unit)])
        first = period.last + 1
