"""Finds the files of a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from revtide.mail.archives import Unreadable

_NEVER_MAIL = {".git", "__MACOSX"}


def files_under(path: Path) -> Iterator[Path | Unreadable]:
    """The path itself, or every regular file below it, by name. A folder is entered once, however linked."""
    if not os.path.isdir(path):
        yield path
        return
    failures: list[OSError] = []
    seen = {os.path.realpath(path)}
    for folder, folders, names in os.walk(path, onerror=failures.append, followlinks=True):
        # A Maildir's tmp holds mail that is still being written.
        skipped = _NEVER_MAIL | {"tmp"} if "cur" in folders and "new" in folders else _NEVER_MAIL
        folders[:] = [name for name in sorted(folders) if name not in skipped and _is_new(folder, name, seen)]
        for name in sorted(names):
            file = Path(folder, name)
            if os.path.isfile(file) or not os.path.exists(file):  # Opening a pipe would wait for ever.
                yield file
    for failure in failures:
        yield Unreadable(str(failure.filename), failure.strerror or str(failure))


def _is_new(parent: str, name: str, seen: set[str]) -> bool:
    known = len(seen)
    seen.add(os.path.realpath(os.path.join(parent, name)))
    return len(seen) > known
