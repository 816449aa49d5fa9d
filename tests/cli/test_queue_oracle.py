"""The attention list and narrowed figures, against naive versions over the oracle's rows."""

from datetime import date

import pytest

from revtide.advice.attention import attention_of
from revtide.model.rows import Reviewer
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.questions.people import narrowed
from tests.support.oracle import expected_rows
from tests.support.stores import store_of
from tests.support.traffic import AS_OF, REPOS, traffic

THRESHOLDS = {"overloaded_awaiting": 2, "overloaded_min_comments": 5, "overloaded_share": 0.2}
RULES = Rules(**THRESHOLDS)
EVENTS = traffic(1, 1500, per_pull_request=4)


@pytest.fixture(scope="module")
def store():
    with store_of(EVENTS, as_of=AS_OF, **THRESHOLDS) as found:
        yield found


@pytest.fixture(scope="module", params=[REPOS[:1], REPOS[1:]])
def chosen(request):
    """Some repositories, and the rows of a store without the others."""
    events = [one for one in EVENTS if one.repo in request.param]
    return request.param, expected_rows(events, AS_OF, RULES, with_history=False)


def test_attention_list_is_that_of_a_store_without_the_other_repositories(store, chosen):
    repos, expected = chosen
    waits, overloaded = {}, set()
    for alert in expected["alerts"].values():
        if alert["rule"] == "overloaded":
            overloaded.add(alert["subject"])
        else:
            days = (AS_OF - date.fromisoformat(alert["since"])).days
            waits[alert["subject"]] = max(waits.get(alert["subject"], 0), days)
    attention = attention_of(store, Scope(repos))
    assert {item.key: item.waiting_days for item in attention.items} == waits
    assert [item.waiting_days for item in attention.items] == sorted(waits.values())
    assert attention.dormant == sum(pull["dormant"] for pull in expected["pull-requests"].values())
    assert {alert.subject for alert in attention.overloaded} == overloaded != set()
    for alert in attention.overloaded:
        if "awaiting" in alert.message:
            assert f"has {expected['reviewers'][alert.subject]['awaiting']} pull" in alert.message


def test_narrowed_row_is_that_of_a_store_without_the_other_repositories(store, chosen):
    repos, expected = chosen[0], chosen[1]["reviewers"]
    found = {row.login: one for row in store.models(Reviewer) if (one := narrowed(row, Scope(repos)))}
    assert found.keys() == expected.keys()
    for login, row in found.items():
        actual, truth = row.model_dump(mode="json"), expected[login]
        for name in (
            "review_comments",
            "author_replies",
            "pull_requests",
            "awaiting",
            "merges",
            "author_unknown",
        ):
            assert actual[name] == truth[name]
        for name, window in actual["windows"].items():
            untold = truth["windows"][name] | {"median_response_seconds": None}
            assert window == truth["windows"][name] or (len(repos) > 1 and window == untold)
