"""The events of a pull request or of a person, one by one, each with what it counts as."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import msgspec
from pydantic import Field

from revtide.model.events import Event
from revtide.model.keys import repo_of
from revtide.model.selection import Scope
from revtide.stages.decoding import moment_of
from revtide.stages.facts import RANKS
from revtide.stages.pull_request_state import Role
from revtide.web.recounts.archive import Archive, Recount

_DIGITS = re.compile("[0-9]+")


class CountedEvent(Event):
    """An event, with the figure that it adds to."""

    counts_as: Role | None = Field(description="Null for anything but a comment that is counted.")


class Wanted(NamedTuple):
    as_of: date
    path: str | None
    descending: bool


def timeline_of(archive: Archive, key: str, wanted: Wanted) -> list[CountedEvent]:
    return sorted(_shown(archive, key, wanted), key=_order, reverse=wanted.descending)


class _Act(msgspec.Struct, gc=False):
    actor: str
    day: date | None = None
    time: str | None = None


_decode = msgspec.json.Decoder(_Act).decode


class Actors(Recount):
    """Who acted on which pull request, and between which days. No row names everyone who did."""

    def __init__(self, archive: Archive) -> None:
        super().__init__(archive)
        self._spans: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)

    def take(self, key: str, values: list[bytes]) -> None:
        days: dict[str, list[int]] = defaultdict(list)
        for value in values:
            try:
                act = _decode(value)
            except (msgspec.DecodeError, UnicodeError):
                continue
            # Another producer may give a time alone, or one in another zone, and the event's day is then its.
            is_plain = act.day and (act.time is None or act.time.endswith("Z"))
            days[act.actor.lower()] += [act.day.toordinal()] if act.day and is_plain else [0, 10**7]
        for actor, some in days.items():
            spans = self._spans[self.archive.rules.aliases.get(actor, actor)]
            some += spans.get(key, ())
            spans[key] = min(some), max(some)

    def timeline(self, login: str, scope: Scope, wanted: Wanted, count: int) -> list[CountedEvent]:
        """The first ``count`` events. It reads only the pull requests that can hold one of them."""
        sign, spans = -1 if wanted.descending else 1, self._spans.get(login, {})
        soonest = sorted(
            (sign * span[wanted.descending], key) for key, span in spans.items() if scope.covers(repo_of(key))
        )
        found: list[tuple[Any, CountedEvent]] = []
        for day, key in soonest:
            if len(found) == count and sign * found[-1][0][0] < day:
                break
            shown = _shown(self.archive, key, wanted, login)
            found += [(_order(event), event) for event in shown]
            found = sorted(found, key=lambda pair: pair[0], reverse=wanted.descending)[:count]
        return [event for _, event in found]


def _shown(archive: Archive, key: str, wanted: Wanted, login: str | None = None) -> Iterator[CountedEvent]:
    """A removed comment is left out, and so are its edits, which repeat its text."""
    thread = archive.thread(key)
    judged = [one for one in thread.judged(thread.state(wanted.as_of)) if one.event.target == "pull_request"]
    removals = (one.event for one in judged if one.event.kind == "comment_removed")
    edits = {removal.id.replace("/comment_removed/", "/comment_edited/") for removal in removals}
    for event, role, hidden in judged:
        is_wanted = wanted.path in (None, event.path) and login in (None, event.actor.lower())
        if is_wanted and not hidden and event.id not in edits:
            yield CountedEvent.model_construct(**event.__dict__, counts_as=role)


def _order(event: Event) -> tuple[int, int, int, str]:
    """The comments of a batch share a second. Their ids end in a position, in which 2 comes before 10."""
    padded = _DIGITS.sub(lambda digits: digits[0].zfill(20), event.id)
    return *moment_of(event), RANKS.get(event.kind, 1), padded
