"""Reads a comment's text: its tone, whether it reports a change, and whom it mentions and asks.

docs/metrics.md gives these rules in words. Every pattern here takes time in proportion to the text.
"""

import re
import string
from collections.abc import Iterable
from itertools import groupby
from zlib import crc32

from revtide.model.events import MAX_MENTIONS, Tone
from revtide.model.kinds import COMMENTS, SPEECH
from revtide.model.records import ReadingRecord
from revtide.stages.asking import asked_in
from revtide.stages.endorsing import Endorsements, has_veto
from revtide.stages.forms import form_of

_MAX_LOGIN = 39
_OPENING_LENGTH = 250
"""People lead with what they want, so only this much of the prose is searched for it."""

_NOT_PROSE = re.compile(
    r"""
    \n(?:[ ]{0,3}>|[ ]{4}|\t).*
    | ```(`*)(?s:.*?)(?:```\1|\Z) | ~~~(?s:.*?)(?:~~~|\Z)
    | <!--(?s:.*?)(?:-->|\Z) | <(pre|code|blockquote)\b(?s:.*?)(?:</\2>|\Z)
    | ``.*?`` | `[^`\n]*` | ~~[^~\n]*~~ | "[^"\n]*" | “[^“”\n]*”
    | ://[^\s)]*
    """,
    re.VERBOSE,
)
_MENTION = re.compile(r"@(?<![\w@{\\]@)([a-z0-9]++(?:-[a-z0-9]++)*+)(?![\w@(]|[./]\w)")
_ANNOTATIONS = frozenset({
    "deprecated", "inject", "nonnull", "nullable", "override", "param", "return", "returns", "since",
    "suppresswarnings", "throws", "visiblefortesting",
})  # fmt: skip

_BREAKS = "\n.,;:!?()—–"
_FILLERS = (
    "i", "i've", "i'm", "we", "we've", "it", "it's", "this", "that", "the", "all", "your", "my", "a", "is",
    "are", "was", "has", "have", "had", "been", "should be", "to", "and", "but", "so", "also", "just", "now",
    "still", "actually", "ok", "okay", "sorry", "thanks", "think", "let's", "latest", "last", "review", "pr",
    "patch", "branch", "change", "code", "commit", "comments?", "feedback", "nits?", "suggestions?",
    "conflicts?", "tests?", "build", "ci",
)  # fmt: skip
_CHANGES = (
    "added", "addressed", "adjusted", "amended", "applied", "changed", "cleaned", "corrected", "deleted",
    "done", "dropped", "fixed", "implemented", "improved", "incorporated", "made", "modified", "moved",
    "pushed", "refactored", "removed", "renamed", "reordered", "replaced", "resolved", "reverted", "revised",
    "reworded", "reworked", "rewrote", "rewritten", "simplified", "split", "switched", "taken", "took",
    "tweaked", "updated", "push", "new (?:commit|version|revision)", "ready for (?:another )?review",
)  # fmt: skip
_CHANGES_ANYWHERE = re.compile("re(?:based|-ack|-review)|force[- ]push|squashed|another look")
_OBJECTIONS = (
    r"-1(?![.,]\d)", "/hold(?! cancel)", "/(?:lgtm|approve) cancel", "/remove-(?:lgtm|approve)",
    r"re(?:tract|scind|vok)\w*+", r"withdraw\w*+", r"tak(?:e|ing) (?:that |it |this |my \S++ )?back",
    "scratch that", r"wait(?= *+[\n.,:!—–-]| a )", "hold (?:on|off)", "please (?:hold|wait|do not|don't)",
    "on second thoughts?", "object", "disagree", "blocker", "breaks", "broke", "broken", "fails?", "failing",
    "crashes", "wrong", "introduces a", "causes a", "found an? (?:bug|problem|regression)",
    "do(?: not|n't) merge", "should(?: not|n't) (?:merge|be merged)", "not (?:merge|ready|lgtm|ack|correct)",
    "isn't (?:ready|correct)", "does(?: not|n't) (?:work|build|compile)", "no longer",
)  # fmt: skip
_REQUESTS = (
    "needs?", "you (?:should|must|need|have to)", "c(?:an|ould) you", "one more thing", "nit", "add", "fix",
    "rebase", "remove", "rename", "squash", "update",
)  # fmt: skip
_COURTESIES = (
    "thanks?", "thx", "ty", "cheers", "congrats", "welcome", "no problem", "sorry for", "cc", "ping", "fyi",
    "/cc", "/assign", "/retest", "concept (?:ut)?ack", "approach (?:ut)?ack", "merging", "rfm",
    "ready (?:for|to) merge", "any objections",
    *(
        f"{start} (?:try to )?(?:re-?)?(?:merge|commit|land|review|test|look|check|wait|take a|have a)"
        for start in ("will", "i'll", "we'll", "going to", "plan to")
    ),
)  # fmt: skip
_PRAISE = (
    "amazing", "awesome", "cool", "excellent", "good", "great", "interesting", "neat", "nice", "perfect",
    "ok", "okay", "sure", "well done",
)  # fmt: skip
_BEFORE_A_COURTESY = (
    "i", "i'm", "we", "it", "this", "is", "looks", "and", "also", "ok", "okay", "many", "very", "big",
    "strong", "weak", "light",
)  # fmt: skip


def _any_of(patterns: Iterable[str]) -> str:
    """Grouped by their first character, which must stand for itself, so that most are never tried."""
    groups = groupby(sorted(patterns), key=lambda pattern: pattern[0])
    return "(?:" + "|".join(f"{first}(?:{'|'.join(one[1:] for one in its)})" for first, its in groups) + ")"


_CLAUSE_START = re.compile(
    rf"[{_BREAKS}][ *]*+(?:- )?+(?=[a-z@/-])(?:@[\w-]++ ++){{0,5}}+(?:{_any_of(_FILLERS)} ){{0,6}}+"
    rf"(?:(?P<change>{_any_of(_CHANGES)})|(?P<objects>{_any_of(_OBJECTIONS)})|(?P<asks>{_any_of(_REQUESTS)}))"
    r"(?![\w'])"
)
_CALL = (
    r"(?=[^\n.!?@]{0,80}+@)(?=[^\n.!?]*?\b(?:look|review|merge|thoughts|interested|ptal|wdyt)\b)[^\n.!?]++"
)
_NAMES = r"(?:@[\w-]++ *+)"
_COURTESY = rf"{_any_of(_COURTESIES)}\b(?:(?!\bbut\b|\bplease\b)[^{_BREAKS}])*+|{_any_of(_PRAISE)}(?: \w++)?"
_REMARK = re.compile(
    rf"(?:[^\w@/]*+(?:{_CALL}|{_NAMES}*+(?:{_any_of(_BEFORE_A_COURTESY)} ){{0,3}}(?:{_COURTESY})|{_NAMES}++)"
    rf"(?=[^\w{_BREAKS}]*+(?:[{_BREAKS}]|$)))*+\W*+"
)

_NO_LETTERS = (string.punctuation + string.whitespace).encode()
_NOBODY: tuple[str, ...] = ()
_NONE_OF_THEM = False, False, False


class ProseReader:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._endorses = Endorsements(phrases).are_in

    def read(self, text: str, kind: str = "comment") -> ReadingRecord:
        """Of a text that is no comment or review, only the mentions matter."""
        tone: Tone = "plain"
        mentions, asks, changed, digest, form = _NOBODY, None, False, 0, 0
        if kind in SPEECH or "@" in text:
            prose = _NOT_PROSE.sub(_stand_in, "\n" + text.lower().replace("’", "'"))
            if "@" in prose and (mentions := _mentions(prose)):
                asks = None if (asked := asked_in(prose, mentions)) == mentions else asked
        if kind in SPEECH:
            starts = _CLAUSE_START.findall(prose, 0, _OPENING_LENGTH)
            changes, objections, requests = map(any, zip(*starts, strict=True)) if starts else _NONE_OF_THEM
            changed = changes or bool(_CHANGES_ANYWHERE.search(prose, 0, _OPENING_LENGTH))
            if kind != "inline_comment":  # It says nothing of the whole.
                tone = self._tone(prose, objections, requests)
            digest, form = digest_of(text) if kind in COMMENTS else 0, form_of(text)
        return ReadingRecord(tone == "endorses", mentions, len(text), tone, changed, asks, digest, form)

    def _tone(self, prose: str, objects: bool, requests: bool) -> Tone:
        if has_veto(prose):
            return "objects"
        if self._endorses(prose):
            return "endorses"
        if objects:
            return "objects"
        if len(prose) <= _OPENING_LENGTH and _REMARK.fullmatch(prose):
            return "remark"
        opening = prose[:_OPENING_LENGTH]
        return "asks" if requests or "?" in opening or "please" in opening else "plain"


def digest_of(text: str) -> int:
    """The same for every witness's copy of a text, whatever it did to spaces and markup. Never 0.

    Mentions are left out, so that it cannot confirm a guess at a login that was erased.
    """
    start = text[:600]
    letters = (
        (_MENTION.sub("", start.lower()) if "@" in start else start).encode().translate(None, _NO_LETTERS)
    )
    return crc32(letters[:120].lower()) % 0xFFFF + 1


def _stand_in(hidden: re.Match[str]) -> str:
    return "\n" if hidden[0][0] == "\n" else " x "


def _mentions(prose: str) -> tuple[str, ...]:
    logins = {login for login in _MENTION.findall(prose) if len(login) <= _MAX_LOGIN}
    return tuple(sorted(logins - _ANNOTATIONS)[:MAX_MENTIONS])
