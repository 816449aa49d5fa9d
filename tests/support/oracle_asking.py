"""The oracle's reading of who is asked, as docs/metrics.md words it, with the lists of that page."""

import re
from itertools import dropwhile

_ENDS = (".", "!", "?", "\n")


def asked(prose, mentions, lists):
    pieces = _pieces(prose.replace("？", "? "))
    runs = _runs(pieces)[:20]

    def starts(some, name):
        return any(some[: len(phrase)] == phrase for phrase in map(str.split, lists[name]))

    def ends(some, name):
        return any(some[-len(phrase) :] == phrase for phrase in map(str.split, lists[name]))

    def has(some, name):
        return any(starts(some[at:], name) for at in range(len(some)))

    def sentence_start(at):
        return max((place + 1 for place in range(at) if pieces[place] in _ENDS), default=0)

    def is_addressed(start, stop):
        before = pieces[sentence_start(start) : start]
        return (not before or ends(before, "Greetings")) and not starts(pieces[stop:], "Third person")

    def is_asked(start, stop):
        earlier, before = pieces[: sentence_start(start)], pieces[sentence_start(start) : start]
        after = pieces[stop : next((one[0] for one in runs if one[0] > start and is_addressed(*one)), None)]
        rest = after[: next((at + 1 for at, piece in enumerate(after) if piece in _ENDS), None)]
        said = [piece for piece in after if piece != "\n"]
        called = before[:-1] if before[-1:] == [":"] else before
        if ends(before, "Hopes") or starts(after, "Third person"):
            return ends(before, "Hopes")
        if has(before, "Thanks"):
            return said[-1:] == ["?"] or has(after, "Asking phrases")
        if ends(called[:-1] if called[-1:] == ["also"] else called, "Calls"):
            return True
        if is_addressed(start, stop) and set(said) - set(".,;:!("):
            opens = starts(list(dropwhile(lambda piece: piece in "\n,:", after)), "Openings")
            return opens or "?" in after or has(before, "Asking phrases") or has(after, "Asking phrases")
        if not before:
            return not set(earlier) - {"\n"} or "?" in earlier or has(earlier, "Asking phrases")
        wants = "?" in rest or has(before, "Asking phrases") or has(rest, "Asking phrases")
        return starts(after, "Abilities") or (wants and not ends(before, "Prepositions"))

    named = {piece[1:] for run in runs if is_asked(*run) for piece in pieces[slice(*run)] if piece[0] == "@"}
    found = sorted(named & set(mentions))
    return tuple(found) if len(found) <= 3 else ()


def _pieces(prose):
    found = re.finditer(r"@?[a-z0-9][a-z0-9-]*(?:'(?!s\b)[a-z]+)?|'s\b|[^\W\x00-\x7f]+|[,;:!(\n.?]", prose)
    return [one[0] for one in found if not re.match(r"\.\w|\?[\w)]", prose[one.start() : one.start() + 2])]


def _runs(pieces):
    runs = []
    for at, piece in enumerate(pieces):
        if piece[0] == "@":
            between = pieces[runs[-1][1] : at] if runs else ["far"]
            if len(between) <= 2 and set(between) <= {",", "\n", "and", "or"}:
                runs[-1] = (runs[-1][0], at + 1)
            else:
                runs.append((at, at + 1))
    return runs
