"""Follows an mbox that a mail server appends to, through rotation and truncation."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from revtide.mail.mbox import FROM_LINE, split_mbox
from revtide.model.rejected import Rejected
from revtide.producer.feeds.outlet import Cursor
from revtide.producer.intake import Outcome, read_mail, read_path

SAMPLE_BYTES = 4096
QUIET_SECONDS = 1.0
"""How long the file must rest before its last mail is taken, for a writer that takes no lock."""
DOUBTFUL_SECONDS = 30.0
"""The same, where that mail does not look finished."""
STALE_LOCK_SECONDS = 600


class MboxCursor(Cursor):
    offset: int = 0
    """Everything before it has been taken."""
    last_mail: int = 0
    """Where the mail that ends there starts, in case it proves to have been unfinished."""
    fingerprint: str = ""
    """Of the file's start and of what precedes the offset: it knows the file again under any name."""
    inode: int = 0
    modified_ns: int = 0


class MboxTail:
    def __init__(self, path: Path, saved: MboxCursor | None) -> None:
        self._path, self._cursor = path, saved
        self._file: BinaryIO = path.open("rb")
        """Kept open, so that it can be read to its end wherever it is moved."""
        self._finished: tuple[int, int] | None = None
        """The size and change time at which nothing was left to take."""

    def close(self) -> None:
        self._file.close()

    def is_there(self) -> bool:
        return self._path.exists()

    def changed(self) -> bool:
        state = os.fstat(self._file.fileno())
        return (state.st_size, state.st_ctime_ns) != self._finished or self._replaced()

    def news(self) -> Iterator[Outcome | Cursor]:
        state = os.fstat(self._file.fileno())
        if self._cursor is None or not _continues(self._file, self._cursor):
            if self._cursor:
                yield from self._rotated_away(self._cursor)
            self._cursor = _cursor_at(self._file, 0, 0, state)
            yield self._cursor
        for item in _mails(self._file, self._path, self._cursor, final=False):
            self._cursor = item if isinstance(item, MboxCursor) else self._cursor
            yield item
        self._finished = (state.st_size, state.st_ctime_ns) if self._cursor.offset == state.st_size else None
        if self._replaced() and _rested(self._file) >= QUIET_SECONDS and not _is_locked(self._file):
            yield from _mails(self._file, self._path, self._cursor, final=True)
            self._file.close()
            self._file, self._cursor, self._finished = self._path.open("rb"), None, None

    def _replaced(self) -> bool:
        try:
            return not os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
        except FileNotFoundError:
            return False

    def _rotated_away(self, cursor: MboxCursor) -> Iterator[Outcome]:
        """The mail that reached the file after the cursor, and left with it while nobody was looking."""
        rotated = re.compile(rf"{re.escape(self._path.name)}[.-](old|[0-9][0-9-]*)(\.(gz|bz2|xz|zst))?")
        for entry in sorted(os.scandir(self._path.parent), key=lambda entry: entry.name):
            named = rotated.fullmatch(entry.name)
            if entry.name == self._path.name or not entry.is_file():
                continue
            if not (named or entry.inode() == cursor.inode) or entry.stat().st_mtime_ns < cursor.modified_ns:
                continue
            with open(entry, "rb") as file:
                if cursor.offset and _continues(file, cursor):
                    mails = _mails(file, Path(entry), cursor, final=True)
                    yield from (item for item in mails if not isinstance(item, Cursor))
                elif named:
                    yield from read_path(Path(entry))


def _mails(file: BinaryIO, path: Path, cursor: MboxCursor, *, final: bool) -> Iterator[Outcome | Cursor]:
    """Each whole mail after the cursor. Unless ``final``, the last may still be being written."""
    state = os.fstat(file.fileno())
    if not (ahead := os.pread(file.fileno(), SAMPLE_BYTES, cursor.offset).lstrip(b"\r\n")):
        return
    if b"\n" not in ahead and len(ahead) < SAMPLE_BYTES and b"From ".startswith(ahead[:5]):
        return
    start = cursor.offset if FROM_LINE.match(ahead) else cursor.last_mail
    held: tuple[int, bytes] | None = None
    with open(os.dup(file.fileno()), "rb") as stream:  # An earlier buffer may hold what has been replaced.
        stream.seek(start)
        for distance, raw in split_mbox(stream):
            if held:
                yield from read_mail(held[1], f"{path}, byte {held[0]}")
                yield _cursor_at(file, start + distance, held[0], state)
            held = start + distance, raw
    if held:
        outcomes = read_mail(held[1], f"{path}, byte {held[0]}")
        if final or _is_whole(file, path, state, outcomes):
            yield from outcomes
            yield _cursor_at(file, state.st_size, held[0], state)


def _is_whole(file: BinaryIO, path: Path, read_at: os.stat_result, outcomes: list[Outcome]) -> bool:
    """Whether the last mail is finished: nothing says so, but several things can say that it is not."""
    ending = os.pread(file.fileno(), 4, max(read_at.st_size - 4, 0))
    plausible = ending.endswith((b"\n\n", b"\n\r\n")) and not any(isinstance(o, Rejected) for o in outcomes)
    if not ending.endswith(b"\n") or _rested(file) < (QUIET_SECONDS if plausible else DOUBTFUL_SECONDS):
        return False
    if _has_lock_file(path) or _is_locked(file):
        return False
    return os.fstat(file.fileno()).st_size == read_at.st_size


def _rested(file: BinaryIO) -> float:
    return abs(time.time() - os.fstat(file.fileno()).st_mtime)


def _has_lock_file(path: Path) -> bool:
    try:
        return time.time() - os.stat(f"{path}.lock").st_mtime < STALE_LOCK_SECONDS
    except OSError:
        return False


def _is_locked(file: BinaryIO) -> bool:
    import fcntl

    for lock in (fcntl.lockf, fcntl.flock):
        try:
            lock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            lock(file, fcntl.LOCK_UN)
        except (BlockingIOError, PermissionError):
            return True
        except OSError:
            continue  # This file system has no such lock, so no writer holds one.
    return False


def _fingerprint(file: BinaryIO, offset: int) -> str:
    size = min(offset, SAMPLE_BYTES)
    samples = (os.pread(file.fileno(), size, start) for start in (0, offset - size))
    return hashlib.sha256(b"".join(samples)).hexdigest()[:20]


def _cursor_at(file: BinaryIO, offset: int, last_mail: int, state: os.stat_result) -> MboxCursor:
    return MboxCursor(
        offset=offset,
        last_mail=last_mail,
        fingerprint=_fingerprint(file, offset),
        inode=state.st_ino,
        modified_ns=state.st_mtime_ns,
    )


def _continues(file: BinaryIO, cursor: MboxCursor) -> bool:
    if not cursor.offset:
        return os.fstat(file.fileno()).st_ino == cursor.inode
    return _fingerprint(file, cursor.offset) == cursor.fingerprint
