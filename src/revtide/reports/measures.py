"""The figures that a report sets side by side, and how each is written."""

from collections.abc import Callable
from typing import NamedTuple

from revtide.reports.figures import Figures

UNKNOWN = "–"


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def percent(fraction: float | None) -> str:
    if fraction is None:
        return UNKNOWN
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 60:
        return f"{seconds:.0f} s"
    if seconds < 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:,.1f} days"


class Measure(NamedTuple):
    value: float | None
    show: Callable[[float | None], str] = number
    bound: str = ""
    """``at least`` or ``at most``, where the truth may lie beyond the value."""

    def __str__(self) -> str:
        return f"{self.bound} {self.show(self.value)}".strip() if self.value is not None else UNKNOWN

    def change_from(self, other: "Measure") -> str:
        if self.value is None or other.value is None or self.bound or other.bound:
            return UNKNOWN
        if self.value == other.value:
            return "none"
        sign, size = "+" if self.value > other.value else "−", abs(self.value - other.value)
        if self.show is percent:
            return _signed(sign, size, " pp")
        relative = f" ({_signed(sign, size / other.value, '%')})" if other.value else ""
        return f"{sign}{self.show(size)}{relative}"


def _signed(sign: str, fraction: float, unit: str) -> str:
    hundredths = round(fraction * 100)
    return f"{sign}{hundredths:,}{unit}" if hundredths else f"under 1{unit}"


def activity(figures: Figures) -> dict[str, Measure]:
    totals, verdicts = figures.totals, figures.verdicts if figures.shows_verdicts else None
    return {
        "Pull requests opened": Measure(totals.opened),
        "Merged or closed": Measure(totals.merged + totals.closed),
        "Of these, reported as merged": Measure(totals.merged if figures.shows_merges else None),
        "Open at the end": Measure(totals.backlog, bound="at least" * figures.tally.backlog_is_lower_bound),
        "Opened, still without a review": Measure(totals.unanswered),
        "Review comments": Measure(totals.review_comments),
        "Author replies": Measure(totals.author_replies),
        "Bot comments": Measure(figures.bot_comments),
        "Approvals": Measure(None if verdicts is None else verdicts["approved"]),
        "Changes requested": Measure(None if verdicts is None else verdicts["changes_requested"]),
        "Reviewers": Measure(totals.active_reviewers),
        "Fewest who wrote half the reviews": Measure(totals.contributor_absence_factor),
    }


def times(figures: Figures) -> dict[str, Measure]:
    totals, sums = figures.totals, figures.sums
    return {
        "First responses timed": Measure(len(figures.responses)),
        "First responses that cannot be timed": Measure(figures.untimed_responses),
        "First response, median": Measure(totals.median_first_response_seconds, duration),
        "First response, 90th percentile": Measure(totals.p90_first_response_seconds, duration),
        "Merges timed": Measure(sum(sums.merge_times.values()) if figures.shows_merges else None),
        "Time to merge, median": Measure(totals.median_merge_seconds, duration),
        "Time to merge, 90th percentile": Measure(totals.p90_merge_seconds, duration),
    }


def concentration(figures: Figures) -> dict[str, Measure]:
    assert figures.organisations
    rows = figures.organisations.rows()
    unknown, reviews = rows[-1], figures.totals.review_comments

    def factor(value: int | None, of_unknown: int) -> Measure:
        """Were the unknown people with the largest organisations, fewer of those would do."""
        return Measure(value, bound="at most" if of_unknown and value != 1 else "")

    def part(field: str) -> Measure:
        return Measure(sum(getattr(row, field) for row in rows) / reviews if reviews else None, percent)

    return {
        "Fewest organisations that wrote half the reviews": factor(
            unknown.elephant_factor_reviews, unknown.review_comments
        ),
        "Fewest organisations that made half the merges": factor(
            unknown.elephant_factor_merges, unknown.merges
        ),
        "Reviews by people of unknown organisation": Measure(unknown.review_share, percent),
        "Merges by people of unknown organisation": Measure(unknown.merge_share, percent),
        "Reviews across organisations": part("reviews_across"),
        "Reviews inside one organisation": part("reviews_inside"),
        "Reviews where either side is unknown": part("reviews_undecided"),
    }
