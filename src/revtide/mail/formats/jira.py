"""JIRA's mails that relay an ASF notification, as a comment or a work log of its GitHub bot."""

import re

from msgspec.structs import replace

from revtide.mail.formats import gitbox, mirror
from revtide.mail.formats.common import Answer
from revtide.mail.message import Mail

OPENING = r"ASF GitHub Bot (?:commented|logged work) on "

_RELAY = re.compile(
    r"\s*+(?:\[[^\]]{0,5000}+\]\s*+)?ASF GitHub Bot "
    r"(?:commented on \S++\s*+-++|logged work on (?s:.{0,1000}?)Work Description:)\s*+"
)
_TICKET = re.compile(r"\n(?:> |Issue Time Tracking *+\n|-- *+\nThis message was sent by Atlassian)")


def relayed_text(text: str) -> str | None:
    """What the bot posted, without the ticket that JIRA puts around it."""
    relay = _RELAY.match(text)
    if not relay:
        return None
    ticket = _TICKET.search(text, relay.end())
    return text[relay.end() : ticket.start() if ticket else None]


def read(mail: Mail) -> Answer:
    text = relayed_text(mail.text)
    if text is None:
        return None
    relayed = replace(mail, text=text, subject="", via="jira")  # The subject is the ticket's summary.
    return gitbox.read(relayed) or mirror.read(relayed)
