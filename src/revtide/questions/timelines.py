"""The events of a pull request or of a person, one by one, each with what it counts as."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from pydantic import ValidationError

from revtide.model.keys import number_of, repo_of
from revtide.model.kinds import KINDS, UNKNOWN_KIND
from revtide.model.records import EventRecord, decode_event
from revtide.model.selection import Scope
from revtide.stages.decoding import FactReader, moment_of
from revtide.stages.threads import Judged, Thread
from revtide.store import Query, Store
from revtide.support.batches import in_batches

_DIGITS = re.compile("[0-9]+")
_THREADS_AT_ONCE = 10


def timeline_of_pull_request(store: Store, key: str, path: str | None, descending: bool) -> list[Judged]:
    return sorted(_shown(store, [key], path), key=_order, reverse=descending)


def timeline_of_person(
    store: Store, scope: Scope, login: str, path: str | None, descending: bool, most: int
) -> list[Judged]:
    """The first so many. It reads only the pull requests that can hold one of them."""
    sign = -1 if descending else 1
    soonest = {key: -last if descending else first for key, first, last in store.acted_on(login, scope)}
    keys = list(soonest)
    if path:
        keys = [
            key for (key,) in store.values("pull-requests", ["key"], Query(keys=keys, where={"files": path}))
        ]
    found: list[Judged] = []
    for some in in_batches(sorted(keys, key=soonest.__getitem__), _THREADS_AT_ONCE):
        if len(found) == most and sign * _order(found[-1])[0] < soonest[some[0]]:
            break
        found += [one for one in _shown(store, some, path) if one.event.actor.lower() == login]
        found = sorted(found, key=_order, reverse=descending)[:most]
    return found


def as_json(one: Judged) -> bytes:
    """The event's own, with two more fields."""
    more = msgspec.json.encode({"counts_as": one.role, "witnesses": []})
    return one.event.model_dump_json().encode()[:-1] + b"," + more[1:]


def _shown(store: Store, keys: Iterable[str], path: str | None) -> Iterator[Judged]:
    """A removed comment is left out, and so are its edits, which repeat its text."""
    if not store.as_of:
        return
    reader = FactReader(store.rules)
    for key, values in store.events(keys):
        thread = Thread(
            repo_of(key), number_of(key), filter(None, map(store.rules.apply, _valid(values))), reader
        )
        judged = [
            one for one in thread.judged(thread.state(store.as_of)) if one.event.target == "pull_request"
        ]
        removals = (one.event for one in judged if one.event.kind == "comment_removed")
        edits = {removal.id.replace("/comment_removed/", "/comment_edited/") for removal in removals}
        for one in judged:
            event = one.event
            says_nothing = event.kind == "status" or (event.kind == "reviewed" and not event.text)
            if path in (None, event.path) and not (one.hidden or says_nothing or event.id in edits):
                yield one


def _valid(values: Iterable[bytes]) -> Iterator[EventRecord]:
    for value in values:
        with suppress(ValidationError):
            yield decode_event(value).public()


def _order(one: Judged) -> tuple[int, int, int, str]:
    """The comments of a batch share a second. Their ids end in a position, in which 2 comes before 10."""
    padded = _DIGITS.sub(lambda digits: digits[0].zfill(20), one.event.id)
    return *moment_of(one.event), KINDS.get(one.event.kind, UNKNOWN_KIND).rank, padded
