"""What an open pull request needs, who endorses it, and who was asked."""

from datetime import date
from itertools import permutations

import pytest

from revtide.model.events import Reading
from tests.stages.stories import (
    KEY,
    OPENED,
    REPO,
    conversation,
    did,
    pull_request,
    removal,
    rows,
    said,
    without_texts,
)
from tests.support.traffic import event


@pytest.mark.parametrize(
    ("turns", "needs", "endorsed_by", "rounds"),
    [
        ([], "first_review", [], 0),
        (["ann: LGTM", "ann approved", "ci[bot]: LGTM", "ci[bot] approved"], "first_review", [], 0),
        (["bob: Why?"], "author", [], 1),
        (["bob: Why?", "carol: Yes, why?", "ann: Because"], "review", [], 1),
        (["bob: Why?", "ann: Because", "bob: And this?"], "author", [], 2),
        (["bob: Why?", "ann: Because", "bob: LGTM"], "merge", ["bob"], 2),
        (["bob approved", "ann: Thanks", "ci[bot]: Built"], "merge", ["bob"], 1),
        (["bob: LGTM", "carol: One thing"], "author", ["bob"], 1),
        (["bob: LGTM", "carol: One thing", "ann: Done"], "review", ["bob"], 1),
        (["bob: LGTM", "bob: Wait, this leaks"], "author", [], 1),
        (["bob approved", "bob changes_requested"], "author", [], 1),
        (["carol: +1", "bob: ACK 3f2a9c1", "maud merged"], None, ["bob", "carol"], 1),
        (["bob: Not LGTM yet"], "author", [], 1),
        (["bob: Pas de LGTM pour le moment."], "author", [], 1),
        (["bob approved", "bob: Thanks", "bob reviewed: Will merge tomorrow"], "merge", ["bob"], 1),
        (["bob approved", "bob: It took us two years", "maud: Thanks, merging soon"], "merge", ["bob"], 1),
        (["bob approved", "bob: @maud could you merge this?"], "merge", ["bob"], 1),
        (["bob approved", "bob: Could you rebase?"], "author", ["bob"], 1),
        (["bob approved", "bob inline_comment: Thanks"], "author", [], 1),
        (["bob: /lgtm"], "merge", ["bob"], 1),
        (["bob: /approve", "bob: /approve cancel"], "author", [], 1),
        (["bob inline_comment: +1", "carol inline_comment: Looks good"], "author", [], 1),
        (["bob: Concept ACK", "carol: cc @dave"], "review", [], 0),
        (["bob: Why?", "carol: Concept ACK"], "author", [], 1),
        (["bob: ping @ann"], "author", [], 1),
        (["bob reviewed"], "review", [], 0),
        (["bob reviewed: Why?", "ann reviewed: Because"], "review", [], 1),
        (["bob reviewed: LGTM"], "merge", ["bob"], 1),
        (["bob: Why?", "ann pushed"], "review", [], 1),
        (["bob: Why?", "maud pushed"], "author", [], 1),
        (["bob: Why?", "ann converted_to_draft", "ann ready_for_review"], "review", [], 1),
        (["bob changes_requested", "carol approved"], "author", ["carol"], 1),
        (["bob changes_requested", "ann pushed", "carol approved"], "review", ["carol"], 2),
        (["bob changes_requested", "ann pushed", "bob: LGTM"], "merge", ["bob"], 2),
        (["ghost changes_requested", "ann pushed", "carol approved"], "merge", ["carol"], 2),
    ],
)
def test_what_it_needs_after_a_conversation(turns, needs, endorsed_by, rounds):
    row = pull_request(OPENED, *conversation(*turns))
    assert (row.needs, row.endorsed_by, row.rounds) == (needs, endorsed_by, rounds)


@pytest.mark.parametrize(
    ("kinds_and_texts", "endorses"),
    [
        ([("comment", "LGTM"), ("inline_comment", "A nit"), ("comment", "Another nit")], True),
        ([("approved", None), ("inline_comment", "A nit")], True),
        ([("changes_requested", None), ("comment", "LGTM"), ("inline_comment", "A nit")], False),
    ],
)
def test_a_review_that_comes_as_several_events_in_one_second_is_one_word(kinds_and_texts, endorses):
    for order in permutations(kinds_and_texts):
        review = [did("bob", kind, text=text, comment_id=n) for n, (kind, text) in enumerate(order)]
        assert pull_request(OPENED, *review).endorsed_by == ["bob"] * endorses


@pytest.mark.parametrize(
    ("turn", "is_stale"),
    [
        ("ann: Rebased, mind re-acking?", True),
        ("ann inline_comment: Good catch, fixed", True),
        ("ann pushed", True),
        ("ann: Thanks!", False),
        ("ann: Can this be merged? The rest will be addressed in a follow-up", False),
        ("maud pushed", False),
    ],
)
def test_the_authors_change_makes_an_endorsement_stale_until_it_is_renewed(turn, is_stale):
    row = pull_request(OPENED, *conversation("bob: LGTM", turn))
    assert (row.needs, row.stale_endorsers) == (("review", ["bob"]) if is_stale else ("merge", []))
    assert row.endorsed_by == ["bob"]
    assert pull_request(OPENED, *conversation("bob: LGTM", turn, "bob: re-ACK")).needs == "merge"


@pytest.mark.parametrize("verdict", ["approved", "changes_requested"])
def test_a_dismissed_verdict_neither_endorses_nor_blocks(verdict):
    story = OPENED, did("bob", verdict, comment_id=7), did("maud", "review_dismissed", hours=1, comment_id=7)
    row = pull_request(*story)
    assert (row.needs, row.endorsed_by, getattr(row, verdict)) == ("review", [], 1)
    assert pull_request(*story, did("carol", "approved", hours=2)).needs == "merge"


def test_a_reviews_summary_is_a_response_and_no_comment():
    row = pull_request(OPENED, *conversation("bob reviewed: Why?"))
    assert (row.comments, row.reviewed_by, row.first_response_kind) == (0, ["bob"], "reviewed")


@pytest.mark.parametrize(
    ("turns", "needs", "words"),
    [
        (["bob: LGTM"], "merge", "needs a merge"),
        (["bob: Why?"], "author", "is waiting on its author"),
        (["bob: Why?", "ann: Because"], "review", "needs another review"),
        ([], "first_review", "needs a first review"),
    ],
)
def test_an_alert_is_worded_by_what_the_pull_request_needs(turns, needs, words):
    alert = rows(OPENED, *conversation(*turns), later=20)["alerts"][f"stalled:{KEY}"]
    assert (alert.needs, alert.message) == (needs, f"{KEY} has been idle since 2024-06-30, and {words}.")


def test_a_verdict_alone_makes_a_reviewer():
    row = pull_request(OPENED, *conversation("carol: Why?", "bob approved", "ci[bot]: Built"))
    assert (row.reviewed_by, row.reviewers) == (["bob", "carol"], {"carol": 1})


def test_the_phrases_are_a_setting():
    story = OPENED, *conversation("bob: LGTM", "carol: Passt")
    assert pull_request(*story, endorsements="passt").endorsed_by == ["carol"]


@pytest.mark.parametrize(
    ("turns", "asked"),
    [
        (["ann: @Carol and @bob, please look"], ["bob", "carol"]),
        (["bob: @ann why?"], ["ann"]),
        (["ann: @bob?", "bob: Yes"], []),
        (["ann: @bob?", "bob approved"], []),
        (["ann: @bob?", "bob closed"], []),
        (["ann: @bob?", "bob comment_edited"], ["bob"]),
        (["ann: @bob?", "bob: Yes", "ann: And now, @bob?"], ["bob"]),
        (["bob: I, @bob, will look"], []),
        (["ci[bot]: @bob is on duty", "ann: @release-bot build"], []),
        (["ann: Thanks @bob. @ghost, could you look?"], []),
    ],
)
def test_a_mention_stands_until_that_person_acts(turns, asked):
    assert pull_request(OPENED, *conversation(*turns)).asked == asked


def test_an_opening_can_ask_and_the_day_is_that_of_the_latest_mention():
    opening = did("ann", "opened", days=-5, text="cc @bob @carol")
    row = pull_request(opening, said("ann", "Ping @bob", days=-1))
    assert row.asked_on == {"bob": date(2024, 6, 29), "carol": date(2024, 6, 25)}


def test_aliases_apply_to_mentions():
    question = said("ann", "@Bob-Work?")
    assert pull_request(OPENED, question, aliases="bob-work=bob").asked == ["bob"]
    assert pull_request(OPENED, question, said("bob", hours=1), aliases="bob-work=bob").asked == []


def test_a_removed_comment_neither_endorses_nor_asks_nor_answers():
    question, answer = said("ann", "@bob?"), said("bob", "LGTM. @carol?", hours=1)
    row = pull_request(OPENED, question, answer, removal(answer, hours=2))
    assert (row.needs, row.endorsed_by, row.asked) == ("first_review", [], ["bob"])


@pytest.mark.parametrize(
    ("texts", "endorses"),
    [
        (["LGTM", "LGTM? Not yet"], False),
        (["Thanks.", "Thanks. LGTM", None], True),
        (["LGTM", "Why?"], False),
    ],
)
def test_between_copies_the_reading_of_the_longer_text_wins(texts, endorses):
    for order in permutations(texts):
        copies = [did("bob", "comment", comment_id=1, text=text) for text in order]
        assert pull_request(OPENED, *copies).endorsed_by == ["bob"] * endorses


def test_a_reading_that_has_only_its_first_three_fields_still_endorses_and_asks():
    reading = Reading(endorses=True, mentions=["carol"], length=13)
    row = pull_request(OPENED, did("bob", "comment", comment_id=1, reading=reading))
    assert (row.needs, row.asked) == ("merge", ["carol"])


def test_an_edit_changes_no_reading():
    edit = did("bob", "comment_edited", hours=1, comment_id=1, text="LGTM, cc @carol")
    row = pull_request(OPENED, did("bob", "comment", comment_id=1, text="Why?"), edit)
    assert (row.endorsed_by, row.asked) == ([], [])


def test_a_reading_stands_for_a_text_that_was_dropped():
    whole = said("bob", "LGTM. @Carol?")
    (dropped,) = without_texts([whole])
    assert (dropped.text, dropped.reading.endorses, dropped.reading.mentions) == (None, True, ["carol"])
    assert rows(OPENED, dropped, whole.model_copy(update={"text": "LG"})) == rows(OPENED, whole)


@pytest.mark.parametrize(("later", "dormant"), [(90, False), (91, True)])
def test_it_is_dormant_after_more_than_the_silent_days_whatever_bots_say(later, dormant):
    found = rows(OPENED, said("stale[bot]", days=80), later=later)
    assert (found["pull-requests"][KEY].dormant, found["repositories"][REPO].dormant) == (dormant, dormant)


def test_only_an_open_pull_request_with_a_day_can_be_dormant():
    assert pull_request(did("dependabot[bot]", "opened"), later=91).dormant
    assert not pull_request(OPENED, did("ann", "closed"), later=91).dormant
    assert not pull_request(event("opened", time=None), later=91).dormant
