"""The form of a comment: how it begins, without what varies. Nearly all that a bot writes is form letters."""

import re
from string import ascii_lowercase, ascii_uppercase
from zlib import crc32

SHORTHAND = 1
"""The bit of a short comment, as people too repeat. A report with a link or figures lacks it."""

_PLAIN = bytes.maketrans(
    f"{ascii_uppercase}123456789@/\t\r\n".encode(), f"{ascii_lowercase}00000000000   ".encode()
)
_VARYING = re.compile(rb"0[^ )]*").subn
"""Numbers, hashes, mentions, paths and links, from their first telling character, which is now a 0."""
_IGNORED = b"abcdef "
"""The letters are those with which a hash can begin."""
_COMPARED = 40
_SHORTEST_REPORT = 15
"""Both count the characters that are not ignored, which are about half."""
_FARTHEST = 500
"""How far into a text to look. A shorter reach gives the same sooner, unless the text is full of links."""
_SHORTHAND_WORDS = re.compile(
    rb"ack\b|lgtm|look|approv|thank|please|done|fixed|addressed|committed|cherry|backport|^\+"
    rb"|merging|merged (?:in|to|as|via|by)|been merged|pushed"
).search
"""They mark what people write with a hash or a link."""


def form_of(text: str, reach: int = 100) -> int:
    """A checksum of 32 bits, and never 0. It is stored where the text is dropped, so it must not change."""
    words, varying = _VARYING(b"", text[:reach].encode().translate(_PLAIN))
    if len(start := words.translate(None, _IGNORED)) < _COMPARED:
        if reach < min(len(text), _FARTHEST):
            return form_of(text, _FARTHEST)
        is_report = "://" in text or (varying > 1 and len(start) >= _SHORTEST_REPORT)
        if not is_report or text[0] in "@/" or _SHORTHAND_WORDS(words):
            return crc32(start) | SHORTHAND
    return crc32(start[:_COMPARED]) & ~SHORTHAND | 2
