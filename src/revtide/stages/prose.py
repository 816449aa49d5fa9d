"""Reads a comment's text: its tone, whether it reports a change, and whom it mentions and asks.

docs/metrics.md gives these rules in words. Every pattern here takes time in proportion to the text.
"""

import re
import string
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from zlib import crc32

from revtide.model.events import MAX_MENTIONS, Tone
from revtide.model.kinds import SPEECH
from revtide.model.records import ReadingRecord
from revtide.stages.asking import asked_in
from revtide.stages.endorsing import Endorsements, has_veto
from revtide.stages.forms import form_of

_Named = tuple[tuple[str, ...], tuple[str, ...] | None]
"""Whom a text mentions, and whom it asks, unless that is all of them."""

_MAX_LOGIN = 39
_STOCK_PHRASE = 20
"""Texts this short, such as "Done" and "Concept ACK", come again and again."""
_OPENING_LENGTH, _INLINE_OPENING_LENGTH = 200, 80
"""People lead with what they want, so only this much of the prose is searched for it."""

_NOT_PROSE = re.compile(
    r"""
    \n(?:[ ]{0,3}>|[ ]{4}|\t).*
    | ```(`*+)(?:[^`]++|(?!```\1)`)*+(?:```\1)? | ~~~(?s:.*?)(?:~~~|\Z)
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
    "patch", "branch", "change", "code", "commit", "comment", "comments", "feedback", "nit", "nits",
    "suggestions", "conflicts", "test", "tests", "build", "ci",
)  # fmt: skip
_CHANGES = (
    "added", "addressed", "adjusted", "amended", "another commit", "applied", "bumped", "changed", "cleaned",
    "corrected", "deleted", "done", "dropped", "extended", "fixed", "implemented", "improved", "included",
    "incorporated", "made", "merged main", "merged master", "merged trunk", "modified", "moved", "new commit",
    "new revision", "new version", "one more commit", "ptal", "push", "pushed", "ready for review",
    "rearranged", "refactored", "reformatted", "removed", "renamed", "reordered", "replaced", "resolved",
    "restructured", "reverted", "revised", "reworded", "reworked", "rewritten", "rewrote", "sent",
    "simplified", "split", "switched", "tackled", "taken", "took", "tweaked", "updated",
)  # fmt: skip
_CHANGES_ANYWHERE = (
    "rebased", "rebase due to", "squashed", "force-push", "force push", "re-ack", "re-review", "another look",
    "invalidates ack", "had to rebase", "trivial rebase",
)  # fmt: skip
_OBJECTIONS = (
    "-1", "/hold", "/lgtm cancel", "/approve cancel", "/remove-lgtm", "/remove-approve", "retract",
    "retracting", "rescind", "revoke", "revoking", "withdraw", "withdrawing", "take back", "take that back",
    "take it back", "taking back", "scratch that", "wait,", "wait.", "wait!", "wait a", "hold on", "hold off",
    "please hold", "please wait", "please don't", "please do not", "on second thought", "on second thoughts",
    "object", "disagree", "blocker", "breaks", "broke", "broken", "fail", "fails", "failing", "crashes",
    "wrong", "introduces a", "causes a", "found a bug", "found a problem", "do not merge", "don't merge",
    "should not be merged", "shouldn't merge", "not merge", "not ready", "not lgtm", "not correct",
    "isn't ready", "does not work", "doesn't work", "does not compile", "doesn't compile", "no longer works",
    "no longer compiles", "take my", "leaks", "will break", "will crash", "will deadlock", "will fail",
)  # fmt: skip
_OBJECTIONS_ANYWHERE = (
    "changed my mind", "spoke too soon", "retracted", "withdrawn", "un-approv", "unapprov", "removing my",
    "vote to -1",
)  # fmt: skip
_EXCUSES = ("unrelated", "flaky")
_NO_CHANGES = ("be rebased", "be squashed", "not rebased")
_REQUESTS = (
    "needs", "you should", "you must", "you need", "can you", "could you", "one more thing", "add a",
    "fix the", "update the", "rebase", "remove", "rename", "squash",
)  # fmt: skip
_COURTESIES = (
    "thank", "thanks", "thx", "ty", "cheers", "congrats", "welcome", "no problem", "sorry for", "cc", "ping",
    "fyi", "retest", "concept ack", "approach ack", "merging", "rfm", "ready for merge", "ready to merge",
    "any objections", "any update", "any updates", "any news", "when will", "can't wait", "related",
    "needs one more", "needs another", "waiting", "let's wait", "merci", "danke", "gracias",
)  # fmt: skip
_PROMISES = ("will", "i'll", "we'll", "going to", "plan to")
_PROMISED = ("merge", "commit", "land", "review", "test", "look", "check", "wait", "try", "take a", "have a")
_PRAISE = (
    "amazing", "awesome", "cool", "excellent", "good", "great", "interesting", "neat", "nice", "perfect",
    "ok", "okay", "sure", "well done", "ok to test", "test this", "retest this",
)  # fmt: skip
_BEFORE_A_COURTESY = (
    "i", "i'm", "we", "it", "this", "is", "think", "looks", "and", "also", "ok", "okay", "many", "very",
    "big", "strong", "weak", "light", "jenkins",
)  # fmt: skip
_CALLS = ("look", "review", "merge", "thoughts", "think", "interested", "visibility", "ptal", "wdyt")


def _any_of(phrases: Iterable[str]) -> str:
    """A pattern that groups them by their first letter, so that most are never tried."""
    groups = groupby(sorted(phrases), key=lambda phrase: phrase[0])
    choices = (f"{first}(?:{'|'.join(re.escape(one[1:]) for one in its)})" for first, its in groups)
    return f"(?:{'|'.join(choices)})"


def _starting_a_clause(pattern: str) -> re.Pattern[str]:
    start = r"[ *]*+(?:- )?+(?=[a-z@/-])(?:@[\w-]++ ++){0,5}+"
    question = "(?:is|was|has) (?:it|this|that|the) "
    skipped = rf"{start}(?!{question})(?:{_any_of(_FILLERS)} ){{0,6}}+"
    return re.compile(rf"[{_BREAKS}](?={skipped}(?:{pattern})(?![\w']|[.,]\d| cancel))")


_CLAUSE_START = _starting_a_clause(f"({_any_of(_CHANGES)})|({_any_of(_OBJECTIONS)})|({_any_of(_REQUESTS)})")
_CHANGE = _starting_a_clause(_any_of(_CHANGES))
_SAID_ANYWHERE = _CHANGES_ANYWHERE + _OBJECTIONS_ANYWHERE
_ANYWHERE = re.compile(_any_of(_SAID_ANYWHERE + _NO_CHANGES))
_FOR_OTHERS = re.compile(
    rf"([\n.!?])(?=[^\n.!?]*?(?:@|someone|anyone))(?=[^\n.!?]*?\b{_any_of(_CALLS)}\b)[^\n.!?]++"
    r"|(\n)/[a-z].*+|@[\w-]++|:[a-z_]++:"
)
"""Calls on other people, commands to bots, mentions and emoji."""
_COURTESY = rf"(?:{_any_of(_COURTESIES)}|{_any_of(_PROMISES)} {_any_of(_PROMISED)})\b"
_ONLY_COURTESIES = re.compile(
    rf"(?:\W*+(?:{_any_of(_BEFORE_A_COURTESY)} ){{0,3}}"
    rf"(?:{_COURTESY}(?:(?!\b(?:but|please)\b)[^{_BREAKS}])*+|{_any_of(_PRAISE)}(?: \w++)?)"
    rf"(?=[^\w{_BREAKS}]*+(?:[{_BREAKS}]|$)))*+\W*+"
)

_QUOTED = re.compile(r"(?:>.*+\s*+)++")
_NO_LETTERS = (string.punctuation + string.whitespace).encode()
_NOBODY: _Named = (), None


_endorsements = lru_cache(4)(Endorsements)


class ProseReader:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._endorses = _endorsements(tuple(phrases)).are_in
        self._read_stock_phrase = lru_cache(2**10)(self._read)

    def read(self, text: str, kind: str = "comment") -> ReadingRecord:
        """Of a text that is no comment or review, only the mentions matter."""
        return self._read(text, kind) if len(text) > _STOCK_PHRASE else self._read_stock_phrase(text, kind)

    def _read(self, text: str, kind: str) -> ReadingRecord:
        if kind == "inline_comment":  # It says nothing of the whole, so it has no tone.
            mentions, asks = _named(_prose(text)) if "@" in text else _NOBODY
            start = _QUOTED.sub("", text, 1) if text.startswith(">") else text
            changed = bool(_CHANGE.search("\n" + start[:_INLINE_OPENING_LENGTH].lower().replace("’", "'")))
            return ReadingRecord(
                False, mentions, len(text), "plain", changed, asks, digest_of(text), form_of(text)
            )
        if kind not in SPEECH:
            mentions, asks = _named(_prose(text)) if "@" in text else _NOBODY
            return ReadingRecord(False, mentions, len(text), asks=asks)
        prose = _prose(text)
        mentions, asks = _named(prose) if "@" in prose else _NOBODY
        opening = prose[:_OPENING_LENGTH]
        changed = objects = requests = False
        for change, objection, request in _CLAUSE_START.findall(opening):
            changed, objects, requests = changed or change, objects or objection, requests or request
        if any(map(opening.__contains__, _SAID_ANYWHERE)):  # Several times as fast as the pattern.
            said = set(_ANYWHERE.findall(opening))
            changed = changed or not said.isdisjoint(_CHANGES_ANYWHERE)
            objects = objects or not said.isdisjoint(_OBJECTIONS_ANYWHERE)
        tone: Tone
        if "nack" in prose and has_veto(prose):
            tone = "objects"
        elif self._endorses(prose, text):
            tone = "endorses"
        elif objects and not any(excuse in opening for excuse in _EXCUSES):
            tone = "objects"
        elif len(prose) <= _OPENING_LENGTH and _is_remark(prose):
            tone = "remark"
        else:
            tone = "asks" if requests or "?" in opening or "please" in opening else "plain"
        digest = digest_of(text) if kind == "comment" else 0
        return ReadingRecord(
            tone == "endorses", mentions, len(text), tone, bool(changed), asks, digest, form_of(text)
        )


def digest_of(text: str) -> int:
    """The same for every witness's copy of a text, whatever it did to spaces and markup. Never 0.

    Mentions are left out, so that it cannot confirm a guess at a login that was erased.
    """
    start = text[:300]
    letters = (
        (_MENTION.sub("", start.lower()) if "@" in start else start).encode().translate(None, _NO_LETTERS)
    )
    return crc32(letters[:100].lower()) % 0xFFFF + 1


def _prose(text: str) -> str:
    return _NOT_PROSE.sub(_stand_in, "\n" + text.lower().replace("’", "'"))


def _is_remark(prose: str) -> bool:
    if "@" in prose or "/" in prose or ":" in prose or "one" in prose:
        prose = _FOR_OTHERS.sub(r"\1\2", prose)
    return bool(_ONLY_COURTESIES.fullmatch(prose))


def _stand_in(hidden: re.Match[str]) -> str:
    return "\n" if hidden[0][0] == "\n" else " x "


def _named(prose: str) -> _Named:
    if not (found := _MENTION.findall(prose)):
        return _NOBODY
    mentions = tuple(sorted({one for one in found if len(one) <= _MAX_LOGIN} - _ANNOTATIONS)[:MAX_MENTIONS])
    asks = asked_in(prose, mentions)
    return mentions, None if asks == mentions else asks
