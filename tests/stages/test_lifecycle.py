"""Drafts, review requests, and what a status settles."""

import pytest

from revtide.model.events import API_FORMAT, Provenance, Status
from tests.stages.stories import KEY, OPENED, did, pull_request, rows, said

MARKED = [
    "[WIP] Swap the burner", "WIP: swap", "wip swap", "Swap (WIP)", "Swap - WIP", "HADOOP-1. WIP: swap",
    "[RFC/WIP] Swap", "Draft: swap", "[Draft] Swap", "[DO NOT MERGE] Swap", "Swap, do not merge",
    "[DNM] Swap", "Don't merge yet: swap", "DO NOT MERGE testing CI", "[Work in progress] Swap",
    "[CI test, dontmerge] Swap", "KAFKA-1 WIP swap", "Test CI do not merge",

    "[do-not-merge] Swap",
]  # fmt: skip
READY = [
    "BIP Draft: Timelocks", "Draft the release notes", "Support draft 7 of the schema",
    "Remove the WIP label", "Do not merge adjacent ranges", "Wipe the cache", "Fix merge of drafts",
    "Show work in progress bars",
]  # fmt: skip


def status(days=0, **fields):
    return did("ann", "status", days=days, status=Status(**fields), provenance=Provenance(format=API_FORMAT))


@pytest.mark.parametrize("title", MARKED + READY)
def test_a_marker_in_the_title_makes_a_draft_which_needs_its_author_and_raises_no_alert(title):
    found = rows(did("ann", "opened", title=title), later=20)
    row = found["pull-requests"][KEY]
    expected = (True, "author", 0) if title in MARKED else (False, "first_review", 2)
    assert (row.draft, row.needs, len(found["alerts"])) == expected


def test_githubs_flag_alone_decides_also_on_days_before_it_was_seen():
    marked = did("ann", "opened", title="[WIP] Swap")
    assert not pull_request(marked, status(5, draft=False)).draft
    assert pull_request(OPENED, status(5, draft=True)).draft


def test_one_that_was_opened_as_a_draft_shows_by_its_later_events():
    story = OPENED, did("ann", "ready_for_review", days=20), did("ann", "converted_to_draft", days=40)
    assert [pull_request(*story, later=day).draft for day in (0, 19, 20, 40)] == [True, True, False, True]
    assert [len(rows(*story, later=day)["alerts"]) for day in (19, 26, 27)] == [0, 0, 1]


def test_a_request_stands_until_a_review_or_its_withdrawal():
    asks = [
        did("ann", "review_requested", reviewer=login)
        for login in ("Carol", "bob", "dee", "ghost", "copilot")
    ]
    assert pull_request(OPENED).requested is None
    assert pull_request(OPENED, *asks, said("bob", hours=1)).requested == ["bob", "carol", "dee"]
    ends = did("bob", "reviewed", hours=1), did("ann", "review_request_removed", hours=1, reviewer="dee")
    assert pull_request(OPENED, *asks, *ends).requested == ["carol"]
    assert pull_request(OPENED, *asks, status(1, requested=["Erin"]), later=1).requested == ["erin"]


def test_two_requests_in_one_second_both_stand_whichever_status_is_read_last():
    first = did("ann", "review_requested", reviewer="zoe", status=Status(requested=["zoe"]))
    second = did("ann", "review_requested", reviewer="bob", status=Status(requested=["bob", "zoe"]))
    assert pull_request(OPENED, first, second).requested == ["bob", "zoe"]


@pytest.mark.parametrize("state", ["open", "closed", "merged"])
def test_a_status_settles_a_state_and_an_author_that_are_unknown(state):
    row = pull_request(did("ann", "comment", comment_id=1, status=Status(state=state, author="Ann")))
    assert (row.state, row.author, row.author_replies, row.closed_at) == (state, "ann", 1, None)


def test_a_status_overrules_a_change_only_if_it_is_clearly_later():
    def seen_open(hours):
        return did("bob", "comment", hours=hours, comment_id=1, status=Status(state="open"))

    assert pull_request(OPENED, did("maud", "closed"), seen_open(0.01)).state == "closed"
    assert pull_request(OPENED, did("maud", "closed"), seen_open(1)).state == "open"
    assert pull_request(OPENED, did("maud", "merged"), seen_open(1)).state == "merged"


def test_a_status_is_no_activity():
    row = pull_request(OPENED, status(5, state="open"), later=9)
    assert (row.idle_days, row.last_day, row.witnesses) == (9, OPENED.day, ["github_api", "other"])
    assert rows(status(state="open"))["pull-requests"] == {}
