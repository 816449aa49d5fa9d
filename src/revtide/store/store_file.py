"""What can happen to the store's file behind SQLite's back. An open connection notices none of it."""

import os
from pathlib import Path

from revtide.support.errors import UnavailableError


class StoreFile:
    """Make it while a connection is open."""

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
