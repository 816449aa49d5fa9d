"""The notification formats. A new one is one file here and one line in ``FORMATS``."""

from collections.abc import Callable

from revtide.mail.formats import gitbox, github, jira, mirror, other_notices
from revtide.mail.formats.drafts import Draft
from revtide.mail.formats.preambles import past_preamble
from revtide.mail.formats.reading import Ignored, MalformedError, Reading
from revtide.mail.formats.senders import is_from_jira_bot, is_from_notifier, is_reply, seems_notification
from revtide.mail.links import restored
from revtide.mail.message import Mail
from revtide.model.events import Event

FORMATS: tuple[Callable[[Mail], Reading], ...] = (
    github.read,
    other_notices.read,
    gitbox.read,
    mirror.read,
    jira.read,
)
"""Tried in this order. The first two go by headers, since what a person wrote can open their bodies."""


def read_notification(mail: Mail) -> list[Event] | Ignored | None:
    """None for other mail. Raises ``MalformedError`` or ``ValidationError`` if it cannot be read."""
    reading = read_drafts(mail)
    return [draft.event() for draft in reading] if isinstance(reading, list) else reading


def read_drafts(mail: Mail) -> Reading:
    """As ``read_notification``, but the events are not validated yet."""
    if is_reply(mail):
        return None
    if not mail.undecodable and not mail.fault:
        if (reading := _read(mail)) is not None:
            return reading
        # Only the sender tells a banner above a notification from a person's words above a quotation.
        found = (is_from_notifier(mail) or is_from_jira_bot(mail)) and past_preamble(mail)
        if found and (reading := _read(found)) is not None:
            return reading
    if not seems_notification(mail) and not (is_from_jira_bot(mail) and not mail.text):
        return None
    if mail.fault:
        raise MalformedError(mail.fault)
    if mail.undecodable:
        raise MalformedError("the body's base64 or quoted-printable encoding is broken")
    raise MalformedError("the body is in no known format" if mail.text.strip() else "there is no plain text")


def read_usual(mail: Mail) -> list[Draft] | None:
    """What ``read_drafts`` gives, if the format is plainly ``gitbox``. It needs no headers or parts."""
    if (
        mail.sender != "git@apache.org"
        or "@github.com" in (mail.message_id or "")
        or other_notices.read(mail)
    ):
        return None
    reading = gitbox.read(mail)
    return reading if isinstance(reading, list) else None


def _read(mail: Mail, *, restore: bool = True) -> Reading:
    """Links are restored only if the mail's own is not there, so one that a person pasted stays as it is."""
    try:
        for read in FORMATS:
            if (reading := read(mail)) is not None:
                return reading
    except MalformedError:
        if not restore or (text := restored(mail.text)) == mail.text:
            raise
        return _read(mail.with_text(text), restore=False)
    return None


__all__ = ["FORMATS", "Ignored", "MalformedError", "read_drafts", "read_notification", "read_usual"]
