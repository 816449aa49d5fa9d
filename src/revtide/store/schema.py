"""The tables of the SQLite file, which are a stored format, and the migration from earlier ones."""

import sqlite3

from revtide.model.keys import GITHUB
from revtide.model.rules import Rules
from revtide.store.columns import built_in_schemas
from revtide.store.rows import RowWriter

APPLICATION_ID = 0x72767464
FORMAT = 3
"""Formats 1 and 2 have no indexed columns and no views, and call ``event_blocks`` ``events``.
Format 1 has one plain event in each row of that. Such rows are still valid."""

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
    "CREATE TABLE position (only INTEGER PRIMARY KEY CHECK (only = 1), value TEXT NOT NULL)",
)
_ROW_TABLES = (
    # A compacted topic: a change moves its row to the end, and a deletion stays as a null value.
    # Other programs read the JSON as text, and revtide as bytes.
    "CREATE TABLE rows (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, key TEXT NOT NULL, json TEXT,"
    " value BLOB AS (CAST(json AS BLOB)), UNIQUE (topic, key))",
    # See rows.py, which adds a table for each topic.
    "CREATE TABLE topics (name TEXT PRIMARY KEY, fields TEXT NOT NULL)",
    "CREATE TABLE members (member, id INTEGER, PRIMARY KEY (member, id)) WITHOUT ROWID",
    "CREATE TABLE actors (login TEXT, key TEXT, first INTEGER NOT NULL, last INTEGER NOT NULL,"
    " PRIMARY KEY (login, key)) WITHOUT ROWID",
)
_EVENT_VIEW = (
    # See event_view.py.
    "CREATE TABLE event_position (only INTEGER PRIMARY KEY, seq INTEGER, day INTEGER, findings TEXT)",
    "CREATE TABLE event_subjects (id INTEGER PRIMARY KEY, repo TEXT, number INTEGER, target TEXT,"
    " life INTEGER, author TEXT, title TEXT, title_cut INTEGER, list TEXT)",
    "CREATE INDEX event_subjects_by_number ON event_subjects (repo, number)",
    "CREATE TABLE event_classes (id INTEGER PRIMARY KEY, kind TEXT, is_bot INTEGER, role TEXT,"
    " hidden INTEGER, format TEXT, anchor TEXT, witnesses TEXT)",
    "CREATE TABLE event_cells (subject INTEGER, position INTEGER, class INTEGER, token TEXT, actor TEXT,"
    " time TEXT, url TEXT, path TEXT, message_id TEXT, reviewer TEXT,"
    " PRIMARY KEY (subject, position)) WITHOUT ROWID",
    f"""CREATE VIEW events AS SELECT
    CASE WHEN token LIKE ' %' THEN substr(token, 2) ELSE repo || '#' || number || '/' || kind || '/' || token
    END AS id, kind, repo, number, target, e.position, actor, is_bot, author, role, hidden,
    CASE WHEN length(e.time) > 10 THEN e.time END AS time, substr(e.time, 1, 10) AS day, title, title_cut,
    coalesce(url, '{GITHUB}/' || repo || '/pull/' || number
        || CASE anchor WHEN '' THEN '' ELSE anchor || token END) AS url,
    path, list, message_id, format, life, reviewer, witnesses
    FROM event_subjects AS s JOIN event_cells AS e ON e.subject = s.id
    JOIN event_classes AS c ON c.id = e.class""",
)
_MIGRATION = (
    "ALTER TABLE events RENAME TO event_blocks",
    "ALTER TABLE rows RENAME TO earlier_rows",
    *_ROW_TABLES,
    "INSERT INTO rows SELECT seq, topic, key, CAST(value AS TEXT) FROM earlier_rows",
    "DROP TABLE earlier_rows",
    *_EVENT_VIEW,
)
"""From format 1 or 2. The rows keep their numbers, so subscribers' bookmarks still hold."""


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def make_tables(connection: sqlite3.Connection) -> None:
    """Those that the file's format lacks. Another process may have come first."""
    if (found := format_of(connection)) == FORMAT:
        return
    statements = _MIGRATION if found else _LOG_TABLES + _DERIVED_TABLES + _ROW_TABLES + _EVENT_VIEW
    for statement in statements:
        connection.execute(statement)
    RowWriter(connection).declare(built_in_schemas(), Rules().windows)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
