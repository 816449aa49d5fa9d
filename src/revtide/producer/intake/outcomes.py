"""What can become of a mail or of a file, and the closing account of a run."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import msgspec

from revtide.mail.archives import Unreadable
from revtide.mail.formats.common import Ignored
from revtide.model.events import Event
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected
from revtide.support.text import counted

_decode_records = msgspec.json.Decoder(list[EventRecord]).decode

_NAMED = 50
"""So many rejected mails, and as many skipped files, are named. The rest are only counted."""


@dataclass(slots=True)
class Parsed:
    """The events of one mail. For a mail within a mail, the sender and the list are the outer mail's."""

    records: list[EventRecord]
    sender: str | None = None
    """The From address, in lower case."""
    list_id: str | None = None
    """In lower case and without brackets, as in ``dev.maven.apache.org``."""
    mails: int = 1
    """A bulk ingest joins neighbours that have one sender and list, so as not to handle each by itself."""

    @property
    def events(self) -> list[Event]:
        return [record.public() for record in self.records]

    def __reduce__(self) -> tuple[Callable[..., "Parsed"], tuple[object, ...]]:
        """Between processes, JSON is several times as fast as pickling each record."""
        return _unpickled, (msgspec.json.encode(self.records), self.sender, self.list_id, self.mails)


def _unpickled(records: bytes, sender: str | None, list_id: str | None, mails: int) -> Parsed:
    return Parsed(_decode_records(records), sender, list_id, mails)


Outcome = Parsed | Ignored | Rejected | Unreadable


class Account:
    """Counts outcomes, in memory that does not grow with the mail."""

    def __init__(self, unit: str = "mail") -> None:
        self.unit = unit
        self.parsed = self.ignored = self.rejected = self.events = 0
        self.unreadable: list[Unreadable] = []
        self._skipped = 0
        self._reasons: Counter[str] = Counter()
        self._rejections: list[str] = []
        self._skips: list[str] = []

    def add(self, outcome: Outcome) -> None:
        if isinstance(outcome, Parsed):
            self.parsed += outcome.mails
            self.events += len(outcome.records)
        elif isinstance(outcome, Rejected):
            self.rejected += 1
            _note(self._rejections, outcome.place, outcome.reason)
        elif not isinstance(outcome, Ignored):
            self.unreadable.append(outcome)
        elif outcome.place is None:
            self.ignored += 1
            self._reasons[outcome.reason] += 1
        else:
            self._skipped += 1
            _note(self._skips, outcome.place, outcome.reason)

    def lines(self) -> list[str]:
        """Places are other people's text: print these through ``revtide.support.text.harmless``."""
        mails = counted(
            self.parsed + self.ignored + self.rejected, self.unit, re.sub("y$", "ie", self.unit) + "s"
        )
        lines = [
            f"{mails}: {self.parsed:,} parsed, {self.ignored:,} ignored, {self.rejected:,} rejected; "
            + counted(self.events, "event"),
            *(f"  ignored, {reason}: {count:,}" for reason, count in self._reasons.most_common()),
            *_named("rejected", self._rejections, self.rejected),
            *_named("skipped", self._skips, self._skipped),
            *(f"  cannot read {file.place}: {file.reason}" for file in self.unreadable),
        ]
        if self.unit == "mail" and not self.events:
            lines.append("No events: the input holds no GitHub notification that revtide can read.")
        return lines


def _note(notes: list[str], place: str, reason: str) -> None:
    if len(notes) < _NAMED:
        notes.append(f"{place}: {reason}")


def _named(verb: str, notes: list[str], total: int) -> Iterator[str]:
    yield from (f"  {verb} {note}" for note in notes)
    if total > len(notes):
        yield f"  {verb} {total - len(notes):,} more"


__all__ = ["Account", "Ignored", "Outcome", "Parsed", "Rejected", "Unreadable"]
