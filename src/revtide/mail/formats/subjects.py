"""Finds the title in a subject. Everything else comes from the body, as projects can set any subject."""

import re
from functools import lru_cache

from revtide.mail.formats.common import one_line
from revtide.mail.formats.senders import TAG

_SUBJECT = re.compile(
    rf"(?:(?i:re|fwd?): ?|{TAG}){{0,6}}?"
    r"(?:\[(?P<mark>PR|I|GH)\] (?P<marked>.*)"
    r"|\[GitHub\] (?P<lead>.{1,250}?) (?:pull request|issue)(?:,? #(?P<said>\d+))?: (?P<last>.*)"
    r"|[A-Z][a-z]{1,20}: (?:PR|Issue) (?P<name>\S{1,110}?)/?#(?P<cited>\d+): (?P<custom>.*))"
)
_WORD = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_BRACKETS = "()[]:,-"
_ACTS = ("opened", "commented", "merged", "closed", "created", "updated", "-")


def title_in(subject: str, repo: str, number: str | None = None, actor: str | None = None) -> str | None:
    """None unless the subject has a known style, and agrees with what the body says.

    A project's template can be anything, down to the bare title, and nothing in a mail says that it has one.
    """
    title, delimited = _title(subject, repo, number)
    if title and actor and actor in title and _names_actor(title, actor, delimited=delimited):
        return None
    return title


@lru_cache(maxsize=1024)
def _title(subject: str, repo: str, number: str | None) -> tuple[str | None, bool]:
    """Also whether the style is one of the notifiers' own, or shows where the title ends."""
    found = _SUBJECT.match(one_line(subject) or "")
    names = (repo.lower(), repo.partition("/")[2].lower())
    if not found or (number and (found["said"] or found["cited"] or number) != number):
        return None, False
    if found["lead"]:
        return found["last"] if found["said"] or found["lead"].lower() in names else None, True
    title = found["marked"] or found["custom"] or ""
    for ended in (title, title.rpartition(" [")[0]):  # A gateway's tag may come last.
        rest, _, name = ended.rpartition(" ")
        if rest and name[0] + name[-1] in ("[]", "()") and name[1:-1].lower() in names:
            cited = number and number in rest and _cites(rest, repo, number)
            return None if cited else rest, True
    words = set(_WORD.findall(title.lower()))
    if found["mark"] == "GH" or names[1] in words or number in words:
        return None, False
    return title or None, False


def _cites(title: str, repo: str, number: str) -> bool:
    """Whether a template has put the number or the link at either end."""
    words = [word.strip(_BRACKETS) for word in title.split()]
    forms = {
        f"{lead}#{number}" for lead in ("", "PR", repo, *(repo.partition("/")[2] + end for end in ("", "/")))
    }
    links = tuple(f"github.com/{repo}/{page}/{number}" for page in ("pull", "issues"))
    return words[0] in {*forms, number} or words[-1] in forms or any(word.endswith(links) for word in words)


def _names_actor(title: str, actor: str, *, delimited: bool) -> bool:
    """A title may well name its author, but hardly starts with the name."""
    if not delimited:
        return bool(re.search(rf"(?<![\w-]){re.escape(actor)}(?![\w-])", title))
    name = rf"@?{re.escape(actor)}"
    return bool(re.match(rf"(?:{name}(?::| (?:{'|'.join(_ACTS)}):?)|[\[(]{name}[\])]) ", title))
