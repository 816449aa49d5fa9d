"""Tells which of the people whom a comment mentions are wanted for something.

docs/metrics.md gives these rules in words. Every pattern here takes time in proportion to the text.
"""

import re
from collections.abc import Collection
from itertools import islice

MOST_ASKED = 3
"""A comment that calls on more people is a mass copy, which is nobody's turn."""
_MOST_RUNS = 20


def _spaced(*phrases: str) -> tuple[str, ...]:
    """As they stand among a text's tokens."""
    return tuple(f" {phrase} " for phrase in phrases)


_HOPES = _spaced(
    "maybe", "perhaps", "hopefully", "does", "can", "could", "would", "we need", "wait for", "waiting for",
    "waiting on", "i'd like", "would like", "like to know", "to hear", "hear from", "see what",
    "curious what", "wonder if", "nice if", "good if", "great if", "leave it to", "leave this to",
    "still need", "requesting review from", "request review from",
)  # fmt: skip
_THIRD_PERSON = _spaced(
    "'s", "and i", "already", "has", "had", "was", "is right", "says", "said", "wrote", "made", "found",
    "thinks", "points", "pointed", "suggests", "suggested", "mentions", "mentioned", "notes", "noted",
    "proposed", "reported", "asked", "raised", "explained",
)  # fmt: skip
_CALLS = _spaced("cc", "cc'ing", "ccing", "ping", "pinging", "paging", "ptal", "assign")
_THANKS = _spaced("thank", "thanks", "thx", "ty", "kudos", "catch")
_ABILITIES = _spaced("can", "could", "may", "might", "should", "would")
_PREPOSITIONS = _spaced(
    "by", "with", "from", "per", "as", "to", "of", "for", "and", "than", "like", "that", "what", "via",
    "about", "addressed", "addresses", "see", "did",
)  # fmt: skip
_GREETINGS = _spaced(
    ",", ":", ";", "(", "hi", "hey", "hello", "dear", "also", "btw", "ok", "okay", "so", "sorry"
)
_OPENINGS = _spaced(
    "take a look", "have a look", "review", "rebase", "squash", "merge this", "check", "any", "is this",
    "is it", "is there", "can", "could", "does", "why", "how about", "what about", "thoughts",
)  # fmt: skip
_ASKING = _spaced(
    "can you", "could you", "would you", "will you", "do you", "did you", "are you", "have you", "please",
    "pls", "plz", "ptal", "wdyt", "kindly", "gentle ping", "friendly ping", "gentle reminder",
    "friendly reminder", "care to", "want to review", "mind taking", "mind reviewing", "ready for review",
    "ready for another", "ready for a", "ready for your", "you may want", "you might want",
    "you may be interested", "you might be interested", "you should", "you could", "you still need",
    "you'll need", "you'll have to", "if you could", "if you have time", "hope you", "need you",
    "if you're willing", "your thoughts", "your opinion", "your take", "appreciate your", "hear your",
    "need your", "let me know what", "let me know whether", "needs rebase", "needs a rebase",
)  # fmt: skip

_TOKEN = re.compile(
    r" ?+(@?+[a-z0-9][a-z0-9-]*+(?:'(?!s\b)[a-z]++)?+|'s\b|[^\W\x00-\x7f]++|[,;:!(\n]|\.(?!\w)|\?(?![\w)]))"
)
_NAME = r"@[a-z0-9'-]++"
_RUN = re.compile(rf"{_NAME}(?: (?:(?:[,\n]|and|or) ){{0,2}}{_NAME})*+")


def asked_in(prose: str, mentions: Collection[str]) -> tuple[str, ...]:
    """Those of the mentioned logins, sorted. ``prose`` is in lower case, without quotations and code."""
    tokens = " " + " ".join(_TOKEN.findall(prose.replace("？", "? "))) + " "
    asked: set[str] = set()
    end = len(tokens)
    for run in reversed(list(islice(_RUN.finditer(tokens), _MOST_RUNS))):
        start = max(map(tokens[: run.start()].rfind, ".!?\n")) + 1
        before, after = tokens[start : run.start()], tokens[run.end() : end]
        is_addressed = (before == " " or before.endswith(_GREETINGS)) and not after.startswith(_THIRD_PERSON)
        if _is_asked(tokens[:start], before, after, is_addressed=is_addressed):
            asked.update(name[1:] for name in run[0].split() if name[0] == "@")
        if is_addressed:
            end = run.start()
    asked.intersection_update(mentions)
    return tuple(sorted(asked)) if len(asked) <= MOST_ASKED else ()


def _is_asked(earlier: str, before: str, after: str, *, is_addressed: bool) -> bool:
    """``before`` starts the names' sentence, and ``after`` goes on until somebody else is addressed."""
    if before.endswith(_HOPES):
        return True
    if after.startswith(_THIRD_PERSON):
        return False
    if _has(before, _THANKS):
        return after.rstrip().endswith("?") or _has(after, _ASKING)
    if before.removesuffix(": ").removesuffix("also ").endswith(_CALLS):
        return True
    if is_addressed and after.strip(" \n.,;:!("):
        opening = " " + after.lstrip(" \n,:")
        return "?" in after or opening.startswith(_OPENINGS) or _has(before + "@" + after, _ASKING)
    if before == " ":  # Names on their own call attention to what came before.
        return not earlier.strip() or "?" in earlier or _has(earlier + " ", _ASKING)
    if after.startswith(_ABILITIES):
        return True
    rest = re.split("(?<=[.!?\n])", after, maxsplit=1)[0]
    return not before.endswith(_PREPOSITIONS) and ("?" in rest or _has(before + "@" + rest, _ASKING))


def _has(tokens: str, phrases: tuple[str, ...]) -> bool:
    return any(map(tokens.__contains__, phrases))
