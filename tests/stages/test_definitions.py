"""Comments, states, windows and alerts."""

from datetime import date

import pytest

from revtide.stages.statistics import absence_factor, largest, median, p90
from tests.stages.running import Run
from tests.stages.stories import KEY, OPENED, at, did, pull_request, repository, rows, said
from tests.support.traffic import AS_OF, event

REVIEW = event("inline_comment", actor="bob", comment_id=1)
REPLY = event("comment", actor="ANN", comment_id=2, time=at(hours=1))
ROBOT = event("comment", actor="ci[bot]", comment_id=3, time=at(hours=2))


def test_opening_mail_that_arrives_last_turns_the_authors_comments_into_replies():
    assert pull_request(REVIEW, REPLY, ROBOT).reviewers == {"ann": 1, "bob": 1}
    row = pull_request(REVIEW, REPLY, ROBOT, OPENED)
    assert (row.comments, row.review_comments, row.author_replies, row.bot_comments) == (3, 1, 1, 1)
    assert (row.author, row.first_response_seconds, row.files) == ("ann", 7200, {"src/main.py": 1})


def test_the_side_that_did_not_speak_last_has_the_turn_and_bots_take_none():
    assert pull_request(OPENED, ROBOT).waiting_on == "reviewer"
    assert pull_request(OPENED, REVIEW, ROBOT).waiting_on == "author"
    assert rows(OPENED, REVIEW, REPLY)["reviewers"]["bob"].awaiting == 1
    assert pull_request(REVIEW).waiting_on is None


def test_merged_is_final_and_a_relayed_close_does_not_move_the_close():
    closed, relayed = event("closed", time=at(hours=3)), event("closed", time=at(hours=3, seconds=4))
    reopened = event("opened", actor="ann", time=at(hours=4))
    assert pull_request(OPENED, closed, relayed).closed_at == closed.time
    assert pull_request(OPENED, closed, reopened).state == "open"
    assert pull_request(OPENED, event("merged"), reopened).state == "merged"


def test_a_removal_takes_its_comment_away_and_alone_changes_nothing():
    assert "ann" not in rows(REPLY, event("comment_removed", comment_id=2))["reviewers"]
    stray = event("comment_removed", comment_id=99, time=at(days=1), title="Another title")
    assert rows(REVIEW, stray, later=2) == rows(REVIEW, later=2)


@pytest.mark.parametrize(("later", "in_7d"), [(0, 1), (6, 1), (7, 0)])
def test_a_window_holds_its_last_day_and_as_many_as_it_is_long(later, in_7d):
    assert rows(REVIEW, later=later)["reviewers"]["bob"].windows["7d"].review_comments == in_7d


def test_copies_merge_before_the_day_is_applied():
    undated = event("comment", comment_id=1, time=None)
    assert pull_request(undated).windows["90d"].comments == 0
    assert rows(undated, event("comment", comment_id=1, time=at(days=1)))["pull-requests"] == {}


def test_approvals_are_null_until_the_mails_can_tell():
    assert pull_request(OPENED, REVIEW).approved is None
    found = rows(OPENED, event("approved", actor="bob", comment_id=8))
    assert (found["pull-requests"][KEY].approved, found["reviewers"]["bob"].changes_requested) == (1, 0)


@pytest.mark.parametrize(
    ("later", "raised"),
    [
        (6, []),
        (7, ["unanswered"]),
        (14, ["stalled", "unanswered"]),
        (90, ["stalled", "unanswered"]),
        (91, []),
    ],
)
def test_the_clock_alone_raises_and_clears_alerts(later, raised):
    assert sorted(rows(OPENED, later=later)["alerts"]) == [f"{rule}:{KEY}" for rule in raised]


def test_a_stalled_alert_says_whose_turn_it_is():
    alert = rows(OPENED, REVIEW, later=14)["alerts"][f"stalled:{KEY}"]
    assert alert.message == f"{KEY} has been idle since 2024-06-30, and is waiting on its author."
    assert (alert.since, alert.url) == (date(2024, 6, 30), "https://github.com/acme/widgets/pull/1")


def test_one_overloaded_alert_gives_both_reasons():
    alert = rows(OPENED, REVIEW, REPLY, overloaded_awaiting=0, overloaded_min_comments=1)["alerts"][
        "overloaded:bob"
    ]
    assert alert.message == (
        "bob has 1 pull request awaiting review, and wrote over 50% of the review comments"
        " in acme/widgets in the last 30 days."
    )


@pytest.mark.parametrize(
    ("login", "rules", "is_bot"),
    [
        ("Release-Bot", {}, True),
        ("cloud-jenkins", {}, True),
        ("robot-dreams", {}, False),
        ("talbot", {}, False),
        ("ci-linux", {"extra_bots": "CI-*"}, True),
        ("luci-linux", {"extra_bots": "ci-*"}, False),
        ("renovateb", {"extra_bots": "renovate[bot]"}, False),
        ("release-bot", {"people": "@Release-Bot"}, False),
        ("ci[bot]", {"people": "ci[bot]"}, False),
    ],
)
def test_a_pattern_must_fit_the_whole_login_and_people_beats_every_list(login, rules, is_bot):
    found = rows(OPENED, said(login), **rules)
    assert found["reviewers"][login.lower()].is_bot == is_bot
    assert found["pull-requests"][KEY].bot_comments == is_bot


def test_figures_that_rest_on_a_missing_opening_say_so():
    elsewhere = did("ann", "opened", number=2), said("bob", number=2, hours=1)
    assert not repository(*elsewhere).backlog_is_lower_bound
    found = rows(*elsewhere, REVIEW)
    assert found["repositories"]["acme/widgets"].backlog_is_lower_bound
    assert (found["reviewers"]["bob"].review_comments, found["reviewers"]["bob"].author_unknown) == (2, 1)


@pytest.mark.parametrize(("number", "in_may_and_june"), [(1000, [True, False]), (1001, [True, True])])
def test_the_backlog_is_a_lower_bound_while_every_number_is_a_high_one(number, in_may_and_june):
    found = rows(did("ann", "opened", number=5000, days=-45), did("ann", "opened", number=number))
    months = (found["history"][f"acme/widgets@2024-0{month}"] for month in (5, 6))
    assert [row.backlog_is_lower_bound for row in months] == in_may_and_june
    assert found["repositories"]["acme/widgets"].backlog_is_lower_bound == in_may_and_june[-1]


def test_a_reviewers_entry_for_a_repository_has_that_repositorys_windows():
    bob = rows(REVIEW, *(said("bob", repo="acme/gears", days=-days) for days in (0, 1, 20)))["reviewers"][
        "bob"
    ]
    in_7d = {repo: entry.windows["7d"].review_comments for repo, entry in bob.repos.items()}
    assert (in_7d, bob.windows["7d"].review_comments) == ({"acme/gears": 2, "acme/widgets": 1}, 3)


def test_summaries_are_exact():
    assert absence_factor([1000, 433, 343, 332, 202, 90, 42, 33]) == 2
    assert (absence_factor([5, 5]), absence_factor([])) == (1, None)
    assert (median([1, 2]), median([1, 2, 9]), median([])) == (1.5, 2, None)
    assert (p90(range(1, 11)), p90(range(1, 12)), p90([4])) == (9, 10, 4)
    assert list(largest({"c": 1, "b": 1, "z": 2, "a": 1}, 3).items()) == [("z", 2), ("a", 1), ("b", 1)]


def test_someone_who_only_opens_and_closes_is_not_named_on_the_reviewers_topic():
    changes = Run().step([OPENED, REVIEW, did("maud", "closed", hours=5)], AS_OF)
    assert {change.key for change in changes if change.topic == "reviewers"} == {"bob"}
