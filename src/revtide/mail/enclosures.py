"""The mails inside a mail: attachments, MIME digests and plain-text digests."""

import re

from revtide.mail.limits import MAX_PIECES
from revtide.mail.message import Mail
from revtide.mail.mime import attached_mails, content_of

# RFC 1153: 70 hyphens end the list of topics, and 30 end each mail.
_DIGEST_RULE = re.compile(rb"\n(?:-{70}|-{30})\r?\n(?:\r?\n){1,9}(?=[A-Za-z][!-9;-~]{0,60}: |End of )")


def enclosed_mails(mail: Mail) -> list[bytes]:
    """Raises ``fast_mail_parser.DecodeError`` if one cannot be decoded."""
    attached = attached_mails(mail.root) if mail.root else []
    body = mail.part("text/plain")
    if attached or not body or mail.undecodable or "digest" not in mail.subject.lower():
        return attached
    _topics, *pieces = _DIGEST_RULE.split(content_of(body), MAX_PIECES + 2)
    return [piece for piece in pieces if not piece.startswith(b"End of ")]
