"""One mail, decoded as far as a notification needs."""

import codecs
import re
from dataclasses import dataclass, field
from datetime import date, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.parser import BytesHeaderParser
from functools import lru_cache

from fast_mail_parser import DecodeError

from revtide.mail.mime import Part, mime_tree, own_part
from revtide.mail.times import mail_time

_HEADER_CHARACTERS = 4000
_CHARSET = re.compile(r"""charset\s{0,9}=\s{0,9}["']?([\w.:-]{1,40})""", re.IGNORECASE)
_BRACKETED = re.compile(r"<([^<>\s]{1,320})>")
_ADDRESS = re.compile(r"(?<![\w.+=-])([\w.+=-]{1,200})(?:@| at |\(a\))([\w-]{1,63}(?:\.[\w-]{1,63}){0,9})")
_NOT_CHARSETS = {"ascii", "idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape"}


@dataclass(slots=True)
class Mail:
    """``text`` has line feeds only. A mail that was copied from a page has no headers, and may have a day."""

    text: str
    subject: str = ""
    when: datetime | date | None = None
    sender: str | None = None
    list_id: str | None = None
    message_id: str | None = None
    via: str | None = None
    """What carried the text, where it did not come in a mail of its own."""
    headers: dict[str, list[str]] = field(default_factory=dict)
    root: Part | None = None
    undecodable: bool = False

    def header(self, name: str) -> str:
        """The first value of a header, by its lower-case name; empty if there is none."""
        return _first(self.headers, name)

    def part(self, content_type: str) -> Part | None:
        return self.root and own_part(self.root, content_type)


def parse_mail(raw: bytes) -> Mail:
    """Raises ``fast_mail_parser.ParseError`` if the structure is broken. There is no envelope line."""
    root = mime_tree(raw)
    headers = {name.lower(): values for name, values in root.headers.items()}
    message_id, subject = _first(headers, "message-id")[:998] or None, _first(headers, "subject")
    mail = Mail(
        "",
        _rejoined_subject(raw) or subject if "\ufffd" in subject else subject,
        mail_time(_first(headers, "date"), message_id, headers.get("received", ())),
        _address(_first(headers, "from")),
        _list_id(_first(headers, "list-id"), _first(headers, "list-post")),
        message_id,
        None,
        headers,
        root,
    )
    if body := own_part(root, "text/plain"):
        try:
            mail.text = text_of(body, _first(headers, "content-type") if body is root else None)
        except DecodeError:
            mail.undecodable = True
    return mail


def text_of(part: Part, content_type: str | None = None) -> str:
    """Raises ``fast_mail_parser.DecodeError`` if the transfer encoding is broken."""
    if content_type is None:
        content_type = _first({name.lower(): value for name, value in part.headers.items()}, "content-type")
    return (part.content or b"").decode(_codec(content_type), "replace").replace("\r", "")


def _first(headers: dict[str, list[str]], name: str) -> str:
    values = headers.get(name)
    return values[0][:_HEADER_CHARACTERS].strip() if values else ""


@lru_cache(maxsize=256)
def _codec(content_type: str) -> str:
    """UTF-8, which includes ASCII, unless the label names another character set."""
    label = _CHARSET.search(content_type)
    try:
        name = codecs.lookup(label[1] if label else "utf-8").name
        b"a".decode(name, "replace")  # Refuses codecs such as zlib.
    except (LookupError, UnicodeError):
        return "utf-8"
    return "utf-8" if name in _NOT_CHARSETS else name


@lru_cache(maxsize=1024)
def _address(header: str) -> str | None:
    """Archives write ``user at host`` or ``user(a)host``."""
    found = _ADDRESS.search(header[header.rfind("<") + 1 :])
    return f"{found[1]}@{found[2]}".lower() if found else None


@lru_cache(maxsize=256)
def _list_id(list_id: str, list_post: str) -> str | None:
    """To is never used: it may name a person."""
    if bracketed := _BRACKETED.findall(list_id):
        list_id = bracketed[-1]
    name = list_id if list_id and " " not in list_id else _address(list_post.replace("mailto:", ""))
    return name.replace("@", ".").lower()[:320] if name else None


def _rejoined_subject(raw: bytes) -> str | None:
    """fast_mail_parser decodes each encoded word alone, which breaks a character that lies across two."""
    encoded = str(BytesHeaderParser().parsebytes(raw[:65536]).get("Subject", ""))[:_HEADER_CHARACTERS]
    try:
        words = decode_header(" ".join(encoded.split()))
    except HeaderParseError:
        return None
    return "".join(
        word if isinstance(word, str) else word.decode(_codec(f"charset={charset}"), "replace")
        for word, charset in words
    )
