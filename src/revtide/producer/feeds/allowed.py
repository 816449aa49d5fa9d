"""Limits a feed to given senders and lists. Headers can be forged: this proves nothing about a mail."""

import hashlib
import re
from collections.abc import Iterable
from email.utils import parseaddr

from revtide.model.rejected import Rejected
from revtide.producer.feeds.headers import headers_of
from revtide.producer.intake import Ignored, Outcome, Parsed
from revtide.settings import Settings


class Allowed:
    def __init__(self, settings: Settings) -> None:
        senders = sorted({_sender_pattern(one) for one in settings.allow_senders})
        lists = sorted({_list_id(one) for one in settings.allow_lists})
        self._senders, self._lists = _matcher(senders), _matcher(lists)
        self.everything = not senders and not lists
        self.digest = hashlib.sha256(repr((senders, lists)).encode()).hexdigest()[:12]

    def screen(self, outcome: Outcome) -> list[Outcome]:
        """The outcome, or for each mail the reason to ignore it. Rejected mail is held to the same limits."""
        mails = 1
        if isinstance(outcome, Parsed):
            sender, list_id, mails = outcome.sender, outcome.list_id, outcome.mails
        elif isinstance(outcome, Rejected) and outcome.origin == "mail":
            headers = headers_of(outcome.raw)
            sender, list_id = parseaddr(str(headers["From"] or ""))[1], str(headers["List-Id"] or "")
        else:
            return [outcome]
        if self._senders and not self._senders.fullmatch((sender or "").lower()):
            return [Ignored("not from an allowed sender")] * mails
        if self._lists and not self._lists.fullmatch(_list_id(list_id or "")):
            return [Ignored("not of an allowed list")] * mails
        return [outcome]


def _bare(text: str) -> str:
    return text.rpartition("<")[2].partition(">")[0].strip().lower()


def _sender_pattern(text: str) -> str:
    """A domain alone stands for everyone at it."""
    name, _, domain = _bare(text).rpartition("@")
    return f"{name or '*'}@{domain}"


def _list_id(text: str) -> str:
    """``dev@maven.apache.org`` and ``Maven <dev.maven.apache.org>`` name one list."""
    return _bare(text).replace("@", ".")


def _matcher(patterns: Iterable[str]) -> re.Pattern[str] | None:
    either = "|".join(re.escape(pattern).replace(r"\*", ".+") for pattern in patterns)
    return re.compile(either) if either else None
