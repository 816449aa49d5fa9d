import random
import re

import pytest

from revtide.model.events import LOGIN_PATTERN, MAX_MENTIONS
from revtide.model.rules import ENDORSEMENT_PHRASES
from revtide.stages.prose import ProseReader, digest_of

read = ProseReader(ENDORSEMENT_PHRASES).read

ENDORSING = [
    "LGTM", "lgtm!", "**LGTM**", "+1", "+1 (non-binding)", "Thanks @ann! +1, pending CI.", "+1 for this PR",
    "ACK 0a1b2c3", "utACK", "re-ACK 0a1b2c3", "tACK", "Code review ACK", "Looks good to me.", "Ship it!",
    "The patch looks good.", "LGTM, can you rebase?", "I did not run it, but LGTM", "LGTM once CI passes",
    "> Is it ready?\n\nLGTM", "> Is it ready?\r\nLGTM\r\n", "```\nx = 1\n```\nLGTM",
    "Concept ACK.\n\nACK 0a1b", "I withdraw my NACK. ACK 0a1b2c3", "ACK (no ACK/NACK yet)",
    "/lgtm", "/approve", "Nice work.\n/lgtm\n/approve", "Approved.", "Good to go", "Lightly tested ACK",
    "+1 on the latest patch", "Tests pass and LGTM", "Approved the changes", "LGTM, if you want to merge it",
]  # fmt: skip
NOT_ENDORSING = [
    "", "Not LGTM yet", "This isn't LGTM", "This isn’t LGTM", "NACK", "Concept ACK", "Approach ACK 0a1b2c3",
    "The code looks good. NACK all the same.", "I will ACK after the rebase", "Happy to ACK then", "LGTM?",
    "Can you ACK this?", "It has one ACK", "Retracting my ACK", "The ack timeout is short", "See lgtm.com",
    "> LGTM\n\nWhy?", "  > > +1", "`LGTM`", "``a ` LGTM``", "```\nLGTM\n```", "```\nLGTM", "~~~\nLGTM\n~~~",
    "````\n```\nLGTM\n```\n````", "Log:\n\n    ack", "<pre>\nACK\n</pre>", "<!-- LGTM -->", "~~ACK~~",
    'He wrote "LGTM" there', "He wrote “LGTM” there", "Use i+1 here", "Use i +1 here", "+10", "+1.5", "-1",
    "+1 to renaming it", "@@ -1,4 +1,4 @@", "Looks good, but the test fails", "The font looks good",
    "ACK ```\nthis\n``` too?", "LGTM\n\nOn second thoughts, NACK",
    "This doesn't look good", "Roll it back", "https://example.org/?q=lgtm", "@lgtm",
    "Pas de LGTM", "Noch kein LGTM", "还不能 LGTM", "Far from LGTM", "/lgtm cancel", "Please approve",
    "ACK on the idea", "> Rename it?\n\n+1", "I agree (+1)", "Approved by whom", "LGTM. Sorry, I must NACK",
    "LGTM once you fix the tests", "+1 after the comments are addressed", "Approved the workflow run",
    "+1, I have the same problem",
]  # fmt: skip


@pytest.mark.parametrize("text", ENDORSING)
def test_approval_is_read(text):
    assert read(text).endorses is True


@pytest.mark.parametrize("text", NOT_ENDORSING)
def test_a_phrase_that_is_denied_promised_quoted_or_about_something_else_is_no_approval(text):
    assert read(text).endorses is False


@pytest.mark.parametrize(
    ("text", "logins"),
    [
        ("@Bob, @ann and @BOB: what do you think?", ("ann", "bob")),
        ("cc @ann/@bob-c (@dee). Is it @eve's?", ("ann", "bob-c", "dee", "eve")),
        ("> @ann wrote\n\n@bob", ("bob",)),
        ('`@ann` "@bob"\n```\n@cy\n```\n<!-- @dee -->\n    @eve', ()),
        ("ann@example.org, ann...@example.org, ***@***.***", ()),
        ("https://example.org/@ann and @apache/committers", ()),
        ("Add @Override, @Timeout(5) and {@link Foo}", ()),
        ("@" + "a" * 40, ()),
    ],
)
def test_mentions_are_read_from_prose_alone(text, logins):
    assert read(text).mentions == logins


TONES = {
    "objects": [
        "Concept NACK", "-1", "/lgtm cancel", "/hold", "I withdraw my approval", "Wait, this leaks",
        "Hold on", "Actually this breaks the build", "Please don’t merge yet", "The tests are failing now",
        "Not ready", "I have to retract that", "On second thought, no",
        "LGTM retracted", "Removing my +1", "Sorry, I spoke too soon", "This will deadlock",
    ],
    "remark": [
        "Any update on this?", ":tada:", "/hold cancel", "Jenkins retest this please",
        "Can someone merge it?", "Thanks", "Thank you for the quick work!", "Will merge tomorrow",
        "Concept ACK", "Strong concept ACK.", "cc @bob @carol", "@bob", "Nice, thanks! 🎉",
        "I'll take a look next week", "Approach ACK, cc @bob", "@maud could you merge this?",
        "Any objections?", "Waiting for CI.", "Let's wait for CI", "> Ready?\n\nMerging once CI is green",
    ],
    "asks": [
        "Why?", "Thanks, but please add a test", "Needs rebase", "Concept ACK. Could you split it",
        "Rename this.", "Is the build broken?",
    ],
    "plain": [
        "CI fails for unrelated reasons", "No longer blocked by #12",
        "Concept ACK, but the lock is held too long", "Thanks. The cache is never cleared.",
        "This will grow", "Adding a lock is simpler", "-1.5 is the limit",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("tone", "text"), [(tone, text) for tone, texts in TONES.items() for text in texts])
def test_the_tone_is_read(tone, text):
    assert (read(text).tone, read(text, "inline_comment").tone) == (tone, "plain")


def test_a_report_of_a_change_is_told_from_thanks_and_promises():
    changes = ["Rebased", "I've pushed a fix", "All comments addressed", "@bob done!", "Should be fixed now"]
    changes += ["Sorry, had to rebase"]
    others = [
        "Thanks",
        "Will fix it tomorrow",
        "I have not rebased yet",
        "That will be addressed later",
        "> Fixed",
        "Why was it removed?",
        "Has this been fixed?",
    ]
    assert [text for text in changes + others if read(text).reports_change] == changes


def test_a_digest_outlasts_markup_and_the_erasing_of_a_login():
    same = ["Use `foo()`, @bob", "use foo(),\n   @anonymous-1a2b", "Use **foo**"]
    assert len({digest_of(text) for text in same}) == 1
    assert digest_of("Use bar") != digest_of("Use foo")


def test_the_phrases_are_a_setting():
    own = ProseReader(["R+", "Passt  so", "👍", "(y)"]).read
    assert [own(text).endorses for text in ("r+", "Danke, passt so!", "👍", "(y)")] == [True] * 4
    assert [own(text).endorses for text in ("LGTM", "not r+", "> passt so")] == [False] * 3
    assert not ProseReader([]).read("LGTM @ann").endorses


def test_the_first_mentions_in_alphabetical_order_are_kept():
    logins = [f"u{number:03}" for number in range(MAX_MENTIONS + 9)]
    assert read(" ".join(f"@{login}" for login in reversed(logins))).mentions == tuple(logins[:MAX_MENTIONS])


def test_any_text_gives_a_valid_reading_and_none_once_it_is_quoted():
    chance = random.Random(1)
    pieces = [*ENDORSING, *NOT_ENDORSING, *'@`"~\n-İ_ ', "@Ann", "@é", "<code>"]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=8))
        assert all(re.fullmatch(LOGIN_PATTERN, login) for login in read(text).mentions)
        quoted = read("> " + text.replace("\n", "\n> "))
        assert (quoted.endorses, quoted.reports_change, quoted.mentions) == (False, False, ())
