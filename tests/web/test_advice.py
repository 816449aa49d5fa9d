"""The inbox, the attention list, and suggestions, against the commands that give the same."""

import json
from datetime import timedelta

import pytest

from tests.support.runners import EmbeddedRunner
from tests.support.stories import story
from tests.support.traffic import NOON, event
from tests.web.serving import serving


def ago(days, hours=0):
    return NOON - timedelta(days, hours=hours)


def project():
    """Bob reviews and merges all that alice writes."""
    for n in range(1, 26):
        yield event("opened", number=n, time=ago(50 - n))
        yield event(
            "comment", number=n, actor="bob", time=ago(50 - n, -2), text="abcdefghijklmnopqrstuvwxyz"[n:] * 9
        )
        yield event("merged", number=n, actor="bob", time=ago(50 - n, -3))
    yield event("opened", number=30, time=ago(8))
    yield event("opened", number=31, time=ago(20))
    yield event("comment", number=31, actor="carol", time=ago(16), text="@Bob what do you think?")
    yield from story(32, "alice: opened", "bob: Why?", "alice: Because", ago=200)
    yield from story(34, "dave: opened", "dave: closed")
    yield event("opened", repo="acme/gears", number=33, time=ago(40))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    runner = EmbeddedRunner(tmp_path_factory.mktemp("advice"))
    runner.write(project())
    runner.start(NOON.date())
    return runner


@pytest.fixture(scope="module")
def api(store):
    with serving(store.settings(as_of=store.as_of)) as client:
        yield client


def printed(store, *command):
    lines = store.run(*command, "--as-of", str(NOON.date()), "--format", "jsonl").stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_inbox_lists_what_waits_and_sets_the_dormant_apart(api):
    inbox = api.get("inbox/@Bob")
    assert [(item["number"], item["reason"]) for item in inbox["items"]] == [(30, "suggested"), (31, "asked")]
    assert ([item["number"] for item in inbox["dormant"]], inbox["older"], inbox["is_known"]) == (
        [32],
        1,
        True,
    )
    for narrower in ({"reason": "suggested,yours"}, {"since": "10d"}):
        assert api.get("inbox/bob", **narrower)["items"] == inbox["items"][:1]
    assert api.get("inbox/bob", repo="acme/gears")["items"] == []
    mistyped = api.get("inbox/bobb")
    assert (mistyped["is_known"], mistyped["nearest"]) == (False, ["bob"])
    assert "no pull request in acme/typo" in api.get("inbox/bob", repo="acme/typo")["doubt"]


def test_someone_who_has_only_opened_pull_requests_gets_the_queue_of_the_command(api, store):
    items = api.get("inbox/dave")["items"]
    assert [(item["number"], item["reason"]) for item in items] == [(30, "suggested")]
    assert items == printed(store, "inbox", "dave")


def test_attention_has_each_pull_request_once_in_pages_and_counts_the_dormant(api):
    first = api.get("attention", limit=2)
    assert (first["total"], first["dormant"]) == (3, 1)
    assert [item["number"] for item in api.items("attention", limit=2)] == [30, 31, 33]
    assert [item["number"] for item in api.items("attention", repo="acme/g*")] == [33]
    assert [item["number"] for item in api.items("attention", needs="first_review", sort="wait")] == [33, 30]
    assert (first["doubt"], "past the end" in api.get("attention", offset=3)["doubt"]) == (None, True)


def test_suggestions_are_those_of_the_command(api, store):
    found = api.items("pull-requests/acme/widgets/30/suggestions")
    assert found == printed(store, "suggest", "acme/widgets#30")
    assert found[0]["login"] == "bob"
