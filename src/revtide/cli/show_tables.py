"""The tables of ``revtide show``. Each fits 80 columns, and says below what its figures rest on."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from revtide.cli.output import Column, days, duration, label, print_fields, print_table, readable
from revtide.model.rows import History, PullRequest, Repository, Reviewer, Unit
from revtide.model.selection import Scope
from revtide.questions.history import combined_history, combined_repository, hiding_merges
from revtide.questions.lists import Wanted, rows_of, usual_window
from revtide.store import Query, Store
from revtide.support.text import counted, listed

_LOWER_BOUND = "A backlog with ≥ is a lower bound: the mail began after some pull requests did."
_NUMBER_REUSED = "An earlier pull request had the same number, and is left out."
_PLAIN_COLUMNS = 6
_BARS = "▁▂▃▄▅▆▇█"
_TREND_PERIODS = 48


class _Layout(NamedTuple):
    title: str
    columns: list[Column]
    rows: Sequence[Any]
    notes: list[str]


def within(scope: Scope) -> str:
    return f" in {scope}" if scope else ""


def print_ranking(store: Store, topic: str, wanted: Wanted, limit: int) -> bool:
    """The top rows. Like each function here, it returns whether there were any."""
    order, layout = _RANKINGS.get(topic, ((), _plain))
    window = usual_window(store.rules)
    found = rows_of(store, topic, replace(wanted, order=[name.format(window) for name in order], limit=limit))
    if not found.total:
        return False
    title, columns, rows, notes = layout(store, topic, wanted, [value for _, value in found.rows])
    shown = f", {'top' if order else 'first'} {limit} of {found.total:,}" if found.total > limit else ""
    print_table(f"{title}{within(wanted.scope)}, as of {store.as_of}{shown}", columns, rows, notes)
    return True


def _in_window(window: str, figure: str) -> Callable[[Any], Any]:
    return lambda row: getattr(row.windows.get(window), figure, None)


def _plain(store: Store, topic: str, _wanted: Wanted, values: list[bytes]) -> _Layout:
    def column(name: str, holds: type) -> Column:
        return Column(label(name).capitalize(), lambda row: readable(name, row.get(name)), holds is str, True)

    fields = store.fields(topic)
    plain = [one for one in fields if one.is_scalar and one.name != "key"][:_PLAIN_COLUMNS]
    has_more = len({one.name for one in fields} - {"key"}) > len(plain)
    notes = ["Name a whole key, or give --format jsonl, for the other fields."] * has_more
    columns = [column(one.name, one.holds) for one in plain]
    return _Layout(label(topic).capitalize(), columns, list(map(json.loads, values)), notes)


def _reviewers(store: Store, topic: str, wanted: Wanted, values: list[bytes]) -> _Layout:
    top, window = list(map(Reviewer.model_validate_json, values)), usual_window(store.rules)
    recent = store.rules.windows[: store.rules.windows.index(window) + 1][-2:]
    hiding = [repo for repo in hiding_merges(store, wanted.scope) if any(repo in row.repos for row in top)]
    columns = [
        Column("Reviewer", lambda row: row.login + " *" * (row.author_unknown > 0), True, True),
        *(Column(name, _in_window(name, "review_comments")) for name in recent),
        Column("Total", lambda row: row.review_comments),
        Column("PRs", lambda row: row.pull_requests),
        Column("Merges", lambda row: _merges(row.merges, any(repo in row.repos for repo in hiding))),
        Column("Replies", lambda row: row.author_replies),
        Column("Awaiting", lambda row: row.awaiting),
        Column(
            f"Response\n{window}", lambda row: duration(_in_window(window, "median_response_seconds")(row))
        ),
    ]
    # One who merges and says nothing is not in the table.
    merging = rows_of(store, topic, replace(wanted, order=[f"-windows.{window}.merges"], limit=3)).rows
    merges = {
        login: _in_window(window, "merges")(Reviewer.model_validate_json(row)) for login, row in merging
    }
    named = listed([f"{login} ({count:,})" for login, count in merges.items() if count])
    notes = [f"Most merges for others in {window}: {named}."] * bool(named)
    notes += _unreported_merges(hiding)
    notes += [f"* {note}" for note in _unknown_authors(sum(row.author_unknown for row in top))]
    return _Layout("Reviewers by review comments", columns, top, notes)


def _pull_requests(store: Store, _topic: str, wanted: Wanted, values: list[bytes]) -> _Layout:
    def name(row: PullRequest) -> list[str | None]:
        return [row.key + " †" * row.number_reused, row.title]

    def state(row: PullRequest) -> str:
        return "dormant" if row.dormant else "draft" if row.draft and row.state == "open" else row.state

    top, window = list(map(PullRequest.model_validate_json, values)), usual_window(store.rules)
    columns = [
        Column("Pull request", name, words=True, wraps=True, links=True),
        Column("State", state, words=True),
        Column(window, _in_window(window, "comments")),
        Column("Total", lambda row: row.comments),
        Column("Needs", lambda row: row.needs and label(row.needs), words=True),
        Column("Idle", lambda row: days(row.idle_days)),
    ]
    title = f"{'Dormant pull' if 'dormant' in wanted.where else 'Pull'} requests by comments"
    return _Layout(title, columns, top, [f"† {_NUMBER_REUSED}"] * any(row.number_reused for row in top))


def _repositories(store: Store, topic: str, wanted: Wanted, values: list[bytes]) -> _Layout:
    rows, window = list(map(Repository.model_validate_json, values)), usual_window(store.rules)
    scope, count = wanted.scope, store.count(topic, Query(wanted.scope))
    if count > 1 and scope and (together := combined_repository(store, scope)):
        rows.append(together.model_copy(update={"repo": f"All {count:,} together"}))
    columns = [
        Column("Repository", lambda row: row.repo, words=True, wraps=True),
        Column("Opened", _in_window(window, "opened")),
        Column("Merged", lambda row: _merges(row.windows[window].merged, row.merges_unreported)),
        Column("Closed", _in_window(window, "closed")),
        Column("Backlog", lambda row: _at_least(row.backlog, row.backlog_is_lower_bound)),
        Column("People", _in_window(window, "active_reviewers")),
        Column("Response", lambda row: duration(row.windows[window].median_first_response_seconds)),
    ]
    notes = [_LOWER_BOUND] * any(row.backlog_is_lower_bound for row in rows)
    if any(row.merges_unreported for row in rows):
        notes += _unreported_merges(hiding_merges(store, scope))
    return _Layout(f"Repositories over {window}", columns, rows, notes)


_RANKINGS: dict[str, tuple[Sequence[str], Callable[[Store, str, Wanted, list[bytes]], _Layout]]] = {
    "reviewers": (("-windows.{}.review_comments", "-review_comments", "-merges"), _reviewers),
    "pull-requests": (("-windows.{}.comments", "-comments"), _pull_requests),
    "repositories": (("-windows.{}.review_comments", "-pull_requests"), _repositories),
}
"""Each topic's order, with a place for the window, and its layout."""


def print_history(store: Store, wanted: Wanted, unit: Unit, limit: int | None) -> bool:
    """Several repositories are shown as one."""
    named = rows_of(store, "repositories", Wanted(wanted.scope, key=wanted.key))
    repos = [repo for repo, _ in named.rows]
    scope = Scope(repos) if wanted.key else wanted.scope
    if not (repos and (rows := combined_history(store, scope, unit))):
        return False
    silence, hiding = list(_silence(rows, store.rules.silent_days)), hiding_merges(store, scope)
    rows = rows[-limit:] if limit else rows
    columns = [
        Column("Period", lambda row: row.period, words=True),
        Column("Opened", lambda row: row.opened),
        Column("Merged", lambda row: _merges(row.merged, bool(hiding))),
        Column("Closed", lambda row: row.closed),
        Column("Backlog", lambda row: _at_least(row.backlog, row.backlog_is_lower_bound)),
        Column("Review\ncomments", lambda row: row.review_comments),
        Column("People", lambda row: row.active_reviewers),
        Column("First\nresponse", lambda row: duration(row.median_first_response_seconds)),
        Column("To\nmerge", lambda row: duration(row.median_merge_seconds)),
    ]
    notes = _trends(rows[-_TREND_PERIODS:]) + silence
    if store.as_of and store.as_of < rows[-1].last_day:
        notes.append(f"{rows[-1].period} is not over, and counts up to {store.as_of}.")
    notes += [_LOWER_BOUND] * any(row.backlog_is_lower_bound for row in rows)
    whose = repos[0] if len(repos) == 1 else f"{len(repos):,} repositories{within(scope)} together"
    title = f"History of {whose} by {unit}, with median times"
    print_table(title, columns, rows, notes + _unreported_merges(hiding))
    return True


def _silence(rows: Sequence[History], silent_days: int) -> Iterator[str]:
    """Periods go on after a repository's mail has ended, and their zeros would pass for facts."""
    active = [
        row
        for row in rows
        if row.opened or row.merged or row.closed or row.review_comments or row.author_replies
    ]
    if active and (rows[-1].first_day - active[-1].last_day).days > silent_days:
        yield f"The mail shows no work after {active[-1].period}: it stopped, or later mail was not read."


def _trends(rows: Sequence[History]) -> list[str]:
    figures: dict[str, list[float | None]] = {
        "Opened": [row.opened for row in rows],
        "Backlog": [row.backlog for row in rows],
        "Review comments": [row.review_comments for row in rows],
        "First response": [row.median_first_response_seconds for row in rows],
    }
    lines = [f"{name:<16}{_sparkline(values)}" for name, values in figures.items()]
    return ["", f"Trend over {counted(len(rows), rows[0].unit)} from {rows[0].period}", *lines, ""]


def _sparkline(values: Sequence[float | None]) -> str:
    """From zero to the largest value. A period without one is a gap."""
    top = max(filter(None, values), default=1)
    return "".join(" " if value is None else _BARS[round(value / top * (len(_BARS) - 1))] for value in values)


def print_details(store: Store, topic: str, scope: Scope, rows: list[dict[str, Any]]) -> bool:
    """Each row in full."""
    hiding = hiding_merges(store, scope) if topic in ("reviewers", "repositories", "history") else []
    for position, fields in enumerate(rows):
        if position:
            print()
        repos = fields.get("repos", [fields.get("repo")])
        is_combined = "repo" in fields and store.row("repositories", fields["repo"]) is None
        _print_row(
            fields,
            [repo for repo in hiding if is_combined or repo in repos],
            scope if topic == "reviewers" else None,
        )
    return bool(rows)


def _print_row(fields: dict[str, Any], hiding: list[str], narrowed_to: Scope | None) -> None:
    windows: dict[str, dict[str, Any]] = fields.pop("windows", {})
    is_lower_bound = fields.pop("backlog_is_lower_bound", False)

    def shown(name: str, value: Any) -> object:
        if name in ("backlog", "backlog_at_start") and isinstance(value, int):
            return _at_least(value, is_lower_bound)
        return _merges(value, True) if hiding and name in ("merged", "merges") else readable(name, value)

    def column(window: str) -> Column:
        return Column(window, lambda name: shown(name, windows[window][name]))

    notes = [_LOWER_BOUND] * is_lower_bound + _unreported_merges(hiding)
    notes += _unknown_authors(fields.get("author_unknown", 0))
    notes += [f"These are the figures in {narrowed_to}."] * bool(narrowed_to)
    notes += [_NUMBER_REUSED] * fields.get("number_reused", False)
    left_out = [
        "key",
        "merges_unreported",
        *["first_response_seconds", "merge_seconds"] * ("period" in fields),
    ]
    print_fields({label(name): shown(name, value) for name, value in fields.items() if name not in left_out})
    figures = [
        name for name, value in next(iter(windows.values()), {}).items() if not isinstance(value, dict)
    ]
    if figures:
        print()
    print_table(None, [Column("Window", label, words=True), *map(column, windows)], figures, notes)


def _at_least(count: int, is_lower_bound: bool) -> str:
    return f"{'≥' * is_lower_bound}{count:,}"


def _merges(count: int, unreported: bool) -> str:
    return "?" if unreported and not count else _at_least(count, unreported)


def _unreported_merges(repos: list[str]) -> list[str]:
    why = "the events report hardly any, as happens where a script merges"
    return [f"Merges are not known in {listed(repos)}: {why}."] if repos else []


def _unknown_authors(count: int) -> list[str]:
    where = "on pull requests of unknown author, where a reply cannot be told from a review"
    return [f"{counted(count, 'comment is', 'comments are')} {where}."] if count else []
