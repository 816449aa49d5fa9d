"""A window and the one before it, step by step: what charts and trends are drawn from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date

from pydantic import BaseModel, Field

from revtide.model.events import Witness
from revtide.model.rows import Repository, Reviewer
from revtide.model.selection import Scope
from revtide.questions.people import narrowed
from revtide.questions.periods import Days, active_in, activities_of, last_days
from revtide.stages.activity import Sums, count
from revtide.stages.statistics import largest
from revtide.store import Query, Store
from revtide.support.clock import today

MOST_STEPS = 10
"""In one window."""
LEAST_DAYS = 14
RANKED = 100


class Period(BaseModel):
    """The figures of a repository's window, under the same names and definitions, for any run of days."""

    first_day: date
    last_day: date
    opened: int
    merged: int
    closed: int
    review_comments: int
    author_replies: int
    active_reviewers: int
    contributor_absence_factor: int | None
    median_first_response_seconds: float | None
    p90_first_response_seconds: int | None
    median_merge_seconds: float | None
    p90_merge_seconds: int | None


class Trend(BaseModel):
    """One person's figures in the repositories that were asked for."""

    login: str
    review_comments: int
    pull_requests: int
    review_comments_before: int = Field(description="In the window before.")
    steps: list[int] = Field(description="Review comments in each of the steps.")
    merges: int
    awaiting: int = Field(description="On the as-of day.")
    median_response_seconds: float | None = Field(description="Null where their row cannot tell it.")
    author_unknown: int = Field(description="Review comments, of any time, where the author is unknown.")


class Activity(BaseModel):
    window: Period
    before: Period = Field(description="As it stood on its last day, and so are its steps.")
    steps: list[Period] = Field(
        description=f"Oldest first, over both windows and at least {LEAST_DAYS} days."
    )
    reviewers: list[Trend] = Field(description=f"The {RANKED} with the most review comments in the window.")
    mergers: list[Trend] = Field(description="Others who merged for someone else in the window.")
    backlog: int = Field(description="Open on the as-of day.")
    unanswered: int = Field(description="Of those, the ones that were never reviewed.")
    backlog_is_lower_bound: bool = Field(description="In any of the repositories.")
    merges_unreported: list[str] = Field(description="The repositories whose mail hides merges.")
    witnesses: list[Witness] = Field(description="The kinds of source that the figures rest on.")
    first_event_day: date | None = Field(description="In these repositories. Earlier days are unknown.")
    last_event_day: date | None = Field(description="Since then they were quiet, or their events stopped.")


def activity(store: Store, scope: Scope, name: str, login: str | None = None) -> Activity:
    """Of the window of that name. ``login`` narrows the comments; the figures of pull requests stay whole."""
    as_of, length = store.as_of or today(), store.rules.spans[name]
    step = -(-length // MOST_STEPS)
    window = last_days(as_of, length)
    before = window.before()
    how_many = -(-max(2 * length, LEAST_DAYS) // step)
    steps = [last_days(as_of, step).before(back) for back in reversed(range(how_many))]
    sums = {days: Sums() for days in (window, before, *steps)}
    now = _by_day((days, one) for days, one in sums.items() if days.last > before.last)
    then = _by_day((days, one) for days, one in sums.items() if days.last <= before.last)
    pull_requests = Counter[str]()
    for _, did, _ in activities_of(
        store, active_in(store, scope, Days(window.first - step, window.last)), window.last, login
    ):
        count(did, 1, now)
        pull_requests.update(person for person, days in did.reviews.items() if max(days) >= window.first)
    earlier = active_in(store, scope, Days(steps[0].first, before.last))
    for _, did, _ in activities_of(store, earlier, before.last, login):
        count(did, 1, then)

    ranked = largest(sums[window].reviews, RANKED)
    mergers = [
        one for one in largest(sums[window].mergers, RANKED) if one not in ranked and login in (None, one)
    ]
    rows = {
        row.login: narrowed(row, scope) for row in store.models(Reviewer, Query(keys=[*ranked, *mergers]))
    }

    def trend(person: str) -> Trend:
        row = rows.get(person)
        recent = row.windows.get(name) if row else None
        return Trend(
            login=person,
            review_comments=sums[window].reviews.get(person, 0),
            pull_requests=pull_requests[person],
            review_comments_before=sums[before].reviews.get(person, 0),
            steps=[sums[days].reviews.get(person, 0) for days in steps],
            merges=sums[window].mergers.get(person, 0),
            awaiting=row.awaiting if row else 0,
            median_response_seconds=recent.median_response_seconds if recent else None,
            author_unknown=row.author_unknown if row else 0,
        )

    def period(days: Days) -> Period:
        first, last = map(date.fromordinal, days)
        return Period(first_day=first, last_day=last, **sums[days].figures())

    repos = list(store.models(Repository, Query(scope)))
    [(began, ended)] = store.values("pull-requests", ["min(first_day)", "max(last_day)"], Query(scope))
    return Activity(
        window=period(window),
        before=period(before),
        steps=[period(days) for days in steps],
        reviewers=[trend(person) for person in ranked],
        mergers=[trend(person) for person in mergers],
        backlog=sum(repo.backlog for repo in repos),
        unanswered=sum(repo.unanswered for repo in repos),
        backlog_is_lower_bound=any(repo.backlog_is_lower_bound for repo in repos),
        merges_unreported=[repo.repo for repo in repos if repo.merges_unreported],
        witnesses=sorted({witness for repo in repos for witness in repo.witnesses}),
        first_event_day=began,
        last_event_day=ended,
    )


def _by_day(periods: Iterable[tuple[Days, Sums]]) -> Callable[[int], Sequence[Sums]]:
    by_day = defaultdict(list)
    for days, sums in periods:
        for day in range(days.first, days.last + 1):
            by_day[day].append(sums)
    return lambda day: by_day.get(day, ())
