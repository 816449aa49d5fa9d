"""The rows depend only on which events exist and on the day."""

import random
from datetime import timedelta

import msgspec
import pytest

from revtide.model.rules import Rules
from revtide.stages import long_threads
from revtide.stages.decoding import FactReader
from revtide.stages.pull_request_state import PullRequestState
from tests.stages.running import RULES, Run
from tests.stages.stories import KEY, OPENED, did, removal, said, without_texts
from tests.support.in_memory import aggregate
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.traffic import AS_OF, PEOPLE, event, shuffled, traffic, witnessed_traffic


def pieces(rng, events):
    cuts = sorted(rng.choices(range(len(events)), k=rng.choice((1, 10, 100))))
    return [events[start:end] for start, end in zip([0, *cuts], [*cuts, len(events)], strict=True)]


def in_time_order(events):
    return sorted(events, key=lambda one: (str(one.day or ""), str(one.time or "")))


@pytest.fixture(params=["short", "long"])
def threads(request, monkeypatch):
    """With a low enough limit, ordinary traffic takes every path that long threads take."""
    if request.param == "long":
        monkeypatch.setattr(long_threads, "ENTRIES_PER_PART", 3)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_repeats_split_and_restarts_give_the_recomputed_rows(seed, threads):
    rng, events, run = random.Random(seed), traffic(seed, 300), Run()
    for piece in pieces(rng, shuffled(seed, events)):
        run.step(piece, AS_OF)
        if rng.random() < 0.1:
            run.restart()
    assert_same_rows(run.rows, expected_rows(events, AS_OF, RULES))


@pytest.mark.parametrize("seed", range(2))
def test_rows_are_right_on_every_day_though_only_due_keys_are_looked_at(seed, threads):
    rng, run, seen = random.Random(seed), Run(), []
    waiting, day = traffic(seed, 150, repos=("acme/widgets",)), AS_OF - timedelta(days=40)
    while day < AS_OF + timedelta(days=130):
        arriving, waiting = waiting[:15], waiting[15:]
        seen += arriving
        run.step(arriving, day)
        assert_same_rows(run.rows, expected_rows(seen, day, RULES))
        day += timedelta(days=rng.choice((1, 1, 1, 2, 13)))


@pytest.mark.parametrize("seed", range(3))
def test_mail_that_comes_on_its_day_or_late_gives_what_it_gives_at_once(seed, threads):
    rng, run, events = random.Random(seed), Run(), traffic(seed, 250, per_pull_request=20)
    late = [one for one in events if not one.day or rng.random() < 0.1]
    for one in in_time_order(one for one in events if one not in late):
        run.step([one, *([late.pop()] if late and rng.random() < 0.2 else [])], min(one.day, AS_OF))
    run.step(late, AS_OF)
    assert_same_rows(run.rows, aggregate(events, AS_OF, RULES))


def test_a_long_thread_follows_live_comments_without_being_read_again_and_takes_late_mail(monkeypatch):
    rng, run, readings = random.Random(1), Run(), []

    def remark(**when):
        return said(rng.choice(("ann", *PEOPLE)), rng.choice(("LGTM", "Why?", "cc @erin", "@ann?")), **when)

    def step_exactly(events, day=AS_OF):
        seen.extend(events)
        run.step(events, day)
        assert_same_rows(run.rows, expected_rows(seen, day, RULES))

    seen = []
    step_exactly([remark(hours=-4 * n) for n in range(1, 521)])
    with monkeypatch.context() as spying:
        spying.setattr(PullRequestState, "__init__", lambda *args: readings.append(args))
        for hour in range(1, 5):
            step_exactly([remark(hours=hour), did("bob", "approved", hours=hour + 0.5)])
    assert readings == []

    step_exactly([did("ann", "opened", days=-100)])
    step_exactly([remark(days=-50)])
    step_exactly([removal(seen[400], hours=6)])
    step_exactly([remark(hours=7), seen[3]])
    step_exactly([did("bob", "closed", days=-40), did("ann", "reopened", days=-20), remark(days=3)])
    step_exactly([remark(hours=8)])
    step_exactly([], AS_OF + timedelta(days=3))
    step_exactly([remark(days=3, hours=1)], AS_OF + timedelta(days=3))


def test_late_mail_reaches_a_period_that_a_later_removal_had_already_set_apart(threads):
    comments = [said("bob", days=-50 + n) for n in range(5)]
    run, events, late = Run(), [*comments, removal(comments[0])], said("carol", days=-40)
    run.step(events, AS_OF)
    run.step([late], AS_OF)
    assert_same_rows(run.rows, expected_rows([*events, late], AS_OF, RULES))


@pytest.mark.parametrize("seed", range(4))
def test_several_witnesses_give_the_recomputed_rows_in_any_order_and_on_any_day(seed, threads):
    rng, events, run = random.Random(seed), witnessed_traffic(seed, 40), Run()
    for piece in pieces(rng, shuffled(seed, events)):
        run.step(piece, AS_OF - timedelta(days=10))
    for day in (AS_OF - timedelta(days=10), AS_OF, AS_OF + timedelta(days=30)):
        run.step([], day)
        assert_same_rows(run.rows, expected_rows(events, day, RULES))


def test_events_that_keep_only_a_reading_give_the_same_rows_as_their_texts():
    events = traffic(4, 400) + witnessed_traffic(4, 30)
    assert aggregate(without_texts(events), AS_OF, RULES) == aggregate(events, AS_OF, RULES)


def test_other_rules_hold_too():
    events = traffic(7, 500)
    rules = Rules(
        windows="3d,200d",
        aliases="bob=alice",
        renamed_repos="acme/gears=acme/widgets",
        excluded_events=[one.id for one in events[:40]],
        extra_bots="carol,*-x",
        people="release-bot",
        endorsements="lgtm,synthetic remark",
        silent_days=20,
    )
    assert_same_rows(aggregate(events, AS_OF, rules), expected_rows(events, AS_OF, rules))


@pytest.mark.parametrize("ending", [None, "closed", "merged"])
def test_a_kind_of_event_that_the_stages_do_not_know_changes_no_state(ending):
    run, story = Run(), [OPENED, said("bob", "@carol?"), *([did("maud", ending, hours=1)] if ending else [])]
    run.step(story, AS_OF)
    before = run.rows
    (comment,) = FactReader(RULES).gather([said("carol", "LGTM @erin", hours=2)])[KEY]
    run.step_with_facts({KEY: [msgspec.structs.replace(comment, kind="labeled")]}, AS_OF)
    assert run.rows == before


def test_a_tick_touches_no_row_that_time_has_left_behind():
    old = [said(f"old{n}", number=n, days=-400) for n in range(2, 200)]
    run = Run()
    run.step([*old, said("alice")], AS_OF)
    touched = {key for topic, key, _ in run.step([], AS_OF + timedelta(days=1)) if topic != "history"}
    assert touched == {KEY, "alice", "acme/widgets"}
    assert (run.step([], AS_OF + timedelta(days=2)), run.handoffs) == ([], [])


def test_a_repeat_gives_its_rows_and_handoffs_again():
    """A crash may have lost the first. Signals have their marks for that."""
    run, comment = Run(), event("comment")
    first = [change for change in run.step([comment], AS_OF) if change.topic != "history"], run.handoffs
    assert (run.step([comment], AS_OF), run.handoffs) == first
    assert all(first)


def test_a_replay_still_withdraws_from_whom_the_losing_copy_named():
    run, winner = Run(), event("comment", actor="alice", comment_id=5)
    run.step([event("comment", actor="zoe", comment_id=5)], AS_OF)
    run.step([winner], AS_OF)
    run.step([winner], AS_OF)
    assert ("reviewers", "zoe", KEY, None) in run.handoffs
