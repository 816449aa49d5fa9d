"""One mail to its outcomes."""

import codecs
import logging

from fast_mail_parser import MimeStructureError, ParseError
from pydantic import ValidationError

from revtide.mail.emlx import mail_in_emlx
from revtide.mail.enclosures import enclosed_mails
from revtide.mail.formats import MalformedError, read_drafts, read_usual
from revtide.mail.formats.drafts import Draft
from revtide.mail.formats.senders import is_from_notifier
from revtide.mail.limits import (
    MAX_EVENTS,
    MAX_MAIL_BYTES,
    MAX_NESTING,
    MAX_PIECES,
    TOO_DEEP,
    TOO_LARGE,
    PastLimitError,
)
from revtide.mail.mbox import without_envelope
from revtide.mail.message import Mail, parse_mail
from revtide.mail.plain import plain_mail
from revtide.mail.tokens import mail_without_tokens
from revtide.model.rejected import Origin
from revtide.producer.intake.outcomes import Ignored, Outcome, Parsed, Rejected
from revtide.support.errors import first_problem

log = logging.getLogger(__name__)

NOT_A_NOTIFICATION = Ignored("not a notification")
OVERSIZED = f"{TOO_LARGE}; only its start is kept"
_KEPT_BYTES = 64 * 1024


def read_mail(raw: bytes, place: str) -> list[Outcome]:
    """One outcome, or one for each mail that this one encloses. Never raises."""
    return read_mails([(raw, place)])


def read_mails(batch: list[tuple[bytes, str]], *, packed: bool = False) -> list[Outcome]:
    """With ``packed``, events come in ``Parsed.packed``, which is much quicker."""
    outcomes: list[Outcome] = []
    for raw, place in batch:
        if packed and (parsed := _read_quickly(raw)):
            outcomes.append(parsed)
        else:
            outcomes += _read_fully(raw, place, packed)
    return outcomes


def _read_quickly(raw: bytes) -> Parsed | None:
    """For a clean mail in the ASF's present format. None leaves the verdict to ``_read_fully``."""
    try:
        if (mail := plain_mail(raw)) and (drafts := read_usual(mail)):
            return Parsed([], mail.sender, mail.list_id, list(map(Draft.packed, drafts)))
    except (MalformedError, ParseError, ValueError):
        pass
    return None


def _read_fully(raw: bytes, place: str, packed: bool) -> list[Outcome]:
    if isinstance(mail := _decoded(raw, place), Rejected):
        return [mail]
    try:
        outcome = _own_outcome(mail, mail, packed)
        return [outcome] if outcome else _Enclosures(mail, packed).read(mail, place, 0)
    except Exception as failure:
        return [rejection(raw, place, failure)]


def oversized(raw: bytes, place: str, origin: Origin = "mail") -> Rejected:
    return Rejected(mail_without_tokens(raw[:_KEPT_BYTES]), place, OVERSIZED, origin)


def rejection(raw: bytes, place: str, failure: Exception) -> Rejected:
    return Rejected(mail_without_tokens(raw), place, _reason(failure, place))


def _decoded(raw: bytes, place: str) -> Mail | Rejected:
    if len(raw) > MAX_MAIL_BYTES:
        return oversized(raw, place)
    try:
        return parse_mail(without_envelope(mail_in_emlx(raw.removeprefix(codecs.BOM_UTF8))).lstrip())
    except Exception as failure:
        return rejection(raw, place, failure)


def _own_outcome(mail: Mail, outer: Mail, packed: bool) -> Outcome | None:
    """None if it is no notification itself. No notifier attaches a mail, but a gateway may wrap one."""
    if mail.root and mail.root.children and (mail.fault or is_from_notifier(mail)) and enclosed_mails(mail):
        return None
    reading = read_drafts(mail)
    if not isinstance(reading, list):
        return reading
    if packed:
        return Parsed([], outer.sender, outer.list_id, list(map(Draft.packed, reading)))
    return Parsed(list(map(Draft.event, reading)), outer.sender, outer.list_id)


class _Enclosures:
    """The mails within one mail. At whatever depth, they share its limits."""

    def __init__(self, outer: Mail, packed: bool) -> None:
        self._outer, self._packed = outer, packed
        self._mails = self._events = 0

    def read(self, mail: Mail, place: str, depth: int) -> list[Outcome]:
        if not (enclosed := enclosed_mails(mail)):
            return [NOT_A_NOTIFICATION]
        if depth == MAX_NESTING:
            raise MalformedError(f"mails are {TOO_DEEP}")
        self._mails += len(enclosed)
        outcomes = []
        for number, raw in enumerate(enclosed, 1):
            if self._mails > MAX_PIECES:
                raise PastLimitError(f"it encloses more mails than the limit of {MAX_PIECES:,}")
            outcomes += self._read_one(raw, f"{place}, enclosed mail {number}", depth + 1)
            if self._events > MAX_EVENTS:
                raise PastLimitError(f"its mails hold more events than the limit of {MAX_EVENTS:,}")
        return outcomes

    def _read_one(self, raw: bytes, place: str, depth: int) -> list[Outcome]:
        if isinstance(mail := _decoded(raw, place), Rejected):
            return [mail]
        mail.list_id = mail.list_id or self._outer.list_id
        try:
            outcome = _own_outcome(mail, self._outer, self._packed)
            self._events += outcome.count if isinstance(outcome, Parsed) else 0
            return [outcome] if outcome else self.read(mail, place, depth)
        except PastLimitError:
            raise
        except Exception as failure:
            return [rejection(raw, place, failure)]


def _reason(failure: Exception, place: str) -> str:
    if isinstance(failure, MalformedError | PastLimitError):
        return str(failure)
    if isinstance(failure, ValidationError):
        return f"it gives no valid event ({first_problem(failure)})"
    if isinstance(failure, MimeStructureError):
        return "its MIME parts are nested past the limit"
    if isinstance(failure, ParseError):
        return f"it is not well-formed mail ({str(failure).removeprefix('Message parsing error: ')[:200]})"
    log.info("Failed to read %s", place, exc_info=failure)
    return f"revtide failed on it, which is a bug ({type(failure).__name__}; --verbose shows where)"
