"""The oracle's reading of a text, as docs/metrics.md words it under "How a text is read".

The lists of phrases are taken from that page itself.
"""

import re
import string
from functools import lru_cache
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from tests.support.oracle_asking import asked

_MANUAL = (Path(__file__).parents[2] / "docs/metrics.md").read_text(encoding="utf-8")
LISTS = {
    name: re.findall("`(.+?)`", phrases)
    for name, phrases in re.findall(r"(?m)^\| ([A-Z][a-z ]+) \| (`.*`) \|$", _MANUAL)
}
_OPENING = 199

_ANNOTATIONS = """deprecated inject nonnull nullable override param return returns since suppresswarnings
    throws visiblefortesting"""
_MAKES_IT_A_SUBJECT = "is was are has means message messages timeout mode cancel only retracted withdrawn"
_DISCUSSES_A_VETO = "a any earlier her his my no not previous the their your"

_BLOCKS = {"~~~": "~~~", "<!--": "-->", "<pre": "</pre>", "<code": "</code>", "<blockquote": "</blockquote>"}
_SPANS = {"``": "``", "`": "`", "~~": "~~", '"': '"', "“": "”"}
_MAY_START_SOMETHING = re.compile(r'(?m)^[ \t>]|[`~<"“]|://')
_CLAUSE_END = re.compile(r"[\n,;:!?()—–]|\.(?![^\W_])| -+ |\bbut\b")
_BREAK = re.compile(r"[\n.,;:!?()—–]")


class Read(NamedTuple):
    tone: str = "plain"
    reports_change: bool = False
    mentions: tuple = ()
    asks: tuple = ()


@lru_cache(2**15)
def read(text, phrases, kind="comment"):
    prose = _prose(text.lower().replace("’", "'"))
    mentions = tuple(sorted(set(_mentions(prose)))[:50])
    asks = asked("\n" + prose, mentions, LISTS) if mentions else ()
    if not text or kind not in ("comment", "inline_comment", "reviewed", "approved", "changes_requested"):
        return Read(mentions=mentions, asks=asks)
    if kind == "inline_comment":
        while text.startswith(">"):
            text = text.partition("\n")[2].lstrip()
        return Read("plain", _starts_a_clause(text[:80].lower().replace("’", "'"), "Changes"), mentions, asks)
    opening = prose[:_OPENING]
    anywhere = _has(re.sub("be rebased|be squashed|not rebased", ".", opening), "Changes that count anywhere")
    return Read(_tone(text, prose, phrases), anywhere or _starts_a_clause(opening, "Changes"), mentions, asks)


def likeness(text):
    """Equal for texts that are alike."""
    start = text[:300]
    for found in reversed(list(_mention_places(start.lower())) if "@" in start else []):
        start = start.lower()[: found.start()] + start.lower()[found.end() :]
    return (
        "".join(one for one in start if one not in string.punctuation + string.whitespace)
        .encode()[:100]
        .lower()
    )


def _tone(text, prose, phrases):
    opening, quotes = prose[:_OPENING], any(line.startswith(">") for line in text.split("\n"))
    if _has_veto(prose):
        return "objects"
    if any(_is_meant(prose, phrase) for phrase in phrases if not (quotes and phrase.startswith("+"))):
        return "endorses"
    objects = _starts_a_clause(opening, "Objections") or _has(opening, "Objections that count anywhere")
    if objects and "unrelated" not in opening and "flaky" not in opening:
        return "objects"
    if prose == opening and all(map(_is_courteous, _BREAK.split(_without_calls(prose)))):
        return "remark"
    return (
        "asks" if _starts_a_clause(opening, "Requests") or "?" in opening or "please" in opening else "plain"
    )


def _has(opening, name):
    return any(phrase in opening for phrase in LISTS[name])


def _starts_a_clause(opening, name):
    if not _has(opening, name):
        return False
    for start in [0, *(found.end() for found in _BREAK.finditer(opening))]:
        rest = re.sub(r"^(@[\w-]+ +){0,5}", "", opening[start:].lstrip(" *").removeprefix("- "))
        verb, subject, *more = [*rest.split(" "), ""]
        if verb in ("is", "was", "has") and subject in ("it", "this", "that", "the") and more[1:]:
            continue
        for _ in range(6):
            rest = next(
                (rest[len(one) + 1 :] for one in LISTS["Fillers"] if rest.startswith(one + " ")), rest
            )
        endings = [rest[len(one) :] for one in LISTS[name] if rest.startswith(one)]
        if any(not re.match(r"[\w']|[.,]\d| cancel", ending) for ending in endings):
            return True
    return False


def _without_calls(prose):
    def is_call(sentence):
        words = set(re.findall(r"\w+", sentence))
        return re.search("@|someone|anyone", sentence) and words & set(LISTS["Calling words"])

    def kept(line):
        sentences = re.split(r"([.!?])", line)
        if re.match("/[a-z]", line) and not is_call(sentences[0]):
            return ""
        return re.sub(r"@[\w-]+|:[a-z_]+:", "", "".join(one for one in sentences if not is_call(one)))

    return "\n".join(map(kept, prose.split("\n")))


def _is_courteous(clause):
    rest = re.sub(r"^\W+", "", clause)
    promises = [f"{promise} {deed}" for promise in LISTS["Promises"] for deed in LISTS["Promised deeds"]]
    for _ in range(4):
        if any(
            re.match(rf"{one}\b(?!.*\b(but|please)\b)", rest)
            for one in LISTS["Courtesies"] + promises
            if rest.startswith(one)
        ):
            return True
        if not rest or any(
            re.fullmatch(rf"{one}( \w+)?\W*", rest) for one in LISTS["Praise"] if rest.startswith(one)
        ):
            return bool(rest) or not re.search(r"\w", clause)
        word, _, rest = rest.partition(" ")
        if word not in LISTS["Lead words"]:
            return False
    return False


def _has_veto(prose):
    for start, end in _places(prose, "nack"):
        before = re.split(r"[^\w ]", prose[:start])[-1].removesuffix("concept ").split(" ")
        if prose[end : end + 1] != "?" and not (
            before[-1] == "" and before[-2:-1] and before[-2] in _DISCUSSES_A_VETO.split()
        ):
            return True
    return False


def _prose(text):
    kept, at = [], 0
    while candidate := _MAY_START_SOMETHING.search(text, at):
        start = candidate.start()
        end, instead = _left_out(text, start) or (start + 1, text[start])
        kept += [text[at:start], instead]
        at = end
    return "".join(kept) + text[at:]


def _left_out(text, at):
    """The end of what is left out from here on, and what stands for it; None if nothing is."""
    line = text[at:].partition("\n")[0]
    if (at == 0 or text[at - 1] == "\n") and line.startswith((">", " >", "  >", "   >", "    ", "\t")):
        return at + len(line), ""
    ticks = line[: len(line) - len(line.lstrip("`"))]
    for opening, closing in ({ticks: ticks} if len(ticks) >= 3 else _BLOCKS).items():
        if line.startswith(opening):
            end = text.find(closing, at + len(opening))
            return len(text) if end < 0 else end + len(closing), " x "
    for opening, closing in _SPANS.items():
        if line.startswith(opening) and (end := line.find(closing, len(opening))) >= 0:
            return at + end + len(closing), " x "
    if line.startswith("://"):
        return at + len(line.split()[0].partition(")")[0]), " x "
    return None


def _is_wordy(character):
    return character.isalnum() or character == "_"


def _around(prose, start, end):
    """The character before, and the two after. A space stands for one that is not there."""
    return prose[start - 1] if start else " ", *prose[end : end + 2].ljust(2)


def _mention_places(prose):
    for found in re.finditer(r"@([a-z0-9]+(?:-[a-z0-9]+)*)", prose):
        before, after, next_but_one = _around(prose, *found.span())
        if _is_wordy(before) or before in "@{\\" or _is_wordy(after) or after in "@(":
            continue
        if not (after in "./" and _is_wordy(next_but_one)):
            yield found


def _mentions(prose):
    logins = (found[1] for found in _mention_places(prose))
    return [login for login in logins if len(login) <= 39 and login not in _ANNOTATIONS.split()]


def _places(prose, phrase):
    spans = (one.span() for one in re.finditer(re.escape(phrase), prose)) if phrase in prose else ()
    return islice((span for span in spans if _stands_alone(*_around(prose, *span))), 20)


def _is_meant(prose, phrase):
    return any(
        _is_meant_here(prose[max(start - 80, 0) : start], phrase, prose[end : end + 80])
        for start, end in _places(prose, phrase)
    )


def _stands_alone(before, after, next_but_one):
    return not (
        _is_wordy(before)
        or before in "@/+="
        or _is_wordy(after)
        or after in "'="
        or (after in "-./" and _is_wordy(next_but_one))
        or (after == "," and next_but_one.isdigit())
    )


def _words(text):
    return re.findall(r"\w+(?:'\w+)?", text)


def _is_meant_here(before, phrase, after):
    words = _words(re.sub(r"@[\w-]+", " ", _CLAUSE_END.split(before)[-1]))
    lead_in = [word for word in words if not re.fullmatch("[0-9a-f]{7,40}", word)]
    within, end = LISTS["Harmless only within"], _CLAUSE_END.search(after)
    following = re.match(r"(?: +\w+)*", after)[0].split()
    if not set(lead_in) <= {*LISTS["Harmless words"], *within} or (lead_in and lead_in[-1] in within):
        return False
    if (end and end[0] == "?") or (following and following[0] in _MAKES_IT_A_SUBJECT.split()):
        return False
    if re.match(r"((on|for) )?(the )?(concept|approach|idea)\b", " ".join(following)):
        return False
    if (phrase.startswith("+") and before.endswith("(")) or _waits_for_the_author(after):
        return False
    if not phrase.startswith(("+", "look", "good", "approv")):
        return True
    sentence = re.findall(r"\w+", "".join(takewhile(lambda character: character not in "\n.!?", after)))
    shares_a_problem = any(
        ("same", one) in pairwise(sentence) for one in ("problem", "issue", "error", "here")
    )
    has_reservation = {"but", "however", "though", "except"} & set(sentence)
    return not (_is_about_something_else(following) or has_reservation or shares_a_problem)


def _waits_for_the_author(after):
    condition = re.match(r",? [\w' ]*|", after)[0]
    first, *words = [*re.findall(r"\w+", condition), "", ""]
    return first in ("once", "after", "if", "when", "provided") and any(
        word in ("addressing", "fixing", "addressed", "fixed", "resolved")
        or (word == "you" and then not in ("want", "like", "think", "prefer", "ask"))
        for word, then in pairwise(words)
    )


def _is_about_something_else(words):
    first, *rest = [*words, "", "", "", ""]
    if (first, rest[0]) == ("so", "far"):
        rest = rest[1:]
    elif first == "the":
        rest = [first, *rest]
    elif not (first.isdigit() or first in ("to", "for", "on", "in", "at", "with", "about", "by")):
        return False
    noun = rest[2] if rest[1] in ("latest", "last", "new") else rest[1]
    is_the_whole = rest[0] in ("this", "the") and noun in ("pr", "patch", "change", "changes")
    return not (is_the_whole or rest[0] in ("me", "merge", "merging", "general"))
