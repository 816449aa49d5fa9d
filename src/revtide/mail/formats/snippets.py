"""Gives a notification that a page has wrapped, flattened or cut the layout that its mail had."""

import re

from revtide.mail.formats import gitbox, mirror
from revtide.mail.formats.reading import LINK, MalformedError, one_line

_EITHER = re.sub(r"\(\?P<\w+>", "(?:", f"(?:{mirror.OPENING}|{gitbox.OPENING})").replace(" ", r"\s{1,20}+")
ANY_OPENING = re.compile(rf"\s*+{_EITHER}")
WRAPPED_OPENING = re.compile(rf"^(?P<indent>[ \t]{{0,80}}+){_EITHER}", re.MULTILINE)

URL_LINE = re.compile(rf"URL:\s{{1,20}}+{LINK}(?!\S)")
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


def as_mailed(body: str) -> str:
    """The text of a flattened snippet is dropped: it is cut, and would displace the whole one in a merge."""
    opening = ANY_OPENING.match(body)
    if not opening:
        if URL_LINE.match(body):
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
        return _BARE_LINK.match(body, start) or None
    links = URL_LINE.finditer(body, start, start + _LONGEST_TITLE)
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
