import hmac
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from urllib.parse import urlencode

import pytest

from revtide.producer.feeds import webhook
from revtide.support.errors import RevtideError
from tests.feeds.harness import Following
from tests.feeds.servers import listening
from tests.support.broker import free_port
from tests.support.github import REPO, SECRET, PullRequest, post, signed
from tests.support.processes import eventually

OPENED = json.dumps(PullRequest(1).delivery("opened")).encode()


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def running(sink, port):
    with Following(sink, f"webhook://127.0.0.1:{port}", webhook_secret=SECRET) as following:
        eventually(lambda: following.feeds.reports()[0].last_success, interval=0.01)
        yield following


@pytest.mark.parametrize("body", [OPENED, urlencode({"payload": OPENED}).encode()], ids=["JSON", "form"])
def test_delivery_is_answered_only_once_its_events_are_durable(sink, port, running, body):
    sink.gate.clear()
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(post, port, "pull_request", body)
        eventually(lambda: sink.writing)
        assert not answer.done()
        sink.gate.set()
        assert answer.result()[0] == 200
    assert [(event.key, event.kind) for event in sink.events] == [(f"{REPO}#1", "opened")]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        signed(OPENED, "another secret"),
        signed(OPENED + b" "),
        {"X-Hub-Signature-256": "sha256=é"},
        {"X-Hub-Signature": "sha1=" + hmac.new(SECRET.encode(), OPENED, "sha1").hexdigest()},
        {"X-Hub-Signature-256": "sha1=" + hmac.new(SECRET.encode(), OPENED, "sha1").hexdigest()},
    ],
)
def test_missing_or_wrong_signature_gets_401_and_stores_nothing(sink, port, running, headers):
    assert post(port, "pull_request", OPENED, headers)[0] == 401
    assert (sink.events, sink.rejected, running.feeds.reports()[0].error) == ([], [], None)


def test_hook_that_has_only_ever_refused_deliveries_is_failing(port, running):
    wrong, errors = signed(OPENED, "another secret") | {"X-GitHub-Delivery": "1"}, []
    for headers in (wrong, None, wrong):
        post(port, "ping", OPENED, headers)
        errors.append("same secret" in (running.feeds.reports()[0].error or ""))
    assert errors == [True, False, False]


@pytest.mark.parametrize("fault", ["down", "hangs"])
def test_store_that_cannot_take_it_gives_503_and_a_failing_feed(sink, port, running, monkeypatch, fault):
    monkeypatch.setattr(webhook, "STORE_SECONDS", 0.1)
    sink.down = fault == "down"
    sink.gate.clear()
    assert post(port, "pull_request", OPENED)[0] == 503
    assert "store" in running.feeds.reports()[0].error
    sink.down = False
    sink.gate.set()
    assert (post(port, "pull_request", OPENED)[0], running.feeds.reports()[0].error) == (200, None)


@pytest.mark.parametrize("asks", ["", "Expect: 100-continue\r\n"])
def test_body_over_the_limit_is_refused_before_it_is_sent(port, running, asks):
    with socket.create_connection(("127.0.0.1", port), 10) as peer:
        peer.sendall(f"POST / HTTP/1.1\r\nHost: x\r\n{asks}Content-Length: {25 * 2**20 + 1}\r\n\r\n".encode())
        assert peer.recv(100).startswith(b"HTTP/1.1 413")


def test_events_that_are_not_used_are_counted_and_what_cannot_be_read_is_kept(sink, port, running):
    assert post(port, "ping", {"zen": "Hello"})[0] == 200
    assert post(port, "pull_request", PullRequest(1).delivery("labeled"))[0] == 200
    assert post(port, "pull_request", b"{ cut")[0] == 400
    assert post(port, "pull_request", {"action": "opened"})[0] == 400
    report = running.feeds.reports()[0]
    assert (report.ignored, report.rejected, len(sink.rejected), sink.events) == (2, 2, 2, [])


def test_it_does_not_start_without_a_secret_even_beside_another_source(sink, port, tmp_path):
    with pytest.raises(RevtideError, match="set REVTIDE_WEBHOOK_SECRET"):
        Following(sink, tmp_path, f"webhook://127.0.0.1:{port}")


def test_polling_on_top_of_deliveries_counts_nothing_twice(runner, command, github, port, tmp_path):
    (tmp_path / "secret").write_text(SECRET + "\n")
    hook = runner.spawn("ingest", f"webhook://127.0.0.1:{port}", "--webhook-secret-file", tmp_path / "secret")
    pull = PullRequest(1).comment(1).review(2, state="approved", text="Good", inline=1)
    deliveries = [
        ("pull_request", OPENED.decode()),
        ("issue_comment", json.dumps(pull.delivery("created", comment=pull.timeline[0]))),
        ("pull_request_review", json.dumps(pull.delivery("submitted", review=pull.timeline[1]))),
        ("pull_request_review_comment", json.dumps(pull.delivery("created", comment=pull.comments[0]))),
        ("pull_request", json.dumps(pull.merge(3).delivery("closed", "carol"))),
    ]
    eventually(lambda: listening(port))
    assert {post(port, event, body.encode())[0] for event, body in deliveries[::-1] * 2} == {200}
    assert hook.stop() == 0
    assert "10 deliveries: 10 parsed" in hook.err

    def figures():
        (row,) = runner.rows("pull-requests", date(2024, 4, 1)).values()
        return row["author"], row["state"], row["comments"], row["first_response_seconds"]

    assert figures() == ("alice", "merged", 2, 3600)
    github.add(pull)
    command(runner, "ingest", f"github:{REPO}", "--github-url", github.url)
    assert figures() == ("alice", "merged", 2, 3600)
