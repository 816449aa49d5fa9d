"""A topic's rows: filtered, searched, sorted and paged."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from revtide.model.rows import History, Reviewer
from revtide.model.rules import Rules
from revtide.model.selection import Scope, Selection
from revtide.questions.history import histories
from revtide.questions.people import narrowed, silent_author
from revtide.store import Query, Store

AMOUNT = "amount"
"""In an order: what a row adds to a figure."""

_DEFAULT_SORTS = {
    "pull-requests": "last_day",
    "reviewers": "review_comments",
    "repositories": "pull_requests",
    "history": "first_day",
    "alerts": "since",
}
_ASCENDING = frozenset({"key", "login", "repo", "subject", "since", "first_day", "period"})
"""Names start from A, and waits and periods from the earliest. Every other sort starts from the largest."""

_NUMBER_IN_WORDS = re.compile(r"(?<!\S)(?:pr|pull(?: request)?)[ #/]*([0-9]+)(?!\S)")
_TERM = re.compile(r"""["“„]([^"“”]+)["“”]|@?(\S+)""")


@dataclass(frozen=True)
class Wanted:
    scope: Scope = field(default_factory=Scope)
    where: Mapping[str, object] = field(default_factory=dict)
    """Each field must be, or hold, its value."""
    among: Sequence[Collection[str]] = ()
    """Only keys that are in each of these."""
    key: str | None = None
    """As ``Selection`` reads it."""
    search: str = ""
    amounts: Mapping[str, int] | None = None
    """Only these keys, each with what it adds to a figure."""
    order: Sequence[str] = ()
    """Fields, with ``-`` before those that descend. Without any, rows come by key."""
    named_first: bool = False
    """Whether the rows that the search names by key come before the rest."""
    narrow: bool = False
    """For reviewers: whether to give, and sort by, their figures in the scope alone."""
    offset: int = 0
    limit: int | None = None

    @property
    def page(self) -> slice:
        return slice(self.offset, None if self.limit is None else self.offset + self.limit)


class Found(NamedTuple):
    rows: Iterable[tuple[str, bytes]]
    """Keys and JSON. They must be taken while the store is open."""
    total: int
    """On all pages."""
    amount: int | None = None
    """The sum of the wanted amounts, on all pages."""


def present_key(typed: str | None, rules: Rules) -> str | None:
    """A key or a login as the rows spell it today. ``owner/repo/N`` stands for ``owner/repo#N``."""
    key = Selection(key=typed and re.sub(r"^([^/]+/[^/#:]+)/([0-9]+)$", r"\1#\2", typed)).key or ""
    name, *rest = re.split("([@#])", key, maxsplit=1)
    return rules.renamed_repos.get(name, rules.aliases.get(name, name)) + "".join(rest) or None


def usual_window(rules: Rules) -> str:
    return "30d" if "30d" in rules.windows else rules.windows[-1]


def sorts_of(store: Store, topic: str) -> list[str]:
    """The fields that hold one value, and those of the windows. The default comes first."""
    fields = store.fields(topic)
    plain = [one.name for one in fields if one.is_scalar]
    figures = [figure.name for one in fields for figure in one.figures if figure.is_scalar]
    plain += [f"windows.{window}.{figure}" for window in store.rules.windows for figure in figures]
    return list(dict.fromkeys([_DEFAULT_SORTS.get(topic, "key"), *plain]))


def order_by(topic: str, sort: str, descending: bool | None = None) -> list[str]:
    sign = "-" * (sort not in _ASCENDING if descending is None else descending)
    within_a_day = [sign + "last_at"] if (topic, sort) == ("pull-requests", "last_day") else []
    return [sign + sort, *within_a_day]


def rows_of(store: Store, topic: str, wanted: Wanted) -> Found:
    """Nulls come last in either direction, and ties go by key."""
    if topic == "history":
        return _periods(store, wanted)
    limits = [set(keys) for keys in (*wanted.among, wanted.amounts) if keys is not None]
    query = Query(wanted.scope, set.intersection(*limits) if limits else None, wanted.where)
    if wanted.key:
        query = replace(query, keys=_named(store, topic, query, wanted.key))
    named = _named(store, topic, query, wanted.search) if wanted.search.strip() else set()
    if words := search_terms(wanted.search):
        query = replace(query, keys=named.union(store.column(topic, "key", replace(query, words=words))))
    first = named if wanted.named_first else set()

    if topic == "reviewers" and wanted.narrow and wanted.scope:
        people = (narrowed(row, wanted.scope) for row in store.models(Reviewer, query))
        return _page_of_models(list(filter(None, people)), wanted, first)
    query = replace(query, order=[name for name in wanted.order if name.lstrip("-") != AMOUNT])
    if wanted.amounts is None and not first:
        page = replace(query, offset=wanted.offset, limit=wanted.limit)
        return Found(store.select(topic, page), store.count(topic, query))
    keys, amount = _arranged(store.column(topic, "key", query), wanted, first)
    values = dict(store.select(topic, Query(keys=keys[wanted.page])))
    return Found([(key, values[key]) for key in keys[wanted.page]], len(keys), amount)


def row_of(store: Store, topic: str, key: str) -> bytes | None:
    """Also of a quiet period, and of someone who has only opened pull requests. No topic holds those."""
    if (value := store.row(topic, key)) is not None:
        return value
    if topic == "history" and "@" in key and store.row("repositories", repo := key.partition("@")[0]):
        return next((value for _, value in _periods(store, Wanted(Scope(repo), key=key)).rows), None)
    if topic == "reviewers" and (row := silent_author(store, key)):
        return row.model_dump_json().encode()
    return None


def never_reviewed(store: Store, scope: Scope) -> list[str]:
    """The keys of the pull requests in the repositories' ``unanswered``."""
    unreviewed = Query(scope, where={"state": "open"}, sql="reviewed_by = '[]'")
    return store.column("pull-requests", "key", unreviewed)


def awaiting_of(store: Store, scope: Scope, login: str) -> list[str]:
    """The keys of the pull requests in a person's ``awaiting``."""
    return store.column(
        "pull-requests", "key", Query(scope, where={"reviewed_by": login, "waiting_on": "reviewer"})
    )


def search_terms(typed: str) -> list[str]:
    """Words and quoted phrases, case-folded. ``@sipa`` is ``sipa``, and ``PR 1714`` is ``1714``."""
    terms = _TERM.finditer(_plain(typed))
    return [term[1] or term[2] for term in terms]


def _plain(typed: str) -> str:
    words = " ".join(typed.casefold().split())
    return words if words[:1] in '"“„' else _NUMBER_IN_WORDS.sub(r"\1", words)


def _named(store: Store, topic: str, query: Query, typed: str) -> set[str]:
    selection = Selection(key=_plain(typed))
    holding = replace(query, sql="instr(lower(key), ?)", parameters=[selection.key])
    return set(filter(selection.has_key, store.column(topic, "key", holding)))


def _arranged(keys: list[str], wanted: Wanted, first: set[str]) -> tuple[list[str], int | None]:
    """What SQL cannot order by, over keys that are otherwise in order. Also the sum of their amounts."""
    amounts = wanted.amounts
    if amounts is not None and wanted.order and wanted.order[0].lstrip("-") == AMOUNT:
        keys.sort(key=amounts.__getitem__, reverse=wanted.order[0] != AMOUNT)
    if first:
        keys.sort(key=lambda key: key not in first)
    return keys, None if amounts is None else sum(map(amounts.__getitem__, keys))


def _periods(store: Store, wanted: Wanted) -> Found:
    selection, named = Selection(key=wanted.key), Selection(key=wanted.search)
    words = search_terms(wanted.search)
    rows = [
        row
        for row in histories(store, wanted.scope, wanted.where)
        if selection.has_key(row.key)
        and (all(word in row.key.lower() for word in words) or named.has_key(row.key))
    ]
    first = {row.key for row in rows if words and wanted.named_first and named.has_key(row.key)}
    return _page_of_models(rows, wanted, first)


def _page_of_models(rows: Sequence[Reviewer | History], wanted: Wanted, first: set[str]) -> Found:
    """For rows that are not stored as they are given."""
    by_key = {row.key: row for row in rows}
    keys = sorted(by_key)
    for name in reversed([name for name in wanted.order if name.lstrip("-") != AMOUNT]):
        values = {key: _figure(by_key[key], name.lstrip("-")) for key in keys}
        known = [key for key in keys if values[key] is not None]
        known.sort(key=values.__getitem__, reverse=name.startswith("-"))
        keys = known + [key for key in keys if values[key] is None]
    keys, amount = _arranged(keys, wanted, first)
    return Found(
        ((key, by_key[key].model_dump_json().encode()) for key in keys[wanted.page]), len(keys), amount
    )


def _figure(row: Any, name: str) -> Any:
    window, _, figure = name.removeprefix("windows.").rpartition(".")
    return getattr(row.windows.get(window) if window else row, figure, None)
