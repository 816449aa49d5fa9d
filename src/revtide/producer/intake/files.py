"""Files, folders and streams to outcomes. What a file is, its content says, never its name."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from revtide.mail.archives import Unpacker, files_under
from revtide.mail.formats.pages import page_entries
from revtide.mail.limits import MAX_MAIL_BYTES, TOO_LARGE, PastLimitError
from revtide.mail.mbox import LENGTH_LINE, MAIL_HEADER, SEPARATOR, mails_in, mbox_stretches
from revtide.mail.streams import Tap, read_up_to
from revtide.producer.intake.event_lines import (
    ONE_ON_A_LINE,
    EventLines,
    read_line,
    read_lines,
    split_array,
    split_lines,
)
from revtide.producer.intake.github import KEPT, read_kept
from revtide.producer.intake.mails import OVERSIZED, read_mail, read_page
from revtide.producer.intake.outcomes import Ignored, Outcome, Parsed, Rejected, Unreadable

STANDARD_INPUT = "-"

_HEAD_BYTES = 64 * 1024
"""More than the longest event, so that a second one shows after a first that is cut."""
_STRAY_NULS = 8
_MAY_BE_AN_MBOX = 'what looks like further mails; if it is an mbox, put back its first "From " line'
_OTHER_HEADERS = rb"(?:[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*?"
_MAIL = re.compile(rb"\s*+(?:" + LENGTH_LINE + rb"(?:From [^\n]*+\n)?)?" + _OTHER_HEADERS + MAIL_HEADER)
_MBOX = re.compile(rb"\s*+From [^\n]*+\n" + _OTHER_HEADERS + MAIL_HEADER)
_BELOW_OTHER_LINES = re.compile(
    rb"\s*+(?:[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*+((?:[^\n]*+\n){1,10}?)"
    + _OTHER_HEADERS
    + MAIL_HEADER
)
_HEADER_LINE = re.compile(rb"(?m)^" + MAIL_HEADER)
_EVENT = rb'[ \t]*+(?:\{(?=[^\n]*"kind" ?:)(?=[^\n]*"id" ?:)|\{"id":"[^"\n]+#\d+/)'
_EVENTS = re.compile(rb"\s*+(?:[^\n]*+\s++)??" + _EVENT)
"""The first line may be cut, and may then start like anything."""
_LATER_EVENTS = re.compile(
    rb'\n\{"id": ?"[^"\n]{1,300}#\d+/|,"provenance":(?:null|\{[^\n]{1,3000}\})\}\s*+\Z'
)
_EVENT_ID = re.compile(rb'"id"\s*+:\s*+"[^"\n#]{1,300}+#\d')
_EVENT_ARRAY = re.compile(rb"\s*+\[\s*+\{")
_INDENTED_EVENT = re.compile(rb'\s*+\{\r?\n\s*+"')
_HTML = re.compile(rb"\s*+<(?:!doctype html|html)", re.IGNORECASE)


class Unparsed(NamedTuple):
    """A mail that was found, or a stretch of an mbox. Parsing is the slow part, and can be shared out."""

    content: bytes
    place: str
    mbox_offset: int | None = None

    def mails(self) -> list[tuple[bytes, str]]:
        """Each with its place."""
        if self.mbox_offset is None:
            return [(self.content, self.place)]
        return [(raw, f"{self.place}, byte {at}") for at, raw in mails_in(self.content, self.mbox_offset)]


Found = Outcome | Unparsed | EventLines


def parse_all(items: Iterable[Found]) -> Iterator[Outcome]:
    for item in items:
        if isinstance(item, Unparsed):
            for raw, place in item.mails():
                yield from read_mail(raw, place)
        elif isinstance(item, EventLines):
            yield from read_lines(item)
        else:
            yield item


def read_path(path: Path) -> Iterator[Outcome]:
    """A file in any container, or every file below a folder."""
    return parse_all(split_path(path))


def read_stream(stream: BinaryIO, place: str) -> Iterator[Outcome]:
    """Any container, from where the stream stands. It is left open."""
    return parse_all(Unpacker(_read_plain).unpack(partial(nullcontext, stream), place))


def split_path(path: Path, advance: Callable[[int], None] | None = None) -> Iterator[Found]:
    """``advance`` gets the bytes read from disk."""
    for file in files_under(path):
        if isinstance(file, Unreadable):
            yield file
        else:
            yield from Unpacker(_read_plain, advance).unpack(
                partial(open, file, "rb"), str(file), seekable=True
            )


def split_sources(paths: Iterable[str], advance: Callable[[int], None] | None) -> Iterator[Found]:
    """The paths of a command line."""
    for path in paths:
        if path == STANDARD_INPUT:
            # Python aborts at exit if a thread is still waiting in sys.stdin itself.
            open_input = partial(open, sys.stdin.fileno(), "rb", closefd=False)
            yield from Unpacker(_read_plain).unpack(open_input, "standard input")
        else:
            yield from split_path(Path(path), advance)


def read_again(rejected: Rejected) -> list[Outcome]:
    """What this release makes of something that was rejected."""
    raw, place = rejected.raw, rejected.place
    if rejected.reason == OVERSIZED:
        return [rejected]  # Its start alone could give part of a batch.
    if rejected.origin == "record":
        return read_kept(raw, place) if raw.startswith(KEPT) else [read_line(raw, place)]
    if not _is_mail(raw[:_HEAD_BYTES]):
        try:
            entries = list(read_page(raw, place))
        except PastLimitError:
            return [rejected]
        if any(isinstance(entry, Parsed) for entry in entries):
            return entries
        if entries:
            return [rejected]
    return read_mail(raw, place)


def input_size(paths: Sequence[str]) -> int | None:
    """The bytes on disk, or None if one of the paths is a pipe or is missing."""
    if STANDARD_INPUT in paths:
        return None
    files = [file for path in paths for file in files_under(Path(path)) if isinstance(file, Path)]
    try:
        return sum(map(os.path.getsize, files)) if all(map(os.path.isfile, files)) else None
    except OSError:
        return None


def _is_mail(head: bytes) -> bool:
    return bool(_MAIL.match(head) or _MBOX.match(head)) or _is_broken_mail(head)


def _is_broken_mail(head: bytes) -> bool:
    """Headers below a few other lines. Read as a page, such a mail would lose its time and title."""
    found = _BELOW_OTHER_LINES.match(head)
    if not found or len({name.lower() for name in _HEADER_LINE.findall(head)}) < 3:
        return False
    return next(page_entries(found[1].decode(errors="replace")), None) is None


def _has_lost_its_lines(mended: bytes) -> bool:
    """Whether it is mail, or several events, once its carriage returns are line feeds."""
    return _is_mail(mended) or bool(_EVENTS.match(mended) and b"\n" in mended.strip())


def _read_plain(tap: Tap, place: str) -> Iterator[Found]:
    mark = len(tap.read(3)) if tap.head(3) == codecs.BOM_UTF8 else 0
    head = tap.head(_HEAD_BYTES)
    if b"\r" in head and b"\n" not in head and _has_lost_its_lines(head.replace(b"\r", b"\n")):
        yield Unreadable(place, "its lines end in carriage returns alone; save it with LF or CRLF line ends")
    elif _EVENT_ARRAY.match(head) and _EVENT_ID.search(head):
        yield split_array(read_up_to(tap.stream, MAX_MAIL_BYTES), place)
    elif _INDENTED_EVENT.match(head) and _EVENT_ID.search(head):
        yield Unreadable(place, f"its events are spread over several lines; {ONE_ON_A_LINE}")
    elif _EVENTS.match(head):
        yield from split_lines(tap.stream, place)
    elif _MAIL.match(head):
        yield Unparsed(raw := read_up_to(tap.stream, MAX_MAIL_BYTES), place)
        if SEPARATOR.search(raw):  # Splitting there would let a comment's text pass for further mails.
            yield Ignored(_MAY_BE_AN_MBOX, place)
    elif _MBOX.match(head) or SEPARATOR.search(b"\n" + head):
        for offset, stretch in mbox_stretches(tap.stream):
            yield Unparsed(stretch, place, offset + mark)
    elif _is_broken_mail(head):
        yield Unparsed(read_up_to(tap.stream, MAX_MAIL_BYTES), place)
    elif _LATER_EVENTS.search(head):
        yield from split_lines(tap.stream, place)
    elif _HTML.match(head):
        yield Ignored("a web page saved as HTML; copy its text into a file instead", place)
    elif head.count(0) > _STRAY_NULS and tap.seekable():
        yield Ignored("not text", place)
    else:
        yield from _read_text(read_up_to(tap.stream, MAX_MAIL_BYTES), place)


def _read_text(raw: bytes, place: str) -> Iterator[Outcome]:
    if len(raw) > MAX_MAIL_BYTES:
        yield Unreadable(place, f"it is not an mbox, and is {TOO_LARGE} for one mail or page")
        return
    entries = read_page(raw, place)
    nothing = "not mail, a copied archive page or revtide's events" if raw.strip() else "empty"
    yield next(entries, Ignored(nothing, place))
    yield from entries
