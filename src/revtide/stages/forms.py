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
_SHORTEST_LETTER = 10
"""Both count the characters that are not ignored, which are about half."""
_SHORTHAND_WORDS = re.compile(
    rb"ack\b|lgtm|look|approv|thank|please|done|fixed|addressed|committed|cherry|backport|^\+"
    rb"|merging|merged (?:in|to|as|via|by)|been merged"
).search


def form_of(text: str) -> int:
    """A checksum of 32 bits, and never 0. It is stored where the text is dropped, so it must not change."""
    for most in (90, 1000):  # The shorter gives the same sooner, unless it is full of links.
        words = _VARYING(b"", text[:most].encode(errors="ignore").lower())
        start = words.translate(None, _IGNORED)
        if len(start) >= _COMPARED or len(text) <= most:
            break
    if len(start) < _COMPARED and (
        len(start) < _SHORTEST_LETTER or text.startswith(("@", "/")) or _SHORTHAND_WORDS(words)
    ):
        return SHORTHAND
    return max(crc32(start[:_COMPARED]), SHORTHAND + 1)
