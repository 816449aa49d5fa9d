"""Where a person's words and name can hide: in others' quotations, and in input that could not be parsed."""

import binascii
import re
from collections import defaultdict
from collections.abc import Iterator

QUOTATION = re.compile(r"(?m)^[ \t]*>.*(?:\n[ \t]*>.*)*")
OMITTED = "> […]"

_NO_LETTERS = re.compile(r"[\W_]+")
_LINK = re.compile(r"https?://\S+")
_TELLING_LINE = 10
"""Letters. A shorter line could stand in anybody's comment."""
_PIECE, _STEP, _ENOUGH_PIECES = 16, 4, 8
_DEEPEST = 3
_BASE64 = re.compile(
    rb"(?m)((?:^[A-Za-z0-9+/]{4,}+={0,2}\r?$\n?)++)|=\?[^?\s]{1,60}\?[Bb]\?([A-Za-z0-9+/=]++)"
)
_ESCAPE = re.compile(rb"\\[nrt]|\\u00[0-9a-fA-F]{2}|%[0-9a-fA-F]{2}")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")


def letters(text: str) -> str:
    """What stays the same however a quotation is wrapped, marked up or punctuated."""
    return _NO_LETTERS.sub("", text).casefold()


def own_words(text: str) -> str:
    return letters(QUOTATION.sub("", text)) + " "


class Writings:
    """What one person wrote, held for as long as it takes to find the quotations of it."""

    def __init__(self) -> None:
        self._on: dict[str, str] = defaultdict(str)
        self._pieces: set[int] = set()
        self.unknown_on: set[str] = set()
        """The pull requests on which they wrote something that is no longer stored."""

    def add(self, key: str, text: str) -> None:
        self._on[key] += own_words(text)
        words = own_words(_LINK.sub("", text))  # A project's links are much alike, whoever gives them.
        self._pieces.update(hash(words[at : at + _PIECE]) for at in range(0, len(words) - _PIECE, _STEP))

    def are_quoted_in(self, key: str, quotation: str) -> bool:
        """On their own pull requests a few words tell. Elsewhere it takes a line, or some fifty letters."""
        here, whole, lines = self._on.get(key, ""), letters(quotation), quotation.split("\n")
        telling = [line for line in map(letters, lines) if len(line) >= _TELLING_LINE]
        if whole and (key in self.unknown_on or any(part in here for part in (whole, *telling))):
            return True
        return any(self._has(letters(_LINK.sub("", line))) for line in lines)

    def _has(self, line: str) -> bool:
        """Whether enough pieces follow each other in it, at one of the places where they could start."""
        starts = range(len(line) - _PIECE + 1)
        found = bytes(hash(line[at : at + _PIECE]) in self._pieces for at in starts)
        run = b"\1" * min(max(len(starts) // _STEP, 1), _ENOUGH_PIECES)
        return any(run in found[first::_STEP] for first in range(_STEP))


def texts_in(raw: bytes, depth: int = 0) -> Iterator[str]:
    """As it stands, as quoted-printable, without JSON's and URLs' escapes, and whatever is in base64.

    The structure of such input cannot be trusted, so every encoding is tried.
    """
    plain = raw.replace(b"\0", b"")  # UTF-16 has one beside each letter.
    unquoted = binascii.a2b_qp(plain)
    for form in dict.fromkeys((plain, unquoted, _ESCAPE.sub(b" ", plain), _ESCAPE.sub(b" ", unquoted))):
        yield form.decode("latin-1")
    if depth < _DEEPEST:
        for block, word in _BASE64.findall(raw):
            digits = _NOT_BASE64.sub(b"", block or word)
            yield from texts_in(binascii.a2b_base64(digits + b"A" * (-len(digits) % 4)), depth + 1)
