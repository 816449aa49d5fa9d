"""Finds logins that act like bots. Nobody is reclassified here: that is for the settings."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from zlib import crc32

import msgspec

from revtide.advice.habits import LEAST_COMMENTS, Habit, Place, Sample
from revtide.advice.published import keys_in
from revtide.model.events import Event
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.runners import Reader
from revtide.stages.facts import COMMENTS

_EVENTS_FOR_A_WARNING = 8000


class _Reading(msgspec.Struct, gc=False):
    """Only whether there is one matters."""


class _Glance(msgspec.Struct, gc=False):
    """As much of an event as is needed to decide whether its text is wanted. Most are not."""

    id: str
    kind: str
    repo: str
    number: int
    actor: str
    target: str
    time: datetime | None = None
    text: msgspec.Raw = msgspec.Raw(b"null")
    reading: _Reading | None = None


_glance, _decode_text = msgspec.json.Decoder(_Glance).decode, msgspec.json.Decoder(str | None).decode


class BotFinder:
    """Takes events in any order, with repeats. It keeps a sample of fixed size for each login."""

    def __init__(self, rules: Rules, only: Collection[str] | None = None) -> None:
        """``only`` names the logins to look at, in lower case."""
        self.rules, self._only = rules, None if only is None else frozenset(only)
        self.logins: set[str] = set()
        """Everyone who was seen to do anything."""
        self.without_text = 0
        """The comments whose text was dropped. Each copy counts."""
        self._samples: dict[str, Sample] = defaultdict(Sample)

    def add(self, values: Iterable[bytes]) -> None:
        """Events as published, in JSON. Whatever is no event is skipped."""
        self.add_events(_glances(values))

    def add_events(self, events: Iterable[Event | _Glance]) -> None:
        for event, login, event_id in _named(events, self.rules, self._only):
            self.logins.add(login)
            if event.kind in COMMENTS:
                if event.reading and not _text_of(event):
                    self.without_text += 1
                _offer(self._samples[login], (crc32(event_id.encode()), event_id), event, self.rules)

    def habit(self, login: str) -> Habit | None:
        """None while too few of their comments have a text."""
        return self._samples[login].habit() if login in self._samples else None

    def suspects(self, among: Iterable[str] | None = None) -> list[str]:
        """Those who act like bots, and whom the settings call neither a bot nor a person."""
        logins = self.logins if among is None else {login.lower() for login in among}
        undecided = (login for login in logins - set(self.rules.people) if not self.rules.is_bot(login))
        return sorted(login for login in undecided if (habit := self.habit(login)) and habit.is_botlike)

    def warning(self, top: Iterable[str]) -> str | None:
        """What to tell someone who is shown these reviewers, if a suspect is among them."""
        if not (suspects := self.suspects(top)):
            return None
        who = f"{suspects[0]} looks like a bot but is counted as a person"
        if len(suspects) > 1:
            who = f"{', '.join(suspects[:-1])} and {suspects[-1]} look like bots but are counted as people"
        setting = setting_for(suspects, self.rules)
        return f"{who}, which skews the figures. See `revtide bots`, or set {setting}."


class EarlySuspects:
    """Judges a login by its first comments in a repository, so that a replay sees nothing later."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._samples: dict[tuple[str, str], Sample] = defaultdict(Sample)

    def add(self, values: Iterable[bytes]) -> None:
        for event, login, event_id in _named(_glances(values), self._rules, None):
            if event.kind in COMMENTS and event.time and login not in self._rules.people:
                repo = self._rules.renamed_repos.get(event.repo, event.repo)
                _offer(
                    self._samples[repo, login], (int(event.time.timestamp()), event_id), event, self._rules
                )

    def looked_like_a_bot(self, repo: str, login: str, time: int) -> bool:
        """Before that second. The verdict is renewed each time that their comments have doubled."""
        if (sample := self._samples.get((repo, login))) is None:
            return False
        earlier = bisect_left(sample.places, (time, "")) // LEAST_COMMENTS
        habit = earlier and sample.habit(LEAST_COMMENTS << (earlier.bit_length() - 1))
        return bool(habit and habit.is_botlike)


def setting_for(suspects: Iterable[str], rules: Rules) -> str:
    """The line of TOML that counts them as bots, and keeps those who were added before."""
    return f"extra_bots = {json.dumps(sorted({*rules.extra_bots, *suspects}))}"


async def read_warning(reader: Reader, rules: Rules, scope: Scope, top: Collection[str]) -> str | None:
    """``BotFinder.warning``, from a sample of the events, so that it is as quick on a store of any size."""
    finder = BotFinder(rules, [login.lower() for login in top])
    finder.add(await reader.sample_events(_EVENTS_FOR_A_WARNING, keys_in(scope, rules)))
    return finder.warning(top)


def _glances(values: Iterable[bytes]) -> Iterator[_Glance]:
    for value in values:
        try:
            yield _glance(value)
        except (msgspec.DecodeError, UnicodeError):
            continue


def _named(
    events: Iterable[Event | _Glance], rules: Rules, only: Collection[str] | None
) -> Iterator[tuple[Event | _Glance, str, str]]:
    """The events that the rules count, each with its login and id under their present names."""
    aliases, excluded, has_renames = rules.aliases, rules.excluded_ids, bool(rules.renamed_repos)
    for event in events:
        login = event.actor.lower()
        login = aliases.get(login, login)
        if (only is None or login in only) and event.target == "pull_request":
            event_id = rules.renamed_id(event.id) if has_renames else event.id
            if event_id not in excluded:
                yield event, login, event_id


def _offer(sample: Sample, place: Place, event: Event | _Glance, rules: Rules) -> None:
    if sample.wants(place) and (text := _text_of(event)):
        sample.add(place, f"{rules.renamed_repos.get(event.repo, event.repo)}#{event.number}", text)


def _text_of(event: Event | _Glance) -> str | None:
    try:
        return _decode_text(event.text) if isinstance(event, _Glance) else event.text
    except (msgspec.DecodeError, UnicodeError):
        return None
