"""revtide's own events as JSON lines, from ``revtide parse`` or from the events topic."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec
from pydantic import ValidationError

from revtide.mail.formats.drafts import Draft
from revtide.mail.limits import MAX_MAIL_BYTES, MAX_PIECES, MAX_RECORD_BYTES, MIB, PastLimitError
from revtide.mail.streams import line_batches
from revtide.mail.tokens import mail_without_tokens
from revtide.model.events import Event, pack
from revtide.producer.intake.mails import oversized
from revtide.producer.intake.outcomes import Outcome, Parsed, Rejected
from revtide.support.errors import first_problem

_decode = msgspec.json.Decoder(Draft).decode
_TOO_LONG = f"the line is longer than the limit of {MAX_RECORD_BYTES // MIB} MiB for one event"
_TOO_MANY = f"more lines in a row than the limit of {MAX_PIECES:,} are no events"


class Records(NamedTuple):
    """Lines of a file of events, not yet parsed."""

    lines: list[bytes]
    place: str
    first_number: int


def split_records(stream: BinaryIO, place: str) -> Iterator[Records]:
    """Raises ``PastLimitError`` where the file has stopped holding events."""
    number, strangers = 1, 0
    for lines in line_batches(stream, MAX_MAIL_BYTES):
        strangers = 0 if any(b'"actor"' in line for line in lines) else strangers + sum(map(_is_text, lines))
        if strangers > MAX_PIECES:
            raise PastLimitError(f"{_TOO_MANY}; it was read up to line {number}")
        yield Records(lines, place, number)
        number += len(lines)


def read_records(records: Records, *, packed: bool = False) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for number, line in enumerate(records.lines, records.first_number):
        if outcome := packed and _read_quickly(line):
            outcomes.append(outcome)
        elif _is_text(line):
            outcomes.append(read_record(line, f"{records.place}, line {number}", packed=packed))
    return outcomes


def read_record(line: bytes, place: str, *, packed: bool = False) -> Outcome:
    if len(line) > MAX_MAIL_BYTES:
        return oversized(line, place, "record")
    if len(line) > MAX_RECORD_BYTES:
        return Rejected(mail_without_tokens(line), place, _TOO_LONG, "record")
    try:
        event = Event.model_validate_json(line)
    except ValidationError as error:
        reason = f"not a valid event ({first_problem(error)})"
        return Rejected(mail_without_tokens(line), place, reason, "record")
    list_id = event.provenance.list if event.provenance else None
    return Parsed([], None, list_id, [pack(event)]) if packed else Parsed([event], None, list_id)


def _read_quickly(line: bytes) -> Parsed | None:
    """None leaves the verdict to ``Event``, as for a time that is not written as revtide writes it."""
    try:
        draft = _decode(line) if len(line) <= MAX_RECORD_BYTES else None
        event = draft and draft.packed()
    except (msgspec.DecodeError, ValueError):
        return None
    if not draft or not event or (event[3] and event[3] not in line):
        return None
    return Parsed([], None, draft.provenance.list if draft.provenance else None, [event])


def _is_text(line: bytes) -> bool:
    return bool(line.strip())
