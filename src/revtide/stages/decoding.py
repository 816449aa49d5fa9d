"""From events to facts: applies the rules' renames, aliases and exclusions, and reads the text."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from zlib import crc32

from msgspec.structs import replace
from pydantic import ValidationError

from revtide.model.events import Event, witness_of
from revtide.model.kinds import COMMENTS
from revtide.model.records import EventRecord, ReadingRecord, decode_event
from revtide.model.rules import Rules
from revtide.stages.days import UNDATED
from revtide.stages.facts import NO_TIME, RANKS, WITNESS_BITS, WITNESSES, Fact
from revtide.stages.prose import ProseReader, digest_of

Copies = dict[str, list[Fact]]
"""Facts by pull request, before they are reconciled."""

_NOTHING = ReadingRecord(False, (), 0)


class FactReader:
    def __init__(self, rules: Rules) -> None:
        self.rules, self._read = rules, ProseReader(rules.endorsements).read
        self._renamed, self._aliases, self._excluded = rules.renamed_repos, rules.aliases, rules.excluded_ids
        self._is_bot = rules.is_bot

    def decode(
        self, values: Iterable[bytes], invalid: Callable[[int, ValidationError], None] | None = None
    ) -> Copies:
        """``invalid`` gets the position of each value that is not an event. Without it, that raises."""
        return self.gather(_decoded(values, invalid))

    def gather(self, events: Iterable[EventRecord | Event]) -> Copies:
        copies: Copies = {}
        for event in map(EventRecord.of, events):
            if event.target == "pull_request" and (found := self.fact_of(event)):
                key, fact = found
                if key in copies:
                    copies[key].append(fact)
                else:
                    copies[key] = [fact]
        return copies

    def reading_of(self, event: EventRecord) -> ReadingRecord | None:
        """What must stay of the event's text, if that is dropped, for the facts to be the same."""
        return event.reading or (self._read(event.text, event.kind) if event.text else None)

    def fact_of(self, event: EventRecord) -> tuple[str, Fact] | None:
        """With its key under the repository's present name. None if the rules leave the event out."""
        name, repo, kind, text = event.id, event.repo, event.kind, event.text
        if repo in self._renamed:
            name, repo = self.rules.renamed_id(name), self._renamed[repo]
        if name in self._excluded:
            return None
        if self._aliases or event.reading or event.reviewer or event.status:
            event = event.with_logins(self._main_login)
        actor, key, reading = event.actor.lower(), f"{repo}#{event.number}", event.reading or _NOTHING
        if text and not event.reading:
            if self._is_bot(actor):  # A bot neither endorses nor asks, and its texts are long.
                reading = ReadingRecord(
                    False, (), len(text), digest=digest_of(text) if kind in COMMENTS else 0
                )
            else:
                reading = self._read(text, kind)
                if self._aliases and reading.mentions:
                    reading = replace(event, reading=reading).with_logins(self._main_login).reading or reading
        if kind == "comment" and event.url and "#pullrequestreview-" in event.url:
            kind = "reviewed"  # Stored events of GitHub's mail can give a review's summary as a comment.
            name = name.replace("/comment/", "/reviewed/")
        day, time, told = event.day, event.time, event.provenance
        return key, Fact(
            day.toordinal() if day else UNDATED,
            int(time.timestamp()) if time else NO_TIME,
            RANKS.get(kind, 0),
            name.removeprefix(key),
            kind,
            actor,
            event.path,
            event.title,
            event.title_cut,
            _source(told.format, told.list) if told else WITNESS_BITS["other"],
            told.parser if told and time else 0,  # What has no time is a listing, which cuts its texts.
            reading.digest,
            reading.length,
            reading.form,
            "endorses" if reading.endorses else reading.tone,
            reading.reports_change,
            reading.mentions,
            reading.mentions if reading.asks is None else reading.asks,
            event.review_id,
            int(event.edited_at.timestamp()) if event.edited_at else 0,
            event.actor_is_bot,
            event.reviewer,
            event.status,
            None if repo == event.repo else event.repo,
        )

    def _main_login(self, login: str) -> str:
        return self._aliases.get(login.lower(), login.lower())


def _decoded(
    values: Iterable[bytes], invalid: Callable[[int, ValidationError], None] | None
) -> Iterator[EventRecord]:
    for position, value in enumerate(values):
        try:
            yield decode_event(value)
        except ValidationError as error:
            if invalid is None:
                raise
            invalid(position, error)


@lru_cache(2**12)
def _source(provenance_format: str, list_id: str | None) -> int:
    return crc32((list_id or "").lower().encode()) & ~WITNESSES | WITNESS_BITS[witness_of(provenance_format)]
