"""Tells which of the people whom a comment mentions are wanted for something.

docs/metrics.md gives these rules in words. Every pattern here takes time in proportion to the text.
"""

import re
from collections.abc import Collection
from itertools import islice

MOST_ASKED = 3
"""A comment that calls on more people is a mass copy, which is nobody's turn."""

_MOST_GROUPS = 20
_REACH = 160
"""How many characters of its sentence count on each side of a name."""

_NAME = re.compile(r"@([a-z0-9][a-z0-9-]*+)")
_GROUP = re.compile(rf"{_NAME.pattern}(?:[ ,/&\n]{{0,4}}(?:(?:and|or|and/or) )?@[a-z0-9][a-z0-9-]*+)*+")
_SENTENCE_END = re.compile(r"[.!?]++(?=[\s)]|$)|\n")

_COPIES = re.compile(r"\b(?:cc|ccing|cc'ing|ping|pinging|paging|ptal|r\?|assign)(?: also| to| in)?[ :.,]*$")
_THANKS = re.compile(r"\b(?:thanks?|thx|ty|(?:good|nice|great) \w+)\b[^@?]{0,60}$")
_GREETS = re.compile(
    r"(?:^\W*(?:(?:x|[0-9a-f]{7,40})\W+)?"
    r"|\b(?:hi|hey|hello|dear|also|btw|ok|okay|so|sorry|edit)\W*|[,:;(] ?)$"
)
_GOVERNS = re.compile(
    r"\b(?:by|with|from|per|as|to|of|for|and|than|like|that|what|via|about|addressed|addresses|see) $"
)
_SPOKEN_OF = re.compile(
    r" ?['’]s\b| (?:and i|also|already|has|had|was|is(?! (?:it|this|that|there|the)\b)|points|says|said|wrote"
    r"|made|found|thinks|\[?(?:suggest|mention|point|not|propos|report|ask|rais|explain)(?:ed|s))\b"
)
_REQUESTS = (
    r"(?:can|could|would|will|do|did|are|have) (?:you|u)",
    r"please(?! (?:note|see|ignore|feel|let me know if))|pls|plz|ptal|wdyt|kindly",
    r"(?:gentle|friendly) (?:ping|reminder)|(?<=[ ,:\n])(?:ping|bump)(?=[.!]*\s*$)(?<!the ping)",
    r"(?:care|want|mind) (?:to )?(?:re-?)?(?:review|ack|tak|hav|look)\w*",
    r"ready for (?:a |another |your )?(?:re-?)?(?:review|look|test|round|merge)",
    r"you (?:may|might|will|probably) (?:want|like|need|be interested|have (?:some )?thoughts)",
    r"you (?:still need to|should|could (?:cherry|rebase|try|take|review))|you['’]ll (?:need|want|have to)",
    r"if you(?: could| can| have (?:the |a )?(?:time|chance|moment)|['’]re willing)",
    r"(?:appreciate|hear|like|love|get|need|curious about) your (?:thoughts|opinion|input|take|view|eyes)",
    r"(?:appreciate|hear|need|await\w*) your (?:re-?)?(?:review|feedback|help|ack|approval)",
    r"let (?:me|us) know (?:what|your|whether|which|how|when)|needs? (?:a )?rebase",
)
_REQUEST = re.compile(rf"\b(?:{'|'.join(_REQUESTS)})\b")
_QUESTION = re.compile(r"\?(?![\w=)])")
"""One in brackets is an aside."""
_HOPES_BEFORE = re.compile(
    r"\b(?:wait(?:ing)? (?:for|on)|(?:i['’]d|would) like|leave (?:it|this|that) to"
    r"|(?:like|love|want|good|nice|great) (?:to (?:know|hear|have|get)(?: from)?|if)"
    r"|(?:let's see|curious|wonder(?:ing)?) (?:what|if|whether)"
    r"|(?:needs?|like|appreciate) (?:an? )?(?:review|ack|input|look) (?:from|by)) $"
)
_MAYBE = re.compile(r"\b(?:maybe|perhaps|hopefully|does|can|could|would) $")
_HOPES_AFTER = re.compile(
    r" (?:can|could|may|might|should|would)(?: \w+){0,3}? "
    r"(?:look|review|comment|confirm|know|help|chime|weigh|check|interested|opinion|thoughts)\b"
)


def asked_in(prose: str, mentions: Collection[str]) -> tuple[str, ...]:
    """Those of the mentioned logins, sorted. ``prose`` is in lower case, without quotations and code."""
    groups = list(islice(_GROUP.finditer(prose), _MOST_GROUPS))
    asked: set[str] = set()
    addressee_changes = len(prose)
    for group in reversed(groups):
        start, end = group.span()
        before = _SENTENCE_END.split(prose[max(start - _REACH, 0) : start])[-1]
        after = prose[end:addressee_changes]
        is_addressed = not _SPOKEN_OF.match(after) and bool(_GREETS.search(before))
        if _is_asked(prose[:start], before, after, is_addressed=is_addressed):
            asked.update(_NAME.findall(group[0]))
        if is_addressed or _COPIES.search(before):
            addressee_changes = start - len(before)
    asked.intersection_update(mentions)
    return tuple(sorted(asked)) if len(asked) <= MOST_ASKED else ()


def _is_asked(earlier: str, before: str, after: str, *, is_addressed: bool) -> bool:
    """``before`` starts the names' sentence, and ``after`` goes on until somebody else is addressed."""
    if _HOPES_BEFORE.search(before):
        return True
    if _SPOKEN_OF.match(after):
        return False
    if _COPIES.search(before):
        return not _THANKS.search(before)
    if _MAYBE.search(before) or _HOPES_AFTER.match(after):
        return True
    if _THANKS.search(before):
        return bool(_REQUEST.search(after)) or _wants(after.strip().rpartition("\n")[2][-_REACH:])
    if _GOVERNS.search(before):
        return False
    ends_the_text = not after.strip(" \n.?!:)")
    if is_addressed and not ends_the_text:
        return _wants(before + after)
    if is_addressed and not before.strip():  # Names on their own call attention to what came before.
        return not earlier.strip() or _wants(earlier[-2 * _REACH :])
    sentence_end = _SENTENCE_END.search(after)
    rest = after[: sentence_end.end() if sentence_end else _REACH]
    return bool(_REQUEST.search(before + rest)) or (len(rest) < 4 and _wants(before + rest))


def _wants(words: str) -> bool:
    return bool(_QUESTION.search(words) or _REQUEST.search(words))
