"""An event as revtide handles it inside: the fields of ``Event`` in a struct that is several times as fast.

``Event`` judges what is valid. ``decode_event`` passes it by only where it would change nothing, and a
property test holds the two together.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from functools import lru_cache
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, field
from msgspec.structs import replace

from revtide.model.events import (
    KIND_PATTERN,
    LOGIN_PATTERN,
    MAX_MENTIONS,
    MAX_PATH_BYTES,
    MAX_REQUESTED,
    MAX_TEXT,
    MAX_TITLE,
    REPO_PATTERN,
    YEARS,
    Event,
    Target,
    Tone,
    Witness,
    witness_of,
)
from revtide.model.keys import key_of
from revtide.model.kinds import PERSON_FIELDS, Kind

_Login = Annotated[str, Meta(pattern=LOGIN_PATTERN.replace("$", r"\Z"))]
_Struct = TypeVar("_Struct", bound=msgspec.Struct)


def _null() -> Any:
    """A default of None that is written out all the same. Other fields are left out while they are unset."""
    return field(default_factory=NoneType)


class ProvenanceRecord(
    msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    list: Annotated[str, Meta(max_length=320)] | None = _null()
    message_id: Annotated[str, Meta(max_length=1000)] | None = _null()
    format: Annotated[str, Meta(max_length=40)]
    parser: Annotated[int, Meta(ge=0, lt=2**15)] = 0


class StatusRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    state: Literal["open", "merged", "closed"] | None = None
    draft: bool | None = None
    requested: Annotated[tuple[_Login, ...], Meta(max_length=MAX_REQUESTED)] | None = None
    author: _Login | None = None


class ReadingRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    endorses: bool
    mentions: Annotated[tuple[_Login, ...], Meta(max_length=MAX_MENTIONS)]
    length: Annotated[int, Meta(ge=0, le=MAX_TEXT)]
    tone: Tone = "plain"
    reports_change: bool = False
    asks: Annotated[tuple[_Login, ...], Meta(max_length=MAX_MENTIONS)] | None = None
    digest: Annotated[int, Meta(ge=0, lt=2**16)] = 0
    form: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class EventRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Making one checks nothing: a source calls ``checked``, and whoever gets a record can rely on it."""

    id: Annotated[str, Meta(min_length=1, max_length=400)]
    kind: Kind
    repo: str
    number: Annotated[int, Meta(ge=1, lt=2**31)]
    target: Target
    actor: str
    time: datetime | None = _null()
    day: date | None = _null()
    title: Annotated[str, Meta(max_length=MAX_TITLE)] | None = _null()
    title_cut: bool = field(default_factory=bool)
    url: Annotated[str, Meta(max_length=1000)] | None = _null()
    path: Annotated[str, Meta(min_length=1, max_length=MAX_PATH_BYTES)] | None = _null()
    text: Annotated[str, Meta(max_length=MAX_TEXT)] | None = _null()
    provenance: ProvenanceRecord | None = _null()
    reading: ReadingRecord | None = None
    actor_is_bot: bool = False
    reviewer: _Login | None = None
    review_id: Annotated[int, Meta(ge=1, le=2**63 - 1)] | None = None
    edited_at: Annotated[datetime, Meta(tz=True)] | None = None
    status: StatusRecord | None = None

    @staticmethod
    def of(event: "Event | EventRecord") -> "EventRecord":
        return event if isinstance(event, EventRecord) else _decode(event.model_dump_json())

    @property
    def key(self) -> str:
        return key_of(self.repo, self.number)

    @property
    def witness(self) -> Witness:
        return witness_of(self.provenance.format if self.provenance else None)

    def json(self) -> bytes:
        """The same bytes as ``Event`` writes."""
        return _encode(self)

    def public(self) -> Event:
        return Event.model_validate_json(_encode(self))

    def checked(self) -> "EventRecord":
        """With its day filled in, and whatever is too long cut. Raises pydantic's ``ValidationError``."""
        return decode_event(_encode(self))

    def logins(self) -> Iterator[str]:
        """Everyone whom a field names, as written. The id, the title and the text can name more."""
        for path in PERSON_FIELDS:
            value: Any = self
            for name in path.split("."):
                value = value and getattr(value, name)
            yield from (value,) if isinstance(value, str) else value or ()

    def with_logins(self, rename: Callable[[str], str]) -> "EventRecord":
        """A copy in which each of ``logins`` has been through ``rename``."""
        record = self
        for path in PERSON_FIELDS:
            record = _renamed(record, path, rename)
        return record


_decode, _encode = msgspec.json.Decoder(EventRecord).decode, msgspec.json.Encoder().encode


def decode_event(value: bytes) -> EventRecord:
    """The one place where an event is validated. Raises pydantic's ``ValidationError``."""
    try:
        record = _decode(value)
    except (msgspec.DecodeError, UnicodeError):
        return EventRecord.of(Event.model_validate_json(value))
    time, path = record.time, record.path
    if time:
        record.day = time.date()
    if (
        (time is None or (time.tzinfo is UTC and not time.microsecond))
        and (record.day is None or record.day.year in YEARS)
        and (path is None or (path.isascii() and path.isprintable()))
        and record.id.isprintable()
        and are_names(record.kind, record.repo, record.actor)
    ):
        return record
    return EventRecord.of(Event.model_validate_json(value))


@lru_cache(2**15)
def are_names(kind: str, repo: str, actor: str) -> bool:
    return all(map(re.fullmatch, (KIND_PATTERN, REPO_PATTERN, LOGIN_PATTERN), (kind, repo, actor)))


def _renamed(holder: _Struct, path: str, rename: Callable[[str], str]) -> _Struct:
    name, _, rest = path.partition(".")
    if not (value := getattr(holder, name)):
        return holder
    if rest:
        value = _renamed(value, rest, rename)
    else:
        value = rename(value) if isinstance(value, str) else tuple(sorted(set(map(rename, value))))
    return replace(holder, **{name: value})
