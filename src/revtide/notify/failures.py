"""Why a message did not arrive. Apprise says only that it failed, so this listens while it works."""

import logging
import smtplib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

_PASSING_STATUSES = (408, 425, 429)


class DeliveryError(Exception):
    """``wait`` is the pause that the service asked for, in seconds."""

    def __init__(self, text: str, wait: float = 0) -> None:
        super().__init__(text)
        self.wait = wait


class RefusedError(DeliveryError):
    """The service said no, and would say so again."""


class LoginRefusedError(RefusedError):
    """Each further try brings the account nearer to being locked."""


@dataclass
class Evidence:
    complaint: str | None = None
    """Apprise's first warning."""
    error: BaseException | None = None
    """The last that it handled."""
    status: int = 0
    wait: float = 0

    def failure(self) -> DeliveryError:
        error, text = self.error, self.complaint or "no reason was given"
        if self.wait:
            return DeliveryError(
                f"it answered {self.status}, and asks for a pause of {self.wait:.0f} s", self.wait
            )
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
        if isinstance(error, smtplib.SMTPResponseException):
            words = error.smtp_error
            words = words if isinstance(words, str) else words.decode(errors="replace")
            text = f"the mail server answered {error.smtp_code} {words}"
            if error.smtp_code < 500:
                return DeliveryError(text)
            if isinstance(error, smtplib.SMTPAuthenticationError):
                return LoginRefusedError(f"the user name or password is wrong: {text}")
            return RefusedError(text)
        if isinstance(error, smtplib.SMTPNotSupportedError):
            return RefusedError(str(error))
        if self.status == 401:
            return LoginRefusedError(f"the password or token is wrong: {text}")
        if 400 <= self.status < 500 and self.status not in _PASSING_STATUSES:
            return RefusedError(text)
        return DeliveryError(_root_cause(error) if isinstance(error, OSError) else text)


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"the connection failed: {getattr(error, 'strerror', None) or error}"


_evidence: ContextVar[Evidence | None] = ContextVar("evidence", default=None)


@contextmanager
def listening() -> Iterator[Evidence]:
    """To what this thread does. Nothing that Apprise logs gets any further, since it names URLs."""
    _install()
    token = _evidence.set(evidence := Evidence())
    try:
        yield evidence
    finally:
        _evidence.reset(token)


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if evidence := _evidence.get():
            evidence.error = sys.exception() or evidence.error
            if record.levelno >= logging.WARNING:
                evidence.complaint = evidence.complaint or record.getMessage()


@cache
def _install() -> None:
    for library in ("apprise", "urllib3"):
        logging.getLogger(library).propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    logging.getLogger("apprise").addHandler(_Listener())
    send = requests.Session.send

    def send_and_listen(session: requests.Session, *arguments: Any, **options: Any) -> requests.Response:
        response = send(session, *arguments, **options)
        if evidence := _evidence.get():
            evidence.status = response.status_code
            if not response.ok and (pause := response.headers.get("retry-after")):
                with suppress(InvalidHeader):
                    evidence.wait = Retry().parse_retry_after(pause.partition(".")[0]) + ("." in pause)
            if evidence.wait:  # Some plugins would sleep through the deadline, and then send after all.
                raise requests.RequestException
        return response

    requests.Session.send = send_and_listen  # type: ignore[method-assign, assignment]
