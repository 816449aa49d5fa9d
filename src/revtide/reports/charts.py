"""The bars of a report's charts. ``templates/chart.html`` draws them."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date
from math import ceil
from typing import NamedTuple

from revtide.model.rows import History
from revtide.reports.periods import month_name
from revtide.reports.report import Report
from revtide.stages.activity import Sums

_UNITS = {"day": 62, "week": 220, "month": 62 * 31}
"""Each with the most days that it is used for. Beyond them a bar is a year."""
_RESPONSE_STEPS = {"< 1 h": 0, "1–6 h": 3600, "6–24 h": 6 * 3600, "1–7 days": 86400, "≥ 7 days": 7 * 86400}


class Bar(NamedTuple):
    label: str
    """Empty for a gap."""
    value: int
    earlier: bool = False
    """Whether it lies outside the report's own period or project."""


class Chart(NamedTuple):
    title: str
    bars: Sequence[Bar]
    legend: str = ""


def activity(report: Report) -> list[Chart]:
    return [
        _timeline(report, "Pull requests opened", lambda sums: sums.counts.get("opened", 0)),
        _timeline(report, "Review comments", lambda sums: sums.review_comments),
    ]


def times(report: Report) -> list[Chart]:
    steps = list(_RESPONSE_STEPS.values())
    counts = Counter(bisect_right(steps, one.size) - 1 for one in report.now.responses)
    bars = [Bar(label, counts[index]) for index, label in enumerate(_RESPONSE_STEPS)]
    return [Chart("Pull requests by time to first response", bars)] if counts else []


def trend(report: Report) -> list[Chart]:
    def chart(title: str, value: Callable[[History], int]) -> Chart:
        first = report.now.period.first.replace(day=1)
        bars = [
            Bar(_label(one.first_day, "month"), value(one), one.first_day < first) for one in report.trend
        ]
        return Chart(title, bars, "Grey: before the period." if bars[0].earlier else "")

    bound = ", at least" * any(month.backlog_is_lower_bound for month in report.trend)
    return [
        chart(f"Open at the month's end{bound}", lambda month: month.backlog),
        chart("Reviewers per month", lambda month: month.active_reviewers),
    ]


def axis_top(highest: int) -> int:
    """The smallest round, even number that is not lower, so that its half is a whole number too."""
    step = max(2, 10 ** len(str(highest)) // 10 // (5 if str(highest)[0] < "3" else 1))
    return int(max(ceil(highest / step), 1) * step)


def _timeline(report: Report, what: str, count_in: Callable[[Sums], int]) -> Chart:
    """Over the period, after what it is compared with."""
    now, other = report.now, report.other
    sides = [now] if other.extent == "none" else [other, now]
    length = sum(side.period.days for side in sides)
    unit = next((name for name, most in _UNITS.items() if length <= most), "year")
    bars: list[Bar] = []
    for side in sides:
        if bars and not report.precedes(other):
            bars.append(Bar("", 0))
        counts: Counter[str] = Counter()
        for day in side.days:
            begins = day - (day - side.days.start) % 7 if unit == "week" else day
            counts[_label(date.fromordinal(begins), unit)] += count_in(side.tally.sums_on(day))
        bars += [Bar(label, count, side is other) for label, count in counts.items()]
    legend = f"Grey: {report.name(other)}. " if other in sides else ""
    legend += f"An end bar can be part of a {unit}." if unit != "day" else ""
    return Chart(f"{what} per {unit}", bars, legend.strip())


def _label(day: date, unit: str) -> str:
    month = month_name(day)[:3]
    return {"year": str(day.year), "month": f"{month} {day.year}"}.get(unit, f"{day.day} {month}")
