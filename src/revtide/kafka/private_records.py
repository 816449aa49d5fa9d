"""The form of the records in changelogs and handoff topics: a stored format."""

from datetime import UTC, date, datetime
from sys import intern

from pydantic import BaseModel, ValidationError

from revtide.kafka.hooks.decoding import Record
from revtide.model.rejected import Rejected
from revtide.stages.signals import MARK
from revtide.support.errors import first_problem

WITHDRAWN = b""
"""A handoff of no value. It is not a null, which compaction could remove before a worker had seen it."""


def part_key(owner: str, name: str) -> bytes:
    return f"{owner}\n{name}".encode()


def part_named(key: bytes) -> tuple[str, str]:
    """A pull request's key names a part in most tables, and is kept only once."""
    owner, _, name = key.decode().partition("\n")
    return owner, intern(name) if "#" in name else name


ORIGIN = part_key(MARK, "origin")
"""Each partition's first record. Its value is the recipe's fingerprint, and without it records were lost."""
MARKER = part_key(MARK, "marker")


class Marker(BaseModel):
    """Kept in the first stage's table, and moved on only once all outputs for the day are acknowledged."""

    day: date
    newest_event: datetime | None = None

    @classmethod
    def of(cls, day: date, newest_time: int) -> "Marker":
        """The time is in seconds, or 0 if there is none."""
        return cls(day=day, newest_event=datetime.fromtimestamp(newest_time, UTC) if newest_time else None)

    @property
    def newest_time(self) -> int:
        return int(self.newest_event.timestamp()) if self.newest_event else 0


def rejection_of(source: tuple[str, int], record: Record, error: ValidationError) -> Rejected:
    place = f"{source[0]}, partition {source[1]}, offset {record.offset}"
    return Rejected(record.value or b"", place, f"not an event: {first_problem(error)}", "record")
