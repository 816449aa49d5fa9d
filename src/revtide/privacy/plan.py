"""Works out what forgetting one person, or all text, takes, from a look at everything that is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from revtide.model.events import MAX_TEXT
from revtide.model.records import EventRecord, decode_event
from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.privacy.ids import EventId, starts_that_keep_order
from revtide.privacy.register import Register, is_anonymous, new_anonymous_login
from revtide.privacy.scrubber import Scrubber, cleaned_rules
from revtide.privacy.texts import Writings, texts_in
from revtide.stages.decoding import Copies, FactReader


class Plan:
    """Let it ``learn`` from every event, then ``see`` everything, and then ``finish``."""

    def __init__(self, login: str, register: Register, stored: Rules, own: Rules) -> None:
        """``stored`` are the rules of the results. The user's ``own`` only add aliases.

        With an empty login, it is all text that goes.
        """
        self._rules = stored = cleaned_rules(stored, register)
        known = register.anonymous_for(login) or login
        names = _same_person(known, [*stored.aliases.items(), *cleaned_rules(own, register).aliases.items()])
        names.discard("")
        plain = {name for name in names if not is_anonymous(name)}
        self.logins = sorted({login, *plain}) if login else []
        self.was_forgotten = known != login
        is_bot = stored.is_bot(stored.aliases.get(known, known))
        anonymous = min(names - plain) if names - plain else new_anonymous_login(is_bot=is_bot)
        self._register = register.with_person(plain, anonymous)
        self._before = Scrubber(register, stored)
        self._after = Scrubber(self._register, stored, drop_text=not login)
        self.own_events = self.mentioning_events = self.quoting_events = self.other_events = 0
        self.rejected = self.cursors = 0
        self.rules: list[str] = []
        """The names of the stored rules that change."""
        self.matches: dict[str, Counter[str]] = defaultdict(Counter)
        """What will still hold the letters of a login: by kind of place, how often in each."""
        self._replaced: dict[str, dict[str, str]] = defaultdict(dict)
        self._reader, self._copies = FactReader(stored), Copies()
        self._writings, self._quotations = Writings(), set[str]()
        self._left_quotations = register.version == 1

    def learn(self, value: bytes) -> None:
        """Notes what they wrote, and which ids change."""
        try:
            event = decode_event(value)
        except ValidationError:
            return
        key, new_id = self._rules.renamed_id(event.key), self._after.id_of(event)
        if new_id != event.id == self._before.id_of(event):
            self._replaced[key][EventId.of(event.id).token] = EventId.of(new_id).token
        if self._register.anonymous_for(event.actor) or (self._left_quotations and is_anonymous(event.actor)):
            self._writings.add(key, event.text or "")
            if (event.reading and not event.text) or len(event.text or "") == MAX_TEXT:
                self._writings.unknown_on.add(key)

    def see_event(self, value: bytes) -> bool:
        """Whether this record must change or go."""
        try:
            event = decode_event(value)
        except ValidationError:
            if must_go := self._after.must_go(value):
                self.other_events += 1
            else:
                self._note("records that are no events", "the events topic", *texts_in(value))
            return must_go
        unquoted = self._after.event(event, lambda _key, _quotation: False)
        cleaned = self._after.event(event, self._quotes_them) if ">" in (event.text or "") else unquoted
        if self._holds_login(value.decode(errors="replace")):
            for kind, place, text in _fields(cleaned):
                self._note(kind, place, text)
        if cleaned.actor != event.actor:
            self.own_events += 1
        elif cleaned.text != unquoted.text:
            self.quoting_events += 1
        elif (cleaned.text, cleaned.title, *cleaned.logins()) != (event.text, event.title, *event.logins()):
            self.mentioning_events += 1
        elif cleaned is not event:
            self.other_events += 1
        if self._rules.renamed_id(event.key) in self._replaced:
            for key, facts in self._reader.gather([self._before.event(event)]).items():
                self._copies.setdefault(key, []).extend(facts)
        return cleaned is not event

    def see_rejected(self, one: Rejected) -> None:
        self._note("the notes on rejected mail", one.id[:12], one.place, one.reason)
        if self._after.must_go(one.raw):
            self.rejected += 1
        else:
            self._note("longer words in rejected mail", one.id[:12], *texts_in(one.raw))

    def see_cursors(self, cursors: Mapping[str, str]) -> None:
        for name, text in self._after.cursors(cursors).items():
            self.cursors += text != cursors[name]
            self._note("the positions of sources and subscribers", name, name, text)

    def finish(self, own: Rules) -> Register:
        """The register with this person in it."""
        starts = {
            (excluded.key, excluded.token): ""  # Only so can a rule be matched to an id that hides its actor.
            for excluded in map(EventId.of, self._rules.excluded_ids | own.excluded_ids)
            if excluded.token in self._replaced.get(excluded.key, ())
        }
        for key, copies in self._copies.items():
            starts |= {
                (key, token): start for token, start in starts_that_keep_order(copies, self._replaced[key])
            }
        places = {
            EventId(name, "", token).entry_in(self._register): start
            for (key, token), start in starts.items()
            for name in self._rules.names_of(key)
        }
        register = self._register.with_traces(places, self._quotations)
        rules = cleaned_rules(self._rules, register)
        self.rules = rules.differences(self._rules)
        for name, value in rules.model_dump().items():
            self._note("rules", name, str(value))
        return register

    def _quotes_them(self, key: str, quotation: str) -> bool:
        entry = self._register.quotation_entry(key, quotation)
        if self._writings.are_quoted_in(self._rules.renamed_id(key), quotation):
            self._quotations.add(entry)
        return entry in self._quotations or entry in self._register.quotations

    def _holds_login(self, text: str) -> bool:
        text = text.lower()
        return any(login in text for login in self.logins)

    def _note(self, kind: str, place: str, *texts: str | None) -> None:
        if any(text and self._holds_login(text) for text in texts):
            self.matches[kind][place] += 1


def _same_person(login: str, aliases: list[tuple[str, str]]) -> set[str]:
    names = {login}
    while more := {name for pair in aliases if names.intersection(pair) for name in pair} - names:
        names |= more
    return names


def _fields(event: EventRecord) -> Iterator[tuple[str, str, str | None]]:
    """Each kind of place in an event, what to call this one, and its text."""
    yield "the names of repositories", event.repo, event.repo
    for login in set(event.logins()):
        if not is_anonymous(login):
            yield "other logins", login.lower(), login
    yield "titles", event.key, event.title
    yield "other people's text", event.key, event.text
    yield "the paths of files", event.path or "", event.path
    yield "links", event.key, event.url and event.url.lower().replace(event.repo, "")
    if provenance := event.provenance:
        yield "the names of lists", provenance.list or "", provenance.list
        yield "longer words in Message-IDs", event.key, provenance.message_id
