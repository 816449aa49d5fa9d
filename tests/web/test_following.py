"""The server while its store is slow, away, replaced or rebuilt."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from revtide.questions import activity
from revtide.runners import follow_store
from revtide.support.errors import UnavailableError
from tests.support.processes import PATIENCE, eventually
from tests.support.traffic import AS_OF, event
from tests.web.serving import serving


class Replica:
    """A real store that says of itself what the test tells it to, as a copy of Kafka's topics would."""

    def __init__(self):
        self.source, self.lacks, self.problem = None, set(), None
        self.failures = []

    @contextmanager
    def follow(self, settings):
        with follow_store(settings) as self.source:
            yield self

    @contextmanager
    def snapshot(self):
        if self.failures:
            raise UnavailableError(self.failures.pop())
        with self.source.snapshot() as store:
            yield replace(store, loaded=set(store.loaded) - self.lacks)

    def wait(self, mark, seconds):
        return self.source.wait(mark and mark[0], 0.01), frozenset(self.lacks), self.problem


@pytest.fixture
def replica(embedded, monkeypatch):
    embedded.write([event("comment", actor="bob")])
    monkeypatch.setattr("revtide.web.server.follow_store", (replica := Replica()).follow)
    monkeypatch.setattr("revtide.web.api.parameters.LOAD_WAIT_SECONDS", 0.05)
    return replica


def logins(api):
    return [row["login"] for row in api.items("reviewers")]


def test_half_loaded_store_refuses_instead_of_answering_in_part(embedded, replica):
    replica.lacks = {"pull-requests", "events"}
    with serving(embedded.settings()) as api:
        refusal = api.ask("/api/v1/reviewers")
        assert (refusal.status, refusal.json) == (503, {"detail": "the aggregates are still loading"})
        assert api.ask("/healthz")[::2] == (503, '{"status":"loading"}')
        assert "revtide_review_" not in api.ask("/metrics").text

        replica.lacks = {"events"}
        assert eventually(lambda: logins(api)) == ["bob"]
        for route in ("reviewers/bob/events", "pull-requests?figure=opened"):
            assert api.ask(f"/api/v1/{route}").json == {"detail": "the events are still loading"}
        replica.lacks = set()
        eventually(lambda: api.ask("/api/v1/reviewers/bob/events").status == 200)


def test_outage_is_reported_while_the_lists_answer_from_what_is_known(embedded, replica):
    with serving(embedded.settings()) as api:
        replica.problem = "the broker does not answer"
        eventually(lambda: api.get("status")["problem"] == "the broker does not answer")
        assert api.get("status")["stale_since"]
        assert api.ask("/healthz")[::2] == (503, '{"status":"unavailable"}')
        assert logins(api) == ["bob"]
        replica.problem = None
        eventually(lambda: api.ask("/healthz").status == 200)


def test_passing_failure_is_tried_again_though_the_store_does_not_change(embedded, replica, monkeypatch):
    monkeypatch.setattr("revtide.web.following._RETRY_SECONDS", 0.01)
    replica.failures = ["the store is locked"]
    with serving(embedded.settings()) as api:
        eventually(lambda: api.ask("/healthz").status == 200)
    assert not replica.failures


def test_slow_question_holds_up_no_other_request(embedded, monkeypatch):
    entered, release = threading.Event(), threading.Event()

    def activities_of(*_):
        entered.set()
        release.wait(PATIENCE)
        return []

    monkeypatch.setattr(activity, "activities_of", activities_of)
    embedded.write([event("comment", actor="bob")])
    with serving(embedded.settings()) as api, ThreadPoolExecutor() as pool:
        slow = pool.submit(api.get, "activity")
        assert entered.wait(PATIENCE)
        assert (logins(api), api.ask("/healthz").status, slow.done()) == (["bob"], 200, False)
        release.set()


def test_crowd_that_takes_turns_at_another_days_rows_is_all_answered(embedded):
    embedded.write([event("comment", actor="bob")])
    with serving(embedded.settings(as_of="2024-07-20")) as api, ThreadPoolExecutor(60) as pool:
        assert list(pool.map(logins, [api] * 60)) == [["bob"]] * 60


@pytest.mark.slow
def test_forgotten_person_leaves_a_running_server(runner):
    runner.write([event("opened"), event("comment", actor="bob", comment_id=1, text="my words")])
    runner.catch_up(AS_OF)
    routes = ("reviewers", "pull-requests", "history", "activity", "pull-requests/acme/widgets/1/events")
    with serving(runner.settings()) as api:
        assert all("bob" in str(api.get(route)) for route in routes)
        runner.run("forget", "bob", "--yes")
        runner.catch_up()

        def answers():
            return str([api.ask(f"/api/v1/{route}")[::2] for route in routes])

        eventually(lambda: not re.search(r"bob|my words|\(503, ", answers()))
        [anonymous] = logins(api)
        assert len(api.items(f"reviewers/{anonymous}/events")) == 1


def test_read_only_store_is_served_in_full(embedded):
    embedded.write([event("comment", actor="bob")])
    embedded.db.chmod(0o444)
    embedded.folder.chmod(0o555)
    with serving(embedded.settings()) as api:
        assert len(api.items("reviewers/bob/events")) == api.get("activity")["window"]["review_comments"] == 1
        assert eventually(lambda: api.get("status")["health"]["checked_at"])
        assert api.get("status")["problem"] is None
    assert list(embedded.folder.iterdir()) == [embedded.db]
    embedded.folder.chmod(0o755)


def test_store_rebuilt_under_other_rules_is_served_under_them(embedded):
    embedded.write(
        [event("comment", actor="bob", comment_id=1), event("comment", actor="bob2", comment_id=2)]
    )
    with serving(embedded.settings()) as api:
        assert logins(api) == ["bob", "bob2"]
        embedded.configure(aliases="bob2=bob", windows="3d")
        embedded.write([])
        eventually(lambda: api.get("status")["windows"] == ["3d"])
        [row] = api.items("reviewers", sort="windows.3d.review_comments")
        assert row["review_comments"] == len(api.items("reviewers/bob/events")) == 2
        assert api.get("reviewers/bob2") == row
        assert api.items("pull-requests", reviewer="@Bob2") == api.items("pull-requests")


def test_store_that_appears_and_is_then_replaced_is_followed(embedded):
    with serving(embedded.settings()) as api:
        assert logins(api) == []
        embedded.write([event("comment", actor="bob")])
        eventually(lambda: logins(api) == ["bob"])
        shutil.rmtree(embedded.folder)
        embedded.folder.mkdir()
        embedded.write([event("comment", actor="eve")])
        eventually(lambda: logins(api) == ["eve"])
        eventually(
            lambda: [one["actor"] for one in api.items("pull-requests/acme/widgets/1/events")] == ["eve"]
        )


ROUTES = [
    "activity?reviewer={}",
    "combined-history?unit=week",
    "people?q={}",
    "inbox/{}x",
    "attention",
    "queue?key={}",
    "history?q={}",
    "history/acme/widgets@{}",
    "reviewers/{}x/events",
    "reviewers?figure=new_reviewers&q={}",
    "pull-requests/acme/widgets/1/events?path={}",
    "pull-requests?figure=file&path=a{0}&reviewer={0}&key={0}",
    "pull-requests?period=0001-01-01..9999-12-31&as_it_stood=0001-01-01&without_opening=true&awaiting={}",
    "pull-requests?figure=backlog_at_start&window=7d&unanswered=true&q={}",
    "alerts?subject={}",
    "bot-warning",
    "{}x",
]


def test_no_route_fails_on_a_store_that_is_not_there_or_on_odd_text(embedded):
    with serving(embedded.settings()) as api:
        for odd in ("", "%00'%22", "@%23:%25%5B*", "9" * 40):
            for route in ROUTES:
                assert api.ask(f"/api/v1/{route.format(odd)}").status in (200, 404), route.format(odd)
            embedded.write([event("opened"), event("comment", actor="bob", repo="acme/gears", time=None)])
