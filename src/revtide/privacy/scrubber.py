"""Takes forgotten people, and on request all text, out of whatever is to be stored.

The same code cleans what is stored and what arrives later, so that the two still merge.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace
from pydantic import ValidationError

from revtide.model.events import MAX_TEXT, MAX_TITLE, Event
from revtide.model.records import EventRecord, decode_event
from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.privacy.ids import EventId, cleaned_id
from revtide.privacy.register import Register, is_anonymous
from revtide.privacy.texts import OMITTED, QUOTATION, letters, own_words, texts_in
from revtide.stages.decoding import FactReader

_MENTION = re.compile(r"@(?<![A-Za-z0-9]@)([A-Za-z0-9_.-]{1,65}(?:\[bot\])?)")
_END_OF_LOGIN = re.compile(r"(?![A-Za-z0-9]|[-_][A-Za-z0-9])")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_REMEMBERED_THREADS, _REMEMBERED_LETTERS = 500, 50_000

QuotationTest = Callable[[str, str], bool]
"""Of a pull request's key and a quotation there: whether that must go."""


class Scrubber:
    def __init__(self, register: Register, rules: Rules, *, drop_text: bool = False) -> None:
        """The rules give the phrases with which a text is read before it goes."""
        self.register, self._rules, self._drop_text = register, rules, drop_text
        self._heard: dict[str, str] = {}
        """By pull request, the latest last, the words of people who are not forgotten."""

    def events(self, events: Sequence[Event | EventRecord]) -> list[EventRecord]:
        """Of those that arrive. A quotation stays only if its words were just heard from somebody else.

        It may come before what it quotes, and a forgotten person's earlier words are gone, so nothing
        else can show that it is not theirs.
        """
        records = list(map(EventRecord.of, events))
        if not (self.register.logins or self._drop_text):
            return records
        if not self._drop_text:
            self._hear(records)
        return [self.event(record, self._may_be_theirs) for record in records]

    def records(self, values: list[bytes]) -> list[bytes]:
        """Of those that are stored, where any program may write. What is no event stays as it is."""
        return list(map(self._record, values)) if self.register.logins or self._drop_text else values

    def event(self, event: EventRecord, omits: QuotationTest | None = None) -> EventRecord:
        """The very same object if nothing in it has to go. Unless told, only registered quotations do."""
        cleaned = self._without_people(event, omits or self._is_registered) if self.register.logins else event
        if self._drop_text:
            cleaned = replace(cleaned, text=None)
        if cleaned.text != event.text:
            cleaned = replace(cleaned, reading=self._reader.reading_of(event))
        if any(map(self.register.anonymous_for, cleaned.logins())):
            cleaned = cleaned.with_logins(lambda login: self.register.anonymous_for(login) or login)
        return event if cleaned == event else cleaned

    def id_of(self, event: EventRecord) -> str:
        """That of a review request names the reviewer, whoever made it."""
        is_theirs = self.register.anonymous_for(event.actor) is not None and not event.reviewer
        return cleaned_id(event.id, self.register, is_theirs=is_theirs) if self.register.logins else event.id

    def rejected(self, rejected: Sequence[Rejected]) -> list[Rejected]:
        """Nobody can tell which part of such input is a person's, or is a comment. So all of it goes."""
        kept = [one for one in rejected if not self._is_named_in(one.raw)]
        return [one.withheld() for one in kept] if self._drop_text else kept

    def must_go(self, raw: bytes) -> bool:
        """Of stored input that could not be read."""
        return not Rejected(raw, "", "").is_withheld if self._drop_text else self._is_named_in(raw)

    def cursors(self, cursors: Mapping[str, str]) -> Mapping[str, str]:
        """A feed's notes can quote a server or hold a Message-ID. The source's own name must stay."""
        if not self.register.logins:
            return cursors
        return {name: self._cursor(name, text) for name, text in cursors.items()}

    def _is_named_in(self, raw: bytes) -> bool:
        if not self.register.logins or Rejected(raw, "", "").is_withheld:
            return False
        return any(map(self.register.is_named_in, texts_in(raw)))

    def _cursor(self, name: str, text: str) -> str:
        def cleaned(found: re.Match[str]) -> str:
            is_quotation = (" " in found[1] or "@" in found[1]) and found[1] not in name
            pieces = re.split(r"(\\u[0-9a-fA-F]{4}|\\.)", found[0]) if is_quotation else ["", found[0]]
            return "".join(one if at % 2 else self.register.masked(one) for at, one in enumerate(pieces))

        return _JSON_STRING.sub(cleaned, text)

    def _record(self, value: bytes) -> bytes:
        with suppress(ValidationError):
            if (cleaned := self.event(event := decode_event(value))) is not event:
                return cleaned.json()
        return value

    def _without_people(self, event: EventRecord, omits: QuotationTest) -> EventRecord:
        """But for the fields that hold logins."""
        is_theirs = self.register.anonymous_for(event.actor) is not None
        text, told = None if is_theirs else event.text, event.provenance
        if text and ">" in text:
            text = QUOTATION.sub(lambda found: OMITTED if omits(event.key, found[0]) else found[0], text)
        if text and (masked := self._without_mentions(text)) != text:
            # Beside an id that hashes it, the rest of the text would let anyone try logins in the gap.
            text = None if EventId.of(event.id).hashes_the_text else masked
        if told and told.message_id and (is_theirs or self.register.is_named_in(told.message_id)):
            told = replace(told, message_id=None)
        return replace(
            event,
            id=self.id_of(event),
            title=event.title and self._without_mentions(event.title)[:MAX_TITLE],
            text=text and text[:MAX_TEXT],
            provenance=told,
        )

    def _hear(self, events: Sequence[EventRecord]) -> None:
        heard = self._heard
        for key in list(heard)[:-_REMEMBERED_THREADS]:
            del heard[key]
        for event in events:
            if event.text and not (self.register.anonymous_for(event.actor) or is_anonymous(event.actor)):
                heard[event.key] = heard.pop(event.key, "")[-_REMEMBERED_LETTERS:] + own_words(event.text)

    def _is_registered(self, key: str, quotation: str) -> bool:
        return self.register.quotation_entry(key, quotation) in self.register.quotations

    def _may_be_theirs(self, key: str, quotation: str) -> bool:
        heard = self._heard.get(key, "")
        is_heard = all(letters(line) in heard for line in quotation.split("\n"))
        return not is_heard or self._is_registered(key, quotation)

    def _without_mentions(self, text: str) -> str:
        """Also in quotations and code, where a mention asks nobody."""
        return _MENTION.sub(self._mention, text) if "@" in text else text

    def _mention(self, found: re.Match[str]) -> str:
        name = found[1]
        for end in reversed([place.start() for place in _END_OF_LOGIN.finditer(name, 1)]):
            if anonymous := self.register.anonymous_for(name[:end]):
                return f"@{anonymous}{name[end:]}"
        return found[0]

    @cached_property
    def _reader(self) -> FactReader:
        return FactReader(self._rules)


def cleaned_rules(rules: Rules, register: Register) -> Rules:
    """Without the forgotten, whom a settings file may go on naming.

    They fit the cleaned events as these did the old. A bot needs no entry: its new login marks it.
    """
    if not register.logins:
        return rules

    def present(login: str) -> str:
        return register.anonymous_for(login) or login

    def present_id(event_id: str) -> str:
        is_theirs = EventId.of(event_id).entry_in(register) in register.places
        return cleaned_id(event_id, register, is_theirs=is_theirs)

    changes = {
        "bot_logins": [login for login in rules.bot_logins if present(login) == login],
        "extra_bots": [login for login in rules.extra_bots if present(login) == login],
        "people": [
            present(one) for one in rules.people if present(one) == one or "[bot]" not in present(one)
        ],
        "aliases": {present(other): present(main) for other, main in rules.aliases.items()},
        "excluded_events": list(map(present_id, rules.excluded_events)),
    }
    return Rules.model_validate(rules.model_dump() | changes)
