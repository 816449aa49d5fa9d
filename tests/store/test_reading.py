"""The store gives the same answers on both runners, and they are those of the published rows."""

import json
import time
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest

from revtide.model.keys import number_of, repo_of
from revtide.model.rejected import Rejected
from revtide.model.rows import PullRequest
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.runners import follow_store, open_sink, open_store
from revtide.stages.decoding import FactReader
from revtide.store import Query
from tests.support.in_memory import aggregate
from tests.support.processes import complete
from tests.support.runners import EmbeddedRunner, KafkaRunner
from tests.support.traffic import AS_OF, REPOS, event, shuffled, traffic

EVENTS = list(traffic(5, 700))
ONE = Scope(REPOS[0])


@pytest.fixture(scope="module", params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def filled(request, tmp_path_factory):
    """Filled in two goes, so that rows and their indexes have been changed and not only added."""
    folder = tmp_path_factory.mktemp("filled")
    on_kafka = request.param == "kafka"
    made = (
        KafkaRunner(folder, request.getfixturevalue("broker").address) if on_kafka else EmbeddedRunner(folder)
    )

    async def reject():
        async with open_sink(made.settings()) as sink:
            await sink.write([], [Rejected(raw, "here", "unreadable") for raw in (b"one", b"two", b"one")])

    with closing(made) as runner:
        if not on_kafka:
            runner.configure(as_of=str(AS_OF))
        events = shuffled(1, EVENTS)
        for half in (events[::2], events[1::2]):
            runner.write(half)
            runner.catch_up(AS_OF)
            with open_store(runner.settings()):
                pass
        complete(reject())
        yield runner


@pytest.fixture(scope="module")
def store(filled):
    with open_store(filled.settings()) as opened:
        yield opened


@pytest.fixture(scope="module")
def rows(filled):
    return filled.published()


def keys(store, topic="pull-requests", **query):
    found = [key for key, _ in store.select(topic, Query(**query))]
    assert "limit" in query or store.count(topic, Query(**query)) == len(found)
    return found


def test_it_has_the_published_rows_and_their_day(store, rows):
    assert store.as_of == AS_OF
    assert set(store.loaded) >= {*rows, "events"}
    for topic in store.topics:
        assert {key: json.loads(value) for key, value in store.select(topic)} == rows[topic]
    assert keys(store) == sorted(rows["pull-requests"], key=lambda key: (repo_of(key), number_of(key)))
    assert [row.key for row in store.models(PullRequest)] == keys(store)


def test_each_column_equals_the_rows_field(store, rows):
    for topic in store.topics:
        for field in [one.name for one in store.fields(topic) if one.is_scalar]:
            assert dict(store.values(topic, ["key", field])) == {
                k: row[field] for k, row in rows[topic].items()
            }


def test_a_key_is_found_in_any_case(store, rows):
    key = next(key for key in rows["history"] if "-W" in key)
    assert json.loads(store.row("history", key.lower())) == rows["history"][key]
    assert store.row("history", "nothing") is None


@pytest.mark.parametrize("typed", [REPOS[0], "acme/*", f"{REPOS[0]},{REPOS[1]}", "no/such"])
def test_a_scope_selects_by_the_repository_or_by_any_of_them(store, rows, typed):
    scope = Scope(typed)
    for topic in ("pull-requests", "reviewers", "alerts", "history"):
        expected = {
            key
            for key, row in rows[topic].items()
            if any(map(scope.covers, row.get("repos") or [row["repo"]]))
        }
        assert set(keys(store, topic, scope=scope)) == expected


@pytest.mark.parametrize("field", ["reviewed_by", "reviewers", "files", "asked", "asked_on", "endorsed_by"])
def test_a_list_or_an_object_is_searched_for_a_name(store, rows, field):
    pull_requests = rows["pull-requests"]
    names = {name for row in pull_requests.values() for name in row[field]}
    for name in {*names, "alice", "nobody"}:
        expected = {key for key, row in pull_requests.items() if name in row[field]}
        assert set(keys(store, where={field: name})) == expected


def test_conditions_combine(store, rows):
    day = AS_OF - timedelta(30)
    found = keys(
        store, where={"state": ("open", "merged"), "ended_by": None}, sql="last_day >= ?", parameters=[day]
    )
    assert found and set(found) == {
        key
        for key, row in rows["pull-requests"].items()
        if row["state"] in ("open", "merged")
        and row["ended_by"] is None
        and (row["last_day"] or "") >= str(day)
    }
    assert keys(store, keys=[found[0].upper(), "no/such#1"]) == found[:1]
    assert found[0] in keys(store, words=found[0].upper().split("/"))
    assert keys(store, words=["%"]) == []


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize("field", ["first_response_seconds", "windows.30d.comments"])
def test_pages_follow_one_order_with_nulls_last_and_ties_by_key(store, rows, field, sign):
    def place(key):
        value = rows["pull-requests"][key]
        for step in field.split("."):
            value = value[step]
        return value is None, (value or 0) * (-1 if sign else 1), key

    expected = sorted(rows["pull-requests"], key=place)
    pages = [keys(store, order=[sign + field], offset=at, limit=20) for at in range(0, len(expected), 20)]
    assert [key for page in pages for key in page] == expected


@pytest.mark.parametrize("field", ["nothing", "windows.30d.nothing", "title.x.y", "1; DROP TABLE rows"])
def test_an_unknown_field_is_refused(store, field):
    with pytest.raises(KeyError):
        keys(store, order=[field])


def test_facts_and_events_are_found_by_repository_and_by_key(store):
    facts = {key: set(some) for key, some in FactReader(Rules()).decode(_json(EVENTS)).items()}
    assert {key: set(some) for key, some in store.facts(Scope())} == facts
    assert [key for key, _ in store.facts(ONE)] == sorted(
        (k for k in facts if ONE.covers(repo_of(k))), key=number_of
    )
    found = {key: set(values) for key, values in store.events(Scope())}
    assert found == {
        key: set(_json(e for e in EVENTS if e.key == key)) for key in {one.key for one in EVENTS}
    }
    some = [*sorted(found)[::-7], "no/such#1"]
    assert [(key, set(values)) for key, values in store.events(some)] == [(k, found[k]) for k in some[:-1]]


def test_it_knows_who_acted_where_and_when(store):
    facts = FactReader(Rules()).decode(_json(EVENTS))
    assert store.logins() == sorted({fact.actor for some in facts.values() for fact in some})
    days = {key: [fact.day for fact in some if fact.actor == "alice"] for key, some in facts.items()}
    assert sorted(store.acted_on("alice")) == sorted((k, min(d), max(d)) for k, d in days.items() if d)
    assert sorted(store.spans(ONE)) == sorted(
        (key, min(fact.day for fact in some), max(fact.day for fact in some))
        for key, some in facts.items()
        if ONE.covers(repo_of(key))
    )


def test_rejected_inputs_are_counted_once_each(store):
    assert store.rejections() == Counter(unreadable=2)


@pytest.mark.parametrize("scope", [Scope(), ONE], ids=["all", "one"])
def test_another_day_is_computed_from_the_facts(filled, scope):
    day = AS_OF - timedelta(20)
    expected = aggregate(EVENTS, day, Rules())
    with open_store(filled.settings(as_of=day), ["repositories"], scope) as past:
        assert past.as_of == day
        assert {key: json.loads(value) for key, value in past.select("repositories", Query(scope))} == {
            key: row.model_dump(mode="json")
            for key, row in expected["repositories"].items()
            if scope.covers(key)
        }


def test_a_follower_waits_for_a_store_and_then_sees_each_change(runner):
    def until(source, holds):
        mark, deadline = None, time.monotonic() + 60
        while time.monotonic() < deadline:
            mark = source.wait(mark, 5)
            with source.snapshot() as store:
                if holds(store):
                    return store.head, store.events_head, store.generation
        pytest.fail("it never came")

    if runner.name == "embedded":
        runner.configure(as_of=str(AS_OF))
    with follow_store(runner.settings()) as source:
        until(source, lambda store: "pull-requests" in store.loaded and store.as_of is None)
        runner.write([event("opened", number=1)])
        runner.catch_up(AS_OF)
        head, events_head, generation = until(
            source, lambda store: store.count("pull-requests") and store.events_head and store.as_of == AS_OF
        )
        runner.write([event("opened", number=2)])
        until(source, lambda store: store.count("pull-requests") == 2 and store.events_head > events_head)
        with source.snapshot() as store:
            assert store.generation == generation
            assert [one.key for _, one in store.changes_after(head, ["pull-requests"], 9)] == [
                "acme/widgets#2"
            ]
            assert store.touched_after(events_head) == {"acme/widgets#2"}
        assert source.problem is None


def _json(events):
    return [one.model_dump_json().encode() for one in events]
