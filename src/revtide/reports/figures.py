"""The figures of some repositories in one period. The stages' own code reads and sums each pull request."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from revtide.model.events import GHOST, Witness
from revtide.model.keys import number_of, repo_of
from revtide.model.kinds import VERDICTS
from revtide.model.rows import RepositoryWindow
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.reports.affiliations import Affiliations
from revtide.reports.coverage import Coverage, Extent
from revtide.reports.organisations import Organisations
from revtide.reports.periods import Period, month_of
from revtide.stages.activity import Sums
from revtide.stages.days import UNDATED
from revtide.stages.facts import seconds_between
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.repositories import RepositoryTally


class Cited(NamedTuple):
    """A pull request that a report may point to, and the size by which it is chosen."""

    size: int
    key: str
    title: str | None
    author: str | None
    since: int
    people: tuple[str, ...]

    @classmethod
    def of(
        cls, pull_request: PullRequestState, size: int, since: int = UNDATED, people: Iterable[str] = ()
    ) -> "Cited":
        return cls(size, pull_request.key, pull_request.title, pull_request.author, since, tuple(people))


def largest_first(some: Iterable[Cited]) -> list[Cited]:
    return sorted(some, key=lambda one: (-one.size, repo_of(one.key), number_of(one.key)))


class Opening(NamedTuple):
    key: str
    author: str
    response_kind: str | None
    response_seconds: int | None


class FirstOpenings:
    """Finds each author's first dated pull request in each repository: those with ``author_is_new``."""

    def __init__(self) -> None:
        self._firsts: dict[tuple[str, str], tuple[int, int, int, str]] = {}

    def add(self, pull_request: PullRequestState) -> None:
        if (opening := pull_request.opening) and opening.day:
            author = pull_request.repo, opening.actor
            place = opening.day, opening.time, number_of(pull_request.key), pull_request.key
            self._firsts[author] = min(place, self._firsts.get(author, place))

    def __contains__(self, opening: Opening) -> bool:
        return self._firsts[repo_of(opening.key), opening.author][-1] == opening.key


@dataclass(slots=True)
class Person:
    reviewed: dict[str, int] = field(default_factory=dict)
    """By pull request, their review comments."""
    author_unknown: int = 0
    """Those of the review comments that could be replies on their own pull request."""
    first_day: int = date.max.toordinal()
    last_day: int = 0
    """Of their review comments."""
    responses: list[int] = field(default_factory=list)
    authors: Counter[str] = field(default_factory=Counter)
    """By author, the pull requests that they reviewed."""
    opened: int = 0
    merged: int = 0
    """Of their own pull requests."""

    @property
    def review_comments(self) -> int:
        return sum(self.reviewed.values())

    @property
    def most_reviewed(self) -> list[str]:
        return sorted(self.reviewed, key=lambda key: (-self.reviewed[key], repo_of(key), number_of(key)))


class People:
    """What each person did within a run of days."""

    def __init__(self, days: range) -> None:
        self._days = days
        self.by_login: defaultdict[str, Person] = defaultdict(Person)

    def add(self, pull_request: PullRequestState) -> None:
        within, opening, ending = self._days, pull_request.opening, pull_request.ending
        is_person = pull_request.rules.is_person
        for login, speaker in pull_request.reviewers.items():
            if not (is_person(login) and (days := [day for day in speaker.days if day in within])):
                continue
            person = self.by_login[login]
            count = person.reviewed[pull_request.key] = sum([speaker.days[day] for day in days])
            person.first_day, person.last_day = min(person.first_day, days[0]), max(person.last_day, days[-1])
            if pull_request.author is None:
                person.author_unknown += count
            elif pull_request.author != GHOST:
                person.authors[pull_request.author] += 1
            seconds = seconds_between(opening, speaker.first_comment)
            if seconds is not None and speaker.first_comment and speaker.first_comment.day in within:
                person.responses.append(seconds)
        if opening and opening.day in within:
            self.by_login[opening.actor].opened += 1
        if opening and ending and pull_request.state == "merged" and ending.day in within:
            self.by_login[opening.actor].merged += 1


class Careers(People):
    """Everything that the mail shows up to a day, for judging who could become a committer."""

    def __init__(self, last: date, listed: frozenset[str]) -> None:
        super().__init__(range(1, last.toordinal() + 1))
        self.listed = listed
        """The committers that the user named, under their main logins."""
        self.months: defaultdict[str, set[int]] = defaultdict(set)
        """Those in which the login did anything, numbered as ``month_of`` does."""
        self.merges: Counter[str] = Counter()
        """By people, of their own pull requests too: each takes the right to commit."""

    def add(self, pull_request: PullRequestState) -> None:
        super().add(pull_request)
        acts = {(fact.actor, fact.day) for fact in pull_request.events if not pull_request.is_hidden(fact)}
        for login, day in acts:
            self.months[login].update([month_of(date.fromordinal(day))] if day else [])
        ending = pull_request.ending
        if ending and pull_request.state == "merged" and pull_request.rules.is_person(ending.actor):
            self.merges[ending.actor] += 1

    @property
    def unlisted(self) -> dict[str, int]:
        """The merges of those who are evidently committers, but not on the list."""
        return {login: merges for login, merges in self.merges.items() if login not in self.listed}


class PeriodTally(RepositoryTally):
    """A repository's window, stretched over a period, and over whichever repositories it is given."""

    def __init__(self, period: Period, rules: Rules) -> None:
        super().__init__("", period.last.toordinal(), rules, horizon=period.days)

    @property
    def sums(self) -> Sums:
        """With every reviewer, merger and length of time, where ``window`` has only the largest."""
        return self.last_days(self._horizon)

    @cached_property
    def window(self) -> RepositoryWindow:
        return RepositoryWindow.model_validate(self.figures(self.sums))

    @property
    def is_busy(self) -> bool:
        return self.window.opened + self.window.merged + self.window.closed + self.window.review_comments > 0

    def sums_on(self, day: int) -> Sums:
        return self._recent.get(day) or Sums()


class Figures:
    """Add every pull request, as it stood on the period's last day, before asking anything."""

    def __init__(
        self,
        scope: Scope,
        coverage: Coverage,
        asked: Period,
        today: date,
        rules: Rules,
        affiliations: Affiliations | None,
    ) -> None:
        self.scope, self.coverage, self.asked, self.rules = scope, coverage, asked, rules
        self.period = asked._replace(last=min(asked.last, today))
        """Nothing waits beyond today, so a period that is not over is read as it stands."""
        self.days = self.period.ordinals
        self.tally = PeriodTally(self.period, rules)
        self.repositories = defaultdict[str, PeriodTally](lambda: PeriodTally(self.period, rules))
        self.organisations = Organisations(affiliations, self.days) if affiliations else None
        self.active: list[str] = []
        """The pull requests with an event in the period."""
        self.verdicts: Counter[str] = Counter()
        self.witnesses: Counter[Witness] = Counter()
        """The active pull requests that each kind of source reported on."""
        self.without_verdicts = 0
        """The active pull requests of which no witness reports approvals."""
        self.one_for_each_source: dict[int, str] = {}
        """An active pull request whose events name that source's list."""
        self.reviews_on: Counter[str] = Counter()
        """By pull request."""
        self.ended_by: Counter[str] = Counter()
        self.openings: list[Opening] = []
        self.first_openings = FirstOpenings()
        self.bot_comments = self.untimed_responses = self.dormant = 0
        """Dormant: waiting on a reviewer, but silent for so long that a missed closing mail is as likely."""
        self.responses: list[Cited] = []
        self.waiting: list[Cited] = []
        self.without_opening: list[Cited] = []
        self.reused: list[Cited] = []
        self._people = People(self.days)

    def add(self, pull_request: PullRequestState) -> None:
        self.tally.include(pull_request)
        self.repositories[pull_request.repo].include(pull_request)
        self.first_openings.add(pull_request)
        if pull_request.number_reused:
            self.reused.append(Cited.of(pull_request, pull_request.first_day))
        if pull_request.waiting_on == "reviewer":
            self._add_wait(pull_request)
        if pull_request.events[-1].day in self.days:
            self.active.append(pull_request.key)
            self.witnesses.update(pull_request.witnesses)
            self.one_for_each_source |= {copy.source: pull_request.key for copy in pull_request.copies}
            self._people.add(pull_request)
            self._add_speech(pull_request)
            self._add_milestones(pull_request)
            if self.organisations:
                self.organisations.add(pull_request)

    def _add_wait(self, pull_request: PullRequestState) -> None:
        if not (pull_request.alerts_on(pull_request.day) or pull_request.quiet_since in self.days):
            self.dormant += 1
            return
        # An author who asks again has not waited any less for a first review.
        opened = pull_request.opening.day if pull_request.opening and not pull_request.answered else UNDATED
        since = opened or pull_request.quiet_since
        self.waiting.append(Cited.of(pull_request, pull_request.day - since, since, pull_request.reviewers))

    def _add_speech(self, pull_request: PullRequestState) -> None:
        for speaker in pull_request.speakers.values():
            comments = sum([count for day, count in speaker.days.items() if day in self.days])
            if comments and speaker.role == "review_comment":
                self.reviews_on[pull_request.key] += comments
            elif speaker.role == "bot_comment":
                self.bot_comments += comments
        if pull_request.opening is None:
            self.without_opening.append(Cited.of(pull_request, self.reviews_on[pull_request.key]))
        self.without_verdicts += not pull_request.shows_verdicts
        if pull_request.shows_verdicts:
            reviewers = pull_request.reviewers
            acts = (fact for fact in pull_request.events if fact.kind in VERDICTS and fact.day in self.days)
            self.verdicts.update(fact.kind for fact in acts if fact.actor in reviewers)

    def _add_milestones(self, pull_request: PullRequestState) -> None:
        opening, ending = pull_request.opening, pull_request.ending
        response, seconds = pull_request.first_response, pull_request.first_response_seconds
        if opening and opening.day in self.days:
            self.openings.append(
                Opening(pull_request.key, opening.actor, response.kind if response else None, seconds)
            )
        if ending and ending.day in self.days:
            self.ended_by[ending.actor] += 1
        act = response or pull_request.first_review
        if act and act.day in self.days and not (ending and ending < act):
            if opening and seconds is not None:
                self.responses.append(Cited.of(pull_request, seconds, opening.day, [act.actor]))
            else:
                self.untimed_responses += 1

    @property
    def totals(self) -> RepositoryWindow:
        return self.tally.window

    @property
    def sums(self) -> Sums:
        return self.tally.sums

    @cached_property
    def people(self) -> dict[str, Person]:
        """Those with a review comment in the period, the busiest first."""
        everyone = sorted(self._people.by_login.items(), key=lambda one: (-one[1].review_comments, one[0]))
        return {login: person for login, person in everyone if person.reviewed}

    @property
    def new_reviewers(self) -> list[str]:
        """Those whom ``totals.new_reviewers`` counts."""
        firsts = self.sums.first_reviews
        return [login for login in self.people if firsts.get(login) == self.tally.reviewed[login]]

    @cached_property
    def active_by_repository(self) -> Counter[str]:
        return Counter(map(repo_of, self.active))

    @property
    def busy_repositories(self) -> list[tuple[str, RepositoryWindow]]:
        tallies = ((repo, self.repositories[repo]) for repo in self.active_by_repository)
        busy = [(repo, tally.window) for repo, tally in tallies if tally.is_busy]
        return sorted(busy, key=lambda one: (-one[1].review_comments, -one[1].opened, one[0]))

    @property
    def author_unknown(self) -> int:
        return sum(person.author_unknown for person in self.people.values())

    @property
    def shows_verdicts(self) -> bool:
        return self.without_verdicts < len(self.active)

    @property
    def shows_merges(self) -> bool:
        """False where a zero would only reflect how the project merges."""
        return self.totals.merged > 0 or not self.tally.merges_unreported

    @cached_property
    def extent(self) -> Extent:
        extent = self.coverage.extent(self.period)
        return "part" if extent == "whole" and self.period != self.asked else extent

    @property
    def days_known_before(self) -> int:
        """How far back the mail reaches from the period's start."""
        return max((self.period.first - self.coverage.span.first).days, 0) if self.coverage.span else 0
