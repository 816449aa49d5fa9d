"""The tables of the SQLite file, which are a stored format, and the migration from earlier ones."""

import sqlite3

from revtide.model.keys import GITHUB
from revtide.model.rules import Rules
from revtide.store.columns import built_in_schemas
from revtide.store.rows import RowWriter

APPLICATION_ID = 0x72767464
STORE_ID = "store-id"
"""Among the cursors. It is random, and a backup shares it."""
FORMAT = 3
"""Formats 1 and 2 have no indexed columns and no views, and call ``event_blocks`` ``events``.
Format 1 has one plain event in each row of that. Such rows are still valid, and so are
their uncompressed values in ``rows``."""

_LOG_TABLES = (
    # Every distinct copy of every event, in blocks: see log.py.
    "CREATE TABLE event_blocks (seq INTEGER PRIMARY KEY, key TEXT NOT NULL, digest BLOB NOT NULL,"
    " day INTEGER, value BLOB NOT NULL)",
    "CREATE UNIQUE INDEX events_by_key ON event_blocks (key, digest)",
    "CREATE INDEX events_by_day ON event_blocks (day)",
    "CREATE TABLE rejected (seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, part INTEGER NOT NULL,"
    " value BLOB NOT NULL, UNIQUE (key, part))",
    "CREATE TABLE cursors (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
_DERIVED_TABLES = (
    # All of these can be computed again from the events.
    "CREATE TABLE parts (stage INTEGER, owner TEXT, name TEXT, value BLOB NOT NULL,"
    " PRIMARY KEY (stage, owner, name)) WITHOUT ROWID",
    "CREATE TABLE due (stage TEXT, key TEXT, day INTEGER NOT NULL, PRIMARY KEY (stage, key)) WITHOUT ROWID",
    "CREATE INDEX due_by_day ON due (stage, day)",
    # A compacted topic: a change moves its row to the end, and a deletion stays as a null value.
    "CREATE TABLE rows (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, key TEXT NOT NULL, value BLOB,"
    " UNIQUE (topic, key))",
    "CREATE TABLE position (only INTEGER PRIMARY KEY CHECK (only = 1), value TEXT NOT NULL)",
)
_ROW_TABLES = (
    # See rows.py, which adds a table for each topic.
    "CREATE TABLE topics (name TEXT PRIMARY KEY, fields TEXT NOT NULL, windows TEXT NOT NULL)",
    "CREATE TABLE members (member, id INTEGER, PRIMARY KEY (member, id)) WITHOUT ROWID",
)
_EVENT_TABLES = (
    # See actors.py and event_view.py. A login, a repository, a path or a host is its number in ``names``.
    "CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE actors (login INTEGER, repo INTEGER, number INTEGER, first INTEGER, days INTEGER,"
    " PRIMARY KEY (login, repo, number)) WITHOUT ROWID",
    "CREATE TABLE event_position (only INTEGER PRIMARY KEY, seq INTEGER, day INTEGER, findings TEXT)",
    "CREATE TABLE event_subjects (id INTEGER PRIMARY KEY, repo INTEGER, number INTEGER, author INTEGER,"
    " title TEXT)",
    "CREATE INDEX event_subjects_by_number ON event_subjects (repo, number)",
    "CREATE TABLE event_classes (id INTEGER PRIMARY KEY, kind TEXT, target TEXT, is_bot INTEGER, role TEXT,"
    " hidden INTEGER, title_cut INTEGER, list TEXT, format TEXT, life INTEGER, anchor TEXT, witnesses TEXT)",
    "CREATE TABLE event_cells (subject INTEGER, position INTEGER, class INTEGER, actor INTEGER,"
    " moment INTEGER, github_id INTEGER, path INTEGER, mail_host INTEGER, mail TEXT, token TEXT, url TEXT,"
    " reviewer TEXT, PRIMARY KEY (subject, position)) WITHOUT ROWID",
    # DuckDB runs this itself, so it must mean the same there.
    f"""CREATE VIEW events AS SELECT
        CASE WHEN token LIKE ' %' THEN substr(token, 2)
            ELSE repo || '#' || number || '/' || kind || '/' || token END AS id,
        kind, repo, number, target, e.position, actor, is_bot, author, role, hidden,
        CASE WHEN length(m) > 8 THEN substr(m, 1, 4) || '-' || substr(m, 5, 2) || '-' || substr(m, 7, 2)
            || 'T' || substr(m, 9, 2) || ':' || substr(m, 11, 2) || ':' || substr(m, 13) || 'Z' END AS time,
        substr(m, 1, 4) || '-' || substr(m, 5, 2) || '-' || substr(m, 7, 2) AS day, title, title_cut,
        coalesce(url, '{GITHUB}/' || repo || '/pull/' || number
            || CASE anchor WHEN '' THEN '' ELSE anchor || token END) AS url,
        path, list, message_id, format, life, reviewer, witnesses
    FROM (
        SELECT c.position, class, url, reviewer, number, title, CAST(moment AS TEXT) AS m,
            coalesce(token, CAST(github_id AS TEXT)) AS token, mail || host.name AS message_id,
            repo.name AS repo, actor.name AS actor, author.name AS author, path.name AS path
        FROM event_subjects AS s JOIN event_cells AS c ON c.subject = s.id
        JOIN names AS repo ON repo.id = s.repo JOIN names AS actor ON actor.id = c.actor
        LEFT JOIN names AS author ON author.id = s.author LEFT JOIN names AS path ON path.id = c.path
        LEFT JOIN names AS host ON host.id = c.mail_host
    ) AS e JOIN event_classes ON event_classes.id = e.class""",
)


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def make_tables(connection: sqlite3.Connection) -> None:
    """Those that the file's format lacks. Another process may have come first."""
    if (found := format_of(connection)) == FORMAT:
        return
    earlier = ("ALTER TABLE events RENAME TO event_blocks",) if found else _LOG_TABLES + _DERIVED_TABLES
    for statement in earlier + _ROW_TABLES + _EVENT_TABLES:
        connection.execute(statement)
    connection.execute("INSERT INTO cursors VALUES (?, hex(randomblob(16)))", [STORE_ID])
    RowWriter(connection).declare(built_in_schemas(), Rules().windows)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
