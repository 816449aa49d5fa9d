"""What can become of a mail, or of a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from revtide.mail.archives import Unreadable
from revtide.mail.formats import Ignored
from revtide.model.events import Event, Packed
from revtide.model.rejected import Rejected


@dataclass(slots=True)
class Parsed:
    """The events of one mail. For a mail within a mail, the sender and the list are the outer mail's."""

    events: list[Event]
    sender: str | None = None
    """The From address, in lower case."""
    list_id: str | None = None
    """In lower case and without brackets, as in ``dev.maven.apache.org``."""
    packed: Sequence[Packed] = ()
    """In place of ``events``, where they were asked for as stores take them."""
    mails: int = 1
    """A bulk ingest joins neighbours that have one sender and list, so as not to handle each by itself."""

    @property
    def count(self) -> int:
        return len(self.events or self.packed)


Outcome = Parsed | Ignored | Rejected | Unreadable

__all__ = ["Ignored", "Outcome", "Parsed", "Rejected", "Unreadable"]
