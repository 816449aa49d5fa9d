"""GitHub's own notification mails. The Message-ID says what happened, and a header says who did it."""

import re
from itertools import islice

from msgspec.structs import replace

from revtide.mail.formats.common import LINK, LOGIN, Answer, Ignored, MalformedError, Thread, one_line
from revtide.mail.formats.github_reviews import review_events
from revtide.mail.formats.senders import GITHUB
from revtide.mail.limits import LONGEST_PREAMBLE, MOST_TEXT_PARTS
from revtide.mail.links import restored
from revtide.mail.message import Mail
from revtide.model.events import GITHUB_FORMAT, comment_token, moment_token
from revtide.model.kinds import Kind
from revtide.model.records import StatusRecord

_MESSAGE_ID = re.compile(
    r"<?(?P<repo>[\w.-]+/[\w.-]+)/(?P<page>pull|issues?)/(?P<number>[0-9]+)"
    r"(?:/(?P<what>[a-z_]*)/?(?P<id>[0-9]{0,30})[^@]*)?@github\.com"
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
_PUSH = re.compile(rf"(?m)^ ?@?({LOGIN}) pushed \d+ commits?\.")
_REQUEST = re.compile(rf"(?m)^ ?@?({LOGIN}) requested your review on:")
_STATUSES = {
    "open": StatusRecord("open"),
    "draft": StatusRecord("open", draft=True),
    "closed": StatusRecord("closed"),
    "merged": StatusRecord("merged"),
}
_SUBJECT = re.compile(r"\[[\w.-]+/[\w.-]+\] (.*) \((?:PR |Issue )?#(\d+)\)(?: \[[^\]]{1,60}\])?$")

_FOOTER = re.compile(
    r"\n(?:--|---|—) *+\n(?:You are receiving this|Reply to this email directly|View it on GitHub)"
)
_ANY_BYLINE = re.compile(
    rf"(?m)^ ?@?(?P<login>{LOGIN}) (?:left a comment|created an issue) \(\S{{1,210}}#(?P<number>\d+)\)"
)
_FIRST_LINES = {
    "review": re.compile(
        rf"(?m)^ ?@?(?P<login>{LOGIN}) (?:approved|requested changes on|commented on) this pull request\."
    ),
    "issue_event": re.compile(r"(?m)^ ?(?:Merged|Closed|Reopened) \S{0,210}?#(?P<number>\d+)\b"),
}
_PARAGRAPH = re.compile(r"\s*+((?:[^\n]*?\S[^\n]*+\n){1,12}+)[ \t]*+\n")
_RULE = re.compile(r"(?:[-=_*#~!+|] ?){10,}+")
_MARKED_BANNER = re.compile(r"(?s)\s*+ZjQcmQRYFpfptBannerStart.{0,5000}?ZjQcmQRYFpfptBannerEnd")
_WARNING = re.compile(
    r"(?i)\b(?:e-?)?(?:mail|message) (?:\w+ ){1,3}(?:from|by) (?:\w+ ){0,2}(?:outside|external)\b"
    r"|\A\W*+(?:(?:caution|warning|attention|notice)\W++)?external"
    r"(?: (?:sender|e-?mail|mail|message)\b|\W*+\Z)"
    r"|\b(?:click(?:ing)?|follow(?:ing)?) (?:on )?(?:any )?links,? (?:or|and) (?:\w+ ){0,2}attachments"
    r"|\A\W*+(?:caution|warning|attention|notice|alert)\b(?=.*\b(?:e-?mail|sender|this (?:mail|message))\b)"
    r".*\b(?:outside|unverified|unknown sender|trust|recogni[sz]e|suspicious|phishing|attachments)\b"
    r"|\boften get e-?mail from\b"
)
_ABOUT_MAIL = re.compile(r"(?i)\b(?:e-?mail|mail|message|sender)\b")


def read(mail: Mail) -> Answer:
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


def _read_by_link(mail: Mail) -> Answer:
    """For a mail whose Message-ID a list has replaced: the link in the footer tells the same."""
    text, footer = _text_and_footer(mail)
    link = _LINK.search(footer)
    if link and _PUSH.search(text, 0, LONGEST_PREAMBLE) and not link["anchor"] and link[0] + "/" in footer:
        return _events(mail, text, link, "push", None)
    if not link or link[0] + "/" in text + footer:
        return None
    return _events(mail, text, link, _WHAT_BY_ANCHOR.get(link["anchor"], link["anchor"]), link["id"])


def _read_thread(mail: Mail, about: re.Match[str]) -> Answer:
    text, footer = _text_and_footer(mail)
    link = _LINK.search(footer)
    if not link or (link["repo"].lower(), link["number"]) != (about["repo"].lower(), about["number"]):
        page = "pull" if about["page"] == "pull" else "issues"
        link = _LINK.match(f"https://github.com/{about['repo']}/{page}/{about['number']}")
    if not link:
        raise MalformedError("the Message-ID names no possible pull request or issue")
    return _events(mail, text, link, "c" if about["what"] == "" else about["what"], about["id"])


def _events(mail: Mail, text: str, link: re.Match[str], what: str | None, github_id: str | None) -> Answer:
    events = _happenings(mail, text, link, what, github_id)
    status = _STATUSES.get(mail.header("x-github-pullrequeststatus").lower())
    return [replace(event, status=status) for event in events] if isinstance(events, list) else events


def _happenings(
    mail: Mail, text: str, link: re.Match[str], what: str | None, github_id: str | None
) -> Answer:
    text = _own_words(text, what, link, mail.header("x-github-sender"))
    if what in ("push", "before"):
        return [_thread(mail, link, _PUSH.search(text, 0, LONGEST_PREAMBLE)).event("pushed")]
    if what == "issue_event":
        return _change(mail, text, link)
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


def _change(mail: Mail, text: str, link: re.Match[str]) -> Answer:
    if state := _STATE.match(text):
        return [_thread(mail, link, None).event(_STATES[state[1]])]
    if not text.strip():
        raise MalformedError("there is no plain text")
    if not (request := _REQUEST.search(text, 0, LONGEST_PREAMBLE)):
        return Ignored("an assignment, a team's review request or another change of details")
    if not (reviewer := mail.header("x-github-recipient")):
        return Ignored("a review request that does not say whose review")
    event = _thread(mail, link, request).event("review_requested", moment_token(reviewer, mail.when))
    return [replace(event, reviewer=reviewer).checked()]


def _thread(mail: Mail, link: re.Match[str], byline: re.Match[str] | None) -> Thread:
    """The name in From is a display name, which need not be a login, or anyone's alone."""
    actor = mail.header("x-github-sender") or (byline and byline[1])
    if not actor:
        raise MalformedError("it names no GitHub login: the X-GitHub-Sender header was dropped")
    subject = _SUBJECT.search(one_line(mail.subject) or "")
    return Thread(
        mail, GITHUB_FORMAT, link, actor, subject[1] if subject and subject[2] == link["number"] else None
    )


def _text_and_footer(mail: Mail) -> tuple[str, str]:
    """Of the part that has GitHub's footer, with its links restored. An earlier footer is quoted."""
    texts = (
        list(islice(mail.texts("text/plain"), MOST_TEXT_PARTS)) if mail.root and mail.root.children else []
    )
    with_footer = (text for text in texts if _FOOTER.search("\n" + text))
    text = next(with_footer, None) or next(filter(_has_first_line, texts), mail.text)
    start = max((footer.start() for footer in _FOOTER.finditer("\n" + text)), default=len(text))
    return restored(text[:start], text[start:]), restored(text[start:])


def _own_words(text: str, what: str | None, link: re.Match[str], actor: str) -> str:
    """From the line that GitHub starts this kind of mail with, if that names the same person and number."""
    for line in _FIRST_LINES.get(what or "", _ANY_BYLINE).finditer(text, 0, LONGEST_PREAMBLE):
        named = line.groupdict()
        if not text[: line.start()].strip() or (
            named.get("number", link["number"]) == link["number"]
            and (not actor or named.get("login", actor).lower() == actor.lower())
        ):
            return text[line.start() :]
    return _without_banner(text)


def _has_first_line(text: str) -> bool:
    return any(line.search(text, 0, LONGEST_PREAMBLE) for line in (_ANY_BYLINE, *_FIRST_LINES.values()))


def _without_banner(text: str) -> str:
    """A description, or a comment before 2025, has no first line, so only its looks tell a banner."""
    start = marked.end() if (marked := _MARKED_BANNER.match(text)) else 0
    while paragraph := _PARAGRAPH.match(text, start, LONGEST_PREAMBLE):
        words, lines = " ".join(paragraph[1].split()), paragraph[1].splitlines()
        boxed = len(lines) > 2 and not lines[0][0].isalnum() and _RULE.fullmatch(lines[-1].strip())
        is_banner = _WARNING.search(words) or (boxed and _ABOUT_MAIL.search(words))
        if not is_banner and not (start and _RULE.fullmatch(words)):
            break
        start = paragraph.end()
    return text[start:]
