"""Who merges, and a number that is given out again."""

from datetime import date

import pytest

from tests.stages.stories import KEY, OPENED, REPO, did, pull_request, repository, rows, said


def test_someone_who_only_merges_has_a_row():
    found = rows(OPENED, did("Maud", "merged"), later=1)
    row, maud = found["pull-requests"][KEY], found["reviewers"]["maud"]
    assert (row.ended_by, row.opened_day, row.closed_day) == ("maud", date(2024, 6, 30), date(2024, 6, 30))
    assert (maud.merges, maud.repos[REPO].merges, maud.review_comments, maud.last_day) == (1, 1, 0, None)
    assert [maud.windows[name].merges for name in ("1d", "7d")] == [0, 1]
    assert found["repositories"][REPO].windows["7d"].top_mergers == {"maud": 1}


@pytest.mark.parametrize(("actor", "kind"), [("ann", "merged"), ("maud", "closed")])
def test_merging_ones_own_and_closing_anothers_are_no_merges(actor, kind):
    found = rows(OPENED, did(actor, kind))
    assert (found["pull-requests"][KEY].ended_by, found["reviewers"]) == (actor, {})


def test_a_late_opening_takes_back_the_merge_of_its_author():
    assert rows(did("ann", "merged"))["reviewers"]["ann"].merges == 1
    assert rows(did("ann", "merged"), OPENED)["reviewers"] == {}


def test_a_bots_merges_are_in_its_row_and_in_no_ranking():
    found = rows(OPENED, did("queue[bot]", "merged"))
    assert found["reviewers"]["queue[bot]"].merges == 1
    assert found["repositories"][REPO].windows["1d"].top_mergers == {}
    assert found["history"][f"{REPO}@2024-06"].mergers == {}


def test_a_close_that_was_reopened_is_no_ending():
    row = pull_request(OPENED, did("maud", "closed"), did("ann", "reopened", hours=1))
    assert (row.state, row.ended_by, row.closed_day) == ("open", None, None)


@pytest.mark.parametrize(("merged", "closed", "unreported"), [(0, 0, False), (1, 19, False), (1, 20, True)])
def test_merges_are_unreported_where_under_a_twentieth_of_the_endings_are_merges(merged, closed, unreported):
    ends = [
        did("maud", kind, number=n) for n, kind in enumerate(["merged"] * merged + ["closed"] * closed, 2)
    ]
    assert repository(OPENED, *ends).merges_unreported == unreported


@pytest.mark.parametrize(("opened", "unreported"), [(99, False), (100, True)])
def test_merges_are_unreported_where_none_of_a_hundred_pull_requests_has_ended(opened, unreported):
    openings = [did("ann", "opened", number=n) for n in range(1, opened + 1)]
    assert repository(*openings).merges_unreported == unreported


@pytest.mark.parametrize(
    ("ending", "days", "opener", "title", "reused"),
    [
        ("merged", 8, "ann", {}, True),
        ("merged", 7, "zoe", {"title": "Another"}, False),
        ("closed", 8, "zoe", {"title": "Another"}, True),
        ("closed", 7, "zoe", {"title": "Another"}, False),
        ("closed", 8, "ann", {"title": "Another"}, False),
        ("closed", 8, "zoe", {}, False),
        ("closed", 8, "zoe", {"title": "Anot", "title_cut": True}, False),
        ("closed", 8, "zoe", {"title": None}, False),
    ],
)
def test_an_opening_long_after_the_ending_may_start_another_pull_request(ending, days, opener, title, reused):
    old = did("ann", "opened", days=-20), did("maud", ending, days=-days)
    row = pull_request(*old, did(opener, "opened", **title))
    assert row.number_reused == reused
    assert row.opened_day == date(2024, 6, 30 if reused else 10)


def test_the_earlier_pull_request_leaves_the_totals_and_stays_in_the_periods_that_had_ended():
    old = did("ann", "opened", days=-50), said("bob", days=-49), did("maud", "merged", days=-48)
    found = rows(*old, did("zoe", "opened", title="Another"))
    row, may = found["pull-requests"][KEY], found["history"][f"{REPO}@2024-05"]
    assert (row.author, row.state, row.title, row.comments) == ("zoe", "open", "Another", 0)
    assert (found["reviewers"], found["repositories"][REPO].windows["90d"].merged) == ({}, 0)
    assert (may.opened, may.merged, may.reviewers, may.mergers) == (1, 1, {"bob": 1}, {"maud": 1})
