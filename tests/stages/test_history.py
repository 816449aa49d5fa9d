"""Every month and week, as it stood on its last day. The as-of day is Sunday, 30 June 2024."""

from datetime import UTC, date, datetime, timedelta

import pytest

from revtide.model.rules import Rules
from revtide.stages.history import filled
from tests.stages.running import Run
from tests.stages.stories import HOUR, OPENED, REPO, did, removal, rows, said
from tests.support.in_memory import aggregate
from tests.support.traffic import AS_OF, event, traffic

IN_APRIL, IN_MAY = -75, -45


def history(*events, unit="month", later=0):
    """As a reader sees it."""
    found = filled(rows(*events, later=later)["history"].values(), AS_OF + timedelta(later))
    return {row.period: row for row in found if row.unit == unit}


def column(name, *events, **options):
    return [getattr(row, name) for row in history(*events, **options).values()]


def periods_in(changes):
    return {key.partition("@")[2] for topic, key, _ in changes if topic == "history"}


def test_a_months_figures():
    story = [
        did("ann", "opened", days=IN_MAY),
        said("bob", days=IN_MAY, hours=1),
        said("ann", days=IN_MAY, hours=2),
        said("ci[bot]", days=IN_MAY, hours=3),
        did("maud", "merged", days=IN_MAY, hours=4),
        did("zoe", "opened", number=2, days=IN_MAY),
    ]
    assert history(*story)["2024-05"].model_dump(mode="json") == {
        "repo": REPO, "period": "2024-05", "unit": "month", "first_day": "2024-05-01",
        "last_day": "2024-05-31", "opened": 2, "merged": 1, "closed": 0, "backlog": 1,
        "backlog_is_lower_bound": False, "review_comments": 1, "author_replies": 1, "reviewers": {"bob": 1},
        "mergers": {"maud": 1}, "active_reviewers": 1, "contributor_absence_factor": 1,
        "median_first_response_seconds": HOUR, "p90_first_response_seconds": HOUR,
        "median_merge_seconds": 4 * HOUR, "p90_merge_seconds": 4 * HOUR, "first_response_seconds": [HOUR],
        "merge_seconds": [4 * HOUR], "witnesses": ["other"], "key": f"{REPO}@2024-05",
    }  # fmt: skip


def test_quiet_periods_have_no_rows_and_are_filled_in_up_to_the_as_of_day():
    assert len(rows(did("ann", "opened", days=IN_APRIL))["history"]) == 2
    months = history(did("ann", "opened", days=IN_APRIL), later=3)
    assert {period: row.backlog for period, row in months.items()} == {f"2024-0{n}": 1 for n in (4, 5, 6, 7)}
    assert months["2024-07"].last_day == date(2024, 7, 31)


def test_weeks_follow_the_iso_year():
    weeks = history(event("opened", time=datetime(2021, 1, 3, 23, 59, 59, tzinfo=UTC)), unit="week")
    first = next(iter(weeks.values()))
    assert (first.period, first.first_day, first.last_day) == (
        "2020-W53",
        date(2020, 12, 28),
        date(2021, 1, 3),
    )
    assert (list(weeks)[1], list(weeks)[-1], len(weeks)) == ("2021-W01", "2024-W26", 183)


def test_undated_events_and_removals_start_no_period():
    assert history(event("opened", time=None), did("ann", "comment_removed", days=IN_APRIL)) == {}
    assert column("backlog", event("opened", time=None), said("bob")) == [1]


def test_a_close_stays_in_its_month_when_a_later_month_reopens_it():
    story = did("ann", "opened", days=IN_APRIL), did("bob", "closed", days=IN_MAY), did("ann", "reopened")
    assert (column("closed", *story), column("backlog", *story)) == ([0, 1, 0], [1, 0, 1])


def test_a_close_that_is_reopened_within_the_month_counts_only_in_its_week():
    story = did("ann", "opened", days=-8), did("bob", "closed", days=-7), did("ann", "reopened")
    assert (column("closed", *story), column("closed", *story, unit="week")) == ([0], [1, 0])


def test_a_comment_stays_in_its_month_when_a_later_month_removes_it():
    comment = said("bob", days=IN_MAY)
    assert column("review_comments", comment, removal(comment)) == [1, 0]
    assert column("review_comments", comment, removal(comment, days=IN_MAY + 1)) == [0, 0]


def test_a_month_does_not_know_the_author_whom_a_later_opening_names():
    story = said("ann", days=IN_MAY), OPENED, said("ann")
    assert (column("review_comments", *story), column("author_replies", *story)) == ([1, 0], [0, 1])
    assert column("backlog_is_lower_bound", *story) == [True, False]


@pytest.mark.parametrize("seed", range(2))
def test_a_period_equals_the_window_of_its_length_on_its_last_day(seed):
    events = traffic(seed, 300)
    periods = [row for row in aggregate(events, AS_OF, Rules())["history"].values() if row.review_comments]
    assert len(periods) > 12
    for row in periods[::3]:
        name = f"{(row.last_day - row.first_day).days + 1}d"
        window = aggregate(events, row.last_day, Rules(windows=name))["repositories"][row.repo].windows[name]
        figures = window.model_dump() | {"reviewers": window.top_reviewers, "mergers": window.top_mergers}
        shared = figures.keys() & row.model_dump().keys()
        assert len(shared) == 14
        assert row.model_dump(include=shared) == {name: figures[name] for name in shared}


@pytest.fixture
def years():
    """Five years of history, published."""
    run = Run()
    old = [said("bob", number=n, days=-30 * n) for n in range(1, 61)]
    run.step([*old, did("ann", "opened", days=-1900), did("ann", "opened", number=70, days=-1800)], AS_OF)
    assert len(run.rows["history"]) > 100
    return run


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("live", [said("carol"), did("maud", "merged"), did("zoe", "opened", number=99)])
def test_live_mail_publishes_only_its_month_and_its_week(years, live, restarted):
    if restarted:
        years.restart()
    assert periods_in(years.step([live], AS_OF)) == {"2024-06", "2024-W26"}
    assert periods_in(years.step([live], AS_OF)) == set()


def test_late_mail_corrects_only_the_periods_that_it_changes(years):
    assert periods_in(years.step([said("carol", number=9, days=IN_MAY)], AS_OF)) == {"2024-05", "2024-W20"}
    backlog_since = {"2024-06", "2024-W25"}
    assert periods_in(years.step([did("ann", "closed", number=70, days=-7)], AS_OF)) == backlog_since


def test_the_clock_publishes_no_period(years):
    assert not any(periods_in(years.step([], AS_OF + timedelta(days))) for days in (1, 2, 8))


def test_a_period_is_withdrawn_when_a_better_copy_moves_the_first_event_out_of_it():
    run = Run()
    run.step([event("comment", comment_id=1, time=date(2024, 5, 31))], AS_OF)
    run.restart()
    changes = run.step([event("comment", comment_id=1, time=datetime(2024, 6, 1, 3, tzinfo=UTC))], AS_OF)
    assert ("history", f"{REPO}@2024-05", None) in changes


def test_mail_that_names_none_of_the_first_numbers_gives_a_lower_bound_for_the_backlog():
    late, early = did("ann", "opened", number=1001, days=IN_MAY), did("ann", "opened", number=1000)
    assert column("backlog_is_lower_bound", late) == [True, True]
    assert column("backlog_is_lower_bound", late, early) == [True, False]
    assert rows(late)["repositories"][REPO].backlog_is_lower_bound
    assert not rows(late, early)["repositories"][REPO].backlog_is_lower_bound
