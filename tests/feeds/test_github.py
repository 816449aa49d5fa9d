"""The REST feed against a stand-in on loopback. No test reaches GitHub itself."""

import json
import re
import runpy
import threading
import time
from functools import partial

import pytest

from revtide.producer.feeds import github as feed
from revtide.producer.feeds import github_api
from revtide.settings import Settings
from revtide.support.errors import RevtideError
from tests.feeds.harness import Following, once
from tests.support.github import REPO, GitHub, PullRequest, user
from tests.support.processes import eventually

SOURCE = f"github:{REPO}"
TOKEN = "t0ken-for-the-tests"
MONTH = 31 * 24


def history(closed=40, still_open=3, inline=2):
    """The open ones are the oldest, so that they do not come first by their age."""
    pulls = [PullRequest(n, at=n).review(n + 0.5, inline=inline) for n in range(1, closed + still_open + 1)]
    return pulls[:still_open] + [pull.merge(pull.row["number"] + 0.75) for pull in pulls[still_open:]]


def numbers(sink, kind="opened"):
    return sorted({event.number for event in sink.events if event.kind == kind})


def lacks_no_comment(sink, pulls):
    taken = {int(event.id.rpartition("/")[2]) for event in sink.events if event.kind == "inline_comment"}
    return taken == {comment["id"] for pull in pulls for comment in pull.comments}


@pytest.fixture
def read(sink, github):
    """Reads once, and gives the account. The stand-in then holds this run's requests."""

    def run(source=SOURCE, **settings):
        github.requests.clear()
        return once(sink, source, github_url=github.url, **settings)

    return run


@pytest.mark.parametrize("page_size", [100, 20], ids=["few inline comments", "many"])
def test_open_pull_requests_come_whole_before_any_other_and_a_second_run_asks_little(
    sink, github, read, page_size
):
    github.page_size = page_size
    github.add(*(pulls := history(closed=80, inline=1)))
    assert read().lines() == [
        f"83 pull requests: 83 parsed, 0 ignored, 0 rejected; {len(sink.events)} events"
    ]
    first = sink.events[: sink.settled_at[0]]
    assert sorted(event.number for event in first if event.kind == "inline_comment") == [1, 2, 3]
    assert {event.number for event in first} == {1, 2, 3}
    assert lacks_no_comment(sink, pulls)
    assert sorted(github.timelines_asked()) == list(range(1, 84))
    assert len(github.requests) <= 1.25 * 83
    assert (read().events, len(github.requests)) == (0, 2)


def test_later_run_takes_what_has_changed_even_a_comment_written_long_before_its_review(sink, github, read):
    github.add(*(pulls := history()))
    read()
    pulls[0].review(500, inline=1, written=2)
    github.add(new := PullRequest(99, at=400).review(401, inline=2))
    read()
    assert sorted(github.timelines_asked()) == [1, 99]
    assert lacks_no_comment(sink, [*pulls, new])


def test_list_of_comments_is_read_past_its_cap_and_through_a_page_of_one_second(sink, github, read):
    github.page_size, github.longest_list = 5, 20
    github.add(*(pulls := [*history(closed=15), PullRequest(30, at=4).review(5, inline=12).merge(6)]))
    read()
    assert lacks_no_comment(sink, pulls)


def test_since_takes_the_open_and_the_recently_changed_whole_and_can_later_reach_further(sink, github, read):
    pulls = [
        PullRequest(1).review(1, inline=1),
        PullRequest(2).review(1, inline=1).merge(2 * MONTH),
        PullRequest(3, at=2 * MONTH).review(2 * MONTH + 1, inline=1).merge(3 * MONTH),
        PullRequest(4).review(1, inline=1).merge(2),
    ]
    pulls[3].comments[0]["updated_at"] = "2024-06-01T00:00:00Z"
    github.add(*pulls)
    read(since="2024-04")
    assert (numbers(sink), lacks_no_comment(sink, pulls[:3])) == ([1, 2, 3], True)
    assert read().events == 0
    read(since="2024-01")
    assert (numbers(sink), lacks_no_comment(sink, pulls)) == ([1, 2, 3, 4], True)
    assert 3 not in github.timelines_asked()


@pytest.mark.parametrize("requests", [5, 12, 30, 56])
def test_run_that_breaks_off_anywhere_is_taken_up_without_starting_over(sink, github, read, requests):
    github.page_size = 10
    github.add(*(pulls := history()))
    github.interfere = lambda _path: len(github.requests) > requests and (400, {}, "Broken")
    assert read().unreadable
    github.interfere, asked = lambda _path: None, github.timelines_asked()
    pulls[20].review(600, inline=1)
    assert not read().unreadable
    assert (numbers(sink), lacks_no_comment(sink, pulls)) == (list(range(1, 44)), True)
    assert len(asked) + len(github.timelines_asked()) <= 43 + 3 * github_api.AT_ONCE


def test_killed_process_resumes_and_neither_stores_nor_prints_the_token(embedded, github):
    github.page_size, github.token, hung = 10, TOKEN, threading.Event()
    github.add(*history())
    github.interfere = lambda path: "/issues/15/" in path and (hung.set() or time.sleep(5))
    words, env = ("ingest", SOURCE, "--github-url", github.url, "--verbose"), {"REVTIDE_GITHUB_TOKEN": TOKEN}
    producer = embedded.spawn(*words, env=env)
    assert hung.wait(60)
    producer.end()
    assert len(embedded.published(["pull-requests"])["pull-requests"]) >= 3
    github.interfere = lambda _path: None
    github.requests.clear()
    done = embedded.run(*words, env=env)
    assert max(github.timelines_asked()) <= 24
    assert [row["comments"] for row in embedded.published(["pull-requests"])["pull-requests"].values()] == [
        2
    ] * 43
    stored = b"".join(file.read_bytes() for file in embedded.folder.glob(f"{embedded.db.name}*"))
    assert TOKEN not in producer.err + done.stdout + done.stderr + stored.decode("latin-1")


def test_followed_repository_gives_its_news_and_a_quiet_poll_costs_nothing(sink, github):
    github.add(pull := PullRequest(1))
    with Following(sink, SOURCE, github_url=github.url, github_token=TOKEN, poll_seconds=0.05):
        eventually(lambda: len(github.requests) > 8)
        github.reset, github.used, asked = time.time() + 3600, 0, len(github.requests)
        eventually(lambda: len(github.requests) > asked + 3)
        assert github.used == 0
        pull.comment(5)
        eventually(lambda: numbers(sink, "comment") == [1])


def test_news_are_taken_while_a_long_history_is_still_being_read(sink, github):
    github.page_size = 5
    github.add(*(pulls := history()))

    def slowly(path):
        if "/issues/40/" in path:
            pulls[0].comment(900)
            time.sleep(0.1)

    github.interfere = slowly
    with Following(sink, SOURCE, github_url=github.url, poll_seconds=0.05):
        eventually(lambda: len(numbers(sink)) == 43)
    order = [(event.number, event.kind) for event in sink.events]
    assert order.index((1, "comment")) < order.index((10, "opened"))


def test_pull_request_that_changed_a_moment_ago_is_read_again(sink, github, read, monkeypatch):
    monkeypatch.setattr(feed, "SETTLE_SECONDS", 10**10)
    github.add(pull := PullRequest(1).comment(1))
    read()
    pull.comment(1, "carol")
    read()
    assert {event.actor for event in sink.events if event.kind == "comment"} == {"bob", "carol"}


def test_pattern_takes_the_repositories_that_fit_with_all_open_pull_requests_first(sink, github, read):
    github.add(*history(closed=5, still_open=1), repo="acme/maven-a")
    github.add(*history(closed=5, still_open=12), repo="acme/maven-b")
    github.add(PullRequest(1), repo="acme/other")
    read("github:Acme/Maven-*")
    assert {event.repo for event in sink.events} == {"acme/maven-a", "acme/maven-b"}
    states = [event.status.state for event in sink.events if event.kind == "status"]
    assert states == ["open"] * 13 + ["merged"] * 10


def test_renamed_repository_is_followed_without_reading_it_again(sink, github, read, caplog):
    github.add(*(pulls := history(closed=5)))
    read()
    github.rename(REPO, "acme/gadgets")
    pulls[0].comment(100)
    sink.events.clear()
    read()
    assert github.timelines_asked() == [1]
    assert ({event.repo for event in sink.events}, sink.rules.renamed_repos) == (
        {"acme/gadgets"},
        {REPO: "acme/gadgets"},
    )
    assert "is now called acme/gadgets" in caplog.text


@pytest.mark.parametrize("source", [SOURCE, "github:acme/gadgets", "github:acme/*"])
def test_history_stays_one_under_whichever_name_it_is_read_after_a_rename(embedded, command, github, source):
    github.add(*(pulls := history(closed=1, still_open=1)))
    command(embedded, "ingest", SOURCE, "--github-url", github.url)
    github.rename(REPO, "acme/gadgets")
    pulls[0].comment(100)
    command(embedded, "ingest", source, "--github-url", github.url)
    rows = embedded.published(["pull-requests"])["pull-requests"]
    assert {key: row["comments"] for key, row in rows.items()} == {"acme/gadgets#1": 3, "acme/gadgets#2": 2}


def test_spent_limit_is_waited_for_in_one_line_and_no_request_is_refused(sink, github, read, caplog):
    github.limit, github.reset = 12, int(time.time()) + 2
    github.add(*history(closed=10))
    read()
    assert (len(numbers(sink)), github.refused) == (13, 0)
    (line,) = (message for message in caplog.messages if "limit" in message)
    assert re.fullmatch(
        r"GitHub's rate limit of 12 requests is spent \(for more, set .*\); waiting until .*", line
    )


@pytest.mark.parametrize(
    "refusal",
    [(429, {"Retry-After": 1}, "Slow down"), (403, {}, "You have exceeded a secondary rate limit")],
    ids=["429 with Retry-After", "403 without"],
)
def test_secondary_limit_holds_every_request_back(sink, github, read, monkeypatch, refusal):
    monkeypatch.setattr("revtide.producer.feeds.http.UNSTATED_WAIT", 1)
    github.add(*history(closed=10))
    times = []
    github.interfere = lambda _path: times.append(time.monotonic()) or (len(times) == 10 and refusal)
    read()
    assert len(numbers(sink)) == 13
    assert times[9 + github_api.AT_ONCE] - times[9] >= 0.99


def test_server_errors_are_tried_again_and_a_pull_request_that_was_taken_down_stops_nothing(
    sink, github, read
):
    github.add(*history(closed=5))
    faults = iter([(502, {}, "Bad gateway")] * 2)
    github.interfere = lambda path: (
        (404, {}, "") if "/5/" in path + "/" else "/6/" in path and next(faults, None)
    )
    assert (read().unreadable, numbers(sink, "merged")) == ([], [4, 5, 6, 7, 8])


@pytest.mark.parametrize(
    ("source", "token", "message"),
    [
        (SOURCE, "wrong", r"GitHub refused the token \(Bad credentials\)$"),
        (SOURCE, None, "GitHub wants a token: set REVTIDE_GITHUB_TOKEN"),
        (SOURCE, "a\nb", "holds characters that no token has"),
        ("github:acme/wodgets", TOKEN, "no such repository, or the token may not read it; is --github-url"),
        ("github:acme/widgts*", TOKEN, "no repository fits; did you mean github:acme/widgets"),
        ("github:widgets", TOKEN, "write a repository as github:OWNER/REPO"),
        ("github:acme/..", TOKEN, "write a repository as github:OWNER/REPO"),
    ],
)
def test_mistake_is_one_clear_line(github, read, source, token, message):
    github.add(PullRequest(1))
    github.token = TOKEN
    with pytest.raises(RevtideError, match=message):
        read(source, github_token=token)


def test_no_link_or_redirect_takes_a_request_to_another_host(sink, github, read):
    github.page_size = 2
    github.add(*history(closed=3))
    with GitHub() as other:
        github.links_to = other.url
        read(github_token=TOKEN)
        assert len(numbers(sink)) == 6
        github.interfere = lambda path: (301, {"Location": other.url + path}, "Moved")
        with pytest.raises(RevtideError, match="redirects to another server"):
            read(github_token=TOKEN)
        assert other.requests == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "from-gh"),
        ({"github_url": "https://API.github.com/"}, "from-gh"),
        ({"github_token": "own"}, "own"),
        ({"github_url": "https://github.example.org/api/v3"}, None),
        ({"github_url": "https://api.github.com.example.org"}, None),
        ({"github_url": "http://api.github.com"}, None),
    ],
)
def test_other_tools_variables_are_for_github_com_alone(settings, expected):
    """Nothing connects: only the choice of the token is asked for."""
    assert (
        github_api.token_for(Settings(**settings), {"GH_TOKEN": "from-gh", "GITHUB_TOKEN": "other"})
        == expected
    )


def test_variable_that_is_set_but_empty_is_no_token():
    assert github_api.token_for(Settings(), {"GITHUB_TOKEN": ""}) is None


def test_token_comes_from_its_file_and_never_goes_over_plain_http(github, read, tmp_path, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "for-github-com")
    github.add(PullRequest(1))
    read()
    (tmp_path / "token").write_text(f"\ufeff{TOKEN} \r\n")
    read(github_token_file=tmp_path / "token")
    assert github.tokens == {None, TOKEN}
    with pytest.raises(RevtideError, match="unencrypted"):
        github_api.token_for(Settings(github_url="http://github.example.org", github_token=TOKEN))


def test_cursor_holds_only_numbers_and_limits_on_mail_do_not_apply(sink, github, read):
    github.add(*history(closed=2))
    read(allow_senders="git@apache.org")
    assert len(numbers(sink)) == 5
    assert not re.search(r'": ?"', json.dumps(json.loads(sink.cursors[SOURCE]) | {"etag": None}))


@pytest.mark.parametrize("fault", ["vanishes", "hangs"])
def test_followed_repository_that_vanishes_or_hangs_is_failing_until_it_is_back(
    sink, github, monkeypatch, fault
):
    monkeypatch.setattr("revtide.health.monitor.SLOW_ANSWER_SECONDS", 0.2)
    github.add(PullRequest(1))
    back = threading.Event()
    with Following(sink, SOURCE, github_url=github.url, poll_seconds=0.05) as running:
        eventually(lambda: numbers(sink))
        github.interfere = lambda _: not back.wait(30 * (fault == "hangs")) and (404, {}, "Not Found")
        expected = "does not answer" if fault == "hangs" else "no such repository"
        eventually(lambda: expected in (running.feeds.reports()[0].error or ""))
        back.set()
        eventually(lambda: not running.feeds.reports()[0].error)


@pytest.mark.slow
def test_real_history_comes_whole_within_its_budget_of_requests(sink, shared_data):
    replay = runpy.run_path(str(shared_data.parent / "peers" / "github_replay.py"))
    records = replay["load"](shared_data / "github" / "secp256k1.jsonl.xz")
    with replay["GitHub"](records) as server:
        read = partial(once, sink, "github:bitcoin-core/secp256k1", github_url=server.url)
        account, spent = read(), server.spent
        read()
        server.shutdown()
    assert (account.parsed, account.rejected) == (len(records), 0)
    assert spent <= 1.25 * len(records)
    assert server.spent - spent <= 10
    taken = {int(event.id.rpartition("/")[2]) for event in sink.events if event.kind == "inline_comment"}
    assert taken == {comment["id"] for record in records for comment in record["comments"]}


def test_pull_request_on_which_github_fails_is_named_and_asked_again_and_keeps_no_other_out(
    sink, github, read
):
    github.add(*(pulls := history(closed=5)))
    github.interfere = lambda path: "/issues/2/" in path and (502, {}, "Bad gateway")
    (problem,) = read().unreadable
    assert "does not give the timeline of #2" in problem.reason
    assert (len(numbers(sink)), numbers(sink, "reviewed")) == (8, [1, 3, 4, 5, 6, 7, 8])
    github.interfere = lambda _path: None
    assert (read().unreadable, len(numbers(sink, "reviewed")), lacks_no_comment(sink, pulls)) == ([], 8, True)
    assert read().events == 0


def test_failure_of_every_timeline_ends_a_single_reading(github, read, monkeypatch):
    monkeypatch.setattr(feed, "MOST_WITHHELD", 2)
    github.add(*history(closed=20))
    github.interfere = lambda path: "/issues/" in path and (502, {}, "Bad gateway")
    assert [problem.reason for problem in read().unreadable] == [f"{github.url} answered 502 Bad Gateway"]


def test_another_repository_under_a_name_that_was_read_is_refused(github, read):
    github.add(PullRequest(1))
    read()
    github.repos[REPO]["id"] = 99
    assert "another repository has this name now" in read().unreadable[0].reason


def test_forgotten_people_and_dropped_text_stay_out_of_the_store(embedded, command, github):
    pull = PullRequest(1, author="zelda", requested_reviewers=[user("zelda")]).comment(1, text="A s3cret")
    github.add(
        pull.happen("review_requested", 2, requested_reviewer=user("zelda")).review(3, "zelda", inline=1)
    )
    command(embedded, "ingest", SOURCE, "--github-url", github.url, "--drop-text")
    command(embedded, "forget", "zelda", "--yes")
    pull.comment(4, "zelda", "Another s3cret")
    command(embedded, "ingest", SOURCE, "--github-url", github.url)
    events = json.dumps(embedded.read("events"))
    assert embedded.published(["pull-requests"])["pull-requests"][f"{REPO}#1"]["comments"] == 3
    assert not re.search("zelda|s3cret", events)


def test_links_lead_to_the_enterprise_server_that_was_read(embedded, command, github):
    page = f"https://github.example.org/{REPO}/pull/1"
    github.add(PullRequest(1, html_url=page, requested_reviewers=[user("bob")]).comment(1, "carol"))
    command(embedded, "ingest", SOURCE, "--github-url", github.url, "--as-of", "2024-03-31")
    shown = [
        command(embedded, *words, "--as-of", "2024-03-31").stdout
        for words in (
            *(("show", topic, "--format", "jsonl") for topic in ("pull-requests", "alerts", "queue")),
            ("report",),
        )
    ]
    assert [(page in text, "//github.com" in text) for text in shown] == [(True, False)] * 4
