"""Tells a notifier's mail from a person's by its headers."""

import re

from revtide.mail.message import Mail

GITHUB = "notifications@github.com"
NOTIFIERS = frozenset({"git@apache.org", "git@git.apache.org", GITHUB})

_TAG = r"(?:\[[^\]]{1,60}\] ?){0,3}?"
_REPLY = re.compile(rf"{_TAG}(?:(?:re|aw|fwd?): ?{_TAG}){{1,9}}\[GitHub\] ", re.IGNORECASE)
_SUBJECT = re.compile(rf"{_TAG}\[GitHub\] .{{1,250}}? (?:pull request(?:,? #\d+)?|issue,? #\d+):")


def is_reply(mail: Mail) -> bool:
    """No notifier puts ``Re:`` before ``[GitHub]``, so this is a person's, whatever its body starts with."""
    return mail.sender not in NOTIFIERS and mail.sender is not None and bool(_REPLY.match(mail.subject))


def seems_notification(mail: Mail) -> bool:
    return (
        mail.sender in NOTIFIERS
        or "(via GitHub)" in mail.header("from")
        or bool(_SUBJECT.match(mail.subject))
    )
