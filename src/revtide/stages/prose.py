"""Reads a comment's text: its tone, whether it reports a change, and whom it mentions and asks.

docs/metrics.md gives these rules in words. Every pattern here takes time in proportion to the text.
"""

import re
import string
from collections.abc import Iterable
from zlib import crc32

from revtide.model.events import MAX_MENTIONS, Tone
from revtide.stages.asking import asked_in
from revtide.stages.endorsing import Endorsements, has_veto

_MAX_LOGIN = 39
_OPENING_LENGTH = 400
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
_FILLER = (
    "i|i['’]ve|i['’]m|we|we['’]ve|it|it['’]s|this|that|the|all|your|my|a|is|are|was|has|have|had|been"
    "|should be|to|and|but|so|also|just|now|still|actually|ok|okay|sorry|thanks|think|let['’]s"
    "|latest|last|review|pr|patch|branch|change|code|commit"
    "|comments?|feedback|nits?|suggestions?|conflicts?|tests?|build|ci"
)
_CHANGES = (
    "added|addressed|adjusted|amended|applied|changed|cleaned|corrected|deleted|did|done|dropped|fixed"
    "|implemented|improved|incorporated|made|modified|moved|pushed|refactored|removed|renamed|reordered"
    "|replaced|resolved|reverted|revised|reworded|reworked|rewrote|rewritten|simplified|split|switched|taken"
    "|took|tweaked|updated|push|new (?:commit|version|revision)|ready for (?:another )?review"
)
_CHANGES_ANYWHERE = ("rebased", "squashed", "force-push", "force push", "re-ack", "re-review", "another look")
_OBJECTIONS = (
    r"-1(?![.,]\d)|/hold(?! cancel)|/(?:lgtm|approve) cancel|/remove-(?:lgtm|approve)"
    r"|(?:withdraw|retract|rescind|revok)\w*+|tak(?:e|ing) (?:that |it |this |my \S++ )?back|scratch that"
    r"|wait(?= *+[\n.,:!—–-]| a )|(?:please )?hold (?:on|off)|on second thoughts?|object|disagree|blocker"
    r"|(?:please )?(?:do not|don['’]t|should not|shouldn['’]t|cannot|can['’]t|not) (?:be )?merged?"
    r"|(?:not|no longer|isn['’]t) (?:ready|lgtm|ack|correct)"
    r"|(?:found|see|spotted) an? (?:bug|problem|regression)"
    r"|breaks|broke|broken|fails?|failing|crashes|wrong|(?:introduces|causes) a"
    r"|(?:does not|doesn['’]t|no longer) (?:work|build|compile)s?"
)
_REQUESTS = (
    "needs?|you (?:should|must|need|have to)|(?:can|could) you|one more thing|nit"
    "|add|fix|rebase|remove|rename|squash|update"
)
_CLAUSE_START = re.compile(
    rf"[{_BREAKS}][ *]*+(?:- )?(?:@[\w-]++ ++){{0,5}}+(?:(?:{_FILLER}) ){{0,6}}"
    rf"(?:(?P<change>(?:{_CHANGES})(?! not\b| you\b))"
    rf"|(?P<objects>{_OBJECTIONS})|(?P<asks>{_REQUESTS}))(?![\w'’])"
)

_PRAISE = "amazing|awesome|cool|excellent|good|great|interesting|neat|nice|perfect"
_COURTESIES = (
    r"thanks?|thx|ty|cheers|congrats|welcome|no problem|sorry for|cc|ping|fyi|/cc|/assign|/retest"
    r"|(?:concept|approach) (?:ut)?ack|merging|ready (?:for|to) merge|rfm|any objections"
    r"|(?:will|i['’]ll|we['’]ll|going to|plan to) (?:try to )?(?:re-?)?"
    r"(?:merge|commit|land|review|test|look|check|wait|take a|have a)"
)
_LEADS_IN = "i|i['’]m|we|it|this|is|looks|and|also|ok|okay|many|very|big|strong|weak|light|definite"
_REMARK = re.compile(
    rf"""(?:
        \W*?(?=[\w@/])
        (?: (?=[^\n.!?@]{{0,80}}+@)
            (?=[^\n.!?]{{0,160}}?\b(?:look|review|merge|thoughts|interested|ptal|wdyt)\b)
            [^\n.!?]++
          | (?:@[\w-]++[ ]*+)++ (?=[{_BREAKS}]|$)
          | (?:@[\w-]++[ ]++)*+ (?:(?:{_LEADS_IN})[ ]){{0,3}}
            (?: (?:{_COURTESIES.replace(" ", "[ ]")})\b (?:(?!\bbut\b|\bplease\b)[^{_BREAKS}])*+
              | (?:{_PRAISE}|ok|okay|sure|well[ ]done) (?:[ ]\w++)? )
        ) (?=[^\w{_BREAKS}]*+(?:[{_BREAKS}]|$))
    )*+\W*+""",
    re.VERBOSE,
)

_NO_LETTERS = (string.punctuation + string.whitespace).encode()
_NOBODY: tuple[str, ...] = ()


class ProseReader:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._endorses = Endorsements(phrases).are_in

    def read(
        self, text: str, *, has_tone: bool = True
    ) -> tuple[Tone, bool, tuple[str, ...], tuple[str, ...]]:
        """Its tone, whether it reports a change, and the sorted logins that it mentions and that it asks.

        A comment on a line of code says nothing of the whole, so it is read without a tone.
        """
        prose = _NOT_PROSE.sub(_stand_in, "\n" + text.lower())
        opening = prose[:_OPENING_LENGTH]
        starts = {found.lastgroup for found in _CLAUSE_START.finditer(opening)}
        changed = "change" in starts or any(map(opening.__contains__, _CHANGES_ANYWHERE))
        tone = self._tone(prose, opening, starts) if has_tone else "plain"
        if "@" in prose and (mentions := _mentions(prose)):
            return tone, changed, mentions, asked_in(prose, mentions)
        return tone, changed, _NOBODY, _NOBODY

    def _tone(self, prose: str, opening: str, starts: set[str | None]) -> Tone:
        if has_veto(prose):
            return "objects"
        if self._endorses(prose):
            return "endorses"
        if "objects" in starts:
            return "objects"
        if len(prose) <= _OPENING_LENGTH and _REMARK.fullmatch(prose):
            return "remark"
        return "asks" if "asks" in starts or "?" in opening or "please" in opening else "plain"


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
