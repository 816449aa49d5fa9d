"""Time passes without mail."""

import sqlite3
from contextlib import closing
from datetime import timedelta

from revtide.model.rules import Rules
from revtide.store.position import position_of
from tests.support.false_clock import Calendar
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.runners import eventually
from tests.support.traffic import AS_OF, NOON, event, traffic


def later(days):
    return AS_OF + timedelta(days)


def stored_day(db):
    with closing(sqlite3.connect(db)) as connection:
        return position_of(connection).day


def test_a_restart_on_a_later_day_rolls_the_windows_and_lets_postponed_events_in(runner):
    events = traffic(4, 1200)
    runner.write(events)

    for day in (AS_OF, later(1), later(45)):
        assert_same_rows(runner.all_rows(day), expected_rows(events, day, Rules()))


def test_the_clock_alone_rolls_windows_and_raises_and_clears_alerts(runner, tmp_path, monkeypatch):
    events = [*traffic(5, 600), event("opened", repo="acme/clocks", time=NOON)]
    runner.write(events)
    calendar = Calendar(tmp_path, AS_OF)
    if runner.name == "kafka":
        runner.add_worker(program=calendar.program)
    else:
        (tmp_path / "quiet.mbox").touch()
        runner.spawn("ingest", "--follow", tmp_path / "quiet.mbox", program=calendar.program)

    def alerts_once_exact(days):
        calendar.turn_to(later(days))
        monkeypatch.setattr("revtide.support.clock.today", lambda: later(days))
        if (
            runner.name == "embedded"
        ):  # Or the reader would compute the day itself, and hide a feed that did not.
            eventually(lambda: stored_day(runner.db) == later(days))
        expected = expected_rows(events, later(days), Rules())
        eventually(lambda: assert_same_rows(runner.published(), expected) is None, interval=0.3)
        return {alert["rule"] for alert in expected["alerts"].values() if alert["subject"] == "acme/clocks#1"}

    assert alerts_once_exact(0) == set()
    assert alerts_once_exact(7) == {"unanswered"}
    assert alerts_once_exact(14) == {"unanswered", "stalled"}
    assert alerts_once_exact(91) == set()


def test_a_worker_refuses_a_day_earlier_than_its_tables_have_reached(kafka):
    events = traffic(6, 100)
    kafka.write(events)
    kafka.catch_up(AS_OF)
    kafka.stop_workers()

    assert str(AS_OF) in kafka.refusal("worker", "--as-of", later(-1), "--port", 0)
    assert_same_rows(kafka.published(), expected_rows(events, AS_OF, Rules()))


def test_the_embedded_store_answers_for_any_past_day(embedded):
    events = traffic(6, 600)
    embedded.write(events)

    for day in (later(9), later(-40), AS_OF):
        assert_same_rows(embedded.all_rows(day), expected_rows(events, day, Rules()))


def test_a_kafka_reader_can_choose_another_day_than_the_workers(kafka):
    kafka.write([event("comment", time=NOON - timedelta(days=9)), event("comment", comment_id=2)])
    (present,) = kafka.show("reviewers", as_of=AS_OF)
    (earlier,) = kafka.show("reviewers", "--as-of", AS_OF - timedelta(days=1))
    assert (present["review_comments"], earlier["review_comments"]) == (2, 1)
