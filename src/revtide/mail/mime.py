"""The MIME tree of a mail, in memory and time that the mails within it cannot multiply.

fast_mail_parser copies an enclosed mail at each level of nesting, and fails as a whole if one is broken.
Where that matters, enclosures are *sealed*: renamed to a type that it does not open.
"""

import re

from fast_mail_parser import ParseError, PyLazyMimePart, PyMimePart, parse_email_tree

Part = PyMimePart | PyLazyMimePart

_SMALL_BYTES = 64 * 1024
_SEAL = b"x-revtide-sealed-"
_ENCLOSING = re.compile(
    rb"(?im)^content-type:\s{0,20}+(?:message/(?=rfc822)|multipart/(?=digest))",
)
_SEALED_MAIL = f"message/{_SEAL.decode()}"
_SEALED_DIGEST = f"multipart/{_SEAL.decode()}digest"


def mime_tree(raw: bytes) -> Part:
    """Raises ``fast_mail_parser.ParseError`` if the structure is broken."""
    if len(raw) <= _SMALL_BYTES:
        try:
            return parse_email_tree(raw)  # A lazy part reads its headers again to give its content.
        except ParseError:
            pass  # The fault may lie in one part or enclosed mail, which should not cost the others.
    return parse_email_tree(_ENCLOSING.sub(rb"\g<0>" + _SEAL, raw), mode="lazy")


def own_part(part: Part, content_type: str) -> Part | None:
    """The first of this type. What an enclosed mail holds is not the outer mail's own."""
    if part.content_type == content_type:
        return part
    if part.is_message or part.content_type == _SEALED_DIGEST:
        return None
    return next(filter(None, (own_part(child, content_type) for child in part.children)), None)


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
