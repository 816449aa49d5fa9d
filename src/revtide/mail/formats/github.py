"""GitHub's own notification mails. The Message-ID says what happened, and a header says who did it."""

import re

from revtide.mail.formats.drafts import Draft
from revtide.mail.formats.github_reviews import review_events
from revtide.mail.formats.github_text import own_words, text_and_footer
from revtide.mail.formats.reading import LINK, LOGIN, Ignored, MalformedError, Reading, Thread, one_line
from revtide.mail.formats.senders import GITHUB
from revtide.mail.message import Mail
from revtide.model.events import GITHUB_FORMAT, Kind, comment_token

_MESSAGE_ID = re.compile(
    r"<?(?P<repo>[\w.-]+/[\w.-]+)/(?P<page>pull|issues?)/(?P<number>[0-9]+)"
    r"(?:/(?P<what>[a-z_]*)/?(?P<id>[0-9]*)[^@]*)?@github\.com"
)
_OTHER_IDS = {
    "/repo-discussions/": "a GitHub discussion",
    "/check-suites/": "a GitHub Actions result",
    "/workflow-run/": "a GitHub Actions result",
    "/commit/": "a comment on a commit",
}
_WHAT_BY_ANCHOR = {
    "issuecomment-": "c",
    "discussion_r": "r",
    "pullrequestreview-": "review",
    "event-": "issue_event",
}
_LINK = re.compile(LINK)
_OPENING_END = re.compile(r"You can view, comment on, or merge this pull request online at:")
_BYLINE = re.compile(
    rf"\s*+@?({LOGIN}) (?:(?:left a comment|created an issue) \(\S+#\d+\)\s*"
    r"|(?=(?:approved|requested changes on|commented on) this pull request\.))"
)
_STATE = re.compile(r"\s*+(Merged|Closed|Reopened) \S{0,210}?#\d+\b")
_STATES: dict[str, Kind] = {"Merged": "merged", "Closed": "closed", "Reopened": "reopened"}
_SUBJECT = re.compile(r"\[[\w.-]+/[\w.-]+\] (.*) \((?:PR |Issue )?#(\d+)\)(?: \[[^\]]{1,60}\])?$")


def read(mail: Mail) -> Reading:
    message_id = mail.message_id or ""
    if not message_id.endswith(("@github.com>", "@github.com")):
        if mail.sender != GITHUB and "x-github-sender" not in mail.headers:
            return None
        return _read_by_link(mail)
    if about := _MESSAGE_ID.match(message_id):
        return _read_thread(mail, about)
    if "/" not in message_id and mail.sender != GITHUB:
        return None  # Someone who works at GitHub.
    reasons = (reason for mark, reason in _OTHER_IDS.items() if mark in message_id)
    return _read_by_link(mail) or Ignored(next(reasons, "GitHub mail about no pull request or issue"))


def _read_by_link(mail: Mail) -> Reading:
    """For a mail whose Message-ID a list has replaced: the link in the footer tells the same."""
    text, footer = text_and_footer(mail)
    link = _LINK.search(footer)
    if not link or link[0] + "/" in text + footer:
        return None
    return _events(mail, text, link, _WHAT_BY_ANCHOR.get(link["anchor"], link["anchor"]), link["id"])


def _read_thread(mail: Mail, about: re.Match[str]) -> Reading:
    what = "c" if about["what"] == "" else about["what"]
    text, footer = text_and_footer(mail)
    link = _LINK.search(footer)
    if not link or (link["repo"].lower(), link["number"]) != (about["repo"].lower(), about["number"]):
        page = "pull" if about["page"] == "pull" else "issues"
        link = _LINK.match(f"https://github.com/{about['repo']}/{page}/{about['number']}")
    if not link:
        raise MalformedError("the Message-ID names no possible pull request or issue")
    return _events(mail, text, link, what, about["id"])


def _events(
    mail: Mail, text: str, link: re.Match[str], what: str | None, github_id: str | None
) -> list[Draft] | Ignored:
    text = own_words(text, what, link, mail.header("x-github-sender"))
    if what in ("push", "before"):
        return Ignored("a push to a pull request")
    if what == "issue_event":
        state = _STATE.match(text)
        if not state and text.strip():
            return Ignored("a review request, assignment or other change of details")
        if not state:
            raise MalformedError("there is no plain text")
        return [_thread(mail, link, None).event(_STATES[state[1]])]
    byline = _BYLINE.match(text)
    thread = _thread(mail, link, byline)
    if what == "review" and github_id:
        return review_events(thread, github_id, text)
    text = text[byline.end() :] if byline and byline[0].rstrip().endswith(")") else text
    if what is None:
        return [thread.event("opened", text=_OPENING_END.split(text, 1)[0].strip())]
    if what == "r" and github_id:
        return review_events(thread, None, text, github_id)
    if what == "c" and github_id:
        return [thread.event("comment", comment_token(github_id), text.strip())]
    raise MalformedError("the Message-ID is of no known kind")


def _thread(mail: Mail, link: re.Match[str], byline: re.Match[str] | None) -> Thread:
    """The name in From is a display name, which need not be a login, or anyone's alone."""
    actor = mail.header("x-github-sender") or (byline and byline[1])
    if not actor:
        raise MalformedError("it names no GitHub login: the X-GitHub-Sender header was dropped")
    subject = _SUBJECT.search(one_line(mail.subject) or "")
    return Thread(
        mail, GITHUB_FORMAT, link, actor, subject[1] if subject and subject[2] == link["number"] else None
    )
