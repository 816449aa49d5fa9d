"""The figures that a report sets side by side, and how each is written."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from revtide.model.kinds import SPEECH
from revtide.reports.figures import Figures
from revtide.stages.statistics import largest, median

UNKNOWN = "–"
FEW = 3
LEAST_CHANGE, LEAST_SHARE = 10, 0.2
"""A smaller change, in number or as a share of the other period's figure, needs no explaining."""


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
    partly = "at least" * bool(figures.without_verdicts)
    return {
        "Pull requests opened": Measure(totals.opened),
        "Merged or closed": Measure(totals.merged + totals.closed),
        "Of these, reported as merged": Measure(totals.merged if figures.shows_merges else None),
        "Open at the end": Measure(totals.backlog, bound="at least" * figures.tally.backlog_is_lower_bound),
        "Opened, still without a review": Measure(totals.unanswered),
        "Review comments": Measure(totals.review_comments),
        "Author replies": Measure(totals.author_replies),
        "Bot comments": Measure(figures.bot_comments),
        "Approvals": Measure(None if verdicts is None else verdicts["approved"], bound=partly),
        "Changes requested": Measure(
            None if verdicts is None else verdicts["changes_requested"], bound=partly
        ),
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


def welcome(figures: Figures, *, to_newcomers: bool) -> dict[str, str]:
    """How people's pull requests of the period were first answered. A quick close is no quick answer."""
    by_people = (one for one in figures.openings if figures.rules.is_person(one.author))
    opened = [one for one in by_people if (one in figures.first_openings) == to_newcomers]
    kinds = Counter("speech" if one.response_kind in SPEECH else one.response_kind for one in opened)
    waits = [one.response_seconds for one in opened if one.response_kind in SPEECH]

    def part(kind: str | None) -> str:
        return f"{kinds[kind]:,} ({percent(kinds[kind] / len(opened))})" if opened else UNKNOWN

    return {
        "Pull requests opened": number(len(opened)),
        "First answered by a comment or review": part("speech"),
        **({"Merged without a word": part("merged")} if figures.shows_merges else {}),
        "Closed without a word": part("closed"),
        "No response from anyone else": part(None),
        "Median wait, where a comment or review came first": duration(
            median(sorted(seconds for seconds in waits if seconds is not None))
        ),
    }


class Few(NamedTuple):
    """The pull requests or people behind at least half of a change."""

    names: list[str]
    are_people: bool
    is_rise: bool
    part: int
    """Their part of the figure in the period in which it is larger."""
    otherwise: int
    """Their part in the other period. For pull requests, that of its as many largest."""


def few_behind(now: Figures, other: Figures) -> dict[str, Few]:
    """By the name of the figure, for each count of the summary whose change a few explain."""

    def few(count: Callable[[Figures], tuple[Counter[str], int]], *, are_people: bool = False) -> Few | None:
        (ours, total), (theirs, then) = count(now), count(other)
        return _few(ours, theirs, total, then, are_people=are_people)

    found = {
        "pull requests opened": few(
            lambda side: (Counter(one.author for one in side.openings), side.totals.opened), are_people=True
        ),
        "pull requests merged or closed": few(
            lambda side: (side.ended_by, side.ended_by.total()), are_people=True
        ),
        "reviewers": few(lambda side: (_passing(side, side.people), len(side.people))),
        "review comments": few(lambda side: (side.reviews_on, side.totals.review_comments))
        or few(lambda side: (Counter(side.sums.reviews), side.totals.review_comments), are_people=True),
    }
    return {what: some for what, some in found.items() if some}


def few_behind_new_reviewers(figures: Figures) -> Few | None:
    new = figures.new_reviewers
    return _few(_passing(figures, new), Counter(), len(new), 0)


def _passing(figures: Figures, logins: Iterable[str]) -> Counter[str]:
    """By pull request, those of these reviewers who wrote on no other in the period."""
    reviewed = (figures.people[login].reviewed for login in logins)
    return Counter(key for keys in reviewed if len(keys) == 1 for key in keys)


def _few(
    ours: Counter[str], theirs: Counter[str], now: int, then: int, *, are_people: bool = False
) -> Few | None:
    """People are held against their own past. Pull requests do not last, so the largest meet the largest."""
    larger, smaller = (ours, theirs) if now > then else (theirs, ours)
    if abs(now - then) < max(LEAST_CHANGE, LEAST_SHARE * then):
        return None
    for many in range(1, FEW + 1):
        names = list(largest(larger - smaller if are_people else larger, many))
        others = names if are_people else largest(smaller, many)
        part, otherwise = sum(larger[name] for name in names), sum(smaller[name] for name in others)
        # Among many people, a few will always have changed a good deal by chance.
        if part - otherwise >= abs(now - then) * (0.75 if are_people and many > 1 else 0.5):
            return Few(names, are_people, now > then, part, otherwise)
    return None
