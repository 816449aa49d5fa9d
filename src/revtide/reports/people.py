"""What each person did within a run of days."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from revtide.reports.examples import Cited, Longest
from revtide.reports.periods import month_of
from revtide.stages.facts import seconds_between
from revtide.stages.pull_request_state import PullRequestState

EXAMPLES = 3


@dataclass(slots=True)
class Person:
    review_comments: int = 0
    pull_requests: int = 0
    """Those with a review comment of theirs."""
    author_unknown: int = 0
    """Those of the review comments that could be replies on their own pull request."""
    first_day: int = date.max.toordinal()
    last_day: int = 0
    """Of their review comments."""
    responses: list[int] = field(default_factory=list)
    most_reviewed: Longest[Cited] = field(default_factory=lambda: Longest(EXAMPLES))
    authors: Counter[str] = field(default_factory=Counter)
    """By author, the pull requests that they reviewed."""
    opened: int = 0
    merged: int = 0
    """Of their own pull requests."""


class People:
    def __init__(self, days: range) -> None:
        self._days = days
        self.by_login: defaultdict[str, Person] = defaultdict(Person)

    def add(self, pull_request: PullRequestState, cited: Cited) -> None:
        within, opening, ending = self._days, pull_request.opening, pull_request.ending
        for login, speaker in pull_request.reviewers.items():
            if not (days := [day for day in speaker.days if day in within]):
                continue
            person, count = self.by_login[login], sum([speaker.days[day] for day in days])
            person.review_comments += count
            person.pull_requests += 1
            person.first_day, person.last_day = min(person.first_day, days[0]), max(person.last_day, days[-1])
            person.most_reviewed.add(count, cited)
            if opening is None:
                person.author_unknown += count
                continue
            person.authors[opening.actor] += 1
            seconds = seconds_between(opening, speaker.first_comment)
            if seconds is not None and speaker.first_comment and speaker.first_comment.day in within:
                person.responses.append(seconds)
        if opening and opening.day in within:
            self.by_login[opening.actor].opened += 1
        if opening and ending and pull_request.state == "merged" and ending.day in within:
            self.by_login[opening.actor].merged += 1


class Careers(People):
    """Everything that the mail shows up to a day, for judging who could become a committer."""

    def __init__(self, last: date) -> None:
        super().__init__(range(1, last.toordinal() + 1))
        self.months: defaultdict[str, set[int]] = defaultdict(set)
        """Those in which the login did anything, numbered as ``month_of`` does."""
        self.merges: Counter[str] = Counter()
        """By people, of their own pull requests too: each takes the right to commit."""

    def add(self, pull_request: PullRequestState, cited: Cited) -> None:
        super().add(pull_request, cited)
        acts = {(fact.actor, fact.day) for fact in pull_request.events if not pull_request.is_hidden(fact)}
        for login, day in acts:
            self.months[login].update([month_of(date.fromordinal(day))] if day else [])
        ending = pull_request.ending
        if ending and pull_request.state == "merged" and not pull_request.rules.is_bot(ending.actor):
            self.merges[ending.actor] += 1
