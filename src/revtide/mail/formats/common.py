"""What every format shares: its possible answers, GitHub's links, and the making of an event."""

import re
from dataclasses import dataclass
from datetime import date, datetime

import msgspec

from revtide.mail.message import Mail
from revtide.mail.tokens import text_without_tokens
from revtide.model.events import MAX_PATH_BYTES, MAX_TEXT, MAX_TITLE, YEARS, event_id, moment_token
from revtide.model.kinds import Kind
from revtide.model.records import EventRecord, ProvenanceRecord, are_names

PARSER_VERSION = 1
"""Raise it when some input is read better than before: the new copy of an event then beats the stored one."""

LOGIN = r"[\w.-]{1,64}+(?:\[bot\])?"
LINK = (
    r"(?P<url>https?://(?:www\.)?github\.com/(?P<repo>[\w.-]{1,100}+/[\w.-]{1,100}+)/(?P<page>pull|issues)/"
    r"(?P<number>[0-9]{1,12}+)(?:#(?P<anchor>[a-z_-]{1,30}+)(?P<id>[0-9]{1,30}+))?)"
)
COMMENT_ANCHORS: dict[str | None, Kind] = {"discussion_r": "inline_comment", "issuecomment-": "comment"}


@dataclass(frozen=True, slots=True)
class Ignored:
    """A mail that tells of no event. With a ``place``, a whole file that holds no mail."""

    reason: str
    place: str | None = None


Answer = list[EventRecord] | Ignored | None
"""A format's answer. None means that the mail is not of that format."""


class MalformedError(Exception):
    """The mail is a notification and cannot be read. The message says why, and quotes none of it."""


def no_link(rest: str) -> MalformedError:
    """``rest`` is what follows a notification's first line."""
    problem = "no link to a pull request or issue follows the first line"
    hidden = re.search(r"https?://(?!(?:www\.)?github\.com/)\S*?github\.com", rest)
    return MalformedError(f"{problem}: a gateway has replaced it with one of its own" if hidden else problem)


class Thread(msgspec.Struct):
    """What the events of one mail have in common."""

    mail: Mail
    format: str
    link: re.Match[str]
    """A match with the groups of ``LINK``."""
    actor: str
    title: str | None
    title_cut: bool = False

    @property
    def day(self) -> date | None:
        when = self.mail.when
        return when.date() if isinstance(when, datetime) else when

    def event(
        self,
        kind: Kind,
        token: str | None = None,
        text: str | None = None,
        path: str | None = None,
        url: str | None = None,
    ) -> EventRecord:
        """Without a token, the event is known by its actor and time. Raises ``ValidationError``."""
        mail = self.mail
        own_url, repo, page, digits = self.link.group("url", "repo", "page", "number")
        repo, number, when, title = repo.lower(), int(digits), mail.when, self.title
        time, day = (when, when.date()) if isinstance(when, datetime) else (None, when)
        record = EventRecord(
            event_id(repo, number, kind, token or moment_token(self.actor, when)),
            kind,
            repo,
            number,
            "pull_request" if page == "pull" else "issue",
            self.actor,
            time,
            day,
            title,
            self.title_cut,
            url or own_url,
            path or None,
            text_without_tokens(text[:MAX_TEXT]) if text else None,
            ProvenanceRecord(
                list=mail.list_id,
                message_id=mail.message_id,
                format=mail.via or self.format,
                parser=PARSER_VERSION,
            ),
        )
        # The patterns that read the other fields bound them. Validating all would add a seventh to the time.
        is_ordinary = (
            time
            and time.year in YEARS
            and 0 < number < 2**31
            and are_names(kind, repo, self.actor)
            and (not path or (len(path) <= MAX_PATH_BYTES and path.isascii() and path.isprintable()))
            and len(title or "") <= MAX_TITLE
        )
        return record if is_ordinary else record.checked()


def one_line(text: str | None) -> str | None:
    """A title is the same however it was folded or wrapped."""
    return " ".join(text.split()) or None if text else None
