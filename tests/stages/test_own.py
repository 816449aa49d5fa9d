"""A user's own stage, in memory. tests/contract/test_new_stage.py has an installed one on both runners."""

import itertools
from collections import Counter
from datetime import timedelta

import pytest
from pydantic import BaseModel

from revtide.extend import Count, OwnStage, check_stage
from revtide.model.rules import Rules
from revtide.stages.recipe import Recipe, StoredStage
from revtide.support.errors import RevtideError
from tests.support.habits import BUILD_REPORT, comments, graduating
from tests.support.oracle import expected_rows
from tests.support.traffic import AS_OF, event, traffic


class Sums(BaseModel):
    total: int
    week: int


def sums(totals):
    return Sums(total=totals.total["n"], week=totals.windows["7d"]["n"])


def stage(counts, row=sums):
    return OwnStage(version=1, model=Sums, counts=counts, row=row)


def test_what_late_mail_or_a_finding_takes_away_is_withdrawn_without_the_author_s_help():
    def counts(pull):
        reviews = [one for one in pull.comments if one.role == "review_comment"]
        return [Count(f"!{pull.repo} {pull.author} {pull.state}", "n", one.day) for one in reviews]

    events = graduating(traffic(5, 200) + comments("maria", BUILD_REPORT))
    total, week = Counter(), Counter()
    for row in expected_rows(events, AS_OF, Rules(), with_history=False)["pull-requests"].values():
        total[key := "!{repo} {author} {state}".format(**row)] += row["review_comments"]
        week[key] += row["windows"]["7d"]["review_comments"]
    expected = {key: {"total": count, "week": week[key], "key": key} for key, count in (+total).items()}
    assert check_stage(stage(counts), events, AS_OF) == expected


def test_time_alone_moves_a_window():
    counting = stage(lambda pull: [Count("all", "n", one.day) for one in pull.comments])
    rows = [check_stage(counting, [event("comment")], AS_OF + timedelta(days))["all"] for days in (6, 7)]
    assert [row["week"] for row in rows] == [1, 0]


def test_the_check_fails_a_stage_that_keeps_state_of_its_own():
    calls = itertools.count(1)
    with pytest.raises(AssertionError, match="depends on how the events arrive"):
        check_stage(stage(lambda pull: [Count("all", "n", amount=next(calls))]), traffic(1, 20))


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (stage(lambda pull: 1 / 0), "failed on acme/widgets#1: ZeroDivisionError"),
        (stage(lambda pull: [Count("", "n")]), "failed on acme/widgets#1: .*a key is"),
        (stage(lambda pull: [Count(None, "n")]), "failed on acme/widgets#1: .*Expected `str`"),
        (stage(lambda pull: [Count("k", "n", amount=0.5)]), "failed on acme/widgets#1: .*Expected `int`"),
        (stage(lambda pull: [Count("k", "n" * 10**6)]), "the limit is 900,000"),
        (stage(lambda pull: [Count("k", "n")], lambda totals: {}), "failed on the row 'k': .*must be a Sums"),
    ],
)
def test_a_failure_says_where_it_was(broken, message):
    with pytest.raises(RevtideError, match=message):
        check_stage(broken, [event("comment")])


def test_a_writer_needs_each_stored_stage_in_no_earlier_version():
    def at(version):
        return {"mine": StoredStage(version=version, row_schema={})}

    stored = Recipe.current(Rules(), at(2))
    stored.refuse_writer_with(at(3), "here", "revtide rebuild")
    assert [Recipe.current(Rules(), at(version)).goes_on_from(stored) for version in (2, 3)] == [True, False]
    for own, problem in (({}, "this command lacks it"), (at(1), "this installation has 1")):
        with pytest.raises(RevtideError, match=f"mine .version 2., and {problem}"):
            stored.refuse_writer_with(own, "here", "revtide rebuild")
