"""What a report is asked for, read from the settings before any store is opened."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from revtide.model.selection import Scope
from revtide.reports.affiliations import Affiliations, read_affiliations
from revtide.reports.periods import Period, read_date
from revtide.reports.sheets import read_committers
from revtide.settings import Settings
from revtide.settings.reports import read_quarter
from revtide.support.errors import RevtideError

Against = Scope | Callable[[Period], Period]
"""Other repositories in the same period, or how to get from the report's period to another."""

_YEAR_BEFORE = re.compile(r"(the )?(year before|last year|previous year)")
_PERIOD_BEFORE = re.compile(r"(the )?(period before|(last|previous)( period)?)")


@dataclass(frozen=True)
class Question:
    scope: Scope
    first: date | None
    last: date | None
    """An end that is not given is that of the mail."""
    against: Against
    today: date
    limit: int
    committers: frozenset[str] | None
    affiliations: Affiliations | None

    @property
    def reach(self) -> Scope:
        """Every repository that the answer needs."""
        if self.scope and isinstance(self.against, Scope):
            return Scope(self.scope.patterns + self.against.patterns)
        return self.scope


def read_question(settings: Settings, today: date) -> Question:
    return Question(
        settings.scope(),
        *_asked_days(settings),
        _against(settings),
        settings.as_of if isinstance(settings.as_of, date) else today,
        settings.limit,
        read_committers(settings.committers) if settings.committers else None,
        read_affiliations(settings.affiliations) if settings.affiliations else None,
    )


def _asked_days(settings: Settings) -> tuple[date | None, date | None]:
    first, last = settings.from_, settings.to
    if settings.quarter:
        if first or last:
            raise RevtideError("give either --quarter, or --from and --to")
        return Period.of_quarter(settings.quarter)
    if first and last and first > last:
        raise RevtideError(f"--from {first} is after --to {last}")
    return first, last


def _against(settings: Settings) -> Against:
    """A project's name wins over anything else that the words could mean."""
    typed = (settings.against or "").strip()
    words = re.sub(r"[\s_-]+", " ", typed.lower())
    if typed.lower() in map(str.lower, settings.projects):
        return settings.project_scope(typed)
    if not typed or _PERIOD_BEFORE.fullmatch(words):
        return Period.before
    if _YEAR_BEFORE.fullmatch(words):
        return Period.year_before
    try:
        ends = [_period(end) for end in re.split(r"\.\.| to ", typed, maxsplit=1)]
    except ValueError:
        if "/" in typed and re.search("[a-z*]", words):
            return Scope(typed)
        projects = f" ({', '.join(settings.projects)})" if settings.projects else ""
        raise RevtideError(
            f"--against: {typed!r} is neither a period nor a project: write year-before, 2023Q2, 2023-06,"
            f" 2023, 2023-01-01..2023-02-15, owner/repo or a project of the settings{projects}"
        ) from None
    if (period := Period(ends[0].first, ends[-1].last)).days < 1:
        raise RevtideError(f"--against: {typed!r} ends before it starts")
    return lambda _own: period


def _period(typed: str) -> Period:
    try:
        return Period.of_quarter(read_quarter(typed))
    except ValueError:
        return read_date(typed)
