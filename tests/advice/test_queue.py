"""The queue stage, on stories in which alice is the author."""

import json
from datetime import timedelta

import pytest

from revtide.model.rules import Rules
from tests.stages.running import Run
from tests.support.stories import story
from tests.support.traffic import AS_OF, NOON, event

MERGED = story(90, "zoe: opened", "ann: LGTM", "cy: LGTM", "max: merged", ago=9)


def rows_of(events, **rules):
    run = Run(Rules(**rules))
    run.step(events, AS_OF)
    return {row["login"]: row for row in run.rows["queue"].values()}


def reasons(events):
    return {login: f"{row['reason']} by {row['by']}" for login, row in rows_of(events).items()}


def act(kind, actor, minute, **fields):
    return event(kind, actor=actor, time=NOON + timedelta(days=-1, minutes=minute), **fields)


@pytest.mark.parametrize(
    ("acts", "expected"),
    [
        (["bob: Why?"], {"alice": "yours by bob"}),
        (["bob: Why?", "alice: Because"], {"bob": "replied by alice"}),
        (["bob: Why?", "alice: Because", "bob: Thanks"], {}),
        (["bob: cc @ann", "alice: Rebased"], {"ann": "asked by bob"}),
        (["bob: Concept ACK", "alice: Rebased"], {}),
        (["bob: Why?", "cy: How?", "alice: @cy so"], {"bob": "followed by cy", "cy": "replied by alice"}),
        (
            ["bob: Why?", "cy: How?", "alice: Rebased, thanks @cy"],
            dict.fromkeys(("bob", "cy"), "replied by alice"),
        ),
        (["bob: Why?", "alice: So", "cy: How?"], {"bob": "replied by alice", "alice": "yours by cy"}),
        (["bob: LGTM", "alice: Thanks"], {"max": "merge by bob"}),
        (["bob: LGTM", "alice: Rebased"], {"bob": "replied by alice"}),
        (["alice: Thanks @ann for the idea"], {}),
        (["alice: @ann is this safe?", "bob: Concept ACK"], {"ann": "asked by alice"}),
        (["alice: @ann is this safe?", "bob: It is, since the lock is held."], {"alice": "yours by bob"}),
        (["alice: @ann @bob is this safe?", "bob: Thanks"], {}),
        (["ghost: Why?", "alice: Because. @ghost, @dependabot?"], {}),
    ],
)
def test_whose_turn_it_is(acts, expected):
    assert reasons(MERGED + story(1, "alice: opened", *acts)) == expected


def test_an_answer_on_a_file_goes_to_those_who_commented_there_and_leads_to_itself():
    rows = rows_of([
        act("opened", "alice", 0),
        act("inline_comment", "bob", 1, path="a.py", comment_id=11),
        act("inline_comment", "cy", 2, path="b.py", comment_id=12),
        act("inline_comment", "alice", 3, path="a.py", comment_id=13),
    ])  # fmt: skip
    assert (rows["bob"]["reason"], rows["cy"]["reason"]) == ("replied", "followed")
    assert rows["bob"]["link"] == "https://github.com/acme/widgets/pull/1#discussion_r13"
    assert (rows["bob"]["turn"], rows["bob"]["at"]) == (
        "acme/widgets#1/inline_comment/13",
        "2024-06-29T12:03:00Z",
    )


def test_a_later_answer_leaves_the_turn_of_a_stale_endorser_as_it_is():
    events = [
        *story(1, "alice: opened", "bob: LGTM"),
        act("inline_comment", "bob", 2, path="a.py"),
        act("inline_comment", "alice", 3, path="b.py", text="Fixed"),
        act("inline_comment", "alice", 4, path="a.py", text="So it is"),
    ]
    assert rows_of(events)["bob"]["turn"] == events[3].id


def test_a_request_stands_until_the_review_and_a_push_answers_that():
    events = [act("opened", "alice", 0), act("review_requested", "alice", 1, reviewer="bob")]
    assert reasons(events) == {"bob": "requested by alice"}
    events.append(act("changes_requested", "bob", 2, comment_id=7))
    assert rows_of(events)["alice"]["link"].endswith("/1#pullrequestreview-7")
    assert reasons([*events, act("pushed", "alice", 3)]) == {"bob": "replied by alice"}


def test_a_draft_is_offered_to_no_reviewer():
    events = story(1, "alice: opened", "bob: Why?", "alice: So", "cy: LGTM", title="WIP: more")
    request = act("review_requested", "alice", 9, reviewer="dee", title="WIP: more")
    assert reasons([*MERGED, *events, request]) == {"alice": "yours by alice"}


def test_a_merge_goes_to_those_who_merge_now_with_the_usual_number():
    ready = story(1, "alice: opened", "bob: LGTM")
    long_ago = story(91, "zoe: opened", "old: merged", ago=200)
    rows = rows_of(MERGED + story(92, "zoe: opened", "ann: +1", "cy: +1", "max: merged") + long_ago + ready)
    assert [login for login, row in rows.items() if row["reason"] == "merge"] == ["max"]
    assert rows["max"]["why"] == "endorsed by bob (1; merges here usually have 2)"
    assert rows_of(MERGED + ready, merge_endorsements=3)["max"]["usual_endorsements"] == 3
    assert "old" in rows_of(long_ago + ready)
    assert "old" not in rows_of(story(91, "zoe: opened", "old: merged", ago=365) + ready)


def test_each_endorsement_by_another_is_a_new_turn_and_ones_own_is_not_enough_where_two_are_usual():
    events = story(1, "alice: opened", "max: LGTM", "bob: LGTM", "cy: LGTM")
    assert "max" not in rows_of(MERGED + events[:2])
    assert [rows_of(MERGED + events[:end])["max"]["turn"] for end in (3, 4)] == [events[2].id, events[3].id]
    assert rows_of(MERGED + events[:2], merge_endorsements=1)["max"]["reason"] == "merge"


def test_a_row_is_sent_once_and_deleted_when_the_question_fades_or_the_person_acts():
    run = Run()

    def sent(events, days):
        changes = run.step(events, AS_OF + timedelta(days))
        return {
            key: value and json.loads(value)["reason"] for topic, key, value in changes if topic == "queue"
        }

    asking = story(1, "alice: opened", "alice: @ann @bob?", ago=0)
    assert sent(asking, 0) == {"ann:acme/widgets#1": "asked", "bob:acme/widgets#1": "asked"}
    run.restart()
    assert [sent([], days) for days in (1, 2)] == [{}, {}]
    assert sent([event("reopened", actor="bob", time=NOON + timedelta(3))], 3) == {"bob:acme/widgets#1": None}
    assert [sent([], days) for days in (30, 31)] == [{}, {"ann:acme/widgets#1": None}]


@pytest.mark.parametrize(
    "rules",
    [
        {"extra_bots": ["cy"]},
        {"silent_days": 0},
        {"aliases": {"alice": "al"}},
        {"renamed_repos": {"acme/widgets": "a/b"}},
    ],
)
def test_a_turn_keeps_its_id_through_further_talk_and_a_change_of_the_rules(rules):
    events = story(1, "alice: opened", "bob: Why?", "alice: Because", "cy: How?", "alice: Rebased")
    assert rows_of(events[:3])["bob"]["turn"] == rows_of(events, **rules)["bob"]["turn"] == events[2].id


def test_a_long_thread_gives_a_bounded_number_of_rows():
    events = story(1, "alice: opened", *(f"user{n}: Why?" for n in range(600)), "alice: Rebased")
    assert len(rows_of(events)) == 199
