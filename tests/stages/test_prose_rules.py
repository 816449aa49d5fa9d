"""The reader of prose takes short cuts. The oracle takes none, and follows the manual's words."""

import random
from collections import Counter

from revtide.model.rules import Rules
from revtide.stages.prose import ProseReader
from tests.support import oracle_prose

PHRASES = Rules().endorsements
PIECES = (
    *("LGTM", "ACK", "utACK", "+1", "looks good", ":shipit:", "NACK", "@Bob", "@dave-x", "@param") * 3,
    "not", "will", "isn't", "concept", "this", "the", "patch", "font", "to", "me", "so far", "is", "but", "7",
    "`", "``", "```", "~~", "~~~", '"', "“", "”", "<!--", "-->", "<pre>", "</pre>", "https://a.example/",
    "\n", "\n\n", "\n> ", "\n    ", ".", ",", "?", "!", "(", ")", "-", "/", "=", "é", "please", "cancel", "*",
)  # fmt: skip


def test_both_read_the_same_from_any_mixture_of_phrases_mentions_and_markup():
    rng, read, seen = random.Random(1), ProseReader(PHRASES).read, Counter()
    lists = list(oracle_prose.LISTS.values())
    for turn in range(6000):
        listed = [rng.choice(rng.choice(lists)) for _ in range(60 * (turn % 2))]
        pieces = rng.choices([*PIECES, *listed], k=rng.randint(1, 9))
        text = "".join(piece + rng.choice(("", " ", " ", " ")) for piece in pieces)
        found = read(text, kind := "comment" if turn % 5 else "inline_comment")
        asks = found.mentions if found.asks is None else found.asks
        assert (found.tone, found.reports_change, found.mentions, asks) == oracle_prose.read(
            text, PHRASES, kind
        ), text
        seen.update([found.tone, ("changed", found.reports_change), ("mentions", bool(found.mentions))])
    assert len(seen) == 9
    assert min(seen.values()) > 50


def test_every_phrase_in_the_manual_reads_as_the_oracle_reads_it():
    read, lists = ProseReader(PHRASES).read, oracle_prose.LISTS
    assert sorted(lists["Usual phrases"]) == sorted(PHRASES)
    for phrase in (phrase for phrases in lists.values() for phrase in phrases):
        for form in ("{}", "{} done", "{} LGTM", "{} thanks", "{} merge", "will {}", "so, @bob {}", "x {}"):
            found = read(text := form.format(phrase))
            assert (found.tone, found.reports_change) == oracle_prose.read(text, PHRASES)[:2], text
