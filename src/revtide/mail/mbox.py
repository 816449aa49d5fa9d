"""Splits an mbox of any dialect in bounded memory, and takes off what mail programs put around one mail."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from revtide.mail.limits import MAX_MAIL_BYTES
from revtide.mail.streams import blocks

MAIL_HEADER = rb"(?i:From|To|Date|Subject|Received|Return-Path|Message-ID|List-Id|Content-Type|MIME-Version):"
"""Many a text has a line that starts with a word and a colon. Only a mail has these."""

_WEEKDAY = rb"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_ENVELOPE = (
    rb"From (?![0-9a-f]{40} Mon Sep 17 00:00:00 2001)"  # That is a patch from git, pasted into a mail.
    rb"(?:(?:[^ \n]{0,400}+ ){0,12}?" + _WEEKDAY + rb" {1,2}[A-Z][a-z]{2} {1,2}\d\d? \d\d?:\d\d[^\n]{0,60}"
    rb"|(?:-|MAILER-DAEMON|[^\s@]{1,250}+@\S{1,250}+)?(?: {1,2}" + _WEEKDAY + rb"[^\n]{0,60}| ?\r?))\n"
)
FROM_LINE = re.compile(rb"^" + _ENVELOPE, re.MULTILINE)
"""A whole envelope line. Prose that starts with ``From`` is none, escaped or not."""

_BROKEN_START = (
    rb"(?:(?!From )[^\n]{0,500}+\n){1,5}?(?:(?:[\w-]{1,100}+:|[ \t])[^\n]*+\n){0,40}?" + MAIL_HEADER
)
SEPARATOR = re.compile(
    rb"\n(?:" + _ENVELOPE + rb"(?=[!-9;-~]{1,100}+:|>From |" + _BROKEN_START + rb")"
    rb"|From [\w.-]{1,64}+ ?\r?\n(?=" + MAIL_HEADER + rb"))"
)
"""Where a mail starts: an envelope line, with a header below it, or a few lines below in a broken mail."""

_USUAL_SEPARATOR = re.compile(
    rb"From [!-~]{1,250}+ {1,2}+" + _WEEKDAY + rb" [A-Z][a-z][a-z] [ 0-9][0-9] [0-9][0-9]:[0-9][0-9]"
    rb":[0-9][0-9] [0-9]{4}(?<!00:00:00 2001)\n(?=[A-Za-z-]{1,100}+:)"
)
"""Most separators, found in a third of the time."""

_LINE_FEED = ord("\n")
_LONGEST_SEPARATOR = 6000
_LEADING_ENVELOPE = re.compile(rb"[\r\n]*+(?:>?From (?! *:)[^\n]*+\n?){1,4}")
_ESCAPED = re.compile(rb"\n>(?=>*+From\s)")

LENGTH_LINE = rb"([0-9]{1,10}+) *+\r?\n"
"""Apple Mail's ``.emlx`` file has a line with the mail's length, the mail, and a property list."""
_LENGTH_LINE = re.compile(LENGTH_LINE)


def split_mbox(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The byte offset of each envelope line, and the mail below it, unescaped.

    A mail past ``MAX_MAIL_BYTES`` comes cut, but still past that limit. If reading fails, every whole
    mail before the failure has been given.
    """
    for offset, stretch in mbox_stretches(stream):
        yield from mails_in(stretch, offset)


def mbox_stretches(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Stretches of whole mails, each after its offset. It looks only near the ends of each block."""
    window, window_offset, offset = b"", 0, 0
    held = bytearray()
    for block in blocks(stream):
        window, last = window + block, 0
        if separator := SEPARATOR.search(window):
            first, last = separator.start() + 1, len(window)
            while not SEPARATOR.match(window, last := window.rfind(b"\nFrom ", 0, last + 5)):
                pass
            last += 1
            yield offset, b"".join((held, window[:first]))
            yield window_offset + first, window[first:last]
            held, offset = bytearray(), window_offset + last
        # Only the end of a block is searched again, since a separator can lie across two blocks.
        searched = max(last, len(window) - _LONGEST_SEPARATOR)
        if len(held) <= MAX_MAIL_BYTES:
            held += window[last:searched]
        window, window_offset = window[searched:], window_offset + searched
    yield offset, b"".join((held, window))


def mails_in(stretch: bytes, offset: int) -> list[tuple[int, bytes]]:
    """What ``split_mbox`` gives for one of ``mbox_stretches``."""
    if len(stretch) > MAX_MAIL_BYTES:
        return _mail_in(stretch, offset)
    mails: list[tuple[int, bytes]] = []
    start = end = 0
    below = None  # Where the mail starts below its envelope line, if that is a usual one.
    escapes = b">From" in stretch
    while end := stretch.find(b"\nFrom ", end) + 1:  # Several times as fast as the pattern's own search.
        usual = _USUAL_SEPARATOR.match(stretch, end)
        if not usual and not SEPARATOR.match(stretch, end - 1):
            continue
        if below and stretch[end - 2] == _LINE_FEED:
            mail = stretch[below : end - 1]
            mails.append(
                (offset + start, _ESCAPED.sub(b"\n", mail) if escapes and b">From" in mail else mail)
            )
        else:
            mails += _mail_in(stretch[start:end], offset + start)
        start, below = end, usual and usual.end()
    return mails + _mail_in(stretch[start:], offset + start)


def _without_envelope(raw: bytes) -> bytes:
    envelope = _LEADING_ENVELOPE.match(raw)
    return raw[envelope.end() :] if envelope else raw


def _mail_in(entry: bytes, offset: int) -> list[tuple[int, bytes]]:
    if not entry or entry.isspace():
        return []
    if len(entry) > MAX_MAIL_BYTES:
        return [(offset, entry)]
    mail = _without_envelope(entry)
    if mail.endswith(b"\n\n"):
        mail = mail[:-1]
    elif mail.endswith(b"\r\n\r\n"):
        mail = mail[:-2]
    return [(offset, _ESCAPED.sub(b"\n", mail) if b">From" in mail else mail)]


def bare_mail(raw: bytes) -> bytes:
    """From its first header on, however it was saved."""
    if raw[:1].isalpha() and not raw.startswith(b"From "):
        return raw
    return _without_envelope(_mail_in_emlx(raw.removeprefix(codecs.BOM_UTF8))).lstrip()


def _mail_in_emlx(raw: bytes) -> bytes:
    length = _LENGTH_LINE.match(raw)
    if not length:
        return raw
    # The property list shows the end even if the length is wrong, as after a change of line ends.
    plist = raw.rfind(b"<?xml") if raw.rstrip().endswith(b"</plist>") else -1
    return raw[length.end() : plist if plist > 0 else length.end() + int(length[1])]
