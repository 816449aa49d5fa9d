"""An event before it is validated, and the quick way from there to the bytes that stores take.

``Event`` is the judge of what is valid. A draft passes it by only if it would change nothing.
"""

import re
from datetime import UTC, date, datetime
from functools import lru_cache

import msgspec

from revtide.model.events import (
    LOGIN_PATTERN,
    MAX_PATH_BYTES,
    MAX_TEXT,
    MAX_TITLE,
    REPO_PATTERN,
    Event,
    Kind,
    Packed,
    Target,
    pack,
)

_encode = msgspec.json.Encoder().encode


class Source(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    list: str | None = None
    message_id: str | None = None
    format: str


class Draft(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The fields of ``Event``, in its order."""

    id: str
    kind: Kind
    repo: str
    number: int
    target: Target
    actor: str
    time: datetime | None = None
    day: date | None = None
    title: str | None = None
    title_cut: bool = False
    url: str | None = None
    path: str | None = None
    text: str | None = None
    provenance: Source | None = None

    def event(self) -> Event:
        """Raises ``ValidationError``."""
        fields = msgspec.structs.asdict(self)
        fields["provenance"] = self.provenance and msgspec.structs.asdict(self.provenance)
        event: Event = Event.__pydantic_validator__.validate_python(fields)
        return event

    def packed(self) -> Packed:
        """The same as ``pack(self.event())``, in a quarter of the time."""
        time, path, source = self.time, self.path, self.provenance
        day = self.day = time.date() if time else self.day
        if (
            (not time or (time.tzinfo is UTC and not time.microsecond))
            and (not day or 1970 <= day.year < 3000)
            and 0 < self.number < 2**31
            and 0 < len(self.id) <= 400
            and self.id.isprintable()
            and _are_valid(self.repo, self.actor)
            and len(self.title or "") <= MAX_TITLE
            and len(self.url or "") <= 1000
            and len(self.text or "") <= MAX_TEXT
            and (path is None or (path.isprintable() and 0 < len(path.encode()) <= MAX_PATH_BYTES))
            and (
                not source
                or (
                    len(source.list or "") <= 320
                    and len(source.message_id or "") <= 1000
                    and len(source.format) <= 40
                )
            )
        ):
            stamp = _encode(time)[1:-1] if time else None
            return (
                f"{self.repo}#{self.number}",
                self.id,
                day.toordinal() if day else None,
                stamp,
                _encode(self),
            )
        return pack(self.event())


@lru_cache(maxsize=8192)
def _are_valid(repo: str, actor: str) -> bool:
    return bool(re.fullmatch(REPO_PATTERN, repo) and re.fullmatch(LOGIN_PATTERN, actor))
