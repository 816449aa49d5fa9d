"""Copies a store that may be in use, and finds damage in one."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import msgspec

from revtide.store.compression import unpacked
from revtide.store.database import damaged, explained, log_of, open_existing, open_file, snapshot
from revtide.store.log import Log, is_whole
from revtide.store.schema import STORE_ID
from revtide.support.errors import RevtideError


def check_store(path: Path) -> None:
    """Reads all of it, and raises RevtideError if any of it is damaged."""
    with explained(path), closing(open_existing(path)) as connection:
        _check(connection, path)


def back_up(path: Path, target: Path) -> int:
    """Gives the number of events. The target is replaced only by a copy that is whole and on the disk."""
    target = target.resolve()
    draft = target.with_name(f"{target.name}.part")
    with explained(path), closing(open_existing(path)) as store:
        _refuse_to_replace(target, path, store)
        try:
            draft.unlink(missing_ok=True)
            draft.touch(path.stat().st_mode & 0o777 | 0o200)
        except OSError as error:
            raise RevtideError(f"cannot write {target}: {error.strerror}") from None
        try:
            _copy(store, draft, target)
            with closing(open_existing(draft)) as copy:
                _check(copy, path)
                with snapshot(copy):
                    events = Log(copy).end()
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


def _refuse_to_replace(target: Path, path: Path, store: sqlite3.Connection) -> None:
    """Only this store's own past may go. A name in the wrong place must not cost any store its mail."""
    if target.is_dir():
        raise RevtideError(f"{target} is a folder: name a file")
    if target.exists() and target.samefile(path):
        raise RevtideError(f"{target} is the store itself: give the backup another name")
    if log_of(target).exists():
        raise RevtideError(f"{target} is in use, or {log_of(target)} was left behind: give another name")
    with explained(target):
        if other := open_file(target):
            with closing(other), snapshot(other), snapshot(store):
                if not _is_past_of(other, store):
                    raise RevtideError(
                        f"{target} is a store, and no earlier backup of {path}: give the copy another name,"
                        " or name the store to copy with --db"
                    )


def _is_past_of(other: sqlite3.Connection, store: sqlite3.Connection) -> bool:
    """Formats 1 and 2 have no id, so their last block alone must tell."""
    query = "SELECT seq, key, day FROM event_blocks WHERE seq = ?"
    last, its_id = [Log(other).end()], Log(other).cursor(STORE_ID)
    if other.execute(query, last).fetchall() != store.execute(query, last).fetchall():
        return False
    return its_id == Log(store).cursor(STORE_ID) or (its_id is None and last != [0])


def _check(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite checks only its own structure, so the values are tried too. Call it inside ``explained``."""
    with snapshot(connection):
        if (found := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise damaged(path, found.splitlines()[-1])
        try:
            if not all(
                is_whole(*block) for block in connection.execute("SELECT digest, value FROM event_blocks")
            ):
                raise damaged(path, "an event does not match its digest")
            for (part,) in connection.execute("SELECT value FROM parts"):
                unpacked(part)
            for (row,) in connection.execute("SELECT value FROM rows WHERE value NOT NULL"):
                msgspec.json.decode(unpacked(row))
        except (msgspec.DecodeError, UnicodeError):
            raise damaged(path, "a value cannot be read") from None


def _sync(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
