"""The ASF's mails since 2017 (G2 to G5): a line that says who did what, a ``URL:`` line, and the text."""

import re

from revtide.mail.formats.common import (
    COMMENT_ANCHORS,
    LINK,
    LOGIN,
    Answer,
    Ignored,
    MalformedError,
    Thread,
    no_link,
    one_line,
)
from revtide.mail.formats.senders import seems_notification
from revtide.mail.formats.subjects import title_in
from revtide.mail.limits import MAX_PIECES
from revtide.mail.message import Mail
from revtide.model.events import MAX_TEXT, comment_token
from revtide.model.kinds import Kind
from revtide.model.records import EventRecord

_ACTIONS: dict[str, Kind] = {
    "commented on code in": "inline_comment",
    "commented on a change in": "inline_comment",
    "commented on a diff in": "inline_comment",
    "commented on": "comment",
    "edited a comment on": "comment_edited",
    "removed a comment on": "comment_removed",
    "opened a new": "opened",
    "reopened": "reopened",
    "merged": "merged",
    "closed": "closed",
}
OPENING = rf"(?P<actor>{LOGIN}) (?P<action>{'|'.join(_ACTIONS)}) (?:PR|pull request|issue),? #(?P<said>\d+):"

_OPENING = re.compile(rf"[\s\ufeff]*+{OPENING}")
_TITLE_AND_LINK = re.compile(rf"(?P<title>[^\n]*+(?:\n[^\n]*+){{0,4}}?)\n ?URL:\s{{1,9}}{LINK}(?!\S)")
_FOOTER = re.compile(
    r"\n(?:--[ \t]{0,9}\n\s{0,9}This is an automated|-{10}|_{10}|This is a PR merged from a fork)"
)
# Comments are indented and hunk lines have a sign, so only the notifier writes this rule at a line's start.
# G2 puts a space before it, like a line of the hunk, but G2 has no batches.
_FIRST_FILE = re.compile(r"\s*?\n ?#{10}[ \t]*+\n ?([^\n]*+)\n ?#{10}")
_NEXT_FILE = re.compile(r"\n##########[ \t]*+\n([^\n]*+)\n#{10}")
_COMMENT_LABEL = re.compile(r"\n ?Review [Cc]omment:")

DISCUSSION = (
    rf"GitHub user {LOGIN} (?:(?:created|edited|closed|reopened) a discussion"
    r"|(?:added|edited|deleted) a comment (?:to|on) the discussion|closed the discussion with a comment):"
)
_DISCUSSION = re.compile(rf"\s*+{DISCUSSION}")
_WORKFLOW = re.compile(r"\[GH\] \(.{1,400}?\): Workflow run ")
_DIFF = re.compile(r"(?:\[[^\]]{1,110}\] ){0,3}Diff for: \[GitHub\] ")


def read(mail: Mail) -> Answer:
    text = mail.text
    opening = _OPENING.match(text)
    if not opening:
        return None
    link = _TITLE_AND_LINK.match(text, opening.end())
    if not link:
        goes_on = text[opening.end() : opening.end() + 1] == " " and "URL:" not in text[:2000]
        if goes_on and mail.headers and not seems_notification(mail):
            return None  # A person may well start a mail with "Alice merged PR #12: ...".
        raise no_link(text[opening.end() : opening.end() + 2000])
    actor, action, said = opening.groups()
    title, _, repo, _, number, anchor, github_id = link.groups()
    if number != said:
        raise MalformedError("the first line and the link give different numbers")
    title = (title and one_line(title)) or title_in(mail.subject, repo, number, actor)
    thread, kind = Thread(mail, "gitbox", link, actor, title), _ACTIONS[action]
    if "comment" not in kind:
        return [thread.event(kind, None, _comment(text, link.end()) if kind == "opened" else None)]
    if anchor not in COMMENT_ANCHORS:
        raise MalformedError("the link names no comment")
    if kind in ("comment", "inline_comment"):
        kind = COMMENT_ANCHORS[anchor]  # JIRA's work logs use one wording for both.
    if kind == "inline_comment":
        return _batch(thread, github_id, text, link.end())
    return [thread.event(kind, github_id, None if kind == "comment_removed" else _comment(text, link.end()))]


def _batch(thread: Thread, github_id: str, text: str, start: int) -> list[EventRecord]:
    """Only the first comment has GitHub's id. The others are known by their place after it."""
    first = _FIRST_FILE.match(text, start)
    if not first:
        return [thread.event("inline_comment", github_id)]
    if text.find("#", first.end()) < 0 or text.find("\n##########", first.end()) < 0:  # The first is quicker.
        return [thread.event("inline_comment", github_id, _after_hunk(text, first.end()), _path(first[1]))]
    pieces = [first[1], *_NEXT_FILE.split(text[first.end() :], MAX_PIECES)]
    if len(pieces) > 2 * MAX_PIECES:
        raise MalformedError(f"the batch has more comments than the limit of {MAX_PIECES:,}")
    return [
        thread.event("inline_comment", comment_token(github_id, position), _after_hunk(block), _path(label))
        for position, (label, block) in enumerate(zip(pieces[::2], pieces[1::2], strict=True))
    ]


def _path(label: str) -> str:
    label = label.strip()
    return label[11:] if label.startswith("File path: ") else label.removesuffix(":")


def _after_hunk(block: str, hunk: int = 0) -> str | None:
    """The last label counts: a line of the hunk can look like one, and an indented comment cannot."""
    start = block.rfind("\nReview Comment:", hunk)
    if start < 0:
        start = max((label.start() for label in _COMMENT_LABEL.finditer(block, hunk)), default=-1)
    return None if start < 0 else _comment(block, block.index(":", start) + 1)


def _comment(text: str, start: int) -> str | None:
    end = start + 5 * MAX_TEXT  # Enough for MAX_TEXT characters, even if every line is only an indent.
    footer = _FOOTER.search(text, start, end)
    comment = text[start : footer.start() if footer else end].replace("\n   ", "\n").strip()
    return None if comment == "(no comment)" else comment


def read_other_notice(mail: Mail) -> Answer:
    """Mail from the same notifier that is about no pull request or issue."""
    subject = mail.subject
    if "Diff for: " in subject and _DIFF.match(subject) and ":\nURL: " not in mail.text[:400]:
        return Ignored('a "Diff for" mail')
    if "Workflow run" in subject and _WORKFLOW.search(subject) and "\nURL: " not in mail.text[:400]:
        return Ignored("a GitHub Actions result")
    return Ignored("a GitHub discussion") if _DISCUSSION.match(mail.text) else None
