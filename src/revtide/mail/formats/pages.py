"""Archive pages copied as text: mail-archive.com's result and message pages, and lists.apache.org's.

A page is cut into entries, and ``snippets`` gives each the layout that its mail had.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import chain, islice, pairwise

from revtide.mail.formats import jira
from revtide.mail.formats.snippets import ANY_OPENING, URL_LINE, WRAPPED_OPENING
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


@dataclass(frozen=True, slots=True)
class Entry:
    """One mail as a page shows it. ``source`` is enough of the page to read it again."""

    line: int
    source: str
    body: str
    subject: str = ""
    when: datetime | date | None = None
    list_id: str | None = None


def page_entries(page: str) -> Iterator[Entry]:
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
    margin = min((len(opening["indent"]) for opening in WRAPPED_OPENING.finditer(page)), default=0)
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
    own = heading and ANY_OPENING.match(page, _body_start(page, heading, end), end)
    found = WRAPPED_OPENING.finditer(page, own.end() if own else start, end) if own or not heading else ()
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
    links = list(URL_LINE.finditer(page, start, end))[has_link:]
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
    openings = (step for step in steps if ANY_OPENING.match(page, position + step, end))
    return position + next(chain(openings, [skipped]))


def _entry(page: str, heading: re.Match[str] | None, start: int, end: int, line: int) -> Entry:
    source = page[start:end]
    if not heading:
        return Entry(line, source, source)
    body_start = _body_start(page, heading, end)
    subject = page[heading.end() : body_start] if heading["utc"] else page[start : heading.start()]
    body = page[body_start:end]
    if (relayed := jira.relayed_text(body)) is not None:
        body, subject = relayed, ""
    list_id = heading["list"].replace("@", ".").lower() if heading["list"] else None
    return Entry(line, source, body, " ".join(subject.split()), _when(heading), list_id)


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
