"""Gathers a report's findings in one pass over the pull requests' facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from revtide.model.keys import repo_of
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.reports.affiliations import Affiliations
from revtide.reports.comparison import Against
from revtide.reports.coverage import Coverage
from revtide.reports.examples import Cited
from revtide.reports.figures import DetailedFigures, Figures
from revtide.reports.findings import Committers, Findings
from revtide.reports.mail_sample import MailSample, look_at_mail
from revtide.reports.people import Careers
from revtide.reports.periods import Period
from revtide.reports.snapshot import Snapshot
from revtide.reports.trend import trend
from revtide.runners.archive import Archive
from revtide.stages.facts import Fact, merge_copies
from revtide.stages.pull_request_state import PullRequestState
from revtide.support.errors import RevtideError


@dataclass(frozen=True)
class Question:
    scope: Scope
    first: date | None
    last: date | None
    """An end that is not given is that of the mail."""
    against: Against
    today: date
    limit: int
    committers: frozenset[str] | None = None
    affiliations: Affiliations | None = None

    @property
    def reach(self) -> Scope:
        """Every repository that the answer needs."""
        if self.scope and isinstance(self.against, Scope):
            return Scope(self.scope.patterns + self.against.patterns)
        return self.scope


def find(question: Question, archive: Archive, snapshot: Snapshot) -> Findings:
    """The snapshot has the history and the rejected mail."""
    rules = archive.rules
    now, other, before = _sides(question, archive)
    careers = Careers(now.period.last) if question.committers is not None else None
    sides = sorted(dict.fromkeys((now, other, before)), key=lambda side: side.period.last)
    ranked = [now, other] if isinstance(question.against, Scope) else [now]
    samples = {side: MailSample(side) for side in ranked}
    for key, copies in archive.facts(question.reach.renamed(rules.renamed_repos).covers):
        for side, pull_request in _read(key, copies, sides, rules):
            side.add(pull_request)
            if side in samples:
                samples[side].add(pull_request)
            if careers and side is now:
                careers.add(pull_request, Cited.of(pull_request))
    lists, bot_warning = look_at_mail(archive, list(samples.values()))
    listed = frozenset(rules.aliases.get(login, login) for login in question.committers or ())
    return Findings(
        now,
        other,
        before,
        trend(snapshot.rows("history"), now, snapshot.as_of),
        Committers(listed, careers) if careers else None,
        lists,
        bot_warning,
        snapshot.rejections(),
        question.limit,
    )


def _sides(question: Question, archive: Archive) -> tuple[DetailedFigures, Figures, Figures]:
    """The report's own figures, those to compare them with, and those of an earlier period."""
    rules, today, against = archive.rules, question.today, question.against
    scope, coverage = question.scope.renamed(rules.renamed_repos), Coverage()
    terms = today, rules, question.affiliations.under(rules.aliases) if question.affiliations else None
    period = _period(question, archive, scope)
    other_period = period if isinstance(against, Scope) else against(period)
    for first, _ in (period, other_period):
        if first > today:
            raise RevtideError(f"the period starts on {first}, which is after {today}")
    now = DetailedFigures(scope, coverage, period, *terms, question.limit)
    if isinstance(against, Scope):
        other = Figures(against.renamed(rules.renamed_repos), Coverage(), period, *terms)
    else:
        other = Figures(scope, coverage, other_period, *terms)
    before = other if other_period.last < period.first else Figures(scope, coverage, period.before(), *terms)
    return now, other, before


def _period(question: Question, archive: Archive, scope: Scope) -> Period:
    if question.first and question.last:
        return Period(question.first, question.last)
    days = {fact.day for _, copies in archive.facts(scope.covers) for fact in merge_copies(copies).values()}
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
    repo, facts = repo_of(key), merge_copies(copies).values()
    days = [fact.day for fact in facts]
    sides = [side for side in sides if side.scope.covers(repo)]
    for coverage in {side.coverage for side in sides}:
        coverage.add(repo, days)
    state, first_day = None, min(days)
    for side in sides:
        if (day := side.days[-1]) < first_day:
            continue
        if state is None or 0 < state.postponed <= day:
            state = PullRequestState(key, facts, day, rules)
        state.day = day  # Nothing has happened since it was read.
        if state.events:
            yield side, state
