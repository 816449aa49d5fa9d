"""The tables of an export: the events, every published topic, and what is summed up from the facts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from typing import NamedTuple

import msgspec

from revtide.model.rows import History
from revtide.model.selection import Scope
from revtide.questions.history import rows_from
from revtide.questions.timelines import timelines_of
from revtide.reports.affiliations import Affiliations
from revtide.reports.coverage import Coverage, event_days
from revtide.reports.organisations import Organisation, Organisations
from revtide.reports.writers import Record
from revtide.stages import reviewers
from revtide.stages.days import UNDATED
from revtide.stages.event_rows import EVENT_COLUMNS, event_rows
from revtide.stages.history import filled
from revtide.stages.pull_request_state import PullRequestState
from revtide.store import Query, Store
from revtide.store.columns import Column, columns_of, fields_of
from revtide.support.errors import RevtideError

ORGANISATIONS = "organisations"
"""One more table, where there are affiliations."""


def _columns(*named: tuple[str, type], **holds: type) -> list[Column]:
    return [Column(name, str if kind is list else kind, name) for name, kind in (*named, *holds.items())]


OWN_COLUMNS = {
    "events": _columns(*EVENT_COLUMNS, organisation=str, author_organisation=str),
    # The first three repeat the reviewer, the author and the comments, as Gephi and networkx name them.
    "edges": _columns(
        source=str, target=str, weight=int, reviewer=str, author=str, repo=str, month=str,
        pull_requests=int, comments=int,
    ),
    ORGANISATIONS: columns_of(fields_of(Organisation.model_json_schema()), ()),
}  # fmt: skip
"""Of the tables that are no topic's rows."""


class ExportTable(NamedTuple):
    name: str
    columns: list[Column]
    records: Iterable[Record]


def table_named(typed: str) -> str:
    return typed.strip().lower().replace("pull_", "pull-").replace("organiz", "organis")


def topics_behind(name: str, scope: Scope) -> list[str]:
    """A published reviewer covers every repository, and medians cannot be taken apart again."""
    if name in OWN_COLUMNS or (scope and name == "reviewers"):
        return ["events", "reviewers"] if name == "reviewers" else ["events"]
    return [name, "pull-requests"] if name == "history" else [name]


class Totals:
    """All that an export sums up from the pull requests, so that it reads each only once."""

    def __init__(self, day: date, affiliations: Affiliations | None) -> None:
        self.coverage = Coverage()
        self.organisations = affiliations and Organisations(affiliations, range(day.toordinal() + 1))
        self.edges: dict[tuple[str, str, str, str], Counter[str]] = defaultdict(Counter)
        """By repository, month, reviewer and author, the review comments on each pull request."""

    def add(self, pull_request: PullRequestState) -> None:
        repo, days = pull_request.repo, event_days(pull_request.reconciled.facts)
        self.coverage.add(repo, [day for day in days if day <= pull_request.day])
        if self.organisations:
            self.organisations.add(pull_request)
        if author := pull_request.author:
            for login, speaker in pull_request.reviewers.items():
                for day, comments in speaker.days.items():
                    month = str(date.fromordinal(day))[:7] if day else ""
                    self.edges[repo, month, login, author][pull_request.key] += comments


class Tables:
    """Everything ends on the day that the aggregates have reached, so that the tables agree."""

    def __init__(self, store: Store, scope: Scope, affiliations: Affiliations | None) -> None:
        self.store, self.scope = store, scope.renamed(store.rules.renamed_repos)
        self.day = store.as_of or date.max
        self.affiliations = affiliations.under(store.rules.aliases) if affiliations else None
        self.left_events_out = False
        self._totals: Totals | None = None

    @property
    def names(self) -> list[str]:
        return ["events", *self.store.topics, "edges", *[ORGANISATIONS] * bool(self.affiliations)]

    def table(self, name: str) -> ExportTable:
        if name == ORGANISATIONS and not self.affiliations:
            raise RevtideError(f"the table {name} needs affiliations: revtide never guesses an employer")
        if name not in self.names:
            raise RevtideError(f"there is no table {name!r}: choose from {', '.join(self.names)}")
        if name in OWN_COLUMNS:
            records = {"events": self._events, "edges": self._edges, ORGANISATIONS: self._organisations}
            return ExportTable(name, OWN_COLUMNS[name], records[name]())
        columns, rows = self.store.columns(name), self._published(name)
        if name == "pull-requests":
            columns, rows = columns + _columns(author_is_new=bool), self._with_newcomers(rows)
        elif name == "history":
            rows = self._history()
        elif name == "reviewers" and self.scope:
            rows = self._reviewers()
        # A row's as_of is when it last changed, which depends on how mail arrived. It still holds.
        today = {"as_of": str(self.day)}
        return ExportTable(name, columns, (row | today if "as_of" in row else row for row in rows))

    @property
    def totals(self) -> Totals:
        if self._totals is None:
            self._totals = Totals(self.day, self.affiliations)
            for pull_request in self.store.states(self.scope, self.day.toordinal()):
                self._totals.add(pull_request)
        return self._totals

    def _published(self, topic: str) -> Iterator[Record]:
        return (msgspec.json.decode(value) for _, value in self.store.select(topic, Query(self.scope)))

    def _with_newcomers(self, rows: Iterable[Record]) -> Iterator[Record]:
        place = "row_number() OVER (PARTITION BY repo, author ORDER BY opened_day, opened_at, number)"
        places = self.store.values(
            "pull-requests", ["key", place], Query(self.scope, sql="opened_day NOT NULL")
        )
        is_first = {key: nth == 1 for key, nth in places}
        for row in rows:
            yield row | {"author_is_new": is_first.get(row["key"])}

    def _history(self) -> Iterator[Record]:
        """Quiet periods are filled in only up to a repository's last event: zeros beyond would be a guess."""
        for repo, rows in groupby(self.store.models(History, Query(self.scope)), lambda row: row.repo):
            [last_day] = self.store.column("pull-requests", "max(last_day)", Query(Scope(repo)))
            for row in filled(rows, date.fromisoformat(last_day) if last_day else date.min):
                yield row.model_dump(mode="json")

    def _reviewers(self) -> Iterator[Record]:
        """As the reviewer stage would publish them if there were no other repositories."""
        states = self.store.states(self.scope, self.day.toordinal()) if self.store.as_of else ()
        return map(msgspec.to_builtins, rows_from(states, reviewers.STAGE, reviewers.ReviewerTally))

    def _events(self) -> Iterator[Record]:
        names = [name for name, _ in EVENT_COLUMNS]
        totals = Totals(self.day, self.affiliations)
        for timeline, stored in timelines_of(self.store, self.scope):
            totals.add(state := timeline.state(self.day))
            self.left_events_out |= any(event.day and event.day > self.day for event in stored)
            for row in msgspec.to_builtins(list(event_rows(timeline, state))):
                record = dict(zip(names, row, strict=True))
                if self.affiliations:
                    day = date.fromisoformat(record["day"]).toordinal() if record["day"] else UNDATED
                    record["organisation"] = self.affiliations.of(record["actor"], day)
                    record["author_organisation"] = self.affiliations.of(record["author"], day)
                yield record
        self._totals = totals

    def _edges(self) -> Iterator[Record]:
        """Who reviewed whose work. A pull request whose author is unknown has no edge."""
        names = [column.name for column in OWN_COLUMNS["edges"]]
        for (repo, month, *ends), comments in sorted(self.totals.edges.items()):
            cells = *ends, comments.total(), *ends, repo, month or None, len(comments), comments.total()
            yield dict(zip(names, cells, strict=True))

    def _organisations(self) -> Iterator[Record]:
        assert self.totals.organisations
        return (row.model_dump() for row in self.totals.organisations.rows())
