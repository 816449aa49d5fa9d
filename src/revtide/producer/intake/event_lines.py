"""revtide's own events as JSON lines, from ``revtide parse`` or from the events topic."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec
from pydantic import ValidationError

from revtide.mail.limits import MAX_MAIL_BYTES, MAX_PIECES, MAX_RECORD_BYTES, MIB, TOO_LARGE, PastLimitError
from revtide.mail.streams import line_batches
from revtide.mail.tokens import mail_without_tokens
from revtide.model.kinds import KINDS
from revtide.model.records import decode_event
from revtide.producer.intake.mails import oversized
from revtide.producer.intake.outcomes import Outcome, Parsed, Rejected, Unreadable
from revtide.support.errors import first_problem

ONE_ON_A_LINE = "put each event on one line, as with jq -c"
_TOO_LONG = f"the line is longer than the limit of {MAX_RECORD_BYTES // MIB} MiB for one event"
_TOO_MANY = f"more lines in a row than the limit of {MAX_PIECES:,} are no events"


class EventLines(NamedTuple):
    """Lines of a file of events, not yet parsed."""

    lines: list[bytes]
    place: str
    first_number: int
    unit: str = "line"


def split_lines(stream: BinaryIO, place: str) -> Iterator[EventLines]:
    """Raises ``PastLimitError`` where the file has stopped holding events."""
    number, strangers = 1, 0
    for lines in line_batches(stream, MAX_MAIL_BYTES):
        strangers = 0 if any(b'"actor"' in line for line in lines) else strangers + sum(map(_is_text, lines))
        if strangers > MAX_PIECES:
            raise PastLimitError(f"{_TOO_MANY}; it was read up to line {number}")
        yield EventLines(lines, place, number)
        number += len(lines)


def split_array(raw: bytes, place: str) -> EventLines | Unreadable:
    """Events as one JSON array, which cannot be read in pieces."""
    if len(raw) > MAX_MAIL_BYTES:
        return Unreadable(place, f"its events are one JSON array, {TOO_LARGE}; {ONE_ON_A_LINE} '.[]'")
    try:
        return EventLines(
            list(map(bytes, msgspec.json.decode(raw, type=list[msgspec.Raw]))), place, 1, "item"
        )
    except (msgspec.DecodeError, RecursionError):
        return Unreadable(place, "its events are one JSON array, which is damaged or cut short")


def read_lines(found: EventLines) -> list[Outcome]:
    return [
        read_line(line, f"{found.place}, {found.unit} {number}")
        for number, line in enumerate(found.lines, found.first_number)
        if _is_text(line)
    ]


def read_line(line: bytes, place: str) -> Outcome:
    if len(line) > MAX_MAIL_BYTES:
        return oversized(line, place, "record")
    try:
        event = decode_event(line) if len(line) <= MAX_RECORD_BYTES else None
    except ValidationError as error:
        reason = f"not a valid event ({first_problem(error)})"
    else:
        if event and event.kind in KINDS:
            return Parsed([event], None, event.provenance.list if event.provenance else None)
        reason = "not a valid event (kind: this release knows no such kind)" if event else _TOO_LONG
    return Rejected(mail_without_tokens(line), place, reason, "record")


def _is_text(line: bytes) -> bool:
    return bool(line.strip())
