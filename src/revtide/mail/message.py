"""One mail, decoded as far as a notification needs."""

import codecs
import re
from collections.abc import Iterator
from datetime import date, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from functools import lru_cache

import msgspec
from fast_mail_parser import DecodeError

from revtide.mail.faults import fault_in, is_header_name, is_plainly_sound
from revtide.mail.limits import MAX_HEADER_BYTES, MAX_PIECES
from revtide.mail.mime import Part, attached_mails, content_of, mime_tree, own_parts, plain_text_part
from revtide.mail.times import mail_time

_HEADER_CHARACTERS = 4000
_CHARSET = re.compile(r"""charset\s{0,9}=\s{0,9}["']?([\w.:-]{1,40})""", re.IGNORECASE)
_FLOWED = re.compile(r"""format\s{0,9}=\s{0,9}["']?flowed""", re.IGNORECASE)
_DELSP = re.compile(r"""delsp\s{0,9}=\s{0,9}["']?yes""", re.IGNORECASE)
_ABSENT = [""]
_BRACKETED = re.compile(r"<([^<>\s]{1,320})>")
_ADDRESS = re.compile(r"(?<![\w.+=-])([\w.+=-]{1,200})(?:@| at |\(a\))([\w-]{1,63}(?:\.[\w-]{1,63}){0,9})")
_NOT_CHARSETS = {"ascii", "idna", "punycode", "undefined", "utf-7", "unicode-escape", "raw-unicode-escape"}

_SIGNATURE = "-- "

# RFC 1153: 70 hyphens end the list of topics, and 30 end each mail.
_DIGEST_RULE = re.compile(rb"\n(?:-{70}|-{30})\r?\n(?:\r?\n){1,9}(?=[A-Za-z][!-9;-~]{0,60}: |End of )")

_HEADERS_END = re.compile(rb"\n\r?\n|\Z")


class Mail(msgspec.Struct):
    """``text`` has line feeds only. A mail that was copied from a page has no headers, and may have a day."""

    text: str
    subject: str = ""
    when: datetime | date | None = None
    sender: str | None = None
    list_id: str | None = None
    message_id: str | None = None
    via: str | None = None
    """What carried the text, where it did not come in a mail of its own."""
    headers: dict[str, list[str]] = {}
    root: Part | None = None
    undecodable: bool = False
    fault: str | None = None
    """What is wrong with its headers or MIME structure. The other fields then cannot be trusted."""
    raw: bytes = b""

    def header(self, name: str) -> str:
        """The first value of a header, by its lower-case name; empty if there is none."""
        return self.headers.get(name, _ABSENT)[0][:_HEADER_CHARACTERS].strip()

    def texts(self, content_type: str) -> Iterator[str]:
        """Each of its own parts of this type. A list or a gateway may add some, before or after."""
        parts = own_parts(self.root) if self.root else ()
        return (_text_of(part) for part in parts if part.content_type == content_type)


def parse_mail(raw: bytes) -> Mail:
    """Raises ``fast_mail_parser.ParseError`` or ``PastLimitError``. There is no envelope line."""
    root = mime_tree(raw)
    written = root.headers
    names, usual = _names(tuple(written))
    headers = dict(zip(names, written.values()))  # noqa: B905  (The keyword doubles its cost.)
    get = headers.get
    message_id = get("message-id", _ABSENT)[0].strip()[:998] or None
    subject = get("subject", _ABSENT)[0][:_HEADER_CHARACTERS].strip()
    if "\ufffd" in subject:
        subject = _rejoined_subject(raw) or subject
    when = mail_time(get("date", _ABSENT)[0], message_id, get("received", ()))
    sender = _address(get("from", _ABSENT)[0][:_HEADER_CHARACTERS])
    list_id = _list_id(
        get("list-id", _ABSENT)[0][:_HEADER_CHARACTERS], get("list-post", _ABSENT)[0][:_HEADER_CHARACTERS]
    )
    mail = Mail("", subject, when, sender, list_id, message_id, headers=headers, root=root, raw=raw)
    try:
        if root.content_type == "text/plain":
            content = root.content or b""
            mail.text = _decoded(content, get("content-type", _ABSENT)[0])
            if usual and is_plainly_sound(raw, content):
                return mail
        elif body := plain_text_part(root):
            mail.text = _text_of(body)
    except DecodeError:
        mail.undecodable = True
    mail.fault = fault_in(raw, root)
    return mail


def _text_of(part: Part) -> str:
    """Raises ``fast_mail_parser.DecodeError`` if the transfer encoding is broken."""
    labels = (values[0] for name, values in part.headers.items() if name.lower() == "content-type")
    return _decoded(part.content or b"", next(labels, ""))


def _decoded(content: bytes, content_type: str) -> str:
    codec, flowed, delete_space = _label(content_type[:_HEADER_CHARACTERS])
    text = content.decode(codec, "replace")
    if "\r" in text:
        text = text.replace("\r", "")
    return _unflowed(text, delete_space=delete_space) if flowed else text


@lru_cache(maxsize=64)
def _names(written: tuple[str, ...]) -> tuple[tuple[str, ...], bool]:
    """In lower case, and whether they are as usual. One list's mails have few such sets."""
    names = tuple([name.lower().rstrip() for name in written])
    return names, "date" in names and "subject" in names and all(map(is_header_name, written))


@lru_cache(maxsize=256)
def _label(content_type: str) -> tuple[str, bool, bool]:
    return _codec(content_type), bool(_FLOWED.search(content_type)), bool(_DELSP.search(content_type))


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
    list_id = (_BRACKETED.findall(list_id) or [list_id.strip()])[-1]
    name = list_id if list_id and " " not in list_id else _address(list_post.replace("mailto:", ""))
    return name.replace("@", ".").lower()[:320] if name else None


def _rejoined_subject(raw: bytes) -> str | None:
    """fast_mail_parser decodes each encoded word alone, which breaks a character that lies across two."""
    encoded = str(headers_of(raw.replace(b"\r", b"")).get("Subject", ""))[:_HEADER_CHARACTERS]
    try:
        words = decode_header(" ".join(encoded.split()))
    except HeaderParseError:
        return None
    return "".join(
        word if isinstance(word, str) else word.decode(_codec(f"charset={charset}"), "replace")
        for word, charset in words
    )


def _unflowed(text: str, *, delete_space: bool) -> str:
    """``format=flowed`` (RFC 3676): a line that ends in a space goes on in the next, if quoted as deeply."""
    pieces: list[str] = []
    flowing_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        # A blank line that kept its indent is no soft break, unless a word follows that could not fit on it.
        after_indent = bool(pieces) and pieces[-1].isspace() and not content[:1].strip()
        if depth == flowing_depth and content != _SIGNATURE and not after_indent:
            if delete_space:
                pieces[-1] = pieces[-1][:-1]
            pieces.append(content)
        else:
            pieces += ["\n", line if depth else content]
        flowing_depth = depth if content.endswith(" ") and content != _SIGNATURE else None
    return "".join(pieces[1:])


def enclosed_mails(mail: Mail) -> list[bytes]:
    """Attachments, and the mails of a digest. Raises ``fast_mail_parser.DecodeError`` for a broken one."""
    if not mail.root:
        return []
    attached, body = attached_mails(mail.root), plain_text_part(mail.root)
    if attached or not body or mail.undecodable or "digest" not in mail.subject.lower():
        return attached
    _topics, *pieces = _DIGEST_RULE.split(content_of(body), MAX_PIECES + 2)
    return [piece for piece in pieces if not piece.startswith(b"End of ")]


def origin_of(raw: bytes) -> tuple[str | None, str | None]:
    """The sender and the list, as ``parse_mail`` gives them, of a mail that it may fail on."""
    headers = headers_of(raw)
    sender, *lists = (
        str(headers[name] or "")[:_HEADER_CHARACTERS] for name in ("From", "List-Id", "List-Post")
    )
    return _address(sender), _list_id(*lists)


def headers_of(raw: bytes) -> Message:
    """Of a mail that has not been, or could not be, parsed."""
    end = _HEADERS_END.search(raw, 0, MAX_HEADER_BYTES)
    return BytesHeaderParser().parsebytes(raw[: end.end() if end else 0])
