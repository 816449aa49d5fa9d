"""Files, folders and streams to outcomes. What a file is, its content says, never its name."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from revtide.intake.mails import OVERSIZED, read_mail, read_mails
from revtide.intake.outcomes import Ignored, Outcome, Parsed, Rejected, Unreadable
from revtide.intake.texts import read_page, read_record
from revtide.mail.archives import Unpacker
from revtide.mail.folders import files_under
from revtide.mail.limits import MAX_MAIL_BYTES, TOO_LARGE
from revtide.mail.mbox import MAIL_HEADER, SEPARATOR, mbox_batches
from revtide.mail.streams import Tap, lines, read_up_to

_HEAD_BYTES = 16 * 1024
_STRAY_NULS = 8
_OTHER_HEADERS = rb"(?:[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*?"
_MAIL = re.compile(rb"\s*+" + _OTHER_HEADERS + MAIL_HEADER)
_MBOX = re.compile(rb"\s*+From [^\n]*+\n" + _OTHER_HEADERS + MAIL_HEADER)
_EVENTS = re.compile(rb'\s*+\{(?=[^\n]*"kind" ?:)(?=[^\n]*"id" ?:)|\{"id":"[^"\n]+#\d+/')
_HTML = re.compile(rb"\s*+<(?:!doctype html|html)", re.IGNORECASE)


class Unparsed(NamedTuple):
    """Mails that were found, each with its place. Parsing them is the slow part, and can be shared out."""

    mails: list[tuple[bytes, str]]


def parse_all(items: Iterable[Outcome | Unparsed]) -> Iterator[Outcome]:
    for item in items:
        if isinstance(item, Unparsed):
            yield from read_mails(item.mails)
        else:
            yield item


def read_path(path: Path, advance: Callable[[int], None] | None = None) -> Iterator[Outcome]:
    """A file in any container, or every file below a folder. ``advance`` gets the bytes read from disk."""
    return parse_all(split_path(path, advance))


def split_path(path: Path, advance: Callable[[int], None] | None = None) -> Iterator[Outcome | Unparsed]:
    for file in files_under(path):
        if isinstance(file, Unreadable):
            yield file
        else:
            yield from Unpacker(_read_plain, advance).unpack(
                partial(open, file, "rb"), str(file), seekable=True
            )


def read_stream(stream: BinaryIO, place: str) -> Iterator[Outcome]:
    """Any container, from where the stream stands. It is left open."""
    return parse_all(split_stream(stream, place))


def split_stream(stream: BinaryIO, place: str) -> Iterator[Outcome | Unparsed]:
    return Unpacker(_read_plain, None).unpack(partial(nullcontext, stream), place, seekable=False)


def read_again(rejected: Rejected) -> list[Outcome]:
    """What this release makes of something that was rejected."""
    raw, place = rejected.raw, rejected.place
    if rejected.reason == OVERSIZED:
        return [rejected]  # Its start alone could give part of a batch.
    if rejected.origin == "record":
        return [read_record(raw, place)]
    if not _is_mail(raw[:_HEAD_BYTES]):
        entries = list(read_page(raw, place))
        if any(isinstance(entry, Parsed) for entry in entries):
            return entries
        if entries:
            return [rejected]
    return read_mail(raw, place)


def input_size(paths: Iterable[Path]) -> int | None:
    """The bytes on disk, or None if one of the paths is a pipe or is missing."""
    files = [file for path in paths for file in files_under(path) if isinstance(file, Path)]
    try:
        return sum(map(os.path.getsize, files)) if all(map(os.path.isfile, files)) else None
    except OSError:
        return None


def _is_mail(head: bytes) -> bool:
    return bool(_MAIL.match(head) or _MBOX.match(head))


def _read_plain(tap: Tap, place: str) -> Iterator[Outcome | Unparsed]:
    mark = len(tap.read(3)) if tap.head(3) == codecs.BOM_UTF8 else 0
    head = tap.head(_HEAD_BYTES)
    if b"\r" in head and b"\n" not in head and _is_mail(head.replace(b"\r", b"\n")):
        yield Unreadable(place, "its lines end in carriage returns alone; save it with LF or CRLF line ends")
    elif _MAIL.match(head):
        yield Unparsed([(read_up_to(tap.stream, MAX_MAIL_BYTES), place)])
    elif _MBOX.match(head) or SEPARATOR.search(b"\n" + head):
        for batch in mbox_batches(tap.stream):
            yield Unparsed([(raw, f"{place}, byte {offset + mark}") for offset, raw in batch])
    elif _EVENTS.match(head):
        for number, line in enumerate(lines(tap.stream, MAX_MAIL_BYTES), 1):
            if line.strip():
                yield read_record(line, f"{place}, line {number}")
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
