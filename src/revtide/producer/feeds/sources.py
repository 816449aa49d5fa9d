"""What every kind of source offers, and which kind a word names."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple, Protocol, TypeVar

from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.paths import Files, FollowedPath
from revtide.producer.intake.files import STANDARD_INPUT
from revtide.settings import Settings
from revtide.support.errors import RevtideError

T = TypeVar("T")

_HOST_AND_PORT = re.compile(r"(?i)\w+://(?:\[([0-9a-f:]+)\]|([\w.-]+)):([0-9]{1,5})/?")


class OutageError(RevtideError):
    """A source did not answer as it should, and may well next time. Any other error points to a mistake."""


@dataclass(frozen=True)
class Context:
    """What the feeds of one process share."""

    settings: Settings
    follow: bool
    start: Callable[["Feed"], None]
    """Runs one more feed beside the others, unless one of that name is running."""
    _shared: dict[type, Any] = field(default_factory=dict)

    def shared(self, kind: type[T]) -> T:
        """The one object of this class, such as a server's quota."""
        one: T = self._shared.get(kind) or self._shared.setdefault(kind, kind())
        return one


class Feed(Protocol):
    name: str
    """For messages and the cursor. It holds no secret."""
    unit: str
    """What the account counts: "mail", for most."""

    async def check(self) -> None:
        """Raise RevtideError if the source cannot be used. Nothing is taken."""

    async def run(self, outlet: Outlet) -> None:
        """Take what is there and, when following, what arrives until the outlet is stopped.

        After a failure it is called again, and goes on from its cursor.
        """


def host_and_port(source: str) -> tuple[str, int] | None:
    """Of a source on which revtide listens, as ``lmtp://[::1]:2003``."""
    match = _HOST_AND_PORT.fullmatch(source)
    return (match[1] or match[2], int(match[3])) if match and 0 < int(match[3]) < 65536 else None


def near_names(name: str, known: Iterable[str], prefix: str = "") -> str:
    """The end of a message about a name that does not exist."""
    spellings = {one.lower(): one for one in known}
    near = [prefix + spellings[one] for one in difflib.get_close_matches(name.lower(), spellings, 3)]
    return f"; did you mean {' or '.join(near)}?" if near else ""


class SourceKind(NamedTuple):
    pattern: str
    module: str
    """Has ``feed_for(source, context)``. It is loaded only when needed, and its library with it."""
    endless: bool = False


# A saved archive is often named after its list; if it is missing, that is no reason to ask a server.
_FILE_ENDING = r"\.(mbox|mbx|eml|txt|html?|gz|tgz|bz2|xz|zst|zip|tar)$"

SOURCE_KINDS = (
    SourceKind(r"asf:", "ponymail"),
    SourceKind(r"github:", "github"),
    SourceKind(r"webhook:", "webhook", endless=True),
    SourceKind(r"imaps?:", "imap"),
    SourceKind(r"lmtp(\+unix)?:", "lmtp", endless=True),
    SourceKind(rf"https?://|lists\.apache\.org/|(?!.*{_FILE_ENDING})[\w.+-]+@[\w-]+(\.[\w-]+)+$", "ponymail"),
)


def kind_of(source: str) -> SourceKind | None:
    """None for a path. A file that exists is a file, whatever its name looks like."""
    if os.path.lexists(source):
        return None
    for kind in SOURCE_KINDS:
        if re.match(kind.pattern, source, re.IGNORECASE):
            return kind
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", source):  # The rest may hold a password.
        raise RevtideError(
            f"{scheme[0]} is no kind of source: "
            "use a path, a list, asf:PROJECT, github:OWNER/REPO, imaps://, lmtp:// or webhook://"
        )
    return None


def endless(sources: Sequence[str]) -> bool:
    """Whether one of these makes sense only when following."""
    return any(kind and kind.endless for kind in map(kind_of, sources))


def feeds_for(sources: Sequence[str], context: Context) -> list[Feed]:
    feeds: list[Feed] = []
    paths: list[str] = []
    for source in sources:
        if not source.strip():
            raise RevtideError("a source is empty: is a variable not set?")
        if kind := kind_of(source):
            feeds.append(import_module(f"revtide.producer.feeds.{kind.module}").feed_for(source, context))
        elif context.follow and source != STANDARD_INPUT:
            feeds.append(FollowedPath(_expanded(source)))
        else:
            paths.append(_expanded(source))
    distinct = {feed.name: feed for feed in feeds}
    return [*distinct.values(), *([Files(paths)] if paths else [])]


def _expanded(path: str) -> str:
    """No shell has seen a path from the config file."""
    return path if os.path.lexists(path) else os.path.expanduser(path)
