"""The quick reading of a mail that needs no decoding, as nearly all of the ASF's notifications are.

One pattern takes the headers that events use, in a third of the time that the parser needs to give them all.
Whatever is at all unusual does not match, and is left to ``parse_mail``. Without this, and for all tuning of
that, reading a mail takes two fifths longer.
"""

import re
from functools import lru_cache

from revtide.mail.message import Mail, parse_mail
from revtide.mail.times import confirmed_time, mail_time

_LARGEST_BYTES = 64 * 1024
_ASCII = r"[ -~]{0,998}+(?:\n[ \t][ -~]{0,998}+){0,9}+"
_TAKEN = {
    "From": rf" ({_ASCII})",
    "List-Id": rf" ({_ASCII})",
    "List-Post": rf" ({_ASCII})",
    "Subject": r" ([^\n\ufffd]{0,998}+(?:\n[ \t][^\n\ufffd]{0,998}+){0,9}+)",
    "Date": r" ([A-Za-z0-9][A-Za-z0-9 ,:+()-]{0,99}+)",
    "Message-ID": r"(?: ?\n)? (<[!-<@-~]{1,900}+>)",
}
_LINES = (
    # A header that comes a second time, or is spelled another way, matches none of these.
    *(f"{name}:(?({group})(?!)){value}" for group, (name, value) in enumerate(_TAKEN.items(), 1)),
    r'Content-Type: text/plain(?:; charset=(?:utf-8|UTF-8|"utf-8"|"UTF-8"))?+',
    r"Content-Transfer-Encoding: [78]bit",
    rf"Received: ({_ASCII})",
    rf"(?!(?i:{'|'.join(_TAKEN)}|Received|Content-T[a-z-]++|X-GitHub-Sender):)"
    r"[\w-]{1,99}+:[^\n]*+(?:\n[ \t][^\n]*+)*+",
)
_HEADERS = re.compile(rf"(?:(?:{'|'.join(_LINES)})\n)+\n", re.ASCII)
_FIRST_HOP = len(_TAKEN) + 1
"""The group that holds the lowest Received header."""
_RECEIVED = re.compile(r"\nReceived: ++([^\n]*+(?:\n[ \t][^\n]*+)*+)")
_FOLD = re.compile(r"\n[ \t]++")


def plain_mail(raw: bytes) -> Mail | None:
    """The text, subject, time, sender, list and Message-ID that ``parse_mail`` gives, for the ASF's notifier.

    Its formats need nothing else. GitHub's own need the other headers and the parts.
    """
    if len(raw) > _LARGEST_BYTES:
        return None
    whole = raw.decode("utf-8", "replace")
    found = _HEADERS.match(whole)
    if not found:
        return None
    sender, list_id, list_post, subject, date, written_id, first_hop = found.groups("")
    (address, list_name), end = _origin(sender, list_id, list_post), found.end()
    if address != "git@apache.org" or "@github.com" in written_id:
        return None
    if (not date and "Date" in whole[:end]) or (not subject and "Subject" in whole[:end]):
        return None  # It may be hidden in another header.
    subject = _subject(subject) if "=?" in subject or not subject.isprintable() else subject.strip()
    message_id, text = written_id or None, whole[end:]
    text = text.replace("\r", "") if "\r" in text else text
    if not (first_hop and (when := confirmed_time(date, first_hop))):
        when = mail_time(date, message_id, _hops(whole[:end]) if found[_FIRST_HOP] is not None else ())
    return Mail(text, subject, when, address, list_name, message_id)


def _hops(headers: str) -> list[str]:
    return [_FOLD.sub(" ", hop) for hop in _RECEIVED.findall("\n" + headers)]


@lru_cache(maxsize=1024)
def _origin(sender: str, list_id: str, list_post: str) -> tuple[str | None, str | None]:
    mail = parse_mail(f"From: {sender}\nList-Id: {list_id}\nList-Post: {list_post}\n\n".encode())
    return mail.sender, mail.list_id


@lru_cache(maxsize=1024)
def _subject(written: str) -> str:
    return parse_mail(f"Subject: {written}\n\n".encode()).subject
