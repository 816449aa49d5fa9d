"""The published rows in SQLite: how they are written and indexed, and the SQL that selects among them.

``rows`` holds each row's JSON. Beside it, each topic has a table with a column for each scalar field, and
``members`` says which rows hold a name in one of their lists. Both follow from the fields in ``topics``.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec

from revtide.model.change import Change
from revtide.model.selection import Scope
from revtide.stages.decoding import Copies
from revtide.store.columns import WINDOWS, Field, Schema, columns_of, read_fields, stored_fields
from revtide.support.batches import in_batches

_INDEXES = {
    "pull-requests": (
        "last_day, last_at", "repo, last_day, last_at", "state, repo", "author", "ended_by",
        "first_day", "opened_day", "closed_day", "first_response_day",
    ),
    "history": ("repo, unit, first_day",),
}  # fmt: skip
"""Besides those that any topic gets on its repository, number and login."""
_LOOKED_INTO = ("repos", "reviewed_by", "reviewers", "files", "asked", "requested", "endorsed_by")
"""The lists and objects whose names are in ``members``."""
_ONLY_IN_JSON = ("key", "url", "as_of", "message")
ANYONE = ""
"""In ``actors``, the login under which all of a pull request's days count."""
_SEARCHED = ("title", "author")
_AUTHOR_IS_NEW = """CAST(CASE WHEN t.author IS NOT NULL AND t.opened_day IS NOT NULL THEN NOT EXISTS (
    SELECT 1 FROM columns_pull_requests AS e WHERE e.author = t.author AND e.repo || '' = t.repo AND (
        coalesce(e.opened_at, e.opened_day) < coalesce(t.opened_at, t.opened_day)
        OR coalesce(e.opened_at, e.opened_day) = coalesce(t.opened_at, t.opened_day) AND e.number < t.number)
) END AS BIGINT) AS author_is_new"""
"""Joining the repository to nothing makes SQLite take the index of authors."""

_Cells = tuple[list[Any], set[int | str]]
"""A row's columns, and what it has in ``members``."""


@dataclass(frozen=True)
class Query:
    scope: Scope | None = None
    keys: Collection[str] | None = None
    where: Mapping[str, object] = field(default_factory=dict)
    """What each field is, or one of which it is. A list or an object must hold it."""
    sql: str = ""
    """A further condition over the scalar fields, with a ``?`` for each of ``parameters``."""
    parameters: Sequence[object] = ()
    words: Sequence[str] = ()
    """Each is somewhere in the key, the title or the author, in any case."""
    order: Sequence[str] = ()
    """Fields, with a ``-`` before one that descends. Nulls come last, and ties go by key."""
    offset: int = 0
    limit: int | None = None


class TopicTable:
    """The columns of one topic's rows."""

    def __init__(self, topic: str, fields: Sequence[Field]) -> None:
        self.topic, self.name = topic, quoted(f"columns_{topic}".replace("-", "_"))
        self.fields = {one.name: one for one in fields}
        self.columns = [one for one in fields if one.is_scalar and one.name not in _ONLY_IN_JSON]
        self._names = [one.name for one in self.columns]
        lists = [one.name for one in fields if not one.is_scalar and one.name in _LOOKED_INTO]
        self._looked_into = [] if topic == "history" else lists
        self.json = f"(SELECT json FROM rows WHERE topic = {literal(topic)} AND key = t.key)"

    def definitions(self) -> Iterator[str]:
        columns = "".join(f", {quoted(one.name)} {sql_type(one.holds)}" for one in self.columns)
        yield f"CREATE TABLE {self.name} (_id INTEGER PRIMARY KEY, key TEXT NOT NULL{columns})"
        usual = ", ".join(name for name in ("repo", "number") if name in self._names)
        own = _INDEXES.get(self.topic, ())
        indexes = ["key COLLATE NOCASE", *own, *["login"] * ("login" in self._names)]
        if usual and not any(one.startswith(usual) for one in own):
            indexes.append(usual)
        for on in indexes:
            yield f"CREATE INDEX {quoted(f'{self.topic} by {on}')} ON {self.name} ({on})"

    def view(self, windows: Sequence[str]) -> str:
        """The query of the topic's public view, which has the export's columns.

        DuckDB runs a view's SQL itself, so it must mean the same there.
        """
        cells = []
        for name, holds, source, window in columns_of(list(self.fields.values()), windows):
            if source == "as_of":  # A row's own is the day on which it last changed.
                cell = """CAST((SELECT value ->> '$.day' FROM "position") AS TEXT)"""
            elif window or source not in ("key", *self._names):
                path = json_path(WINDOWS, window, source) if window else json_path(source)
                cell = f"CAST(r.json ->> {path} AS {'BOOLEAN' if holds is bool else sql_type(holds)})"
            else:
                cell = self.expression(source)
            cells.append(f"{cell} AS {quoted(name)}")
        cells += [_AUTHOR_IS_NEW] * (self.topic == "pull-requests")
        rows = f"LEFT JOIN rows AS r ON r.topic = {literal(self.topic)} AND r.key = t.key"
        return f"SELECT {', '.join(cells)} FROM {self.name} AS t {rows}"

    def cells(self, value: bytes) -> _Cells:
        row = msgspec.json.decode(value)
        members = {self._member(name, one) for name in self._looked_into for one in row.get(name) or ()}
        return [_plain(row.get(one.name, one.default)) for one in self.columns], members

    def select(self, what: str, query: Query, *, in_order: bool = True) -> tuple[str, list[object]]:
        """A statement and its parameters."""
        conditions = [("1", ()), *self._conditions(query)]
        where = " AND ".join(f"({sql})" for sql, _ in conditions)
        statement = f"SELECT {what} FROM {self.name} AS t WHERE {where}"
        parameters = [_plain(one) for _, some in conditions for one in some]
        if not in_order:
            return statement, parameters
        natural = ("repo", "number") if self.topic == "pull-requests" else ()
        order = "".join(
            f"{self.expression(name.removeprefix('-'))} {'DESC' if name[0] == '-' else 'NULLS LAST'}, "
            for name in query.order or natural
        )
        page = [-1 if query.limit is None else query.limit, min(query.offset, 2**62)]
        return f"{statement} ORDER BY {order}key LIMIT ? OFFSET ?", [*parameters, *page]

    def expression(self, name: str) -> str:
        """Of a field, or of a figure such as ``windows.7d.comments``. Raises KeyError for any other name."""
        if name == "key" or name in self._names:
            return f"t.{quoted(name)}"
        steps = name.split(".")
        figures = [[one.name] for one in self.fields[steps[0]].figures]
        if len(steps) > 1 and (steps[0] != WINDOWS or steps[2:] not in figures):
            raise KeyError(name)
        return f"json_extract({self.json}, {json_path(*steps)})"

    def _conditions(self, query: Query) -> Iterator[tuple[str, Sequence[object]]]:
        if query.scope:
            yield self._in_scope(query.scope)
        if query.keys is not None:
            yield "key COLLATE NOCASE IN (SELECT value FROM json_each(?))", [list(query.keys)]
        for name, wanted in query.where.items():
            yield self._has(
                name, list(wanted) if isinstance(wanted, tuple | list | set | frozenset) else [wanted]
            )
        if query.sql:
            yield query.sql, query.parameters
        if query.words:
            searched = [f"coalesce({quoted(name)}, '')" for name in _SEARCHED if name in self._names]
            text = " || ' ' || ".join(["key", *searched])
            yield f"has_words({text}, ?)", ["\n".join(query.words).casefold()]

    def _in_scope(self, scope: Scope) -> tuple[str, Sequence[object]]:
        if "repo" in self._names:
            return matching("repo", scope.patterns), scope.patterns
        if "repos" not in self._looked_into:
            return "1", ()
        members = [self._member("repos", pattern) for pattern in scope.patterns]
        return f"_id IN (SELECT id FROM members WHERE {matching('member', scope.patterns)})", members

    def _has(self, name: str, wanted: list[object]) -> tuple[str, Sequence[object]]:
        any_of = "= ?" if len(wanted) == 1 else "IN (SELECT value FROM json_each(?))"
        if name in self._looked_into:
            wanted = [self._member(name, one) for one in wanted]
            sql = f"_id IN (SELECT id FROM members WHERE member {any_of})"
        elif name != "key" and not (about := self.fields[name]).is_scalar:
            each = "value" if about.holds is list else "key"
            sql = f"EXISTS (SELECT 1 FROM json_each({self.expression(name)}) AS e WHERE e.{each} {any_of})"
        else:
            column = self.expression(name)
            sql = f"{column} {any_of}" + f" OR {column} IS NULL" * (None in wanted)
        return sql, wanted if len(wanted) == 1 else [wanted]

    def _member(self, name: str, value: object) -> int | str:
        """Repositories stay readable, for patterns. A hash is much shorter than a path."""
        return f"{self.topic}:{value}" if name == "repos" else _hash(f"{self.topic}:{name}:{value}")


@lru_cache(64)
def _table(topic: str, fields: str) -> TopicTable:
    return TopicTable(topic, read_fields(fields))


def tables_in(connection: sqlite3.Connection) -> dict[str, TopicTable]:
    found = connection.execute("SELECT name, fields FROM topics ORDER BY rowid")
    return {topic: _table(topic, fields) for topic, fields in found}


class RowWriter:
    """The caller holds the transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def declare(self, schemas: Mapping[str, Schema], windows: Sequence[str]) -> None:
        """For a computation from the start: these topics and no others have tables and views from now on."""
        execute = self._connection.execute
        for (view,) in execute(
            "SELECT name FROM sqlite_schema WHERE type = 'view' AND name != 'events'"
        ).fetchall():
            execute(f"DROP VIEW {quoted(view)}")
        for listing in ("event_position", "event_cells", "event_subjects", "event_classes"):
            execute(f"DELETE FROM {listing}")  # They may name someone who is being forgotten.
        wanted = {topic: stored_fields(schema) for topic, schema in schemas.items()}
        if wanted != dict(execute("SELECT name, fields FROM topics")):
            self._make_tables(wanted)
        for topic, table in tables_in(self._connection).items():
            name = topic.replace("-", "_")
            if execute("SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE", [name]).fetchall():
                name += "_rows"
            execute(f"CREATE VIEW {quoted(name)} AS {table.view(windows)}")

    def write(self, changes: Iterable[Change]) -> None:
        """A change moves its row to the end of ``rows``. A repeat changes nothing."""
        by_topic: dict[str, dict[str, bytes | None]] = {}
        for topic, key, value in changes:
            by_topic.setdefault(topic, {})[key] = value or None
        tables = tables_in(self._connection) if by_topic else {}
        for topic, values in by_topic.items():
            self._write(topic, values, tables.get(topic))

    def note_actors(self, copies: Copies) -> None:
        """Keeps the first and the last day on which each login acted on each pull request."""
        spans = []
        for key, facts in copies.items():
            days: dict[str, list[int]] = {}
            days[ANYONE] = [fact.day for fact in facts]
            for fact in facts:
                days.setdefault(fact.actor, []).append(fact.day)
            spans += [(actor, key, min(some), max(some)) for actor, some in days.items() if some]
        self._connection.executemany(
            "INSERT INTO actors VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET first = min(first, excluded.first), last = max(last, excluded.last)"
            " WHERE excluded.first < first OR excluded.last > last",
            spans,
        )

    def _make_tables(self, wanted: Mapping[str, str]) -> None:
        execute = self._connection.execute
        for table in tables_in(self._connection).values():
            execute(f"DROP TABLE {table.name}")
        execute("DELETE FROM members")
        execute("DELETE FROM topics")
        self._connection.executemany("INSERT INTO topics VALUES (?, ?)", wanted.items())
        for topic, table in tables_in(self._connection).items():
            for statement in table.definitions():
                execute(statement)
            stored = execute("SELECT key, value FROM rows WHERE topic = ? AND value NOT NULL", [topic])
            for some in in_batches(stored, 1000):
                self._add(table, some)

    def _write(self, topic: str, values: dict[str, bytes | None], table: TopicTable | None) -> None:
        query = "SELECT key, value FROM rows WHERE topic = ? AND key IN (SELECT value FROM json_each(?))"
        held = dict(self._connection.execute(query, (topic, _plain(list(values)))))
        changed = [(key, value) for key, value in values.items() if value != held.get(key)]
        self._connection.executemany(
            "INSERT INTO rows VALUES ((SELECT coalesce(max(seq), 0) + 1 FROM rows), ?, ?, CAST(? AS TEXT))"
            " ON CONFLICT (topic, key) DO UPDATE SET seq = excluded.seq, json = excluded.json",
            [(topic, key, value) for key, value in changed],
        )
        if table:
            self._add(table, [(key, value) for key, value in changed if value and not held.get(key)])
            for key, value in changed:
                if old := held.get(key):
                    self._change(table, key, table.cells(old), table.cells(value) if value else None)

    def _add(self, table: TopicTable, rows: Sequence[tuple[str, bytes]]) -> None:
        if not rows:
            return
        (last,) = self._connection.execute(f"SELECT coalesce(max(_id), 0) FROM {table.name}").fetchone()
        added = [(number, key, *table.cells(value)) for number, (key, value) in enumerate(rows, last + 1)]
        self._connection.executemany(
            f"INSERT INTO {table.name} VALUES (?, ?{', ?' * len(table.columns)})",
            [(number, key, *columns) for number, key, columns, _ in added],
        )
        self._add_members((member, number) for number, _, _, members in added for member in members)

    def _change(self, table: TopicTable, key: str, old: _Cells, new: _Cells | None) -> None:
        """Only what differs is written, since each index that is touched costs a page in the log."""
        execute = self._connection.execute
        query = f"SELECT _id FROM {table.name} WHERE key = ?1 COLLATE NOCASE AND key = ?1"
        [(number,)] = execute(query, [key]).fetchall()
        columns, members = new or (old[0], set())
        pairs = zip(table.columns, old[0], columns, strict=True)
        if differing := {column.name: now for column, before, now in pairs if now != before}:
            assigned = ", ".join(f"{quoted(name)} = ?" for name in differing)
            execute(f"UPDATE {table.name} SET {assigned} WHERE _id = ?", [*differing.values(), number])
        if new is None:
            execute(f"DELETE FROM {table.name} WHERE _id = ?", [number])
        for member in old[1] - members:
            execute("DELETE FROM members WHERE member = ? AND id = ?", (member, number))
        self._add_members((member, number) for member in members - old[1])

    def _add_members(self, members: Iterable[tuple[int | str, int]]) -> None:
        self._connection.executemany("INSERT INTO members VALUES (?, ?)", members)


def has_words(text: str, words: str) -> bool:
    """A function for SQL, whose own knows the cases of ASCII letters only."""
    return all(map(text.casefold().__contains__, words.split("\n")))


def matching(column: str, patterns: Iterable[str]) -> str:
    """A condition with a ``?`` for each pattern of repositories."""
    return " OR ".join(f"{column} {'GLOB' if '*' in pattern else '='} ?" for pattern in patterns)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def json_path(*steps: str) -> str:
    return literal("$" + "".join(f'."{step}"' for step in steps))


def sql_type(holds: type) -> str:
    return {bool: "BIGINT", int: "BIGINT", float: "DOUBLE"}.get(holds, "TEXT")


def _plain(value: object) -> object:
    """As SQLite takes it."""
    if value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value) if isinstance(value, date) else json.dumps(value, default=str)


@lru_cache(2**14)
def _hash(text: str) -> int:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
