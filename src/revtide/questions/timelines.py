"""The events of a pull request or of a person, one by one, each with what it counts as."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec
from pydantic import ValidationError

from revtide.model.records import EventRecord, decode_event
from revtide.model.selection import Scope
from revtide.questions.periods import Days
from revtide.stages.decoding import FactReader
from revtide.stages.timelines import Happening, Timeline
from revtide.store import Query, Store
from revtide.support.batches import in_batches

_DIGITS = re.compile("[0-9]+")
_THREADS_AT_ONCE = 10


def timeline_of_pull_request(store: Store, key: str, path: str | None, descending: bool) -> list[Happening]:
    return sorted(_shown(store, [key], path), key=_order, reverse=descending)


def timeline_of_person(
    store: Store, scope: Scope, login: str, path: str | None, descending: bool, most: int
) -> list[Happening]:
    """The first so many. It reads only the pull requests that can hold one of them."""
    sign = -1 if descending else 1
    so_far = Days().until(store.as_of)
    spans = [one for one in store.acted_on(login, scope) if so_far.meet(*one[1:])]
    soonest = {key: -last if descending else first for key, first, last in spans}
    keys = list(soonest)
    if path:
        keys = store.column("pull-requests", "key", Query(keys=keys, where={"files": path}))
    found: list[Happening] = []
    for some in in_batches(sorted(keys, key=soonest.__getitem__), _THREADS_AT_ONCE):
        if len(found) == most and sign * _order(found[-1])[0] < soonest[some[0]]:
            break
        found += [one for one in _shown(store, some, path) if one.fact.actor == login]
        found = sorted(found, key=_order, reverse=descending)[:most]
    return found


def as_json(one: Happening) -> bytes:
    """The event's own, with two more fields."""
    more = msgspec.json.encode({"counts_as": one.role, "witnesses": one.witnesses})
    return one.event.json()[:-1] + b"," + more[1:]


def timelines_of(store: Store, which: Scope | Sequence[str]) -> Iterator[tuple[Timeline, list[EventRecord]]]:
    """Each with its stored events. The facts, which issues lack, spare reading the texts again."""
    reader, stored = FactReader(store.rules), store.facts(which)
    next_key, facts = next(stored, ("", []))
    for key, values in store.events(which):
        events = list(_valid(values))
        yield Timeline(key, events, reader, facts if key == next_key else ()), events
        if key == next_key:
            next_key, facts = next(stored, ("", []))


def _shown(store: Store, keys: Sequence[str], path: str | None) -> Iterator[Happening]:
    """A removed comment is left out, and so are its edits, which repeat its text."""
    if not store.as_of:
        return
    for timeline, _ in timelines_of(store, keys):
        happenings = timeline.happenings(timeline.state(store.as_of))
        found = [one for one in happenings if one.event.target == "pull_request"]
        removed = {one.fact.token for one in found if one.fact.kind == "comment_removed"}
        for one in found:
            is_removed = one.hidden or (one.fact.kind == "comment_edited" and one.fact.token in removed)
            if path in (None, one.event.path) and not (is_removed or one.is_bookkeeping):
                yield one


def _valid(values: Iterable[bytes]) -> Iterator[EventRecord]:
    for value in values:
        with suppress(ValidationError):
            yield decode_event(value)


def _order(one: Happening) -> tuple[int, int, int, str]:
    """The comments of a batch share a second. Their ids end in a position, in which 2 comes before 10."""
    padded = _DIGITS.sub(lambda digits: digits[0].zfill(20), one.event.id)
    return one.fact.day, one.fact.time, one.fact.rank, padded
