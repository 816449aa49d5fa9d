"""What the REST API's answers and the webhook's deliveries give."""

import json

import pytest

from revtide.producer.intake import Ignored, Parsed, Rejected, read_again
from revtide.producer.intake.github import read_answers, read_delivery
from tests.parsing.outcomes import events_in
from tests.support.github import REPO, PullRequest, stamp, user


def answered(pull):
    return read_answers("here", "Acme/Widgets", pull=pull.row, timeline=pull.timeline, comments=pull.comments)


def delivered(name, payload):
    return read_delivery(name, json.dumps(payload).encode(), "here")


def acts(outcomes):
    events = sorted(events_in(outcomes), key=lambda event: event.time)
    return [(event.kind, event.actor) for event in events if event.kind not in ("opened", "status")]


def test_a_timeline_gives_each_happening_once_with_its_actor():
    pull = (
        PullRequest(1)
        .happen("review_requested", 1, "alice", requested_reviewer=user("Bob"))
        .happen("review_requested", 1, "alice", requested_team={"slug": "core"})
        .happen("convert_to_draft", 2, "alice")
        .happen("head_ref_force_pushed", 3, "alice")
        .happen("labeled", 3)
        .happen("ready_for_review", 4, "alice")
        .comment(5, None)
        .review(6, state="PENDING")
        .review(7, "lint[bot]")
        .happen("closed", 8)
        .happen("reopened", 9)
        .merge(10)
    )
    assert acts(answered(pull)) == [
        ("review_requested", "alice"),
        ("converted_to_draft", "alice"),
        ("pushed", "alice"),
        ("ready_for_review", "alice"),
        ("comment", "ghost"),
        ("reviewed", "lint[bot]"),
        ("closed", "bob"),
        ("reopened", "bob"),
        ("merged", "carol"),
    ]
    events = events_in(answered(pull))
    assert [event.actor for event in events if event.actor_is_bot] == ["lint[bot]"]
    assert [event.reviewer for event in events if event.reviewer] == ["Bob"]
    assert {(event.repo, event.provenance.format) for event in events} == {(REPO, "github-api")}


def test_a_dismissed_review_keeps_what_it_said_until_its_dismissal():
    pull = PullRequest(1).review(1, state="dismissed")
    review = pull.timeline[0]["id"]
    pull.happen(
        "review_dismissed", 2, "carol", dismissed_review={"review_id": review, "state": "changes_requested"}
    )
    assert {event.id for event in events_in(answered(pull)) if event.id.endswith(f"/{review}")} == {
        f"{REPO}#1/changes_requested/{review}",
        f"{REPO}#1/review_dismissed/{review}",
    }


def test_the_row_gives_the_present_flags_and_an_ending_that_the_timeline_lacks():
    pull = PullRequest(
        1, draft=True, requested_reviewers=[user("Zoe"), user("Bob")], state="closed", closed_at=stamp(1)
    )
    (status,) = (event.status for event in events_in(answered(pull)) if event.status)
    assert (status.state, status.draft, status.requested) == ("closed", True, ["bob", "zoe"])
    assert acts(answered(pull)) == [("closed", "ghost")]


def test_an_entry_that_cannot_be_read_costs_no_other_and_is_kept_for_a_later_release():
    parsed, rejected = answered(PullRequest(1).comment(1, "no login!").comment(2, text="A\r\nB "))
    assert [event.text for event in parsed.events if event.kind == "comment"] == ["A\nB"]
    assert "actor" in rejected.reason
    assert read_again(rejected) == [parsed, rejected]


def test_an_inline_comment_finds_its_pull_request_by_either_link():
    (comment,) = PullRequest(7).review(1, inline=1).comments
    by_page = comment | {
        "pull_request_url": None,
        "html_url": f"https://github.com/{REPO}/pull/7#discussion_r1",
    }
    assert [event.number for event in events_in(read_answers("here", REPO, comments=[comment, by_page]))] == [
        7,
        7,
    ]


def test_a_delivery_has_the_ids_that_polling_gives():
    pull = PullRequest(1).comment(1).review(2, state="approved", inline=1)
    outcomes = [
        *delivered("issue_comment", pull.delivery("created", comment=pull.timeline[0])),
        *delivered("pull_request_review", pull.delivery("submitted", review=pull.timeline[1])),
        *delivered("pull_request_review_comment", pull.delivery("created", comment=pull.comments[0])),
        *delivered("pull_request", pull.merge(3).delivery("closed", "carol")),
    ]
    polled = {event.id for event in events_in(answered(pull)) if event.kind not in ("opened", "status")}
    assert {event.id for event in events_in(outcomes)} == polled


def test_deliveries_of_edits_deletions_dismissals_and_plain_pushes_are_read():
    pull = PullRequest(1).comment(1).review(2)
    edited = pull.timeline[0] | {"body": "Better", "updated_at": stamp(5)}
    (event,) = events_in(delivered("issue_comment", pull.delivery("edited", comment=edited)))
    assert (event.kind, event.text, event.edited_at > event.time, event.status) == (
        "comment",
        "Better",
        True,
        None,
    )
    assert acts(delivered("issue_comment", pull.delivery("deleted", comment=edited))) == [
        ("comment_removed", "bob")
    ]
    dismissal = pull.delivery("dismissed", "carol", review=pull.timeline[1])
    assert acts(delivered("pull_request_review", dismissal)) == [("review_dismissed", "carol")]
    assert acts(delivered("pull_request", pull.delivery("synchronize", "alice"))) == [("pushed", "alice")]


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"payload=%5B%5D", b"\xff", b"{" * 10**5, b'{"action": "closed"}']
)
def test_a_delivery_that_is_not_as_github_sends_it_is_rejected(body):
    assert [type(outcome) for outcome in read_delivery("pull_request", body, "here")] == [Rejected]


def test_each_of_githubs_examples_is_read_or_ignored_for_a_reason(shared_data):
    ignored = set()
    for file in (shared_data / "github" / "webhooks").glob("*.json"):
        (outcome,) = read_delivery(file.name.partition(".")[0], file.read_bytes(), file.name)
        assert isinstance(outcome, Parsed | Ignored), outcome.reason
        ignored |= {file.stem} if isinstance(outcome, Ignored) else set()
    assert ignored == {
        "ping",
        *(f"issue_comment.{action}" for action in ("created", "edited", "deleted")),
        *(f"pull_request.{action}" for action in ("assigned", "labeled", "unlabeled")),
        *(f"pull_request_review_thread.{action}" for action in ("resolved", "unresolved")),
    }
