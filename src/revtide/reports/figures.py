"""The figures of some repositories in one period. The stages' own code reads and sums each pull request."""

from collections import Counter
from datetime import date
from functools import cached_property

from revtide.model.rows import RepositoryWindow
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.reports.affiliations import Affiliations
from revtide.reports.coverage import Coverage, Extent
from revtide.reports.examples import Cited, Longest, Wait
from revtide.reports.organisations import Organisations
from revtide.reports.people import People, Person
from revtide.reports.periods import Period
from revtide.stages.activity import Sums
from revtide.stages.days import UNDATED
from revtide.stages.facts import VERDICTS
from revtide.stages.period_figures import PeriodFigures
from revtide.stages.pull_request_state import PullRequestState


class Figures:
    """What a report can compare. Add every pull request, as it stood on the last day, before asking."""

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
        self.tally = PeriodFigures(*self.period, rules)
        self.organisations = Organisations(affiliations, self.days) if affiliations else None
        self.active: Counter[str] = Counter()
        """By repository, the pull requests with an event in the period."""
        self.verdicts: Counter[str] = Counter()
        self.shows_verdicts = False
        self.reviews_by_day: Counter[int] = Counter()
        self.openings_by_day: Counter[int] = Counter()
        self.bot_comments = self.untimed_responses = 0
        self._people = People(self.days)

    def add(self, pull_request: PullRequestState) -> None:
        self.tally.include(pull_request)
        if pull_request.events[-1].day in self.days:
            self._add_active(pull_request, Cited.of(pull_request))

    def _add_active(self, pull_request: PullRequestState, cited: Cited) -> None:
        days, opening = self.days, pull_request.opening
        self.active[pull_request.repo] += 1
        self._people.add(pull_request, cited)
        if self.organisations:
            self.organisations.add(pull_request)
        for speaker in pull_request.speakers.values():
            for day, comments in speaker.days.items():
                if day in days and speaker.role == "review_comment":
                    self.reviews_by_day[day] += comments
                elif day in days and speaker.role == "bot_comment":
                    self.bot_comments += comments
        if pull_request.shows_verdicts:
            self.shows_verdicts, reviewers = True, pull_request.reviewers
            acts = (fact for fact in pull_request.events if fact.kind in VERDICTS and fact.day in days)
            self.verdicts.update(fact.kind for fact in acts if fact.actor in reviewers)
        if opening and opening.day in days:
            self.openings_by_day[opening.day] += 1
        act, ending = pull_request.first_response or pull_request.first_review, pull_request.ending
        if act and act.day in days and not (ending and ending < act):
            self.untimed_responses += pull_request.first_response_seconds is None

    @cached_property
    def totals(self) -> RepositoryWindow:
        return self.tally.window()

    @cached_property
    def sums(self) -> Sums:
        return self.tally.sums()

    @cached_property
    def people(self) -> dict[str, Person]:
        """Those with a review comment in the period."""
        return {login: person for login, person in self._people.by_login.items() if person.review_comments}

    @property
    def new_reviewers(self) -> list[str]:
        """Those whom ``totals.new_reviewers`` counts."""
        firsts = self.sums.first_reviews
        return [login for login, count in firsts.items() if count == self.tally.reviewed[login]]

    @property
    def shows_merges(self) -> bool:
        """False where a zero would only reflect how the project merges."""
        return self.totals.merged > 0 or not self.tally.merges_unreported

    @cached_property
    def extent(self) -> Extent:
        extent = self.coverage.extent(self.period)
        return "part" if extent == "whole" and self.period != self.asked else extent


class DetailedFigures(Figures):
    """The period that a report is about, with each repository and the pull requests to point to."""

    def __init__(
        self,
        scope: Scope,
        coverage: Coverage,
        asked: Period,
        today: date,
        rules: Rules,
        affiliations: Affiliations | None,
        limit: int,
    ) -> None:
        super().__init__(scope, coverage, asked, today, rules, affiliations)
        self.repositories: dict[str, PeriodFigures] = {}
        self.slowest: Longest[Wait] = Longest(limit)
        self.waiting: Longest[Wait] = Longest(limit)
        self.dormant = 0
        """Waiting on a reviewer, but silent for so long that a missed closing mail is as likely."""
        self.without_opening: Longest[Cited] = Longest(limit)
        self.reused: Longest[Cited] = Longest(limit)

    def add(self, pull_request: PullRequestState) -> None:
        super().add(pull_request)
        if pull_request.repo not in self.repositories:
            self.repositories[pull_request.repo] = PeriodFigures(*self.period, self.rules)
        self.repositories[pull_request.repo].include(pull_request)
        if pull_request.number_reused:
            self.reused.add(pull_request.first_day, Cited.of(pull_request))
        if pull_request.waiting_on == "reviewer":
            self._add_wait(pull_request)

    def _add_wait(self, pull_request: PullRequestState) -> None:
        if not (pull_request.alerts_on(pull_request.day) or pull_request.quiet_since in self.days):
            self.dormant += 1
            return
        # An author who asks again has not waited any less for a first review.
        opened = pull_request.opening.day if pull_request.opening and not pull_request.answered else UNDATED
        since = opened or pull_request.quiet_since
        self.waiting.add(
            pull_request.day - since, Wait(Cited.of(pull_request), since, [*pull_request.reviewers])
        )

    def _add_active(self, pull_request: PullRequestState, cited: Cited) -> None:
        super()._add_active(pull_request, cited)
        opening, response = pull_request.opening, pull_request.first_response
        seconds = pull_request.first_response_seconds
        if opening is None:
            days = (entry for speaker in pull_request.reviewers.values() for entry in speaker.days.items())
            self.without_opening.add(sum(comments for day, comments in days if day in self.days), cited)
        elif response and response.day in self.days and seconds is not None:
            self.slowest.add(seconds, Wait(cited, opening.day, [response.actor]))
