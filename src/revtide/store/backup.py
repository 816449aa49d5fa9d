"""Copies a store that may be in use, and finds damage in one."""

import os
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import cramjam
import msgspec

from revtide.store.database import damaged, explained, log_of, no_store, open_file, snapshot
from revtide.store.log import Log, is_whole
from revtide.store.rows import unpacked
from revtide.support.errors import RevtideError

_ZSTANDARD = "x'28b52ffd'"


def check_store(path: Path) -> None:
    """Reads all of it, and raises RevtideError if any of it is damaged."""
    with explained(path), closing(_opened(path)) as connection:
        _check(connection, path)


def back_up(path: Path, target: Path) -> int:
    """Gives the number of events. The target is replaced only by a copy that is whole and on the disk."""
    target = target.resolve()
    draft = target.with_name(f"{target.name}.part")
    with explained(path), closing(_opened(path)) as store:
        _refuse_to_replace(target, path, _events_in(store))
        try:
            draft.unlink(missing_ok=True)
            draft.touch(path.stat().st_mode & 0o777 | 0o200)
        except OSError as error:
            raise RevtideError(f"cannot write {target}: {error.strerror}") from None
        try:
            _copy(store, draft, target)
            with closing(_opened(draft)) as copy:
                _check(copy, path)
                events = _events_in(copy)
                copy.execute("PRAGMA journal_mode = WAL")
            _sync(draft)
            draft.replace(target)
            _sync(target.parent)
        finally:
            draft.unlink(missing_ok=True)
    return events


def _copy(store: sqlite3.Connection, draft: Path, target: Path) -> None:
    """In one snapshot, and without the free pages, which can hold what was deleted."""
    try:
        store.execute("VACUUM INTO ?", [str(draft)])
    except sqlite3.OperationalError as error:
        raise RevtideError(f"cannot write {target}: {error}") from None


def _opened(path: Path) -> sqlite3.Connection:
    if not (connection := open_file(path)):
        raise no_store(path)
    return connection


def _events_in(connection: sqlite3.Connection) -> int:
    with snapshot(connection):
        return Log(connection).end()


def _refuse_to_replace(target: Path, path: Path, events: int) -> None:
    """Only an earlier backup may go. Two names that were swapped must not cost the store its mail."""
    if target.is_dir():
        raise RevtideError(f"{target} is a folder: name a file")
    if target.exists() and target.samefile(path):
        raise RevtideError(f"{target} is the store itself: give the backup another name")
    if log_of(target).exists():
        raise RevtideError(f"{target} is in use, or {log_of(target)} was left behind: give another name")
    with explained(target):
        if other := open_file(target):
            with closing(other):
                if _events_in(other) > events:
                    raise RevtideError(
                        f"{target} has more events than {path}: move it away, or give another name"
                    )


def _check(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite checks only its own structure, so the values are tried too."""
    with snapshot(connection):
        if (found := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise damaged(path, found.splitlines()[-1])
        try:
            if not all(
                is_whole(*block) for block in connection.execute("SELECT digest, value FROM event_blocks")
            ):
                raise damaged(path, "an event does not match its digest")
            for (part,) in connection.execute(
                f"SELECT value FROM parts WHERE substr(value, 1, 4) = {_ZSTANDARD}"
            ):
                cramjam.zstd.decompress(part)
            for (row,) in connection.execute("SELECT value FROM rows WHERE value NOT NULL"):
                msgspec.json.decode(unpacked(row) or b"")
        except (cramjam.DecompressionError, zlib.error, msgspec.DecodeError, UnicodeError):
            raise damaged(path, "a value cannot be read") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
