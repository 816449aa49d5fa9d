"""One mail, or one copied page, to its outcomes."""

import logging
from collections.abc import Iterator

from fast_mail_parser import MimeStructureError, ParseError
from pydantic import ValidationError

from revtide.mail.formats import read_notification
from revtide.mail.formats.common import MalformedError
from revtide.mail.formats.pages import as_mailed, page_entries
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
from revtide.mail.mbox import bare_mail
from revtide.mail.message import Mail, enclosed_mails, parse_mail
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
    try:
        if (plain := plain_mail(raw)) and isinstance(events := read_notification(plain), list):
            return [Parsed(events, plain.sender, plain.list_id)]
    except Exception:  # Whatever gives no events is judged on the whole mail.
        pass
    return _Reader().read(raw, place)


def read_page(raw: bytes, place: str) -> Iterator[Outcome]:
    """An archive's page that was copied as text. Raises ``PastLimitError`` before the first outcome."""
    for entry in page_entries(raw.decode(errors="replace")):
        try:
            mail = Mail(as_mailed(entry.body), entry.subject, entry.when, list_id=entry.list_id, via="page")
            outcome = _own_outcome(mail, mail) or NOT_A_NOTIFICATION
        except Exception as failure:
            outcome = _rejection(entry.source.encode(), f"{place}, line {entry.line}", failure)
        yield outcome


def oversized(raw: bytes, place: str, origin: Origin = "mail") -> Rejected:
    return Rejected(mail_without_tokens(raw[:_KEPT_BYTES]), place, OVERSIZED, origin)


def _rejection(raw: bytes, place: str, failure: Exception) -> Rejected:
    return Rejected(mail_without_tokens(raw), place, _reason(failure, place))


def _own_outcome(mail: Mail, outer: Mail) -> Outcome | None:
    """None if it is no notification itself. No notifier attaches a mail, but a gateway may wrap one."""
    if mail.root and mail.root.children and (mail.fault or is_from_notifier(mail)) and enclosed_mails(mail):
        return None
    answer = read_notification(mail)
    return Parsed(answer, outer.sender, outer.list_id) if isinstance(answer, list) else answer


class _SharedLimitError(PastLimitError):
    """It rejects the outermost mail, at whatever depth it is met."""


class _Reader:
    """Of one mail and the mails within it."""

    _outer: Mail
    _mails = _events = 0

    def read(self, raw: bytes, place: str, depth: int = 0) -> list[Outcome]:
        if len(raw) > MAX_MAIL_BYTES:
            return [oversized(raw, place)]
        try:
            mail = parse_mail(bare_mail(raw))
            if not depth:
                self._outer = mail
            mail.list_id = mail.list_id or self._outer.list_id
            outcome = _own_outcome(mail, self._outer)
            self._events += len(outcome.records) if isinstance(outcome, Parsed) else 0
            return [outcome] if outcome else self._read_enclosed(mail, place, depth)
        except Exception as failure:
            if depth and isinstance(failure, _SharedLimitError):
                raise
            return [_rejection(raw, place, failure)]

    def _read_enclosed(self, mail: Mail, place: str, depth: int) -> list[Outcome]:
        if not (enclosed := enclosed_mails(mail)):
            return [NOT_A_NOTIFICATION]
        if depth == MAX_NESTING:
            raise MalformedError(f"mails are {TOO_DEEP}")
        self._mails += len(enclosed)
        if self._mails > MAX_PIECES:
            raise _SharedLimitError(f"it encloses more mails than the limit of {MAX_PIECES:,}")
        outcomes = []
        for number, raw in enumerate(enclosed, 1):
            outcomes += self.read(raw, f"{place}, enclosed mail {number}", depth + 1)
            if self._events > MAX_EVENTS:
                raise _SharedLimitError(f"its mails hold more events than the limit of {MAX_EVENTS:,}")
        return outcomes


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
