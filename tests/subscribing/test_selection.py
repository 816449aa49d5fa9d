import json

import pytest

from revtide.model.change import Change
from revtide.model.selection import Selection
from revtide.support.errors import RevtideError


def row(topic, key, **fields):
    return Change(topic, key, json.dumps(fields).encode())


@pytest.mark.parametrize(
    "typed",
    [
        "acme/widgets#12",
        " Acme/Widgets#12 ",
        "https://github.com/Acme/widgets/pull/12",
        "https://github.com/acme/widgets/pull/12/files?w=1#r99",
        "github.com/acme/widgets/pull/12#discussion_r5",
        "https://git.example.org:8443/acme/widgets/pull/12#issuecomment-3",
        "acme/widgets/pull/12",
        "#12",
        "12",
    ],
)
@pytest.mark.parametrize(("topic", "rule"), [("pull-requests", ""), ("events", ""), ("alerts", "stalled:")])
def test_pull_request_typed_any_usual_way_selects_it_and_not_its_neighbours(typed, topic, rule):
    keys = [f"{rule}acme/widgets#{number}" for number in (1, 12, 112, 123)]
    assert [key for key in keys if Selection(key=typed).matches(row(topic, key))] == [keys[1]]


@pytest.mark.parametrize("typed", ["bob", "BOB", "@Bob", "https://github.com/Bob/"])
def test_login_typed_any_usual_way_selects_the_reviewer_and_their_alert(typed):
    selection = Selection(key=typed)
    assert selection.matches(row("reviewers", "bob"))
    assert selection.matches(row("alerts", "overloaded:bob"))
    assert not selection.matches(row("reviewers", "bobby"))


def test_alerts_whole_key_selects_one_rule():
    selection = Selection(key="Stalled:acme/widgets#1")
    assert selection.matches(row("alerts", "stalled:acme/widgets#1"))
    assert not selection.matches(row("alerts", "unanswered:acme/widgets#1"))


@pytest.mark.parametrize(
    "typed", ["Acme/Widgets", "https://github.com/acme/widgets.git", "https://github.com/acme/widgets/pulls"]
)
def test_repository_selects_what_concerns_it_on_each_topic(typed):
    def about(repo):
        return [
            row("events", f"{repo}#1"),
            row("pull-requests", f"{repo}#1"),
            row("repositories", repo),
            row("reviewers", "bob", repos={"acme/other": {}, repo: {}}),
            row("alerts", f"stalled:{repo}#1", repos=[repo]),
            row("alerts", "overloaded:bob", repos=[repo]),
            Change("pull-requests", f"{repo}#1", None),
            Change("alerts", f"stalled:{repo}#1", None),
        ]

    assert all(map(Selection(repo=typed).matches, about("acme/widgets")))
    assert not any(map(Selection(repo=typed).matches, about("acme/widgets-site")))


def test_deleted_person_may_concern_any_repository_but_only_their_own_key():
    assert Selection(repo="acme/widgets").matches(Change("reviewers", "bob", None))
    assert Selection(repo="acme/widgets").matches(Change("alerts", "overloaded:bob", None))
    assert not Selection(repo="acme/widgets", key="carol").matches(Change("reviewers", "bob", None))


@pytest.mark.parametrize("value", [b"\xff", b"[]", b"{}", b'{"repos": 1}'])
def test_foreign_record_concerns_no_repository(value):
    assert not Selection(repo="acme/widgets").matches(Change("reviewers", "bob", value))


def test_repository_without_its_owner_is_refused_with_the_right_form():
    with pytest.raises(RevtideError, match="write owner/repo"):
        Selection(repo="widgets")
