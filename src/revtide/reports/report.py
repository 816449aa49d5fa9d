"""Everything that a report says, gathered in one pass over the pull requests' facts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from revtide.model.keys import repo_of
from revtide.model.records import decode_event
from revtide.model.rows import History
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.questions.history import combined_history
from revtide.reports.coverage import Coverage, event_days, reaches_over
from revtide.reports.figures import Careers, Figures
from revtide.reports.periods import Period, month_of, name_of_months
from revtide.reports.question import Question
from revtide.stages.facts import Fact
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.reconciling import reconcile
from revtide.stages.statistics import largest
from revtide.store import Store
from revtide.support.errors import RevtideError

TREND_MONTHS = 12
UNEVEN_SHARE = 0.2
"""How far some repositories' share of the active pull requests may move before a reader must be told."""
MUCH_PULL_REQUESTS = 2
MUCH_COMMENTS = 3


class Candidates(NamedTuple):
    """Reviewers with no merge who are not on the list of committers, the busiest first."""

    everyone: list[str]
    sure: list[str]
    unsure: list[str]
    """They wrote as much as the sure ones, but only where the author is unknown."""


@dataclass(frozen=True)
class Report:
    now: Figures
    other: Figures
    """What stands beside it: another period, or other repositories."""
    before: Figures
    """An earlier period of the same repositories, to tell who has left. Usually it is ``other``."""
    trend: list[History]
    careers: Careers | None
    lists: list[str]
    rejections: Counter[str]
    limit: int

    @property
    def compares_projects(self) -> bool:
        return self.other.scope is not self.now.scope

    @property
    def comparable(self) -> bool:
        """Whether a difference between the two would mean anything."""
        now, other = self.now, self.other
        return now.extent == other.extent == "whole" and now.asked.is_as_long_as(other.asked)

    def heading(self, figures: Figures) -> str:
        """For its column."""
        if self.compares_projects:
            return str(figures.scope) or "All repositories"
        if figures is self.now:
            return figures.asked.calendar_name or "This period"
        return figures.asked.calendar_name or (
            "Period before" if self.precedes(figures) else figures.asked.dates
        )

    def name(self, figures: Figures) -> str:
        """Within a sentence: the period, or for another project that too."""
        if figures.scope is not self.now.scope:
            return f"{figures.scope} in {figures.asked.name}"
        return f"the period before ({figures.asked.name})" if self.precedes(figures) else figures.asked.name

    def precedes(self, figures: Figures) -> bool:
        return figures.asked == self.now.asked.before()

    @cached_property
    def has_one_owner(self) -> bool:
        repos = {*self.now.repositories, *self.other.active_by_repository}
        return len({repo.partition("/")[0] for repo in repos}) == 1

    @cached_property
    def unevenly_covered(self) -> list[str]:
        """The repositories, busiest first, whose mail starts or ends within the comparison, if it matters."""
        sides = now, other = self.now, self.other
        if self.compares_projects or not self.comparable:
            return []
        both = Period(min(now.period.first, other.period.first), max(now.period.last, other.period.last))
        active = now.active_by_repository + other.active_by_repository
        short = {repo: n for repo, n in active.items() if not reaches_over(now.coverage.span_of(repo), both)}
        shares = [
            sum(one.active_by_repository[repo] for repo in short) / len(one.active or [0]) for one in sides
        ]
        return list(largest(short, len(short))) if abs(shares[0] - shares[1]) > UNEVEN_SHARE else []

    @property
    def merging_by_script(self) -> list[str]:
        now = self.now
        found = [
            repo for repo in sorted(now.active_by_repository) if now.repositories[repo].merges_unreported
        ]
        if self.compares_projects and self.other.tally.merges_unreported:
            found.append(str(self.other.scope))
        return found

    @property
    def months_without_mail(self) -> list[str]:
        last = max(self.now.period.months.stop, self.other.period.months.stop)
        return [name_of_months(run) for run in self.now.coverage.gaps(range(last))]

    @property
    def candidates(self) -> Candidates:
        assert self.careers
        people, known = self.now.people, self.careers.listed | self.careers.merges.keys()
        found = Candidates([login for login in people if login not in known], [], [])
        for login in found.everyone:
            one = people[login]
            if len(one.reviewed) >= MUCH_PULL_REQUESTS or one.review_comments >= MUCH_COMMENTS:
                (found.unsure if one.author_unknown == one.review_comments else found.sure).append(login)
        return found


def report_on(question: Question, store: Store) -> Report:
    rules = store.rules
    now, other, before = _sides(question, store)
    listed = frozenset(rules.aliases.get(login, login) for login in question.committers or ())
    careers = Careers(now.period.last, listed) if listed else None
    sides = sorted(dict.fromkeys((now, other, before)), key=lambda side: side.period.last)
    for key, copies in store.facts(question.reach):
        for side, pull_request in _read(key, copies, sides, rules):
            side.add(pull_request)
            if careers and side is now:
                careers.add(pull_request)
    samples = store.events(sorted(set(now.one_for_each_source.values())))
    sources = (decode_event(value).provenance for _, values in samples for value in values)
    lists = sorted({source.list for source in sources if source and source.list})
    return Report(now, other, before, _trend(store, now), careers, lists, store.rejections(), question.limit)


def _sides(question: Question, store: Store) -> tuple[Figures, Figures, Figures]:
    """The report's own figures, those to compare them with, and those of an earlier period."""
    rules, today, against = store.rules, question.today, question.against
    scope, coverage = question.scope.renamed(rules.renamed_repos), Coverage()
    shared = today, rules, question.affiliations.under(rules.aliases) if question.affiliations else None
    period = _period(question, store, scope)
    other_period = period if isinstance(against, Scope) else against(period)
    for first, _ in (period, other_period):
        if first > today:
            raise RevtideError(f"the period starts on {first}, which is after {today}")
    if isinstance(against, Scope):
        other = Figures(against.renamed(rules.renamed_repos), Coverage(), period, *shared)
    else:
        other = Figures(scope, coverage, other_period, *shared)
    before = other if other_period.last < period.first else Figures(scope, coverage, period.before(), *shared)
    return Figures(scope, coverage, period, *shared), other, before


def _period(question: Question, store: Store, scope: Scope) -> Period:
    if question.first and question.last:
        return Period(question.first, question.last)
    days = {day for _, copies in store.facts(scope) for day in event_days(reconcile(copies).facts)}
    mail = sorted(date.fromordinal(day) for day in days if 0 < day <= question.today.toordinal())
    if not mail:
        where = f"of {scope}" if scope else "in the store"
        raise RevtideError(f"there is no dated event {where} to report on: a report covers pull requests")
    period = Period(question.first or mail[0], question.last or mail[-1])
    if period.days < 1:
        raise RevtideError(f"the mail runs from {mail[0]} to {mail[-1]}, so none of it is in that period")
    return period


def _read(
    key: str, copies: list[Fact], sides: Sequence[Figures], rules: Rules
) -> Iterator[tuple[Figures, PullRequestState]]:
    """The pull request as each side sees it, earliest first. A state holds until the next is asked for."""
    sides = [side for side in sides if side.scope.covers(repo_of(key))]
    state = None
    for side in sides:
        if state is None or 0 < state.postponed <= side.days[-1]:
            state = PullRequestState(key, copies, side.days[-1], rules)
        state.day = side.days[-1]  # Nothing has happened since it was read.
        if state.events:
            yield side, state
    if state:
        for coverage in {side.coverage for side in sides}:
            coverage.add(state.repo, event_days(state.reconciled.facts))


def _trend(store: Store, figures: Figures) -> list[History]:
    """The months with mail around them, up to the period's end. None shows anything from after that."""
    end, mail = figures.period.last, figures.coverage.span
    if store.as_of is None or mail is None:
        return []
    months = range(max(month_of(end) - TREND_MONTHS + 1, mail.months.start), mail.months.stop)
    rows = combined_history(store, figures.scope, "month", since=Period.of_months(months).first)
    return [
        row for row in rows if month_of(row.first_day) in months and min(row.last_day, store.as_of) <= end
    ]
