"""Finds the title in a subject. Everything else comes from the body, as projects can set any subject."""

import re
from functools import lru_cache

from revtide.formats.reading import one_line

_SUBJECT = re.compile(
    r"(?:(?i:re|fwd?): ?|\[[^\]]{1,60}\] ?){0,6}?"  # A list's tag, and a reply's or a forward's prefix.
    r"(?:\[(?:PR|I|GH)\] (?P<before_repo>.*)"
    r"|\[GitHub\] .{1,250}? (?:pull request(?:,? #\d+)?|issue,? #\d+): (?P<last>.*)"
    r"|[A-Z][a-z]{1,20}: (?:PR|Issue) \S{1,110}#\d+: (?P<custom>.*))"
)


@lru_cache(maxsize=512)
def title_in(subject: str, repo: str) -> str | None:
    """None where the subject has no known style: it may then hold anything."""
    found = _SUBJECT.match(one_line(subject) or "")
    if not found:
        return None
    if (title := found["before_repo"]) is None:
        return found["last"] or found["custom"]
    rest, _, last_word = title.rpartition(" ")
    name = repo.partition("/")[2].lower()
    return rest or None if last_word.lower() in (f"[{name}]", f"({name})") else title
