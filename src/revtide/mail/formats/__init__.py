"""The notification formats. A new one is one file here and one line in ``FORMATS``."""

import re
from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from revtide.mail.formats import gitbox, github, jira, mirror
from revtide.mail.formats.common import Answer, MalformedError
from revtide.mail.formats.senders import is_from_jira_bot, is_from_notifier, is_reply, seems_notification
from revtide.mail.limits import LONGEST_PREAMBLE, MOST_TEXT_PARTS
from revtide.mail.links import restored
from revtide.mail.message import Mail

FORMATS: tuple[Callable[[Mail], Answer], ...] = (
    github.read,
    gitbox.read_other_notice,
    gitbox.read,
    mirror.read,
    jira.read,
)
"""Tried in this order. The first two go by headers, since what a person wrote can open their bodies."""


_OPENINGS = "|".join((gitbox.OPENING, mirror.OPENING, gitbox.DISCUSSION, jira.OPENING))
# What people write is indented in these formats, so a first line at the margin is the notifier's own.
_OPENING = re.compile(r"(?m)^ ?(?:\[[^\]\n]{1,60}\] )?(?=" + re.sub(r"\(\?P<\w+>", "(?:", _OPENINGS) + ")")


def read_notification(mail: Mail) -> Answer:
    """None for other mail. Raises ``MalformedError`` or ``ValidationError`` if it cannot be read."""
    if is_reply(mail):
        return None
    if not mail.undecodable and not mail.fault:
        if (reading := _read(mail)) is not None:
            return reading
        # Only the sender tells a banner above a notification from a person's words above a quotation.
        found = (is_from_notifier(mail) or is_from_jira_bot(mail)) and _past_preamble(mail)
        if found and (reading := _read(found)) is not None:
            return reading
    if not seems_notification(mail) and not (is_from_jira_bot(mail) and not mail.text):
        return None
    if mail.fault:
        raise MalformedError(mail.fault)
    if mail.undecodable:
        raise MalformedError("the body's base64 or quoted-printable encoding is broken")
    raise MalformedError("the body is in no known format" if mail.text.strip() else "there is no plain text")


def _read(mail: Mail, *, restore: bool = True) -> Answer:
    """Links are restored only if the mail's own is not there, so one that a person pasted stays as it is."""
    try:
        for read in FORMATS:
            if (reading := read(mail)) is not None:
                return reading
    except MalformedError:
        if not restore or (text := restored(mail.text)) == mail.text:
            raise
        return _read(replace(mail, text=text), restore=False)
    return None


def _past_preamble(mail: Mail) -> Mail | None:
    """Past what a gateway or a list put first: the mail from its first line on, in whichever part that is."""
    for text in islice(mail.texts("text/plain"), MOST_TEXT_PARTS):
        if opening := _OPENING.search(text, 0, LONGEST_PREAMBLE):
            return replace(mail, text=text[opening.end() :])
    return None
