"""The headers of a mail that has not been, or could not be, parsed."""

import re
from email.message import Message
from email.parser import BytesHeaderParser

_END = re.compile(rb"\n\r?\n|\Z")


def headers_of(raw: bytes) -> Message:
    end = _END.search(raw, 0, 256 * 1024)
    return BytesHeaderParser().parsebytes(raw[: end.end() if end else 0])
