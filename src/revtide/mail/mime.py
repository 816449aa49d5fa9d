"""The MIME tree of a mail, in memory and time that the mails within it cannot multiply.

fast_mail_parser copies an enclosed mail at each level of nesting, and fails as a whole if one is broken.
Where that matters, enclosures are *sealed*: renamed to a type that it does not open.
"""

import re
from collections.abc import Iterator

from fast_mail_parser import ParseError, PyLazyMimePart, PyMimePart, parse_email_tree

from revtide.mail.limits import MAX_HEADER_BYTES, MAX_LINES, MAX_PARTS, PastLimitError

Part = PyMimePart | PyLazyMimePart

_SMALL_BYTES = 64 * 1024
_SEAL = b"x-revtide-sealed-"
_ENCLOSING = re.compile(rb"(?i)\ncontent-type:\s*+(?:message/(?=rfc822)|multipart/(?=digest))")
_HEADERS_END = re.compile(rb"\n\r?\n")
_FOLDED = rb"(?:[^\n]|\n[ \t])"
# Either would cost the parser many times its size: an encoded word can hide an enclosure from the seal.
_COSTLY_LABEL = re.compile(
    rb"(?i)\ncontent-(?:(?:type|disposition):%s{20000}|type:(?:[^\n;=]|\n[ \t])*+=\?)" % _FOLDED
)
_SEALED_MAIL = f"message/{_SEAL.decode()}"
_SEALED_DIGEST = f"multipart/{_SEAL.decode()}digest"


def mime_tree(raw: bytes) -> Part:
    """Raises ``fast_mail_parser.ParseError`` if the structure is broken, and ``PastLimitError``."""
    if len(raw) <= _SMALL_BYTES:
        try:
            return parse_email_tree(raw)  # A lazy part reads its headers again to give its content.
        except ParseError:
            pass  # The fault may lie in one part or enclosed mail, which should not cost the others.
    lined = b"\n" + raw  # A pattern that starts with a line feed is found several times as fast.
    _require_within_limits(lined)
    return parse_email_tree(_ENCLOSING.sub(rb"\g<0>" + _SEAL, lined)[1:], mode="lazy")


def _require_within_limits(raw: bytes) -> None:
    """The parser aborts the whole process if it runs out of memory."""
    end = _HEADERS_END.search(raw, 0, MAX_HEADER_BYTES)
    if not end and len(raw) > MAX_HEADER_BYTES:
        raise PastLimitError(f"its headers are longer than the limit of {MAX_HEADER_BYTES // 1024} KiB")
    if raw.count(b"\n--") > MAX_PARTS and b"multipart" in raw[: end.end() if end else None].lower():
        raise PastLimitError(f"it has more MIME parts than the limit of {MAX_PARTS:,}")
    if raw.count(b"\n") > MAX_LINES:
        raise PastLimitError(f"it has more lines than the limit of {MAX_LINES:,}")
    # The parser's time for a line of a header grows with its length times its encoded words.
    if b"=?" in raw and sum(len(line) * line.count(b"=?") for line in raw.split(b"\n")) > 10**9:
        raise PastLimitError("it has too many encoded words on very long lines")
    if _COSTLY_LABEL.search(raw):
        raise PastLimitError("the label of a MIME part is encoded, or longer than the limit of 20,000 bytes")


def own_parts(part: Part) -> Iterator[Part]:
    """This part and those below it, in order. What an enclosed mail holds is not the outer mail's own."""
    yield part
    if not part.is_message and part.content_type != _SEALED_DIGEST:
        for child in part.children:
            yield from own_parts(child)


def plain_text_part(part: Part) -> Part | None:
    return next((own for own in own_parts(part) if own.content_type == "text/plain"), None)


def attached_mails(part: Part) -> list[bytes]:
    """Raises ``fast_mail_parser.DecodeError`` if one cannot be decoded."""
    if (
        part.is_message
        or part.content_type.startswith(_SEALED_MAIL)
        or part.filename.lower().endswith(".eml")
    ):
        return [content_of(part)]
    in_digest = part.content_type == _SEALED_DIGEST
    return [
        mail
        for child in part.children
        for mail in ([content_of(child)] if in_digest and _is_untyped(child) else attached_mails(child))
    ]


def content_of(part: Part) -> bytes:
    """As it was sent, with no seal."""
    return (part.content or b"").replace(_SEAL, b"")


def _is_untyped(part: Part) -> bool:
    return all(name.lower() != "content-type" for name in part.headers)
