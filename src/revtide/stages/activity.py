"""What happened on a pull request on which day, and the figures of any run of days.

A repository's windows, the history topic, reports and the dashboard all count through ``Sums``.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from revtide.model.events import GHOST
from revtide.model.keys import number_of
from revtide.stages.days import UNDATED
from revtide.stages.facts import seconds_between
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.statistics import absence_factor, bump, median, p90, spelled_out

EARLY_NUMBERS = 1000
"""Mail that names none of a repository's first numbers began late, and misses older open pull requests."""


def has_early_number(key: str) -> bool:
    return number_of(key) <= EARLY_NUMBERS


class Milestones(msgspec.Struct, array_like=True, gc=False):
    state: str
    opened_day: int | None
    """None without an opening."""
    ended_day: int
    response_day: int
    response_seconds: int | None
    merge_seconds: int | None
    merger: str | None
    """The person who merged it for another."""


class Activity(msgspec.Struct, array_like=True, gc=False):
    """A stored format. A long thread's activity comes in several of these, which add up."""

    milestones: Milestones | None
    reviews: dict[str, dict[int, int]]
    """By login, review comments on each day, earliest first."""
    replies: dict[int, int]


def activity_of(pull_request: PullRequestState, logins: Iterable[str], *, milestones: bool) -> Activity:
    """With the comments of these logins only."""
    reviews, replies = {}, {}
    for login in logins:
        if (speaker := pull_request.speakers.get(login)) and speaker.comments:
            if speaker.role == "review_comment":
                reviews[login] = speaker.days
            elif speaker.role == "author_reply":
                replies = speaker.days
    return Activity(
        _milestones(pull_request) if milestones and pull_request.events else None, reviews, replies
    )


def _milestones(pull_request: PullRequestState) -> Milestones:
    opening, ending, response = pull_request.opening, pull_request.ending, pull_request.first_response
    merge = pull_request.merge_for_another
    return Milestones(
        pull_request.state,
        opening.day if opening else None,
        ending.day if ending else UNDATED,
        response.day if response else UNDATED,
        seconds_between(opening, response),
        seconds_between(opening, ending) if pull_request.state == "merged" else None,
        merge.actor if merge and pull_request.rules.is_person(merge.actor) else None,
    )


class Sums:
    """Of a day, or of several. Each field counts by name or by length of time, and holds no zero."""

    __slots__ = ("counts", "files", "first_reviews", "merge_times", "mergers", "response_times", "reviews")

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.reviews: dict[str, int] = {}
        """By person. Those of deleted accounts are among the counts, under ``GHOST``."""
        self.mergers: dict[str, int] = {}
        self.response_times: dict[int, int] = {}
        self.merge_times: dict[int, int] = {}
        self.first_reviews: dict[str, int] = {}
        """By login, the pull requests on which they wrote their first review comment. Only for windows."""
        self.files: dict[str, int] = {}
        """Only for windows."""

    def __bool__(self) -> bool:
        """Whether anything happened."""
        return bool(self.counts or self.reviews or self.response_times)

    @property
    def review_comments(self) -> int:
        return sum(self.reviews.values()) + self.counts.get(GHOST, 0)

    def take_in(self, other: "Sums") -> None:
        for name in self.__slots__:
            mine = getattr(self, name)
            for key, count in getattr(other, name).items():
                mine[key] = mine.get(key, 0) + count

    def figures(self) -> dict[str, Any]:
        responses, merges = spelled_out(self.response_times), spelled_out(self.merge_times)
        return {
            **{name: self.counts.get(name, 0) for name in ("opened", "merged", "closed", "author_replies")},
            "review_comments": self.review_comments,
            "active_reviewers": len(self.reviews),
            "contributor_absence_factor": absence_factor(self.reviews.values()),
            "median_first_response_seconds": median(responses),
            "p90_first_response_seconds": p90(responses),
            "median_merge_seconds": median(merges),
            "p90_merge_seconds": p90(merges),
        }


def count(activity: Activity, sign: int, sums_on: Callable[[int], Sequence[Sums]]) -> None:
    """Put each thing that happened into the sums that hold its day, or with a sign of -1 take it out."""
    for login, days in activity.reviews.items():
        for day, comments in days.items():
            for sums in sums_on(day):
                bump(sums.counts if login == GHOST else sums.reviews, login, sign * comments)
    for day, comments in activity.replies.items():
        for sums in sums_on(day):
            bump(sums.counts, "author_replies", sign * comments)
    if (milestones := activity.milestones) is None:
        return
    for sums in sums_on(milestones.opened_day or UNDATED):
        bump(sums.counts, "opened", sign)
    if milestones.response_seconds is not None:
        for sums in sums_on(milestones.response_day):
            bump(sums.response_times, milestones.response_seconds, sign)
    for sums in sums_on(milestones.ended_day):
        bump(sums.counts, milestones.state, sign)
        if milestones.merge_seconds is not None:
            bump(sums.merge_times, milestones.merge_seconds, sign)
        if milestones.merger:
            bump(sums.mergers, milestones.merger, sign)
