"""Opens the SQLite file, holds its format, and explains its failures."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from revtide.model.keys import GITHUB
from revtide.model.rules import Rules
from revtide.store.columns import built_in_schemas
from revtide.store.rows import RowWriter, has_words
from revtide.store.store_file import identity_of, is_frozen, refuse_if_read_only
from revtide.support.errors import RevtideError, UnavailableError

APPLICATION_ID = 0x72767464
FORMAT = 3
"""Formats 1 and 2 have no indexed columns and no views, and call ``event_blocks`` ``events``.
Format 1 has one plain event in each row of that. Such rows are still valid."""

_PAGE_BYTES = 8192
"""Rows and blocks take a kilobyte or two, and would leave much of each smaller page empty."""

_LOG_TABLES = (
    # Every distinct copy of every event, in blocks: see event_blocks.py.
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

_PASSING = tuple(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "FULL", "IOERR", "PROTOCOL", "READONLY"))
logger = logging.getLogger(__name__)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_PASSING):
            hint = " (is the disk full?)" if name.startswith("SQLITE_IOERR") else ""
            raise UnavailableError(f"cannot use the store {path}: {error}{hint}") from None
        if name.startswith("SQLITE_CORRUPT"):
            raise damaged(path, str(error)) from None
        if name == "SQLITE_NOTADB":
            raise RevtideError(f"{path} is not a revtide store") from None
        if name == "SQLITE_CANTOPEN" and not path.parent.is_dir():
            raise RevtideError(f"cannot open the store {path}: there is no folder {path.parent}") from None
        if name == "SQLITE_CANTOPEN" and not os.access(path.parent, os.W_OK):
            raise UnavailableError(f"cannot use the store {path}: its folder is read-only") from None
        raise RevtideError(f"cannot use the store {path}: {error}") from None


def damaged(path: Path, how: str) -> RevtideError:
    return RevtideError(
        f"the store {path} is damaged ({how}): restore a backup, or ingest the mail into a new one"
    )


def no_store(path: Path) -> RevtideError:
    return RevtideError(f"there is no store at {path}: run `revtide ingest` first, or name one with --db")


def open_store(path: Path) -> sqlite3.Connection | None:
    """None if nothing was ever stored there."""
    if not path.exists():
        return None
    connection = _connect(path.absolute().as_uri() + ("?immutable=1" if is_frozen(path) else "?mode=rw"))
    if _has_tables(connection, path):
        return connection
    connection.close()
    return None


class Connections:
    """Lends connections to a file, and keeps them: reading the schema takes longer than most questions."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._closed = path, threading.Lock(), False
        self._idle: list[tuple[object, sqlite3.Connection]] = []

    @contextmanager
    def lent(self) -> Iterator[sqlite3.Connection | None]:
        """None if nothing is stored there. It never lends one to an earlier file of the same name."""
        identity = identity_of(self._path)
        with self._lock:
            if any(its != identity for its, _ in self._idle):
                self._close_idle()
            connection = self._idle.pop()[1] if self._idle else None
        may_keep = connection is not None or not is_frozen(self._path)
        if not (connection := connection or open_store(self._path)):
            yield None
            return
        with ExitStack() as unless_kept:
            unless_kept.callback(connection.close)
            yield connection
            with self._lock:
                if may_keep and not self._closed:
                    self._idle.append((identity, connection))
                    unless_kept.pop_all()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._close_idle()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()


def create_store(path: Path, keep_waiting: Callable[[float], bool]) -> sqlite3.Connection:
    """Opens the store for writing, making it or raising its format if need be."""
    if path.exists():
        refuse_if_read_only(path)
    connection = _connect(path.absolute().as_uri())
    if not _has_tables(connection, path):
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
    _when_free(connection, "PRAGMA journal_mode = WAL", keep_waiting)
    if format_of(connection) < FORMAT:
        with writing(connection, keep_waiting):
            _make_tables(connection)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA cache_size = -48000")
    connection.execute("PRAGMA wal_autocheckpoint = 4000")
    connection.execute("PRAGMA journal_size_limit = 67108864")
    return connection


def create_scratch() -> sqlite3.Connection:
    """An empty store in a temporary file, which even a killed process does not leave behind."""
    connection = _connect("")
    connection.execute("PRAGMA cache_size = -48000")
    with writing(connection):
        _make_tables(connection)
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _make_tables(connection: sqlite3.Connection) -> None:
    """Those that the file's format lacks. Another process may have come first."""
    if (found := format_of(connection)) == FORMAT:
        return
    statements = _MIGRATION if found else _LOG_TABLES + _DERIVED_TABLES + _ROW_TABLES + _EVENT_VIEW
    for statement in statements:
        connection.execute(statement)
    RowWriter(connection).declare(built_in_schemas(), Rules().windows)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def writing(
    connection: sqlite3.Connection, keep_waiting: Callable[[float], bool] = lambda seconds: seconds < 600
) -> Iterator[None]:
    """All or nothing. While another process writes, ``keep_waiting`` is asked with the seconds so far."""
    _when_free(connection, "BEGIN IMMEDIATE", keep_waiting)
    try:
        yield
        connection.commit()
    finally:
        connection.rollback()


@contextmanager
def snapshot(connection: sqlite3.Connection) -> Iterator[None]:
    """Within it, the log of an earlier format reads as today's does."""
    connection.execute("BEGIN")
    try:
        if 0 < format_of(connection) < FORMAT:  # It goes with the transaction, since a writer may migrate.
            connection.execute("CREATE TEMP VIEW event_blocks AS SELECT * FROM main.events")
        yield
    finally:
        connection.rollback()


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, timeout=2, isolation_level=None, check_same_thread=False, uri=True)
    connection.create_function("has_words", 2, has_words, deterministic=True)
    return connection


def _has_tables(connection: sqlite3.Connection, path: Path) -> bool:
    query = "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_schema)"
    application, version, tables = _when_free(connection, query, lambda seconds: seconds < 60).fetchall()[0]
    if (tables or application) and application != APPLICATION_ID:
        connection.close()
        raise RevtideError(f"{path} is another program's database, not a revtide store")
    if version > FORMAT:
        connection.close()
        raise RevtideError(
            f"{path} has format {version}, from a later revtide; this one reads up to {FORMAT}"
        )
    return bool(tables)


def _when_free(
    connection: sqlite3.Connection, statement: str, keep_waiting: Callable[[float], bool]
) -> sqlite3.Cursor:
    began, told = time.monotonic(), False
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            waited = time.monotonic() - began
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or not keep_waiting(waited):
                raise
            if waited > 5 and not told:
                logger.warning("waiting for another process that is writing to the store")
                told = True
            time.sleep(0.02)
