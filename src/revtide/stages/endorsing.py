"""Tells whether a comment approves the whole pull request.

docs/metrics.md gives these rules in words. Every pattern here takes time in proportion to the text.
"""

import re
from collections.abc import Iterable
from itertools import islice

_MOST_PHRASES = 20
_REACH = 80
"""How many characters on each side of a phrase can change its meaning."""

_ON_ITS_OWN = r"(?<![\w@/+=])(?:{})(?![\w'=]|[-./]\w|,\d)"
_VETO = re.compile(_ON_ITS_OWN.format("nack") + r"(?!\?)")
_VETO_DISCUSSED = re.compile(r"\b(?:a|any|earlier|her|his|my|no|not|previous|the|their|your) (?:concept )?$")
_CLAUSE_END = re.compile(r"[\n,;:!?()—–]|\.(?!\w)| -+ |\bbut\b")
_WORD = re.compile(r"@[\w-]+|\b[0-9a-f]{7,40}\b|(\w+(?:'\w+)?)")
"""Mentions and the hashes of commits are no words."""
_HARMLESS_WITHIN = frozenset({
    "a", "approach", "concept", "for", "from", "in", "of", "the", "than", "to", "you", "your",
})  # fmt: skip
"""Right before a phrase, these make it something else: "Concept ACK", "your ACK"."""
_HARMLESS = _HARMLESS_WITHIN | {
    "ack", "actual", "all", "also", "am", "and", "apart", "are", "awesome", "big", "branch", "build", "case",
    "change", "changes", "cherry", "code", "commit", "commits", "contribution", "cool", "cr", "diff", "else",
    "everything", "excellent", "final", "fix", "full", "generally", "github", "good", "great", "i", "i'm",
    "implementation", "is", "it", "late", "latest", "lgtm", "light", "lightly", "list", "locally", "me",
    "meanwhile", "merge", "new", "nice", "now", "ok", "only", "other", "otherwise", "overall", "patch",
    "pass", "passed", "perfect", "pick", "post", "posthumous", "pr", "quick", "re", "really", "rebase",
    "recr", "rest", "review", "reviewed", "so", "still", "strong", "system", "tested", "tests", "thank",
    "thanks", "that", "these", "think", "this", "trivial", "untested", "update", "ut", "verified", "version",
    "we", "weak", "work", "yes",
}  # fmt: skip
_SOMETHING_ELSE = re.compile(
    r" +(?:is|was|are|has|means|messages?|timeout|mode|cancel|only|retracted|withdrawn"
    r"|(?:(?:on|for) )?(?:the )?(?:concept|approach|idea))\b"
)
_ABOUT_A_PART = re.compile(
    r"(?: +(?:to|for|on|in|at|with|about|by|so far|\d+)\b|(?= the\b))"
    r"(?! (?:me|merge|merging|general|(?:this|the) (?:latest |last |new )?(?:pr|patch|changes?))\b)"
)
_RESERVATION = re.compile(r"[^\n.!?]*?\b(?:but|however|though|except|same (?:problem|issue|error|here))\b")
_DEMAND = re.compile(
    r",? +(?:once|after|if|when|provided)\b[\w' ]*?"
    r"\b(?:you(?! (?:want|like|think|prefer|ask)\b)|addressing|fixing|addressed|fixed|resolved)\b"
)
"""A condition that only the author can meet, unlike "once CI passes"."""
_SAID_OF_PARTS = ("+", "look", "good", "approv")
"""Phrases that start so are said of single remarks as often as of the whole."""


class Endorsements:
    def __init__(self, phrases: Iterable[str]) -> None:
        wanted = {" ".join(phrase.lower().split()) for phrase in phrases} - {""}
        longest_first = "|".join(map(re.escape, sorted(wanted, key=lambda one: (-len(one), one))))
        self._phrase = re.compile(_ON_ITS_OWN.format(longest_first))
        # A search for fixed text is many times as fast as a pattern, and rules out most comments.
        words = {max((phrase.strip(":/") or phrase).split(), key=len)[:5] for phrase in wanted}
        clues = sorted(word for word in words if not any(one in word for one in words - {word}))
        self._clues = [(clue, _around(clue, wanted).search) for clue in clues]

    def are_in(self, prose: str, text: str) -> bool:
        """``prose`` is the text in lower case, after a line break, and without quotations and code."""
        start = len(prose)
        for clue, find in self._clues:
            if clue in prose and (place := find(prose)):
                start = min(start, place.start())
        if start == len(prose):
            return False
        places = self._phrase.finditer(prose, prose.rfind("\n", 0, start))
        if text.startswith(">") or "\n>" in text:  # A "+1" then agrees with what is quoted.
            return _means_any(place for place in places if place[0][0] != "+")
        return _means_any(places)


def has_veto(prose: str) -> bool:
    starts = (place.start() for place in islice(_VETO.finditer(prose), _MOST_PHRASES))
    return not all(_VETO_DISCUSSED.search(prose, max(start - _REACH, 0), start) for start in starts)


def _around(clue: str, phrases: Iterable[str]) -> re.Pattern[str]:
    """Finds the phrases that hold the clue, as whole words."""
    parts = (map(re.escape, phrase.partition(clue)) for phrase in sorted(phrases) if clue in phrase)
    choices = (rf"(?<=(?<!\w){head}{middle}){tail}" for head, middle, tail in parts)
    return re.compile(rf"{re.escape(clue)}(?:{'|'.join(choices)})(?!\w)")


def _means_any(places: Iterable[re.Match[str]]) -> bool:
    return any(map(_is_meant, islice(places, _MOST_PHRASES)))


def _is_meant(found: re.Match[str]) -> bool:
    """Whether the writer says it of this pull request, rather than denies, promises or discusses it."""
    prose, phrase, (start, end) = found.string, found[0], found.span()
    if phrase[0] == "+" and prose[start - 1] == "(":
        return False
    if prose[start - 1] != "\n":
        before = _CLAUSE_END.split(prose[max(start - _REACH, 0) : start])[-1]
        lead_in = [word for word in _WORD.findall(before) if word]
        if lead_in and (lead_in[-1] in _HARMLESS_WITHIN or not _HARMLESS.issuperset(lead_in)):
            return False
    after = prose[end : end + _REACH]
    is_question = "?" in after and (clause_end := _CLAUSE_END.search(after)) and clause_end[0] == "?"
    if is_question or _SOMETHING_ELSE.match(after) or _DEMAND.match(after):
        return False
    return not (
        phrase.startswith(_SAID_OF_PARTS) and (_ABOUT_A_PART.match(after) or _RESERVATION.match(after))
    )
