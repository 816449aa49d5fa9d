"""One mail to its outcomes."""

import logging

from fast_mail_parser import MimeStructureError, ParseError
from pydantic import ValidationError

from revtide.errors import first_problem
from revtide.formats import MalformedError, read_notification
from revtide.intake.outcomes import Ignored, Outcome, Parsed, Rejected
from revtide.mail.enclosures import enclosed_mails
from revtide.mail.limits import MAX_MAIL_BYTES, MAX_NESTING, MAX_PIECES, TOO_DEEP, TOO_LARGE
from revtide.mail.mbox import without_envelope
from revtide.mail.message import Mail, parse_mail
from revtide.mail.tokens import mail_without_tokens
from revtide.rejected import Origin

log = logging.getLogger(__name__)

NOT_A_NOTIFICATION = Ignored("not a notification")
OVERSIZED = f"{TOO_LARGE}; only its start is kept"
_KEPT_BYTES = 64 * 1024


def read_mail(raw: bytes, place: str) -> list[Outcome]:
    """One outcome, or one for each mail that this one encloses. Never raises."""
    if len(raw) > MAX_MAIL_BYTES:
        return [oversized(raw, place)]
    return _read(raw, place, None, 0)


def oversized(raw: bytes, place: str, origin: Origin = "mail") -> Rejected:
    return Rejected(mail_without_tokens(raw[:_KEPT_BYTES]), place, OVERSIZED, origin)


def rejection(raw: bytes, place: str, failure: Exception) -> Rejected:
    return Rejected(mail_without_tokens(raw), place, _reason(failure, place))


def _read(raw: bytes, place: str, outer: Mail | None, depth: int) -> list[Outcome]:
    try:
        mail = parse_mail(without_envelope(raw.removeprefix(b"\xef\xbb\xbf")).lstrip())
        if outer is None:
            outer = mail
        else:
            mail.list_id = mail.list_id or outer.list_id
        reading = read_notification(mail)
        if isinstance(reading, list):
            return [Parsed(reading, outer.sender, outer.list_id)]
        enclosed = [] if reading else _within_limits(enclosed_mails(mail), depth)
    except Exception as failure:
        return [rejection(raw, place, failure)]
    if not enclosed:
        return [reading or NOT_A_NOTIFICATION]
    return [
        outcome
        for number, inner in enumerate(enclosed, 1)
        for outcome in _read(inner, f"{place}, enclosed mail {number}", outer, depth + 1)
    ]


def _within_limits(enclosed: list[bytes], depth: int) -> list[bytes]:
    if enclosed and depth == MAX_NESTING:
        raise MalformedError(f"mails are {TOO_DEEP}")
    if len(enclosed) > MAX_PIECES:
        raise MalformedError(f"it encloses more mails than the limit of {MAX_PIECES:,}")
    return enclosed


def _reason(failure: Exception, place: str) -> str:
    if isinstance(failure, MalformedError):
        return str(failure)
    if isinstance(failure, ValidationError):
        return f"it gives no valid event ({first_problem(failure)})"
    if isinstance(failure, MimeStructureError):
        return "its MIME parts are nested past the limit"
    if isinstance(failure, ParseError):
        return f"it is not well-formed mail ({str(failure).removeprefix('Message parsing error: ')[:200]})"
    log.info("Failed to read %s", place, exc_info=failure)
    return f"revtide failed on it, which is a bug ({type(failure).__name__}; --verbose shows where)"
