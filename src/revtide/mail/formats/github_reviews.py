"""A review in GitHub's own mail: a verdict, and inline comments whose ids and paths are in the HTML part."""

import html
import re
from itertools import islice

from msgspec.structs import replace

from revtide.mail.formats.common import LINK, LOGIN, MalformedError, Thread
from revtide.mail.limits import MAX_PIECES
from revtide.mail.links import restored
from revtide.model.events import MAX_TEXT, comment_token
from revtide.model.records import EventRecord

_VERDICT = re.compile(rf"\s*+@?{LOGIN} (approved|requested changes on|commented on) this pull request\.")
_VERDICTS = {"approved": "approved", "requested changes on": "changes_requested", "commented on": "reviewed"}
# A comment on lines is headed "In", and one on a whole file, which has no hunk, "On".
_FILE = re.compile(
    r"<p(?: [^<>]{0,500}+)?>\s{0,9}(?P<heading>In|On)\s{1,9}<a\s(?:[^<>]{0,500}?\s)?"
    rf'href="{LINK}"[^<>]{{0,5000}}+>(?P<path>[^<]{{1,5000}}+)</a>:'
)
_HREF = re.compile(r'<p[^<>]{0,500}+>\s{0,9}(?:In|On)\s{1,9}<a\s[^<>]{0,500}?href="([^"]{1,8000}+)')
_HTML_FOOTER = re.compile(r"<p[^<>]{0,200}+>\s{0,9}(?:&mdash;|—)")
_TAG = re.compile(r"<[^<>]*+>")
# Only a hunk's first line is marked as a quotation. Its other lines run up to an empty one.
_HUNK = re.compile(r"\n\n> (?:@@ |[-+ ])[^\n]*+(?:\n[^\n]++)*+")


def review_events(
    thread: Thread, review_id: str | None, text: str, comment_id: str | None = None
) -> list[EventRecord]:
    """``comment_id`` is for a mail of one inline comment, as they were before GitHub had reviews."""
    verdict = _VERDICT.match(text)
    if review_id and not verdict:
        raise MalformedError("the review's first line is in no known format")
    summary, *plain = _HUNK.split("\n\n" + text[verdict.end() if verdict else 0 :], MAX_PIECES + 1)
    if thread.link["anchor"] == "discussion_r":
        comment_id = thread.link["id"]
    inline = []
    if page := "".join(thread.mail.texts("text/html")):
        if first_link := _HREF.search(page):
            page = restored(page, first_link[1])
        files = _files(thread, page)
        inline = _from_html(thread, page, files)
        if files and files[0]["heading"] == "On":
            summary = _before(inline[0], summary, page[: files[0].start()])
        if not inline and not comment_id:
            summary, plain = text[verdict.end() if verdict else 0 :], []  # Those were quotations.
    if not inline and not plain and comment_id:
        summary, plain = "", [summary]
    inline = inline or _from_text(thread, plain, review_id, comment_id)
    if len(inline) > MAX_PIECES:
        raise MalformedError(f"the review has more comments than the limit of {MAX_PIECES:,}")
    if not (review_id and verdict):
        return inline
    review = thread.event(_VERDICTS[verdict[1]], comment_token(review_id), summary.strip())
    return [review, *(replace(comment, review_id=int(review_id)).checked() for comment in inline)]


def _files(thread: Thread, page: str) -> list[re.Match[str]]:
    here = (thread.link["repo"].lower(), thread.link["number"], "discussion_r")
    files = (f for f in _FILE.finditer(page) if (f["repo"].lower(), f["number"], f["anchor"]) == here)
    return list(islice(files, MAX_PIECES + 1))


def _from_html(thread: Thread, page: str, files: list[re.Match[str]]) -> list[EventRecord]:
    ends = [*(file.start() for file in files[1:]), len(page)]
    return [
        thread.event(
            "inline_comment",
            comment_token(file["id"]),
            _words(page[file.end() : end].split("</pre>", file["heading"] == "In")[-1]),
            html.unescape(file["path"]).strip(),
            file["url"],
        )
        for file, end in zip(files, ends, strict=False)
    ]


def _words(markup: str) -> str:
    return html.unescape(_TAG.sub("", _HTML_FOOTER.split(markup, 1)[0]).strip()[: 8 * MAX_TEXT])


def _before(comment: EventRecord, text: str, markup: str) -> str:
    """In the plain text, no hunk parts a review's summary from a comment on a whole file."""
    for first_line in (f"On {comment.path}:", (comment.text or "").partition("\n")[0]):
        if first_line and (start := text.rfind(f"\n{first_line}")) >= 0:
            return text[:start]
    return _words(markup).partition(" this pull request.")[2]


def _from_text(
    thread: Thread, comments: list[str], review_id: str | None, first_id: str | None
) -> list[EventRecord]:
    """For a list that strips HTML: no paths, and no ids but the mail's own."""
    github_id = first_id or f"review-{review_id}"
    return [
        thread.event("inline_comment", comment_token(github_id, position), comment.strip())
        for position, comment in enumerate(comments)
    ]
