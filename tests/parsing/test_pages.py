"""Archive pages copied as text, however they were saved."""

import textwrap
from datetime import date

import pytest

from revtide.producer.intake import Ignored, Parsed, Rejected, read_again
from tests.parsing.outcomes import body_of, events, events_in, ids, only, outcomes
from tests.support.mails import ERAS, NOON, notification

TITLE = "[ACME-12] Make all of the widgets spin a good deal faster, see #3"
LONG = "This goes on for longer than a line of the page, so that it has to be wrapped. " * 3 + "End."
TOP = "The Mail Archive\nSkip to site navigation (Press enter)\n\n30 matches\n\n"
BOTTOM = "\n\nPrevious message\nView by thread\nThe Mail Archive home\ndev - all messages\n"


def subject_of(raw):
    return raw.decode().partition("Subject: ")[2].partition("\n")[0]


def snippet(raw):
    return " ".join(body_of(raw).split()).replace("#" * 10, "##")[:270]


def result_page(mails, show=snippet):
    return "\n\n".join(f"{subject_of(raw)}\n\n2024-03-05 Thread GitBox\n{show(raw)}" for raw in mails)


def wrapped(text, width, end=""):
    def fold(line):
        lines = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
        return f"{end}\n".join(lines) if len(line) > width else line

    return "\n".join(map(fold, text.split("\n")))


def message_page(raw):
    body = wrapped(body_of(raw), 79, " ")
    return f"{TOP}{subject_of(raw)}\n\nGitBox Tue, 05 Mar 2024 04:00:00 -0800\n\n{body}{BOTTOM}"


def plain_page(raw):
    posted = "Posted to dev@acme.example.org by GitBox <gi...@apache.org> on 2024/03/05 12:00:00 UTC"
    return f"You are viewing a plain text version.\n{posted}\n\n{subject_of(raw)}\n\n{body_of(raw)}"


SAVED = {
    "clean": lambda page: page,
    "Notepad": lambda page: "\ufeff" + page.replace("\n", "\r\n"),
    "furniture": lambda page: TOP + page + BOTTOM,
    "no blank lines": lambda page: page.replace("\n\n", "\n"),
    "double spaced": lambda page: page.replace("\n", "\n\n"),
    "indented": lambda page: textwrap.indent(page, "    "),
    "indented below furniture": lambda page: TOP + textwrap.indent(page, "    ") + BOTTOM,
    "trailing spaces": lambda page: page.replace("\n", "  \n"),
    "no-break spaces": lambda page: page.replace(" ", "\xa0"),
    "paragraphs joined": lambda page: "\n\n".join(" ".join(part.split()) for part in page.split("\n\n")),
    **{
        f"wrapped at {width}": lambda page, width=width: wrapped(page, width)
        for width in (20, 40, 60, 72, 100)
    },
}
MAILS = [notification("inline_comment", era=era, comment_id=n, title=TITLE) for n, era in enumerate(ERAS, 1)]


@pytest.mark.parametrize("saved", SAVED)
def test_a_result_page_gives_the_ids_of_its_mails_with_a_day_and_no_cut_text(saved):
    found = events(SAVED[saved](result_page(MAILS)))
    assert [event.id for event in found] == [only(raw).id for raw in MAILS]
    assert {(event.time, event.day, event.text) for event in found} == {(None, date(2024, 3, 5), None)}
    assert [(event.title, event.path) for event in found] == [
        (only(raw).title, "src/widget.py") for raw in MAILS
    ]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", ["000*", "001*", "002*"])
def test_the_real_listings_give_the_same_events_however_saved(shared_data, name, saved):
    page = next((shared_data / "listings").glob(name)).read_text()
    if saved == "paragraphs joined" and name == "002*":
        page = page.replace("\napeforest", "\n\napeforest")
    assert events(SAVED[saved](page)) == events(page) != []


def test_snippets_without_headings_have_no_day():
    page = "\n".join(
        wrapped(snippet(notification("inline_comment", era="G2", title=TITLE)), 70) for _ in "ab"
    )
    assert [(event.day, event.title) for event in events(page)] == [(None, TITLE)] * 2


@pytest.mark.parametrize("page", [message_page, plain_page])
@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("kind", ["opened", "comment", "inline_comment", "closed"])
def test_a_message_page_gives_the_event_of_its_mail(page, era, kind):
    raw = notification(kind, era=era, text=LONG, title=TITLE, path="src/" + "deep/" * 14 + "widget.py")
    event, original = only(page(raw)), only(raw)
    assert event.model_dump(exclude={"provenance"}) == original.model_dump(exclude={"provenance"})
    assert event.time == NOON


@pytest.mark.parametrize("era", ["G3", "G5"])
@pytest.mark.parametrize("rule", ["##########", "##"])
def test_an_expanded_page_gives_whole_batches_and_nothing_that_comments_quote(era, rule):
    quoted = body_of(notification("merged", number=9))
    raw = notification("inline_comment", era=era, batch=[("b c.py", quoted), ("d.py", LONG)])
    found = events(
        result_page([raw, raw], lambda raw: wrapped(body_of(raw), 79, " ").replace("#" * 10, rule))
    )
    assert [(event.id, event.path, event.text) for event in found] == [
        (event.id, event.path, event.text) for event in events(raw) * 2
    ]


def test_a_persons_reply_on_a_result_page_is_ignored():
    reply = f"Re: {subject_of(MAILS[1])}\n\n2024-03-06 Thread Pat Example\nNo.\n{snippet(MAILS[1])}\n\n"
    assert [type(outcome) for outcome in outcomes(reply + result_page(MAILS[1:2]))] == [Ignored, Parsed]


@pytest.mark.parametrize("title_words", [36, 38, 50])
def test_a_snippet_cut_in_or_before_its_link_is_rejected_not_misread(title_words):
    raw = notification("inline_comment", era="G2", title="word " * title_words, comment_id=10**20)
    first, rejected = outcomes(result_page([MAILS[1], raw]))
    assert isinstance(first, Parsed) and isinstance(rejected, Rejected)
    assert rejected.place == "input, line 6"
    assert [type(outcome) for outcome in read_again(rejected)] == [Rejected]


def test_a_notification_whose_first_line_is_garbled_is_rejected_not_lost():
    whole = body_of(notification("merged"))
    found = outcomes("".join([whole[9:], whole, f"\x1b[31m{whole}", whole]))
    assert [type(outcome) for outcome in found] == [Rejected, Parsed, Rejected, Parsed]


def test_a_snippet_of_a_comment_with_no_id_counts_only_if_it_is_whole():
    short, long = (notification("comment", era="G1", text=text) for text in ("Fine.", LONG))
    assert ids(result_page([short])) == ids(short)
    assert isinstance(outcomes(result_page([long]))[0], Rejected)


def test_a_rejected_entry_is_read_again_as_a_page():
    page = result_page(MAILS[4:]).encode()
    assert events_in(read_again(Rejected(page, "old", "unknown"))) == events(page) != []
