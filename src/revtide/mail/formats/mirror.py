"""The mails of the ASF's git mirror until 2019 (G1): ``Github user NAME ...``, a link, and indented text."""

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
from revtide.mail.formats.subjects import title_in
from revtide.mail.message import Mail
from revtide.model.events import comment_token, text_token
from revtide.model.kinds import Kind

_ACTIONS: dict[str, Kind] = {
    "opened a pull request": "opened",
    "reopened a pull request": "reopened",
    "closed the pull request at": "closed",
    "commented on the pull request": "comment",
    "commented on the issue": "comment",
    "commented on a diff in the pull request": "inline_comment",
}
OPENING = rf"Git[Hh]ub user (?P<actor>{LOGIN}) (?P<action>{'|'.join(_ACTIONS)}):"

_OPENING = re.compile(rf"[\s\ufeff]*+{OPENING}")
_LINK = re.compile(rf"\s*+{LINK}(?!\S)")
_COMMIT_LINK = re.compile(r"\s*+https://github\.com/[^\s/]++/[^\s/]++/commit/")
_FOOTER = re.compile(r"\n(?:---|_{10}|-- *+\n|You can merge this pull request into)")
_PATH = re.compile(r"\s*+--- Diff: ([^\n]{1,5000}) ---")
_BLANK_LINE = re.compile(r"\n[ \t]*+\n")
_END_OF_HUNK = "--- End diff --"
_DISGUISED_ADDRESS = re.compile(r"(?: at |\(a\))(?=[\w-]{1,63}\.\w)")


def read(mail: Mail) -> Answer:
    opening = _OPENING.match(mail.text)
    if not opening:
        return None
    link = _LINK.match(mail.text, opening.end())
    if not link:
        if _COMMIT_LINK.match(mail.text, opening.end()):
            return Ignored("a comment on a commit")
        raise no_link(mail.text[opening.end() : opening.end() + 2000])
    title = title_in(mail.subject, link["repo"], link["number"], opening["actor"])
    thread = Thread(mail, "git-mirror", link, opening["actor"], title, bool(title and title.endswith("...")))
    kind, rest = _ACTIONS[opening["action"]], mail.text[link.end() :]
    if kind == "closed":
        return [thread.event(kind)]
    if kind in ("opened", "reopened"):
        whole_title, *description = _BLANK_LINE.split(_indented(rest), 1)
        if whole_title:
            thread.title, thread.title_cut = one_line(whole_title), False
        return [thread.event(kind, text="".join(description).strip())]
    path = None
    if diff := _PATH.match(rest):
        path, rest = diff[1], rest.partition(_END_OF_HUNK)[2]
    text = _indented(rest)
    return [thread.event(kind, _token(thread, path, text), text, path)]


def _indented(rest: str) -> str:
    """What a person wrote. The commit list after it, with its authors' addresses, is left out."""
    footer = _FOOTER.search(rest)
    return rest[: footer.start() if footer else None].replace("\n    ", "\n").strip()


def _token(thread: Thread, path: str | None, text: str) -> str:
    if thread.link["anchor"] in COMMENT_ANCHORS:
        return comment_token(thread.link["id"])
    if not text and not thread.mail.headers:
        raise MalformedError("the comment has no id, and its text is cut short")
    # Mailman's archives disguise addresses, and their copy must get the id of the original.
    undisguised = _DISGUISED_ADDRESS.sub("@", one_line(text) or "")
    return text_token(thread.actor, path, thread.day, undisguised)
