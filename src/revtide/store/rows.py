"""The published rows in SQLite: how they are written and indexed, and the SQL that selects among them.

``rows`` holds each row's JSON, compressed. Beside it, each topic has a table with the export's columns, and
``members`` says which rows hold a name in one of their lists. Both follow from the fields in ``topics``.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from hashlib import blake2b
from types import NoneType
from typing import Any

import msgspec

from revtide.model.change import Change
from revtide.model.selection import Scope
from revtide.stages.table import to_json
from revtide.store.columns import WINDOWS, Field, Schema, columns_of, read_fields, stored_fields
from revtide.store.compression import compressed
from revtide.support.batches import in_batches

_INDEXES = {
    "pull-requests": ("last_day", "repo, last_day", "first_day", "state", "author, repo", "ended_by"),
    "history": ("repo, unit",),
}
"""Besides those that any topic gets on its repository, number and login."""
_LOOKED_INTO = ("repos", "reviewed_by", "reviewers", "files", "asked", "requested", "endorsed_by")
"""The lists and objects whose names are in ``members``."""
_SQL_TYPES: dict[type, str] = {bool: "BIGINT", int: "BIGINT", float: "DOUBLE"}
_SEARCHED = ("title", "author")
_AUTHOR_IS_NEW = """CAST(CASE WHEN t.author IS NOT NULL AND t.opened_day IS NOT NULL THEN NOT EXISTS (
    SELECT 1 FROM columns_pull_requests AS e WHERE e.author = t.author AND e.repo = t.repo AND (
        coalesce(e.opened_at, e.opened_day) < coalesce(t.opened_at, t.opened_day)
        OR coalesce(e.opened_at, e.opened_day) = coalesce(t.opened_at, t.opened_day) AND e.number < t.number)
) END AS BIGINT) AS author_is_new"""

_AS_THEY_ARE = frozenset({str, NoneType, bool, float})
_Row = dict[str, Any]
_decode = msgspec.json.Decoder().decode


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

    def __init__(self, topic: str, fields: Sequence[Field], windows: Sequence[str]) -> None:
        self.topic, self.name = topic, quoted(f"columns_{topic}".replace("-", "_"))
        self.fields = {one.name: one for one in fields}
        self.exported = columns_of(fields, windows)
        # Scalars come first, where a scan finds them soon.
        kept = (one for one in self.exported if one.name != "key")
        self.columns = sorted(kept, key=lambda one: 2 if one.window else not self.fields[one.field].is_scalar)
        self._names = [one.name for one in self.columns]
        self._defaults = {one.field: self.fields[one.field].default for one in self.columns if not one.window}
        self._figures = {name: [one.field for one in self.columns if one.window == name] for name in windows}
        named = "".join(f", {quoted(name)}" for name in self._names)
        self.insert = f"INSERT INTO {self.name} (_id, key{named}) VALUES (?, ?{', ?' * len(self._names)})"
        lists = [one.name for one in fields if not one.is_scalar and one.name in _LOOKED_INTO]
        self._looked_into = [] if topic == "history" else lists

    def definitions(self) -> Iterator[str]:
        columns = "".join(f", {quoted(one.name)} {_SQL_TYPES.get(one.holds, 'TEXT')}" for one in self.columns)
        yield f"CREATE TABLE {self.name} (_id INTEGER PRIMARY KEY, key TEXT NOT NULL{columns})"
        usual = ", ".join(name for name in ("repo", "number") if name in self._names)
        own = _INDEXES.get(self.topic, ())
        indexes = ["key COLLATE NOCASE", *own, *["login"] * ("login" in self._names)]
        if usual and not any(one.startswith(usual) for one in own):
            indexes.append(usual)
        for on in indexes:
            yield f"CREATE INDEX {quoted(f'{self.topic} by {on}')} ON {self.name} ({on})"

    def view(self) -> str:
        """The query of the topic's public view. DuckDB runs it itself, so it must mean the same there.

        A row's own ``as_of`` is the day on which it last changed. It still holds on the store's day.
        """
        as_of = """CAST((SELECT value ->> '$.day' FROM "position") AS TEXT) AS as_of"""
        cells = [as_of if one.name == "as_of" else f"t.{quoted(one.name)}" for one in self.exported]
        cells += [_AUTHOR_IS_NEW] * (self.topic == "pull-requests")
        return f"SELECT {', '.join(cells)} FROM {self.name} AS t"

    def cells(self, row: _Row) -> list[Any]:
        """A value for each column, as ``_plain`` gives it. Calling that for every number is much slower."""
        cells, windows = list(map(row.get, self._defaults, self._defaults.values())), row.get(WINDOWS) or {}
        for window, figures in self._figures.items():
            cells += map(windows.get(window, {}).get, figures) if figures else ()
        return [
            one if type(one) in _AS_THEY_ARE or (type(one) is int and abs(one) < 2**63) else _json(one)
            for one in cells
        ]

    def members(self, row: _Row, other: _Row | None = None) -> Iterator[int | str]:
        """What the row has in ``members``, and the other has not."""
        for name in self._looked_into:
            if some := row.get(name):
                for one in set(some).difference((other and other.get(name)) or ()):
                    yield self._member(name, one)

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
        if len(steps) > 1 and steps[2:] not in [[one.name] for one in self.fields[steps[0]].figures]:
            raise KeyError(name)
        if len(steps) > 1 and (column := f"{steps[2]}_{steps[1]}") in self._names:
            return f"t.{quoted(column)}"
        if steps[0] not in self.fields:
            raise KeyError(name)
        return "NULL"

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
def _table(topic: str, fields: str, windows: str) -> TopicTable:
    return TopicTable(topic, read_fields(fields), windows.split())


def tables_in(connection: sqlite3.Connection) -> dict[str, TopicTable]:
    found = connection.execute("SELECT name, fields, windows FROM topics ORDER BY rowid")
    return {topic: _table(topic, *about) for topic, *about in found}


class RowWriter:
    """The caller holds the transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def declare(self, schemas: Mapping[str, Schema], windows: Sequence[str]) -> None:
        """Sees to it that these topics and no others have their tables and their views."""
        execute = self._connection.execute
        wanted = [(topic, stored_fields(schema), " ".join(windows)) for topic, schema in schemas.items()]
        if wanted == execute("SELECT * FROM topics ORDER BY rowid").fetchall():
            return
        query = "SELECT name FROM sqlite_schema WHERE type = 'view' AND name != 'events'"
        for (view,) in execute(query).fetchall():
            execute(f"DROP VIEW {quoted(view)}")
        for table in tables_in(self._connection).values():
            execute(f"DROP TABLE {table.name}")
        execute("DELETE FROM members")
        execute("DELETE FROM topics")
        self._connection.executemany("INSERT INTO topics VALUES (?, ?, ?)", wanted)
        for table in tables_in(self._connection).values():
            self._make(table)

    def write(self, changes: Iterable[Change]) -> None:
        """A change moves its row to the end of ``rows``. A repeat changes nothing."""
        by_topic: dict[str, dict[str, bytes | None]] = {}
        for topic, key, value in changes:
            by_topic.setdefault(topic, {})[key] = value or None
        tables = tables_in(self._connection) if by_topic else {}
        for topic, values in by_topic.items():
            self._write(topic, values, tables.get(topic))

    def _make(self, table: TopicTable) -> None:
        execute, view = self._connection.execute, table.topic.replace("-", "_")
        for statement in table.definitions():
            execute(statement)
        if execute("SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE", [view]).fetchall():
            view += "_rows"
        execute(f"CREATE VIEW {quoted(view)} AS {table.view()}")
        query = "SELECT key, unpacked(value) FROM rows WHERE topic = ? AND value NOT NULL"
        for some in in_batches(execute(query, [table.topic]), 1000):
            self._add(table, some)

    def _write(self, topic: str, values: dict[str, bytes | None], table: TopicTable | None) -> None:
        keys = "SELECT value FROM json_each(?)"
        query = f"SELECT key, unpacked(value) FROM rows WHERE topic = ? AND key IN ({keys})"
        held = dict(self._connection.execute(query, (topic, _plain(list(values)))))
        changed = [(key, value) for key, value in values.items() if value != held.get(key)]
        self._connection.executemany(
            "INSERT INTO rows VALUES ((SELECT coalesce(max(seq), 0) + 1 FROM rows), ?, ?, ?)"
            " ON CONFLICT (topic, key) DO UPDATE SET seq = excluded.seq, value = excluded.value",
            [(topic, key, value and compressed(value)) for key, value in changed],
        )
        if table:
            self._add(table, [(key, value) for key, value in changed if value and not held.get(key)])
            for key, value in changed:
                if old := held.get(key):
                    self._change(table, key, _decode(old), _decode(value) if value else None)

    def _add(self, table: TopicTable, rows: Sequence[tuple[str, bytes]]) -> None:
        if not rows:
            return
        (last,) = self._connection.execute(f"SELECT coalesce(max(_id), 0) FROM {table.name}").fetchone()
        added = [(number, key, _decode(value)) for number, (key, value) in enumerate(rows, last + 1)]
        self._connection.executemany(
            table.insert, [(number, key, *table.cells(row)) for number, key, row in added]
        )
        self._add_members([(member, number) for number, _, row in added for member in table.members(row)])

    def _change(self, table: TopicTable, key: str, old: _Row, new: _Row | None) -> None:
        """Only what differs is written, since each index that is touched costs a page in the log."""
        execute = self._connection.execute
        query = f"SELECT _id FROM {table.name} WHERE key = ?1 COLLATE NOCASE AND key = ?1"
        [(number,)] = execute(query, [key]).fetchall()
        for member in table.members(old, new):
            execute("DELETE FROM members WHERE member = ? AND id = ?", (member, number))
        if new is None:
            execute(f"DELETE FROM {table.name} WHERE _id = ?", [number])
            return
        self._add_members((member, number) for member in table.members(new, old))
        pairs = zip(table.columns, table.cells(old), table.cells(new), strict=True)
        if differing := {column.name: now for column, before, now in pairs if now != before}:
            assigned = ", ".join(f"{quoted(name)} = ?" for name in differing)
            execute(f"UPDATE {table.name} SET {assigned} WHERE _id = ?", [*differing.values(), number])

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


def _plain(value: object) -> object:
    """As SQLite takes it."""
    if value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value) if isinstance(value, date) else _json(value)


def _json(value: object) -> str:
    return to_json(value).decode()


@lru_cache(2**14)
def _hash(text: str) -> int:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
