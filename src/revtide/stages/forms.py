"""The form of a comment: how it begins, without what varies. Nearly all that a bot writes is form letters."""

import re
from zlib import crc32

SHORTHAND = 1
"""What people too write again and again: approvals, thanks, word of a merge, and commands to a bot."""

_VARYING = re.compile(rb"[0-9@/][^\s)]*").sub
"""Numbers, hashes, mentions, paths and links, from their first telling character."""
_IGNORED = b"abcdef \t\r\n"
"""The letters are those with which a hash can begin."""
_COMPARED = 40
_LONGEST_SHORTHAND = 60
_SHORTEST_LETTER = 15
_SHORTHAND_WORDS = re.compile(
    rb"ack\b|lgtm|look|approv|thank|please|done|fixed|addressed|merging|merged (?:in|to|as|via|by)|been merged"
    rb"|committed|cherry|backport|^\+"
).search


def form_of(text: str) -> int:
    """A checksum of 32 bits, and never 0. It is stored where the text is dropped, so it must not change."""
    for most in (110, 1000):  # The shorter is quicker, and is enough unless it is full of links.
        words = _VARYING(b"", text[:most].encode(errors="ignore").lower())
        start = words.translate(None, _IGNORED)
        if len(start) >= _LONGEST_SHORTHAND or len(text) <= most:
            break
    if len(start) < _LONGEST_SHORTHAND and _is_shorthand(b" ".join(words.split()), text):
        return SHORTHAND
    return max(crc32(start[:_COMPARED]), SHORTHAND + 1)


def _is_shorthand(words: bytes, text: str) -> bool:
    if len(words) >= _LONGEST_SHORTHAND:
        return False
    return len(words) < _SHORTEST_LETTER or text.startswith(("@", "/")) or bool(_SHORTHAND_WORDS(words))
