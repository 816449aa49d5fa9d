"""Follows a path: an mbox or a Maildir. Anything else there is read once."""

import logging
import os
from pathlib import Path

from revtide.producer.feeds.feed import Context
from revtide.producer.feeds.maildir import follow_maildir, is_maildir
from revtide.producer.feeds.mbox import follow_mbox
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.read_once import hand_over
from revtide.producer.intake import read_path
from revtide.support.errors import RevtideError
from revtide.support.waiting import LOOK_SECONDS, pause

log = logging.getLogger(__name__)


def feed_for(source: str, _context: Context) -> "GrowingFeed":
    return GrowingFeed(Path(os.path.abspath(source)))


class GrowingFeed:
    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path

    async def check(self) -> None:
        """A mail server makes the mailbox with the first mail, so only its folder must exist."""
        if not self._path.parent.is_dir():
            raise RevtideError(f"there is no folder {self._path.parent}")
        if self._path.exists() and not os.access(self._path, os.R_OK):
            raise RevtideError("Permission denied")

    async def run(self, outlet: Outlet) -> None:
        await self.check()
        path = self._path
        if not path.exists():
            log.warning("%s does not exist yet; waiting for it", self.name)
        while _is_unmade(path):
            outlet.working()
            if not await pause(LOOK_SECONDS, outlet.stop):
                return
        if is_maildir(path):
            await follow_maildir(path, outlet)
        elif path.is_file() and _starts_as_mbox(path):
            await follow_mbox(path, outlet)
        else:
            log.warning("%s is neither a plain mbox nor a Maildir; reading it once", self.name)
            await hand_over(read_path(path), outlet)
            outlet.working()


def _is_unmade(path: Path) -> bool:
    """Missing, or a folder that may be about to become a Maildir."""
    return not path.exists() or (path.is_dir() and all(entry.name == "tmp" for entry in path.iterdir()))


def _starts_as_mbox(path: Path) -> bool:
    with path.open("rb") as file:
        return b"From ".startswith(file.read(4096).lstrip()[:5])
