"""Reviews and merges by the organisation that their person was with on that day."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import accumulate

from pydantic import BaseModel, Field

from revtide.reports.affiliations import INDEPENDENT, UNKNOWN_ORGANISATION, Affiliations
from revtide.stages.activity import activity_of
from revtide.stages.pull_request_state import PullRequestState

_Member = tuple[str, str]
"""An organisation and a login."""


class Organisation(BaseModel):
    """A row of the export and of the report. docs/metrics.md defines each field."""

    organisation: str
    people: int
    review_comments: int
    review_share: float | None
    merges: int
    merge_share: float | None
    reviews_inside: int
    reviews_across: int
    reviews_undecided: int
    elephant_factor_reviews: int | None = Field(description="Of the whole table, so alike in every row.")
    elephant_factor_merges: int | None


class Organisations:
    def __init__(self, affiliations: Affiliations, days: range) -> None:
        self.affiliations, self._days = affiliations, days
        self._reviews: Counter[_Member] = Counter()
        self._merges: Counter[_Member] = Counter()
        self._directions: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, pull_request: PullRequestState) -> None:
        activity, of = activity_of(pull_request, pull_request.speakers, milestones=True), self.affiliations.of
        for login, days in activity.reviews.items():
            for day, comments in days.items():
                if day in self._days:
                    own = of(login, day)
                    self._reviews[own, login] += comments
                    self._directions[own][_direction(own, of(pull_request.author, day))] += comments
        if (end := activity.milestones) and end.merger and end.ended_day in self._days:
            self._merges[of(end.merger, end.ended_day), end.merger] += 1

    def rows(self) -> list[Organisation]:
        """The most reviews first. The last row is always that of the unknown."""
        people = Counter(name for name, _ in {*self._reviews, *self._merges})
        reviews, merges = _by_organisation(self._reviews), _by_organisation(self._merges)
        known = sorted(
            people.keys() - {UNKNOWN_ORGANISATION}, key=lambda one: (-reviews[one], -merges[one], one)
        )
        factors = elephant_factor(self._reviews), elephant_factor(self._merges)
        return [
            Organisation(
                organisation=name,
                people=people[name],
                review_comments=reviews[name],
                review_share=reviews[name] / reviews.total() if reviews else None,
                merges=merges[name],
                merge_share=merges[name] / merges.total() if merges else None,
                reviews_inside=self._directions[name]["inside"],
                reviews_across=self._directions[name]["across"],
                reviews_undecided=self._directions[name]["undecided"],
                elephant_factor_reviews=factors[0],
                elephant_factor_merges=factors[1],
            )
            for name in (*known, UNKNOWN_ORGANISATION)
        ]


def elephant_factor(counts: Mapping[_Member, int]) -> int | None:
    """The fewest known organisations that reach half of everything, the unknown included, if any do.

    Each independent person counts as an organisation of their own.
    """
    sizes: Counter[_Member] = Counter()
    for (name, login), count in counts.items():
        if name != UNKNOWN_ORGANISATION:
            sizes[name, login if name == INDEPENDENT else ""] += count
    total, so_far = sum(counts.values()), accumulate(sorted(sizes.values(), reverse=True))
    return next((many for many, reached in enumerate(so_far, 1) if 2 * reached >= total), None)


def _direction(reviewers: str, authors: str) -> str:
    if UNKNOWN_ORGANISATION in (reviewers, authors):
        return "undecided"
    return "inside" if reviewers == authors != INDEPENDENT else "across"


def _by_organisation(counts: Mapping[_Member, int]) -> Counter[str]:
    sums: Counter[str] = Counter()
    for (name, _), count in counts.items():
        sums[name] += count
    return sums
