"""The index of who acted on which pull request, and between which days."""

import sqlite3

from revtide.model.keys import number_of, repo_of
from revtide.stages.decoding import Copies

ANYONE = ""
"""The login under which all of a pull request's days count."""


class Names(dict[str | None, int | None]):
    """The number of each text in ``names``, which it adds if need be. It must not outlive its transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__({None: None})
        self._execute = connection.execute

    def __missing__(self, name: str) -> int | None:
        found = self._execute("SELECT id FROM names WHERE name = ?", [name]).fetchall()
        self[name] = (
            found[0][0] if found else self._execute("INSERT INTO names VALUES (NULL, ?)", [name]).lastrowid
        )
        return self[name]


def note_actors(connection: sqlite3.Connection, copies: Copies) -> None:
    spans, names = [], Names(connection)
    for key, facts in copies.items():
        days = {ANYONE: [fact.day for fact in facts]} if facts else {}
        for fact in facts:
            days.setdefault(fact.actor, []).append(fact.day)
        subject = names[repo_of(key)], number_of(key)
        spans += [(names[login], *subject, min(its), max(its) - min(its)) for login, its in days.items()]
    connection.executemany(
        "INSERT INTO actors VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
        " SET first = min(first, ?4), days = max(first + days, ?4 + ?5) - min(first, ?4)"
        " WHERE ?4 < first OR ?4 + ?5 > first + days",
        spans,
    )


def spans_of(connection: sqlite3.Connection, login: str, repos: str) -> list[tuple[str, int, int]]:
    """Stored keys in the repositories that match a pattern, each with its first and its last day."""
    return connection.execute(
        "SELECT name || '#' || number, first, first + days FROM actors JOIN names ON id = repo"
        " WHERE login = (SELECT id FROM names WHERE name = ?) AND name GLOB ?",
        (login, repos),
    ).fetchall()


def logins_in(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM names WHERE name > '' AND EXISTS (SELECT 1 FROM actors WHERE login = id)"
    return sorted(login for (login,) in connection.execute(query))


def forget_actors(connection: sqlite3.Connection) -> None:
    """For a computation from the start. The view of the events uses the same names, and so goes too."""
    for table in ("actors", "names", "event_position", "event_cells", "event_subjects", "event_classes"):
        connection.execute(f"DELETE FROM {table}")
