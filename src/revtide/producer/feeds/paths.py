"""Sources that are paths: files, folders and standard input read once, and a mailbox that is followed."""

import errno
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from revtide.producer.feeds.handing_over import hand_over
from revtide.producer.feeds.maildir import MaildirCursor, MaildirScanner, is_maildir
from revtide.producer.feeds.mbox import MboxCursor, MboxTail
from revtide.producer.feeds.outlet import Cursor, Outlet
from revtide.producer.intake import input_size, read_path
from revtide.producer.intake.files import STANDARD_INPUT, split_sources
from revtide.producer.intake.parallel import parse_in_parallel
from revtide.support.errors import RevtideError
from revtide.support.waiting import LOOK_SECONDS, in_thread, pause

log = logging.getLogger(__name__)

T = TypeVar("T")

STALLED = "its file system does not answer"
GONE = "the mailbox is no longer there"


class Files:
    """All the paths of one command, as one feed: a thousand small files still make large batches."""

    unit = "mail"

    def __init__(self, paths: Sequence[str]) -> None:
        self.name = ", ".join(paths[:3]) + (f" and {len(paths) - 3:,} more" if paths[3:] else "")
        self.advance: Callable[[int], None] | None = None
        """Is told the bytes read, from another thread."""
        self._paths = paths

    def size(self) -> int | None:
        return input_size(self._paths)

    async def check(self) -> None:
        """One usable path is enough. The others are named in the account."""
        for path in self._paths:
            if path == STANDARD_INPUT or os.access(path, os.R_OK):
                return
        numbers = {errno.EACCES if os.path.exists(path) else errno.ENOENT for path in self._paths}
        raise RevtideError(", or ".join(map(os.strerror, sorted(numbers))))

    async def run(self, outlet: Outlet) -> None:
        with ExitStack() as helpers:
            await hand_over(parse_in_parallel(split_sources(self._paths, self.advance), helpers), outlet)


class FollowedPath:
    """An mbox or a Maildir. Anything else there is read once."""

    unit = "mail"

    def __init__(self, path: str) -> None:
        self.name = os.path.abspath(path)
        self._path = Path(self.name)

    async def check(self) -> None:
        await in_thread(partial(_is_unmade, self._path))

    async def run(self, outlet: Outlet) -> None:
        path, was_there = self._path, await outlet.cursor(Cursor) is not None
        if not was_there and not await _look(path.exists, outlet):
            log.warning("%s does not exist yet; waiting for it", self.name)
        while await _look(partial(_is_unmade, path), outlet):
            _report(outlet, is_there=not was_there)
            if not await pause(LOOK_SECONDS, outlet.stop):
                return
        if await _look(partial(is_maildir, path), outlet):
            await _follow(MaildirScanner(path, await outlet.cursor(MaildirCursor)), outlet)
        elif await _look(partial(_starts_as_mbox, path), outlet):
            await _follow(MboxTail(path, await outlet.cursor(MboxCursor)), outlet)
        else:
            log.warning("%s is neither a plain mbox nor a Maildir; reading it once", self.name)
            await hand_over(read_path(path), outlet)
            outlet.working()


def _is_unmade(path: Path) -> bool:
    """Missing, or a folder that may be about to become a Maildir. Raises RevtideError if it is unusable.

    A mail server makes the mailbox with the first mail, so only its folder must exist.
    """
    if not path.parent.is_dir():
        raise RevtideError(f"there is no folder {path.parent}")
    if not path.exists():
        return True
    if not os.access(path, os.R_OK):
        raise RevtideError("Permission denied")
    return path.is_dir() and all(entry.name == "tmp" for entry in path.iterdir())


async def _follow(mailbox: MboxTail | MaildirScanner, outlet: Outlet) -> None:
    with closing(mailbox):
        while True:
            changed, is_there = await _look(lambda: (mailbox.changed(), mailbox.is_there()), outlet)
            if changed:
                await hand_over(mailbox.news(), outlet, STALLED)
            _report(outlet, is_there=is_there)
            if not await pause(LOOK_SECONDS, outlet.stop):
                return


async def _look(at_the_disk: Callable[[], T], outlet: Outlet) -> T:
    with outlet.monitor.waiting(STALLED):
        return await in_thread(at_the_disk)


def _report(outlet: Outlet, *, is_there: bool) -> None:
    if is_there:
        outlet.working()
    elif outlet.failures:
        outlet.monitor.failed(GONE)
    else:
        outlet.failed(GONE, "waiting for it")


def _starts_as_mbox(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"From ".startswith(file.read(4096).lstrip()[:5])
