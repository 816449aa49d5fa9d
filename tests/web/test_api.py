"""The API over awkward traffic, on both runners, against what the runner published."""

from collections import Counter
from contextlib import closing
from datetime import timedelta
from itertools import islice
from urllib.parse import quote

import pytest

from revtide.web.catalog.listings import LISTINGS
from tests.support.runners import EmbeddedRunner, KafkaRunner, eventually
from tests.support.traffic import AS_OF, NOON, REPOS, event, traffic
from tests.web.serving import serving

WINDOWS = ("1d", "7d", "30d", "90d")


@pytest.fixture(scope="module", params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def store(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    on_kafka = request.param == "kafka"
    runner = (
        KafkaRunner(folder, request.getfixturevalue("broker").address) if on_kafka else EmbeddedRunner(folder)
    )
    with closing(runner):
        runner.write(traffic(6, 2500, per_pull_request=4))
        runner.catch_up(AS_OF)
        yield runner


@pytest.fixture(scope="module")
def api(store):
    with serving(store.settings(as_of=AS_OF if store.name == "embedded" else None)) as client:
        eventually(lambda: client.get("status")["events_loaded"])
        yield client


@pytest.fixture(scope="module")
def published(store):
    return store.published()


def field(row, path):
    for step in path.split("."):
        row = row[step]
    return row


def in_order(rows, sort, descending):
    """Nulls last; ties by key, and the other way round when ascending."""
    keyed = [rows[key] for key in sorted(rows, reverse=not descending)]
    known = [row for row in keyed if field(row, sort) is not None]
    unknown = [row for row in keyed if field(row, sort) is None]
    return sorted(known, key=lambda row: field(row, sort), reverse=descending) + unknown


@pytest.mark.parametrize("topic", LISTINGS)
def test_every_sort_pages_through_exactly_the_published_rows(api, published, topic):
    assert published[topic]
    for sort in LISTINGS[topic].sort_columns(["30d"]):
        for order in ("asc", "desc"):
            found = api.items(topic, sort=sort, order=order, bots="true", limit=90)
            assert found == in_order(published[topic], sort, order == "desc"), (sort, order)


FILTERS = [
    ("pull-requests", {"repo": "ACME/Gears"}, lambda row: row["repo"] == "acme/gears"),
    ("pull-requests", {"state": "open"}, lambda row: row["state"] == "open"),
    ("pull-requests", {"waiting_on": "author"}, lambda row: row["waiting_on"] == "author"),
    ("pull-requests", {"reviewer": "Alice"}, lambda row: "alice" in row["reviewers"]),
    ("pull-requests", {"author": "@ivan"}, lambda row: row["author"] == "ivan"),
    ("pull-requests", {"q": "überARBEITUNG 数据"}, lambda row: "数据" in (row["title"] or "")),
    ("pull-requests", {"q": "数据"}, lambda row: "数据" in (row["title"] or "")),
    ("pull-requests", {"q": "acme/"}, lambda row: row["repo"].startswith("acme/")),
    (
        "pull-requests",
        {"reviewer": "bob", "repo": "acme/widgets", "state": "open", "q": "add"},
        lambda row: "bob" in row["reviewers"] and row["repo"] == "acme/widgets" and row["state"] == "open"
        and "add" in (row["title"] or "").lower(),
    ),
    ("reviewers", {}, lambda row: not row["is_bot"]),
    ("reviewers", {"q": "[bot]", "bots": "true"}, lambda row: "[bot]" in row["login"]),
    ("reviewers", {"repo": "acme/gears"}, lambda row: "acme/gears" in row["repos"] and not row["is_bot"]),
    ("repositories", {"q": "acme"}, lambda row: "acme" in row["repo"]),
    ("repositories", {"repo": "acme/gears"}, lambda row: row["repo"] == "acme/gears"),
    ("alerts", {"rule": "stalled", "repo": "acme/gears"},
     lambda row: row["rule"] == "stalled" and "acme/gears" in row["repos"]),
]  # fmt: skip


@pytest.mark.parametrize(("topic", "asked", "passes"), FILTERS)
def test_filter_gives_the_rows_that_pass_it_in_order(api, published, topic, asked, passes):
    rows = {key: row for key, row in published[topic].items() if passes(row)}
    assert 0 < len(rows) < len(published[topic])
    expected = in_order(rows, LISTINGS[topic].sorts[0], topic != "alerts")
    assert api.items(topic, **asked, limit=25) == expected
    assert api.get(topic, **asked, limit=1)["items"] == expected[:1]  # A small page takes the other plan.


@pytest.mark.parametrize("words", ['"', 'fix" OR "add', "NEAR(fix the)", "%%%", "f*x", "'; --", "a\0zzz"])
def test_search_takes_query_syntax_as_plain_text(api, words):
    assert api.items("pull-requests", q=words) == []


def test_filters_that_contradict_each_other_give_an_empty_page(api):
    assert api.get("pull-requests", state="merged", waiting_on="author") == {"items": [], "next": None}


def test_one_row_is_found_by_its_key_however_that_is_written(api, published):
    for topic, rows in published.items():
        for key in (min(rows), max(rows)):
            for written in (quote(key, safe=""), quote(key.upper()), quote(key.replace("#", "/"))):
                assert api.get(f"{topic}/{written}") == rows[key]


def test_timelines_account_for_every_comment_once(api, published):
    for key, row in islice(published["pull-requests"].items(), 80):
        events = api.items(f"pull-requests/{quote(key, safe='')}/events")
        counts = Counter(one["counts_as"] for one in events)
        assert [counts["review_comment"], counts["author_reply"], counts["bot_comment"]] == [
            row["review_comments"], row["author_replies"], row["bot_comments"],
        ]  # fmt: skip
        moments = [(one["day"] or "", one["time"] or "") for one in events]
        assert moments == sorted(moments)
    for login, row in published["reviewers"].items():
        counts = Counter(one["counts_as"] for one in api.items(f"reviewers/{quote(login)}/events"))
        assert counts["review_comment"] + counts["bot_comment"] == row["review_comments"]
        assert counts["author_reply"] == row["author_replies"]


@pytest.mark.parametrize("window", WINDOWS)
def test_activity_agrees_with_the_published_windows(api, published, window):
    for repo in REPOS:
        found, row = api.get("activity", repo=repo, window=window), published["repositories"][repo]
        figures = row["windows"][window]
        shared = found["window"].keys() & figures.keys()
        assert len(shared) == 7
        assert {name: found["window"][name] for name in shared} == {name: figures[name] for name in shared}
        assert {one["login"]: one["review_comments"] for one in found["reviewers"]} == figures[
            "top_reviewers"
        ]
        assert found["backlog"] == row["backlog"]
        inside = [step for step in found["steps"] if step["first_day"] >= found["window"]["first_day"]]
        assert sum(step["review_comments"] for step in inside) == figures["review_comments"]
    for one in api.get("activity", window=window)["reviewers"]:
        assert (
            one["pull_requests"] == published["reviewers"][one["login"]]["windows"][window]["pull_requests"]
        )


def test_window_before_is_what_the_window_was_a_window_ago(embedded):
    days = {1: 0, 2: 6, 3: 7, 4: 13, 5: 13, 6: 14}
    embedded.write(event("comment", comment_id=n, time=NOON - timedelta(back)) for n, back in days.items())
    with serving(embedded.settings()) as api:
        found = api.get("activity", window="7d")
    assert (found["before"]["first_day"], found["before"]["last_day"]) == ("2024-06-17", "2024-06-23")
    assert found["first_event_day"] == "2024-06-16"
    [alice] = found["reviewers"]
    assert (alice["review_comments"], alice["review_comments_before"]) == (2, 3)
    assert alice["steps"] == [2, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1]


def test_timeline_narrows_to_a_file_or_a_repository(api, published):
    row = published["reviewers"]["bob"]
    on_file = api.items("reviewers/bob/events", path="döc/ä b.md", limit=7)
    assert sum(one["kind"] == "inline_comment" for one in on_file) == row["top_files"]["döc/ä b.md"]
    in_repo = Counter(one["counts_as"] for one in api.items("reviewers/bob/events", repo="acme/gears"))
    assert in_repo["review_comment"] == row["repos"]["acme/gears"]["review_comments"]


@pytest.mark.parametrize(
    ("path", "status", "detail"),
    [
        ("pull-requests/acme/widgets/99999", 404, "there is no 'acme/widgets#99999' among the pull-requests"),
        ("reviewers/nobody/events", 404, "there is no 'nobody' among the reviewers"),
        ("reviewers?sort=height", 422, "sort: 'height' is not one of review_comments, "),
        ("reviewers?limit=0", 422, "limit: Input should be greater than or equal to 1"),
        ("alerts?offset=" + "9" * 30, 422, "offset: "),
        ("pull-requests?state=draft", 422, "state: Input should be 'open', "),
        ("pull-requests?repo=widgets", 422, "repo: 'widgets' is not a repository"),
        ("activity?window=2d", 422, "window: '2d' is not one of 1d, 7d, 30d, 90d"),
        ("stream?topic=events", 422, "topic: 'events' is not one of pull-requests, "),
    ],
)
def test_wrong_request_is_answered_with_what_is_wrong(api, path, status, detail):
    answer = api.ask(f"/api/v1/{path}")
    assert answer.status == status
    assert answer.json["detail"].startswith(detail)


def test_status_and_metrics_count_the_rows(api, published):
    status = api.get("status")
    assert status["rows"] == {topic: len(rows) for topic, rows in published.items()}
    assert (status["as_of"], status["newest_event"][:10]) == (str(AS_OF), str(AS_OF))
    assert api.ask("/healthz")[::2] == (200, '{"status":"ok"}')
    metrics = api.ask("/metrics").text
    assert f'revtide_serve_rows{{topic="alerts"}} {len(published["alerts"])}.0' in metrics
    assert 'revtide_http_request_seconds_count{code="200",route="get_status"}' in metrics


def test_stream_gives_every_current_row_and_then_what_another_process_writes(api, store, published):
    """Last in this file, since it adds to the store."""
    with api.stream() as frames:
        current = list(islice(frames, sum(map(len, published.values()))))
        for topic, rows in published.items():
            given = [frame.data for frame in current if frame.event == topic]
            assert sorted(given, key=str) == sorted(rows.values(), key=str)
        store.write([event("comment", repo="new/comer", actor="zed", comment_id=5)])
        changed = next(frame for frame in frames if frame.event == "reviewers")
    assert (changed.data["login"], changed.data["review_comments"]) == ("zed", 1)
    assert api.get("reviewers/zed") == changed.data
    assert eventually(lambda: api.items("reviewers/zed/events"))[0]["repo"] == "new/comer"
