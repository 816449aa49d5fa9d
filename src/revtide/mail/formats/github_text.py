"""Finds what GitHub wrote in one of its mails, amid what lists and gateways have added."""

import re
from itertools import islice

from revtide.mail.formats.reading import LOGIN
from revtide.mail.links import restored
from revtide.mail.message import Mail

_LONGEST_PREAMBLE = 10_000
_MOST_PARTS = 10
_FOOTER = re.compile(
    r"\n(?:--|---|—) *+\n(?:You are receiving this|Reply to this email directly|View it on GitHub)"
)
_BYLINE = re.compile(
    rf"(?m)^ ?@?(?P<login>{LOGIN}) (?:left a comment|created an issue) \(\S{{1,210}}#(?P<number>\d+)\)"
)
_FIRST_LINES = {
    "review": re.compile(
        rf"(?m)^ ?@?(?P<login>{LOGIN}) (?:approved|requested changes on|commented on) this pull request\."
    ),
    "issue_event": re.compile(r"(?m)^ ?(?:Merged|Closed|Reopened) \S{0,210}?#(?P<number>\d+)\b"),
}
_PARAGRAPH = re.compile(r"\s*+((?:[^\n]*?\S[^\n]*+\n){1,12}+)[ \t]*+\n")
_RULE = re.compile(r"(?:[-=_*#~!+|] ?){10,}+")
_MARKED_BANNER = re.compile(r"(?s)\s*+ZjQcmQRYFpfptBannerStart.{0,5000}?ZjQcmQRYFpfptBannerEnd")
_WARNING = re.compile(
    r"(?i)\b(?:e-?)?(?:mail|message) (?:\w+ ){1,3}(?:from|by) (?:\w+ ){0,2}(?:outside|external)\b"
    r"|\A\W*+(?:(?:caution|warning|attention|notice)\W++)?external"
    r"(?: (?:sender|e-?mail|mail|message)\b|\W*+\Z)"
    r"|\b(?:click(?:ing)?|follow(?:ing)?) (?:on )?(?:any )?links,? (?:or|and) (?:\w+ ){0,2}attachments"
    r"|\A\W*+(?:caution|warning|attention|notice|alert)\b(?=.*\b(?:e-?mail|sender|this (?:mail|message))\b)"
    r".*\b(?:outside|unverified|unknown sender|trust|recogni[sz]e|suspicious|phishing|attachments)\b"
    r"|\boften get e-?mail from\b"
)
_ABOUT_MAIL = re.compile(r"(?i)\b(?:e-?mail|mail|message|sender)\b")


def text_and_footer(mail: Mail) -> tuple[str, str]:
    """Of the part that has GitHub's footer, with its links restored. An earlier footer is quoted."""
    texts = list(islice(mail.texts("text/plain"), _MOST_PARTS)) if mail.root and mail.root.children else []
    with_footer = (text for text in texts if _FOOTER.search("\n" + text))
    text = next(with_footer, None) or next(filter(_has_first_line, texts), mail.text)
    start = max((footer.start() for footer in _FOOTER.finditer("\n" + text)), default=len(text))
    return restored(text[:start], text[start:]), restored(text[start:])


def own_words(text: str, what: str | None, link: re.Match[str], actor: str) -> str:
    """From the line that GitHub starts this kind of mail with, if that names the same person and number."""
    for line in _FIRST_LINES.get(what or "", _BYLINE).finditer(text, 0, _LONGEST_PREAMBLE):
        named = line.groupdict()
        if not text[: line.start()].strip() or (
            named.get("number", link["number"]) == link["number"]
            and (not actor or named.get("login", actor).lower() == actor.lower())
        ):
            return text[line.start() :]
    return _without_banner(text)


def _has_first_line(text: str) -> bool:
    return any(line.search(text, 0, _LONGEST_PREAMBLE) for line in (_BYLINE, *_FIRST_LINES.values()))


def _without_banner(text: str) -> str:
    """A description, or a comment before 2025, has no first line, so only its looks tell a banner."""
    start = marked.end() if (marked := _MARKED_BANNER.match(text)) else 0
    while paragraph := _PARAGRAPH.match(text, start, _LONGEST_PREAMBLE):
        words, lines = " ".join(paragraph[1].split()), paragraph[1].splitlines()
        boxed = len(lines) > 2 and not lines[0][0].isalnum() and _RULE.fullmatch(lines[-1].strip())
        is_banner = _WARNING.search(words) or (boxed and _ABOUT_MAIL.search(words))
        if not is_banner and not (start and _RULE.fullmatch(words)):
            break
        start = paragraph.end()
    return text[start:]
