"""Facts: what the pull-request stage keeps of an event. Comment text stays out."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import get_args

import msgspec

from revtide.model.events import Tone, Witness
from revtide.model.kinds import KINDS
from revtide.model.records import StatusRecord
from revtide.stages.days import UNDATED
from revtide.stages.table import pack

NO_TIME = -1
RANKS = {kind: meaning.rank for kind, meaning in KINDS.items()}

WITNESS_BITS: dict[Witness, int] = {name: 1 << place for place, name in enumerate(get_args(Witness))}
WITNESSES = sum(WITNESS_BITS.values())
"""The bits of a source that say which kind of witness it is. The higher ones tell mailing lists apart."""
API = WITNESS_BITS["github_api"]
DIRECT = API | WITNESS_BITS["github_webhook"]
SHOW_VERDICTS = DIRECT | WITNESS_BITS["github_mail"]

_FACTS_PER_PART = 50
"""With the longest title, path and lists of logins, still under the megabyte of a Kafka record."""


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, order=True, frozen=True, gc=False):
    """Facts sort in the order that "earliest" and "latest" follow.

    The fields are a stored format. The rarer ones come last, where a default takes no room.
    """

    day: int
    time: int
    rank: int
    name: str
    """The event's id, less the pull request's key."""
    kind: str
    actor: str
    path: str | None = None
    title: str | None = None
    title_cut: bool = False
    source: int = WITNESS_BITS["other"]
    """Who reported it. Once copies are merged, only the bits of ``WITNESSES`` mean anything."""
    parser: int = 0
    digest: int = 0
    text_length: int = 0
    form: int = 0
    tone: Tone = "plain"
    reports_change: bool = False
    mentions: tuple[str, ...] = ()
    asks: tuple[str, ...] = ()
    review_id: int | None = None
    edited: int = 0
    automated: bool = False
    reviewer: str | None = None
    status: StatusRecord | None = None
    stored_repo: str | None = None
    """The repository's name in the event's id, if that is not its present one."""

    @property
    def token(self) -> str:
        """What a removal or a dismissal shares with what it names."""
        return self.name.rpartition("/")[2]


_unpack = msgspec.msgpack.Decoder(list[Fact]).decode


def as_parts(facts: Sequence[Fact]) -> dict[str, bytes]:
    """Each part is named after its content, so that no write can ever replace a fact."""
    parts = {}
    for start in range(0, len(facts), _FACTS_PER_PART):
        value = pack(facts[start : start + _FACTS_PER_PART])
        parts[hashlib.blake2b(value, digest_size=8).hexdigest()] = value
    return parts


def from_parts(values: Iterable[bytes | None]) -> list[Fact]:
    facts: list[Fact] = []
    for value in values:
        if value:
            facts += _unpack(value)
    return facts


@lru_cache(2**10)
def witnesses_in(source: int) -> list[Witness]:
    """Sorted. The list is shared, so do not change it."""
    return sorted(name for name, bit in WITNESS_BITS.items() if source & bit)


def first_day_of(facts: Iterable[Fact]) -> int:
    """Of facts in order."""
    for fact in facts:
        if fact.day:
            return fact.day
    return UNDATED


def opening_of(facts: Iterable[Fact]) -> Fact | None:
    for fact in facts:
        if fact.kind == "opened":
            return fact
    return None


def seconds_between(start: Fact | None, end: Fact | None) -> int | None:
    """None unless both instants are known and in this order."""
    return end.time - start.time if start and end and NO_TIME < start.time <= end.time else None


def newest_time(threads: Iterable[Iterable[Fact]], now: int) -> int:
    """The latest time that is not in the future, or 0."""
    return max([0, *[fact.time for facts in threads for fact in facts if fact.time <= now]])
