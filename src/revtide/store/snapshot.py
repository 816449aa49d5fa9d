"""The store as every reader sees it, whichever runner filled it."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel

from revtide.model.change import Change
from revtide.model.keys import number_of, repo_of
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.stages.decoding import FactReader
from revtide.stages.facts import Fact, from_parts
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.pull_requests import under_present_name
from revtide.stages.topology import ROW_MODELS, STAGES
from revtide.store.actors import ANYONE, logins_in, spans_of
from revtide.store.columns import Column, Field
from revtide.store.database import create_scratch, writing
from revtide.store.log import Log
from revtide.store.position import position_of
from revtide.store.publisher import Publisher
from revtide.store.rows import Query, TopicTable, tables_in
from revtide.store.sqlite_table import SqliteTable

R = TypeVar("R", bound=BaseModel)

Threads = Iterator[tuple[str, list[bytes]]]
"""Keys, each with the JSON of its events or with the values that ``event_blocks`` holds for them."""

_ALL = Query()


@dataclass
class Store:
    """One snapshot, for one thread. Every key is a published one: a repository has its present name."""

    as_of: date | None
    """The day of the rows; None until there are any."""
    stored_rules: Rules
    loaded: Collection[str]
    """The topics that answer in full. ``events`` stands for the facts too."""
    generation: str
    """While it stays the same, ``head`` and ``events_head`` only grow."""
    _log: Log
    _rows: sqlite3.Connection
    """The log's own, or a scratch file for another day or other rules."""
    _holds_facts: bool = True
    """Whether the log's file has facts that were made under these rules."""
    _fetch_events: Callable[[Threads], Threads] | None = None
    """For a replica, whose blocks only say where the events are."""

    @cached_property
    def rules(self) -> Rules:
        """Those in effect, with the bots and the renames that were found."""
        found = self._rows.execute(
            "SELECT unpacked(value) FROM rows WHERE topic = 'findings' AND value NOT NULL"
        )
        return _with_findings(self.stored_rules.model_dump_json(), tuple(value for (value,) in found))

    @property
    def topics(self) -> tuple[str, ...]:
        """The row topics, with those of users' own stages."""
        return tuple(self._tables)

    def fields(self, topic: str) -> list[Field]:
        return list(self._tables[topic].fields.values())

    def columns(self, topic: str) -> list[Column]:
        return self._tables[topic].exported

    def row(self, topic: str, key: str) -> bytes | None:
        """The key may be in any case."""
        found = dict(self.select(topic, Query(keys=[key])))
        return found.get(key) or next(iter(found.values()), None)

    def select(self, topic: str, query: Query = _ALL) -> Iterator[tuple[str, bytes]]:
        """Keys with their rows' JSON. Only the rows of the page are read."""
        statement = "SELECT unpacked(value) FROM rows WHERE topic = ? AND key = ?"
        for key in self.column(topic, "key", query):
            yield key, self._rows.execute(statement, (topic, key)).fetchall()[0][0]

    def models(self, model: type[R], query: Query = _ALL) -> Iterator[R]:
        [topic] = [topic for topic, its_model in ROW_MODELS.items() if its_model is model]
        return (model.model_validate_json(value) for _, value in self.select(topic, query))

    def values(self, topic: str, what: Sequence[str], query: Query = _ALL) -> list[Any]:
        """A tuple for each row, of fields or of SQL expressions over the scalar ones."""
        table = self._tables[topic]
        known = [table.expression(one) if one.partition(".")[0] in table.fields else one for one in what]
        return self._rows.execute(*table.select(", ".join(known), query)).fetchall()

    def column(self, topic: str, what: str, query: Query = _ALL) -> list[Any]:
        """One field or expression of each row."""
        return [value for (value,) in self.values(topic, [what], query)]

    def count(self, topic: str, query: Query = _ALL) -> int:
        """Of all pages."""
        statement = self._tables[topic].select("count(*)", query, in_order=False)
        return int(self._rows.execute(*statement).fetchall()[0][0])

    @property
    def head(self) -> int:
        """The position of the latest change to a row."""
        return int(self._rows.execute("SELECT coalesce(max(seq), 0) FROM rows").fetchall()[0][0])

    def changes_after(
        self, position: int, topics: Collection[str], limit: int, key_part: str = ""
    ) -> list[tuple[int, Change]]:
        """The latest change of each key that has that part in lower case: oldest first, deletions too."""
        marks = ", ".join("?" * len(topics))
        found = self._rows.execute(
            "SELECT seq, topic, key, unpacked(value) FROM rows WHERE seq > ?"
            f" AND +topic IN ({marks}) AND instr(lower(key), ?) ORDER BY seq LIMIT ?",
            [position, *topics, key_part, limit],
        )
        return [(seq, Change(*change)) for seq, *change in found]

    def on_days(self, days: Iterable[date], topics: Collection[str]) -> Iterator["Store"]:
        """Those topics as they stood on each of these days, which ascend. Each is valid until the next."""
        with closing(create_scratch()) as scratch:
            publisher = Publisher(self._log, scratch, self.stored_rules, topics)
            for day in days:
                with writing(scratch):
                    publisher.publish(day)
                yield replace(self, as_of=day, _rows=scratch)

    def facts(self, which: Scope | Iterable[str]) -> Iterator[tuple[str, list[Fact]]]:
        """Every copy of the facts of those pull requests, also beyond the as-of day.

        A scope's come by repository and number. A key that has none is left out.
        """
        table, reader = SqliteTable(self._log.connection, STAGES[0]), FactReader(self.stored_rules)
        position = position_of(self._log.connection)
        are_at_hand = self._holds_facts and position and position.seq == self.events_head
        for key in self._keys(which):
            names = self.rules.names_of(key)
            if are_at_hand:
                copies = {name: from_parts(table.parts(name).values()) for name in names}
            else:
                copies = reader.decode(self._log.events_of(names))
            facts = copies.pop(names[0], [])
            for former, some in copies.items():
                facts += under_present_name(some, former)
            if facts:
                yield key, facts

    def states(self, which: Scope | Iterable[str], day: int) -> Iterator[PullRequestState]:
        """Those pull requests as they stood on that day."""
        return (PullRequestState(key, facts, day, self.rules) for key, facts in self.facts(which))

    def contribution(self, stage: str, key: str) -> bytes | None:
        """What a pull request handed to a stage that is keyed by repository, if that table is at hand."""
        return self._stage_tables[stage].part(repo_of(key), key)

    def events(self, which: Scope | Iterable[str]) -> Threads:
        """Every copy of the events of those pull requests and issues, as parsed, with their text."""
        read = self._log.blocks_of if self._fetch_events else self._log.events_of
        found = ((key, some) for key in self._keys(which) if (some := read(self.rules.names_of(key))))
        return self._fetch_events(found) if self._fetch_events else found

    def keys(self, scope: Scope) -> list[str]:
        """Of the pull requests and issues that have any event, by repository and number."""
        query = "SELECT DISTINCT key FROM event_blocks WHERE key GLOB ?"
        execute = self._log.connection.execute
        found = [key for pattern in self._repo_patterns(scope) for (key,) in execute(query, [f"{pattern}#*"])]
        return sorted(self._present(found, scope), key=lambda key: (repo_of(key), number_of(key)))

    @property
    def events_head(self) -> int:
        return self._log.end()

    def touched_after(self, events_head: int) -> set[str]:
        """The pull requests and issues that have got events since."""
        found = self._log.connection.execute("SELECT key FROM event_blocks WHERE seq > ?", [events_head])
        return {self.rules.renamed_id(key) for (key,) in found}

    def acted_on(self, login: str, scope: Scope | None = None) -> list[tuple[str, int, int]]:
        """The pull requests with any event of this login's, each with its first and its last day there.

        Days are ordinals, and 0 for an event with no date.
        """
        patterns = self._repo_patterns(scope := scope or Scope())
        found = [one for pattern in patterns for one in spans_of(self._actors, login, pattern)]
        if len(patterns) == 1 and not self.rules.renamed_repos:
            return found
        spans = {key: days for key, *days in found}
        return [
            (key, min(spans[one][0] for one in names), max(spans[one][1] for one in names))
            for key, names in self._present(spans, scope).items()
        ]

    def spans(self, scope: Scope) -> list[tuple[str, int, int]]:
        """Each pull request's first and last day, over all its facts."""
        return self.acted_on(ANYONE, scope)

    def logins(self) -> list[str]:
        """Everyone who acted on a pull request."""
        return logins_in(self._actors)

    def rejections(self) -> Counter[str]:
        """Distinct rejected inputs by reason. They belong to no repository and no day."""
        query = "SELECT json_extract(CAST(value AS TEXT), '$.reason') FROM rejected GROUP BY key"
        return Counter(reason for (reason,) in self._log.connection.execute(query))

    @cached_property
    def _tables(self) -> dict[str, TopicTable]:
        return tables_in(self._rows)

    @cached_property
    def _stage_tables(self) -> dict[str, SqliteTable]:
        return {stage.name: SqliteTable(self._rows, stage) for stage in STAGES}

    @property
    def _actors(self) -> sqlite3.Connection:
        """A scratch file has its own only if it could not take over the log's facts."""
        return self._log.connection if self._holds_facts else self._rows

    def _keys(self, which: Scope | Iterable[str]) -> Iterable[str]:
        return self.keys(which) if isinstance(which, Scope) else which

    def _repo_patterns(self, scope: Scope) -> list[str]:
        """They match every name under which those repositories are stored."""
        renamed = self.rules.renamed_repos
        scope = scope.renamed(renamed)
        former = [old for old, new in renamed.items() if scope and scope.covers(new)]
        return [*(scope.patterns or ["*"]), *former]

    def _present(self, stored: Iterable[str], scope: Scope) -> dict[str, list[str]]:
        """The stored keys by their present ones, if those are in the scope."""
        found, covers = dict[str, list[str]](), scope.renamed(self.rules.renamed_repos).covers
        for key in stored:
            if covers(repo_of(present := self.rules.renamed_id(key))):
                found.setdefault(present, []).append(key)
        return found


@lru_cache(4)
def _with_findings(rules: str, findings: tuple[bytes, ...]) -> Rules:
    """Snapshots share one, since rules work out their patterns when they are first asked."""
    return Rules.model_validate_json(rules).with_findings(findings)
