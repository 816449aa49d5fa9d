"""Tells a notifier's mail from a person's by its headers."""

import re

from revtide.mail.limits import MAX_HEADER_BYTES
from revtide.mail.message import Mail

GITHUB = "notifications@github.com"
NOTIFIERS = frozenset({"git@apache.org", "git@git.apache.org", GITHUB})
JIRA_BOT = "ASF GitHub Bot"

TAG = r"(?:\[[^\]]{1,60}\](?: ?:)? ?|\*{1,4}[\w ]{1,30}\*{1,4} ?|(?i:ext(?:ernal)?(?: e?mail)?): ?)"
"""What a list or a gateway puts before a subject."""

_TAGS = rf"{TAG}{{0,3}}?"
_REPLY = re.compile(rf"{_TAGS}(?:(?:(?:re|aw|fwd?): ?{_TAGS}){{1,9}}\[GitHub\] |fwd?:)", re.IGNORECASE)
_SUBJECT = re.compile(rf"{_TAGS}\[GitHub\] .{{1,250}}? (?:pull request(?:,? #\d+)?|issue,? #\d+):")
# A list that rewrites From keeps the name, and often the address in another header.
_NAME = re.compile(r"\(via GitHub\)|\bGitBox\b|\bgit@(?:git\.)?apache\.org\b|\bnotifications@github\.com\b")
_MESSAGE_ID = re.compile(r"@(?:gitbox[\w.-]*|git|git\d[\w-]*)\.apache\.org>?$|/\d+[^@]*@github\.com>?$")
_TRACES = re.compile(
    rb"git@(?:git\.)?apache\.org|@github\.com|via.GitHub|ASF GitHub Bot|\[GitHub\]"
    rb"|github\.com/[\w.-]++/[\w.-]++/(?:pull|issues)/\d"
)


def is_reply(mail: Mail) -> bool:
    """No notifier forwards, or puts ``Re:`` before ``[GitHub]``: this is a person's, whatever its body."""
    return (
        mail.sender not in NOTIFIERS
        and mail.sender is not None
        and bool(_REPLY.match(mail.subject))
        and not is_from_notifier(mail)
    )


def is_from_notifier(mail: Mail) -> bool:
    """By what a person's reply or forward never takes over, as it does the subject and the text."""
    return (
        mail.sender in NOTIFIERS
        or any(_NAME.search(mail.header(name)) for name in ("from", "x-original-from"))
        or bool(_MESSAGE_ID.search(mail.message_id or ""))
    )


def is_from_jira_bot(mail: Mail) -> bool:
    """It also sends mail that relays nothing, as when it labels a ticket."""
    return JIRA_BOT in mail.header("from")


def seems_notification(mail: Mail) -> bool:
    if mail.fault and _TRACES.search(mail.raw, 0, MAX_HEADER_BYTES):
        return True  # Its headers may be lost in its body.
    return is_from_notifier(mail) or bool(_SUBJECT.match(mail.subject))
