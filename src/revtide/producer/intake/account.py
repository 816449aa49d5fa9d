"""The closing account of a run."""

from collections import Counter
from collections.abc import Iterator

from revtide.producer.intake.outcomes import Ignored, Outcome, Parsed, Rejected, Unreadable
from revtide.support.text import counted

_NAMED = 50
"""So many rejected mails, and as many skipped files, are named. The rest are only counted."""


class Account:
    """Counts outcomes, in memory that does not grow with the mail."""

    def __init__(self) -> None:
        self.parsed = self.ignored = self.rejected = self.events = 0
        self.unreadable: list[Unreadable] = []
        self._skipped = 0
        self._reasons: Counter[str] = Counter()
        self._rejections: list[str] = []
        self._skips: list[str] = []

    def add(self, outcome: Outcome) -> None:
        if isinstance(outcome, Parsed):
            self.parsed += outcome.mails
            self.events += outcome.count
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
        mails = counted(self.parsed + self.ignored + self.rejected, "mail")
        return [
            f"{mails}: {self.parsed:,} parsed, {self.ignored:,} ignored, {self.rejected:,} rejected; "
            + counted(self.events, "event"),
            *(f"  ignored, {reason}: {count:,}" for reason, count in self._reasons.most_common()),
            *_named("rejected", self._rejections, self.rejected),
            *_named("skipped", self._skips, self._skipped),
            *(f"  cannot read {file.place}: {file.reason}" for file in self.unreadable),
            *(
                []
                if self.events
                else ["No events: the input holds no GitHub notification that revtide can read."]
            ),
        ]


def _note(notes: list[str], place: str, reason: str) -> None:
    if len(notes) < _NAMED:
        notes.append(f"{place}: {reason}")


def _named(verb: str, notes: list[str], total: int) -> Iterator[str]:
    yield from (f"  {verb} {note}" for note in notes)
    if total > len(notes):
        yield f"  {verb} {total - len(notes):,} more"
