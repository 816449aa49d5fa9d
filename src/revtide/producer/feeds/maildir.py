"""Follows a Maildir and its sub-folders. A mail is whole once it is in new/ or cur/, and is left there."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from revtide.mail.limits import MAX_MAIL_BYTES
from revtide.producer.feeds.outlet import Cursor
from revtide.producer.intake import Outcome, Unreadable, read_mail

OVERLAP_NS = 60 * 10**9
"""A mail that arrives during a scan can be missed by it, though it is older than another that is found."""
REMEMBER_MAILS = 5000
CURSOR_EVERY = 2000
COARSE_NS = 2 * 10**9
"""Some file systems show no second change of a folder within this time."""


class MaildirCursor(Cursor):
    """Every name would not fit. The kernel's change time tells arrival, even of a file moved in."""

    changed_ns: int = 0
    latest: dict[str, int] = {}  # noqa: RUF012  (pydantic copies it)
    """The mails taken within the overlap: a hash of the name, and the change time."""
    folders: dict[str, int] = {}  # noqa: RUF012
    """The inode of each. In a folder that is not among these, old files are new to us."""


def is_maildir(path: Path) -> bool:
    return (path / "new").is_dir() or (path / "cur").is_dir()


class MaildirScanner:
    def __init__(self, root: Path, saved: MaildirCursor | None) -> None:
        self._root, self._cursor = root, saved or MaildirCursor()
        self._seen: set[str] | None = None
        """Names as far as the flags, which change. None until the first scan, which goes by the cursor."""
        self._stamps: dict[Path, int] = {}
        self._unreadable: set[str] = set()

    def close(self) -> None:
        """It holds nothing open."""

    def is_there(self) -> bool:
        return is_maildir(self._root)

    def changed(self) -> bool:
        before, self._stamps = self._stamps, {folder: folder.stat().st_ctime_ns for folder in self._folders()}
        just_now = any(abs(time.time_ns() - stamp) < COARSE_NS for stamp in self._stamps.values())
        return just_now or before != self._stamps

    def news(self) -> Iterator[Outcome | Cursor]:
        """Oldest first, so that a cursor stands for everything before it."""
        folders = {_hash(str(folder)): folder.stat().st_ino for folder in self._stamps}
        arrivals = sorted(self._arrivals(folders))
        for number, (changed_ns, name, path) in enumerate(arrivals, 1):
            yield from self._read(name, path, changed_ns)
            if number % CURSOR_EVERY == 0 and (folders == self._cursor.folders or not self._cursor.folders):
                yield self._checkpoint(folders)
        if arrivals or folders != self._cursor.folders:
            yield self._checkpoint(folders)

    def _folders(self) -> list[Path]:
        """new/ before cur/, so that a mail which a reader moves during a scan is found at least once."""
        maildirs = [self._root, *sorted(Path(entry) for entry in os.scandir(self._root) if entry.is_dir())]
        return [one / part for one in maildirs for part in ("new", "cur") if (one / part).is_dir()]

    def _arrivals(self, folders: dict[str, int]) -> list[tuple[int, str, Path]]:
        cursor, before = self._cursor, self._seen
        if cursor.changed_ns > time.time_ns() + OVERLAP_NS:  # The clock was set back.
            cursor.changed_ns = 0
        self._seen = set()
        arrivals = []
        for folder in self._stamps:
            key = _hash(str(folder))
            resumed = before is None and cursor.folders.get(key) == folders[key]
            for entry in os.scandir(folder):
                name = f"{folder.parent.name}/{entry.name.partition(':')[0]}"
                if entry.name.startswith(".") or name in self._seen or not entry.is_file():
                    continue
                with suppress(FileNotFoundError):
                    if before is None or name not in before:
                        changed_ns = entry.stat().st_ctime_ns
                        old = changed_ns < cursor.changed_ns - OVERLAP_NS or _hash(name) in cursor.latest
                        if not (resumed and old):
                            arrivals.append((changed_ns, name, Path(entry)))
                    self._seen.add(name)
        return arrivals

    def _read(self, name: str, path: Path, changed_ns: int) -> Iterator[Outcome]:
        assert self._seen is not None
        try:
            with path.open("rb") as file:
                raw = file.read(min(os.fstat(file.fileno()).st_size, MAX_MAIL_BYTES) + 1)
        except OSError as error:
            self._seen.discard(name)  # A move, like a chmod, gives it a new change time.
            if not isinstance(error, FileNotFoundError) and name not in self._unreadable:
                self._unreadable.add(name)
                yield Unreadable(str(path), error.strerror or str(error))
            return
        yield from read_mail(raw, str(path))
        self._cursor.latest[_hash(name)] = changed_ns
        self._cursor.changed_ns = max(self._cursor.changed_ns, changed_ns)

    def _checkpoint(self, folders: dict[str, int]) -> MaildirCursor:
        cursor = self._cursor
        newest = list(cursor.latest.items())[-REMEMBER_MAILS:]
        cursor.latest = {key: stamp for key, stamp in newest if stamp >= cursor.changed_ns - OVERLAP_NS}
        cursor.folders = folders
        return cursor.model_copy(deep=True)


def _hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
