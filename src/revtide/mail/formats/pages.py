"""Archive pages copied as text: mail-archive.com's result and message pages, and lists.apache.org's.

A page is cut into entries. It has wrapped, flattened or cut each, so ``as_mailed`` gives the layout back.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import chain, islice, pairwise

from revtide.mail.formats import gitbox, jira, mirror
from revtide.mail.formats.common import LINK, MalformedError, one_line
from revtide.mail.limits import MAX_EVENTS, MAX_LINES, PastLimitError
from revtide.mail.times import parse_time

_HEADING = re.compile(
    r"^[ \t]{0,2}(?P<day>\d{4}-\d\d-\d\d)\s{1,9}Thread\b"
    r"|^(?:[^\s>:][^\n:]{0,100}?[ \t])?"
    r"(?P<time>[A-Z][a-z]{2},\s\d\d?\s[A-Z][a-z]{2}\s\d{4}\s[\d:]{8}\s[-+]\d{4})[ \t]*+$"
    r"|^Posted\sto\s(?P<list>\S{1,300}+)\sby\s[\s\S]{0,300}?\son\s(?P<utc>\d{4}/\d\d/\d\d\s[\d:]{8})\sUTC",
    re.MULTILINE,
)
_SUBJECT_START = re.compile(r"^[ \t]*+(?:Re: |\[(?:GitHub|PR|I|GH|D|jira)\])", re.MULTILINE)
_LONGEST_SUBJECT = 600
_QUOTED = 3
"""The indent of a comment's lines."""
_SPACES = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None, 0x0C: "\n"}

_EITHER = re.sub(r"\(\?P<\w+>", "(?:", f"(?:{mirror.OPENING}|{gitbox.OPENING})").replace(" ", r"\s{1,20}+")
_ANY_OPENING = re.compile(rf"\s*+{_EITHER}")
_WRAPPED_OPENING = re.compile(rf"^(?P<indent>[ \t]{{0,80}}+){_EITHER}", re.MULTILINE)

_URL_LINE = re.compile(rf"URL:\s{{1,20}}+{LINK}(?!\S)")
_BARE_LINK = re.compile(rf"\s*+{LINK}(?!\S)")
_LONGEST_TITLE = 1500
_SNIPPET_LENGTH = 250
"""A result page cuts a body somewhere after this many characters, even within a number."""

_FIRST_FILE = re.compile(
    r"\s*+#{2,10}\s++(File\s++path:\s[\s\S]{1,1000}?|[\s\S]{1,1000}?:)\s{1,20}#{1,10}(?!\S)"
)
_NEXT_FILE = re.compile(r"\n#{2,10} ?\n++((?:[^\n#][^\n]{0,1000}+\n++){1,4}?)#{2,10}(?!\S)")
_LABEL_LINE = re.compile(r"\n ?Review [Cc]omment: ?\n")
_DIFF = re.compile(r"\s*+---\s++Diff:\s([\s\S]{1,1000}?)\s---")
_FLAT_END = re.compile(r"\s---(?:\s*+\Z|\s++(?:If your project|-{20}))")
_INSERTED_BREAK = re.compile(r" (?<=\S )(?<!\n-- )\n(?=\S)(?!##|--|Review [Cc]omment:|You can merge)")
_RULE = "#" * 10


@dataclass(frozen=True, slots=True)
class PageEntry:
    """One mail as a page shows it. ``source`` is enough of the page to read it again."""

    line: int
    source: str
    body: str
    subject: str = ""
    when: datetime | date | None = None
    list_id: str | None = None


def page_entries(page: str) -> Iterator[PageEntry]:
    """Nothing for a text that shows no mail. Raises ``PastLimitError`` before the first entry."""
    if max(map(page.count, "\n\r\f")) > MAX_LINES:
        raise PastLimitError(f"it is not an mbox, and has more lines than a page's limit of {MAX_LINES:,}")
    page = _plain(page)
    headings = list(islice(_HEADING.finditer(page), MAX_EVENTS + 1))
    if len(headings) > MAX_EVENTS:
        raise PastLimitError(f"the page shows more mails than the limit of {MAX_EVENTS:,}")
    after = [0, *(heading.end() for heading in headings)]
    starts = [_entry_start(page, heading, floor) for heading, floor in zip(headings, after, strict=False)]
    line, counted = 1, 0
    for heading, (start, end) in zip([None, *headings], pairwise([0, *starts, len(page)]), strict=True):
        for entry_start, entry_end, own_heading in _entries_in(page, heading, start, end):
            line, counted = line + page.count("\n", counted, entry_start), entry_start
            yield _entry(page, own_heading, entry_start, entry_end, line)


def _plain(page: str) -> str:
    """Undoes what browsers and editors do: odd spaces and line ends, and a margin."""
    page = page.replace("\r", "" if "\n" in page else "\n").translate(_SPACES)
    margin = min((len(opening["indent"]) for opening in _WRAPPED_OPENING.finditer(page)), default=0)
    return re.sub(rf"(?m)^[ \t]{{1,{margin}}}", "", page) if margin else page


def _entry_start(page: str, heading: re.Match[str], floor: int) -> int:
    """mail-archive.com prints the subject above the heading, where it may be wrapped."""
    if heading["utc"]:
        return heading.start()
    floor = max(floor, heading.start() - _LONGEST_SUBJECT)
    marked = [subject.start() for subject in _SUBJECT_START.finditer(page, floor, heading.start())]
    if marked and "://" not in page[marked[-1] : heading.start()].strip().partition("\n")[2]:
        return marked[-1]
    above = page[floor : heading.start()].rstrip()
    last_line = floor + above.rfind("\n") + 1
    return heading.start() if "://github.com/" in page[last_line : heading.start()] else last_line


def _entries_in(
    page: str, heading: re.Match[str] | None, start: int, end: int
) -> Iterator[tuple[int, int, re.Match[str] | None]]:
    """A heading's own entry, and those that follow without one, each from its first line.

    What is indented is quoted in a comment, and whatever a person's mail holds is quoted too.
    """
    own = heading and _ANY_OPENING.match(page, _body_start(page, heading, end), end)
    found = _WRAPPED_OPENING.finditer(page, own.end() if own else start, end) if own or not heading else ()
    bounds = [*(opening.start() for opening in found if len(opening["indent"]) < _QUOTED), end]
    if heading:
        yield start, bounds[0], heading
    if own or not heading:
        yield from _orphans(page, own.end() if own else start, bounds[0], has_link=bool(own))
    for entry_start, entry_end in pairwise(bounds):
        yield entry_start, entry_end, None
        yield from _orphans(page, entry_start, entry_end, has_link=True)


def _orphans(page: str, start: int, end: int, *, has_link: bool) -> Iterator[tuple[int, int, None]]:
    """Notifications whose first line was lost or garbled, which must not pass for part of another."""
    links = list(_URL_LINE.finditer(page, start, end))[has_link:]
    starts = [link.start() for link in links if link.start() == 0 or page[link.start() - 1] == "\n"]
    for orphan_start, orphan_end in pairwise([*starts, end]):
        yield orphan_start, orphan_end, None


def _body_start(page: str, heading: re.Match[str], end: int) -> int:
    """Past the author's name on a result page, and past the subject on lists.apache.org."""
    position = heading.end()
    if heading["time"]:
        return position
    top = page[position : min(end, position + _LONGEST_SUBJECT)]
    first_line = re.match(r"\s*+[^\n]*+", top)
    skipped = first_line.end() if first_line else 0
    if heading["day"]:
        name = re.match(r"\s*+(?:via\s+GitHub|\S++)", top)
        steps = [0, name.end() if name else 0, skipped]
    else:
        subject = top[: top.find("\n\n", skipped) + 1 or None]
        steps = [*(gap.start() for gap in re.finditer("\n", subject) if gap.start() >= skipped)][::-1]
    openings = (step for step in steps if _ANY_OPENING.match(page, position + step, end))
    return position + next(chain(openings, [skipped]))


def _entry(page: str, heading: re.Match[str] | None, start: int, end: int, line: int) -> PageEntry:
    source = page[start:end]
    if not heading:
        return PageEntry(line, source, source)
    body_start = _body_start(page, heading, end)
    subject = page[heading.end() : body_start] if heading["utc"] else page[start : heading.start()]
    body = page[body_start:end]
    if (relayed := jira.relayed_text(body)) is not None:
        body, subject = relayed, ""
    list_id = heading["list"].replace("@", ".").lower() if heading["list"] else None
    return PageEntry(line, source, body, " ".join(subject.split()), _when(heading), list_id)


def _when(heading: re.Match[str]) -> datetime | date | None:
    """A result page's day is probably not a UTC day, so it never becomes an instant."""
    try:
        if heading["day"]:
            return date.fromisoformat(heading["day"])
        if heading["utc"]:
            return datetime.strptime(heading["utc"], "%Y/%m/%d %H:%M:%S").replace(tzinfo=UTC)
    except ValueError:
        return None
    return parse_time(heading["time"])


def as_mailed(body: str) -> str:
    """The text of a flattened snippet is dropped: it is cut, and would displace the whole one in a merge."""
    opening = _ANY_OPENING.match(body)
    if not opening:
        if _URL_LINE.match(body):
            raise MalformedError("the line above the link, which says who did what, is missing or garbled")
        return body
    first_line = one_line(opening[0]) or ""
    link = _own_link(body, opening.end(), first_line)
    if not link:
        return first_line
    rest = body[link.end() :]
    if not rest.strip() and len(one_line(body) or "") >= _SNIPPET_LENGTH:
        raise MalformedError("the page cuts it off at its link, which may be incomplete")
    laid_out = "\n   " in rest and not rest.partition("\n")[0].strip()
    if link.re is _BARE_LINK:
        return f"{first_line}\n\n    {link['url']}\n{_mirror_rest(first_line, rest, laid_out=laid_out)}"
    title = one_line(body[opening.end() : link.start()]) or ""
    return f"{first_line} {title}\nURL: {link['url']}\n{_gitbox_rest(link, rest, laid_out=laid_out)}"


def _own_link(body: str, start: int, first_line: str) -> re.Match[str] | None:
    """A title can hold a link too, but hardly one with the same number."""
    if "#" not in first_line:
        return _BARE_LINK.match(body, start)
    links = _URL_LINE.finditer(body, start, start + _LONGEST_TITLE)
    return next((link for link in links if first_line.endswith(f"#{link['number']}:")), None)


def _gitbox_rest(link: re.Match[str], rest: str, *, laid_out: bool) -> str:
    if link["anchor"] != "discussion_r":
        return _unwrapped(rest) if laid_out else ""
    first = _FIRST_FILE.match(rest)
    if not first:
        return ""
    blocks = _NEXT_FILE.sub(_next_file, rest[first.end() :])
    return _file(first[1]) + (_unwrapped(blocks) if laid_out or _LABEL_LINE.search(blocks) else "")


def _next_file(found: re.Match[str]) -> str:
    label = found[1].strip()
    return _file(label) if label.startswith("File path:") or label.endswith(":") else found[0]


def _file(label: str) -> str:
    return f"\n{_RULE}\n{one_line(label)}\n{_RULE}"


def _mirror_rest(first_line: str, rest: str, *, laid_out: bool) -> str:
    if diff := _DIFF.match(rest):
        return f"    --- Diff: {one_line(diff[1])} ---" + (_unwrapped(rest[diff.end() :]) if laid_out else "")
    if laid_out:
        return _unwrapped(rest)
    end = _FLAT_END.search(rest) if " commented on the " in first_line else None
    return f"    {one_line(rest[: end.start()]) or ''}" if end else ""


def _unwrapped(text: str) -> str:
    """mail-archive.com leaves a space where it broke a line, and does not indent what follows."""
    return _INSERTED_BREAK.sub(" ", text)
