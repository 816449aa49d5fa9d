"""What every kind of source offers."""

import asyncio
import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from revtide.producer.feeds.outlet import Outlet
from revtide.settings import Settings
from revtide.support.errors import RevtideError


class OutageError(RevtideError):
    """A source did not answer as it should, and may well next time. Any other error points to a mistake."""


@dataclass(frozen=True)
class Context:
    """What the feeds of one process share."""

    settings: Settings
    follow: bool
    start: Callable[["Feed"], None]
    """Runs one more feed beside the others, unless one of that name is running."""
    archive_turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held for each request to an archive, so that many lists still ask one at a time."""


class Feed(Protocol):
    name: str
    """For messages and the cursor. It holds no secret."""

    async def check(self) -> None:
        """Raise RevtideError if the source cannot be used. Nothing is taken."""

    async def run(self, outlet: Outlet) -> None:
        """Take what is there and, when following, what arrives until the outlet is stopped.

        After a failure it is called again, and goes on from its cursor.
        """


def near_names(name: str, known: Iterable[str], prefix: str = "") -> str:
    """The end of a message about a name that does not exist."""
    spellings = {one.lower(): one for one in known}
    near = [prefix + spellings[one] for one in difflib.get_close_matches(name.lower(), spellings, 3)]
    return f"; did you mean {' or '.join(near)}?" if near else ""
