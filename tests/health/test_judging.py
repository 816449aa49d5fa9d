"""What counts as a problem, with the clock in hand."""

import json
from datetime import timedelta

import pytest

from revtide.health.judging import Observation, judge
from revtide.health.report import read_report
from revtide.health.watch import Lag
from revtide.settings.health import HealthSettings
from tests.health.findings import KAFKA, NOW, ago, health, report


def kinds(*reports, **others):
    return [problem.kind for problem in health(*reports, **others).problems]


def test_old_events_and_no_feed_are_no_problem_without_a_limit():
    found = health()
    assert (found.problem, found.stale_since, found.newest_event_age_seconds) == (None, None, 400 * 86400)


@pytest.mark.parametrize(("hours", "expected"), [(400 * 24 + 1, []), (400 * 24 - 1, ["old_events"])])
def test_old_events_are_a_problem_past_the_limit(hours, expected):
    assert kinds(max_event_age_hours=hours) == expected


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([], ["no_feed"]),
        ([report()], []),
        ([report("stopped", written_at=ago(minutes=119))], []),
        ([report("stopped", written_at=ago(minutes=121))], ["no_feed"]),
        ([report("delivering", written_at=ago(days=3))], ["no_feed"]),
        ([report("finished", written_at=ago(days=3)), report("finished", source="b")], []),
    ],
)
def test_having_no_feed_is_a_problem_past_the_limit(reports, expected):
    assert kinds(*reports, max_hours_without_feed=2) == expected


def test_failure_is_a_problem_once_it_is_more_than_a_blip():
    blip = health(report(error="it answered 503", failing_since=ago(seconds=4)))
    assert (blip.problem, blip.feeds[0].state, blip.feeds[0].error) == (None, "failing", "it answered 503")
    outage = health(report(error="it answered 503", failing_since=ago(seconds=6)))
    assert outage.problem == "The feed of dev@x.test is failing: it answered 503."
    assert outage.stale_since == ago(seconds=6)


@pytest.mark.parametrize("written_at", [ago(seconds=21), ago(days=900), ago(hours=-1)])
def test_feed_that_died_stays_a_problem_until_it_is_retired(written_at):
    dead = report(written_at=written_at)
    assert "has not reported since" in health(dead).problem
    assert health(dead).feeds[0].state == "silent"
    retired = health(dead, retired_sources="dev@x.test")
    assert (retired.problem, retired.feeds) == (None, [])


@pytest.mark.parametrize("mode", ["stopped", "finished"])
def test_feed_that_ended_in_good_order_is_no_problem_and_leaves_after_a_day(mode):
    troubled = {"error": "it answered 503", "failing_since": ago(days=2), "recent": [True] * 9}
    found = health(report(mode, written_at=ago(hours=23), **troubled))
    assert (found.problem, found.feeds[0].state, found.feeds[0].error) == (None, mode, None)
    assert health(report(mode, written_at=ago(hours=25))).feeds == []


@pytest.mark.parametrize(
    ("parsed", "rejected", "wrong"), [(0, 2, False), (0, 3, True), (16, 4, False), (15, 5, True)]
)
@pytest.mark.parametrize("mode", ["following", "delivering"])
def test_rejected_mail_is_a_problem_from_a_quarter_on(mode, parsed, rejected, wrong):
    found = health(report(mode, recent=[False] * parsed + [True] * rejected))
    assert (bool(found.problem), found.rejected_share) == (wrong, rejected / (parsed + rejected))


def test_causes_come_first_and_the_sentence_counts_the_rest():
    runner = KAFKA._replace(workers=0, unfinished="an upgrade is unfinished", caught_up=False)
    found = health(report(written_at=ago(minutes=9)), runner=runner, lag=99)
    assert [problem.kind for problem in found.problems] == ["unfinished", "workers", "feed"]
    assert found.problem == "An upgrade is unfinished. (2 more problems)"
    assert found.stale_since == ago(minutes=9)


def test_problem_keeps_the_time_at_which_it_was_first_seen():
    first = health(runner=KAFKA._replace(workers=0))
    later = Observation(NOW + timedelta(hours=1), [], KAFKA._replace(workers=0), 0)
    assert judge(later, HealthSettings(), first).stale_since == NOW


def test_stale_since_stays_while_one_standstill_follows_another_and_until_the_figures_catch_up():
    behind = KAFKA._replace(events_behind=1, caught_up=False)
    looks = [
        ({"runner": KAFKA._replace(workers=0)}, "workers"),
        ({"store_error": "the broker has not answered"}, "store"),
        ({"runner": behind, "lag_seconds": 0, "keeps_up": False}, "lag"),
        ({"runner": behind._replace(workers=0), "lag_seconds": 2, "keeps_up": False}, "workers"),
    ]
    found = None
    for minute, (findings, kind) in enumerate(looks):
        found = judge(Observation(NOW + timedelta(minutes=minute), [], **findings), HealthSettings(), found)
        assert ([problem.kind for problem in found.problems], found.stale_since) == ([kind], NOW)
    assert (
        judge(Observation(NOW + timedelta(hours=1), [], behind, 0), HealthSettings(), found).problem is None
    )


def test_store_that_hangs_is_stale_from_its_last_answer():
    hung = Observation(NOW + timedelta(seconds=17), [], store_error="the broker has not answered")
    assert judge(hung, HealthSettings(), health()).stale_since == NOW


def test_lag_is_a_problem_past_the_limit():
    behind = KAFKA._replace(events_behind=1200, caught_up=False)
    assert health(runner=behind, lag=20).problem is None
    assert health(runner=behind, lag=21).problem == "The workers are 1,200 events behind."


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ([(100, 5, 0), (110, 5, 0), (120, 5, 0), (130, 5, 0)], 0),
        ([(100, 50, 0), (110, 55, 0), (120, 60, 0), (130, 65, 0)], 30),
        ([(100, 0, 7)] * 4, 30),
        ([(100, 5, 0), (100, 5, 0), (100, 0, 0), (105, 5, 0)], 0),
    ],
    ids=["busy but keeping up", "falling behind", "handoffs stand still", "caught up between"],
)
def test_lag_is_how_long_the_oldest_event_has_waited(looks, expected):
    lag, seconds = Lag(), None
    for number, (events, behind, handoffs) in enumerate(looks):
        counts = {"events": events, "events_behind": behind, "handoffs_behind": handoffs}
        seconds = lag.seconds(KAFKA._replace(**counts, caught_up=not (behind or handoffs)), 10 * number)
    assert (seconds, lag.keeps_up) == (expected, expected == 0 and looks[-2][1] > 0)


def test_stored_report_of_version_1_opens_and_a_later_one_is_passed_over():
    stored = {"version": 1, "source": "a", "mode": "stopped", "release": "1", "written_at": NOW.isoformat()}
    assert read_report(json.dumps(stored)).written_at == NOW
    assert read_report(json.dumps(stored | {"version": 2})) is None
