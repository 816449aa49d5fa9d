"""Every month or week of some repositories, and several repositories as one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import msgspec

from revtide.model.events import GHOST
from revtide.model.rows import History, Repository, Unit
from revtide.model.selection import Scope
from revtide.questions.periods import Days, active_in, sums_of
from revtide.stages import repositories
from revtide.stages.activity import Sums
from revtide.stages.days import UNDATED, UNITS, periods_of
from revtide.stages.history import MAX_PEOPLE, Standing, filled, history_row
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.repositories import RepositoryTally
from revtide.stages.rollup import NewTally, Tally
from revtide.stages.stage import Stage
from revtide.store import Query, Store


class _Row(msgspec.Struct, gc=False):
    """What combining needs of a ``History``, which would take several times as long to read."""

    repo: str
    first_day: date
    last_day: date
    opened: int
    merged: int
    closed: int
    backlog: int
    backlog_is_lower_bound: bool
    review_comments: int
    author_replies: int
    reviewers: dict[str, int]
    mergers: dict[str, int]
    first_response_seconds: list[int] | None = None
    merge_seconds: list[int] | None = None
    witnesses: tuple[str, ...] = ()


_decode = msgspec.json.Decoder(_Row).decode


def histories(store: Store, scope: Scope, where: Mapping[str, object]) -> list[History]:
    """Each repository's own periods, with the quiet ones that the topic leaves out."""
    return filled(store.models(History, Query(scope, where=where)), store.as_of) if store.as_of else []


def combined_history(store: Store, scope: Scope, unit: Unit, since: date = date.min) -> list[History]:
    """One row for each period from that day on, oldest first, as if the repositories were one."""
    if store.count("repositories", Query(scope)) < 2 or not store.as_of:
        return [row for row in histories(store, scope, {"unit": unit}) if row.last_day >= since]
    by_day = defaultdict(list)
    for _, value in store.select("history", Query(scope, where={"unit": unit})):
        row = _decode(value)
        by_day[row.first_day].append(row)
    standings, combined = _before_any_date(store, scope), []
    for day, rows in sorted(by_day.items()):
        sums = Sums()
        for row in rows:
            standings[row.repo] = Standing(row.backlog, row.backlog_is_lower_bound, row.witnesses)
            if row.last_day >= since:  # An earlier one gives only the backlog that it leaves.
                sums.take_in(_sums_in(store, row))
        period = periods_of(day.toordinal())[UNITS.index(unit)]
        backlogs, are_bounds, witnesses = zip(*standings.values(), strict=True)
        standing = Standing(sum(backlogs), any(are_bounds), tuple(sorted(set().union(*witnesses))))
        combined.append(History.model_validate(history_row(_name(scope), period, sums, standing)))
    return [row for row in filled(combined, store.as_of) if row.last_day >= since]


def combined_repository(store: Store, scope: Scope) -> Repository | None:
    """The row that the repositories would have as one. It reads all their pull requests."""
    states = store.states(scope, store.as_of.toordinal()) if store.as_of else ()
    for row in rows_from(states, repositories.STAGE, RepositoryTally, _name(scope)):
        return Repository.model_validate(row | {"merges_unreported": bool(hiding_merges(store, scope))})
    return None


def rows_from(
    pull_requests: Iterable[PullRequestState], stage: Stage, tally: NewTally, one_key: str = ""
) -> Iterator[dict[str, Any]]:
    """What the stage would publish if there were only these. With ``one_key``, all go into one row."""
    tallies: dict[str, Tally] = {}
    for pull_request in pull_requests:
        for owner, name, part in stage.contributions(pull_request):
            if part:
                if (key := one_key or owner) not in tallies:
                    tallies[key] = tally(key, pull_request.day, pull_request.rules)
                tallies[key].add(name, part, 1)
    return filter(None, (tallies[key].row() for key in sorted(tallies)))


def hiding_merges(store: Store, scope: Scope) -> list[str]:
    """The repositories whose mail calls a merge closed. Their counts of merges are lower bounds."""
    return store.column("repositories", "repo", Query(scope, where={"merges_unreported": True}))


def _name(scope: Scope) -> str:
    return ", ".join(scope.patterns) or "*"


def _before_any_date(store: Store, scope: Scope) -> dict[str, Standing]:
    """What undated events give a repository, which stands until its first row."""
    undated = store.states(active_in(store, scope, Days(UNDATED, UNDATED)), UNDATED)
    return {
        row["repo"]: Standing(row["backlog"], row["backlog_is_lower_bound"], row["witnesses"])
        for row in rows_from(undated, repositories.STAGE, RepositoryTally)
    }


def _sums_in(store: Store, row: _Row) -> Sums:
    """From the row, unless it is too large to name every person and every time."""
    responses, merges = row.first_response_seconds, row.merge_seconds
    if responses is None or merges is None or MAX_PEOPLE in (len(row.reviewers), len(row.mergers)):
        return sums_of(store, Scope(row.repo), Days(row.first_day.toordinal(), row.last_day.toordinal()))
    sums = Sums()
    sums.counts = {name: getattr(row, name) for name in ("opened", "merged", "closed", "author_replies")}
    sums.counts[GHOST] = row.review_comments - sum(row.reviewers.values())
    sums.reviews, sums.mergers = row.reviewers, row.mergers
    sums.response_times, sums.merge_times = Counter(responses), Counter(merges)
    return sums
