"""Opens the SQLite file, holds its transactions, and explains its failures."""

import asyncio
import logging
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import NoneType
from typing import TypeVar

from zstandard import ZstdError

from revtide.store.compression import unpacked
from revtide.store.rows import has_words
from revtide.store.schema import APPLICATION_ID, FORMAT, format_of, make_tables
from revtide.support.errors import RevtideError, UnavailableError

_PAGE_BYTES = 8192
"""Rows and blocks take a kilobyte or two, and would leave much of each smaller page empty."""
_PASSING = tuple(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "FULL", "IOERR", "PROTOCOL", "READONLY"))

T = TypeVar("T")
logger = logging.getLogger(__name__)

if sys.version_info < (3, 12):  # It would search for an adapter each time, which takes longer than the write.
    sqlite3.register_adapter(NoneType, lambda _: None)
    sqlite3.register_adapter(bytes, bytes)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except ZstdError:
        raise damaged(path, "a value cannot be read") from None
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
    advice = "run `revtide ingest` or `revtide init` first, or name one with --db"
    return RevtideError(f"there is no store at {path}: {advice}")


def open_file(path: Path) -> sqlite3.Connection | None:
    """None if nothing was ever stored there."""
    if not path.exists():
        return None
    connection = _connect(path.absolute().as_uri() + ("?immutable=1" if is_frozen(path) else "?mode=rw"))
    if _has_tables(connection, path):
        return connection
    connection.close()
    return None


def open_existing(path: Path) -> sqlite3.Connection:
    if not (connection := open_file(path)):
        raise no_store(path)
    return connection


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
        if not (connection := connection or open_file(self._path)):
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
            make_tables(connection)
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
        make_tables(connection)
    return connection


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
    connection.create_function("unpacked", 1, lambda stored: stored and unpacked(stored), deterministic=True)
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


class StoreFile:
    """What can happen to the file behind SQLite's back. Make it while a connection is open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._identities = {file: found for file in (path, log_of(path)) if (found := identity_of(file))}

    def refuse_if_gone(self) -> None:
        for file, identity in self._identities.items():
            if (found := identity_of(file)) != identity or (file == self.path and not file.stat().st_size):
                what = "the store" if file == self.path else "the store's write-ahead log"
                raise UnavailableError(
                    f"{what} {file} was {'replaced' if found else 'removed'}: put it back, or restart revtide"
                )


def refuse_if_read_only(path: Path) -> None:
    if not _is_writable(path):
        raise UnavailableError(f"the store {path} is read-only")


def is_frozen(path: Path) -> bool:
    """Whether nobody has it open, and this user could not make the files that SQLite keeps beside it."""
    return path.exists() and not (
        log_of(path).exists() or (_is_writable(path) and _is_writable(path.resolve().parent))
    )


def _is_writable(path: Path) -> bool:
    """Root could write to anything, but means the same by ``chmod a-w`` as anyone."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def log_of(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")


def identity_of(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


class StoreThread:
    """SQLite blocks, so each sink and each subscriber has a thread of its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stopping = False
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="store")

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._executor.submit(explained(self.path)(work)))

    def check(self) -> None:
        """Long work calls this, so that Ctrl-C does not have to wait for it."""
        if self.stopping:
            raise UnavailableError(f"the store {self.path} was closed")

    async def close(self, last: Callable[[], object]) -> None:
        self.stopping = True
        closed = self._executor.submit(explained(self.path)(last))
        self._executor.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closed))
