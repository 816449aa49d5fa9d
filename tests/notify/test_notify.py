import hashlib
import hmac
import os
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day

import pytest

from revtide.notify.recipients import readers_of
from revtide.notify.sending import ATTEMPTS, Notifier, next_look
from revtide.support.errors import RevtideError
from tests.notify.stories import MENTIONS, asked, numbers
from tests.support.processes import complete, eventually
from tests.support.stories import story
from tests.support.traffic import AS_OF, NOON, event


@pytest.mark.parametrize("who", [["bob"], []])
def test_first_start_sends_one_message_and_the_next_days_none(embedded, cli, webhook, who):
    embedded.write(MENTIONS)
    for day in ("2024-06-30", "2024-06-30", "2024-07-01"):
        assert cli("notify", *who, "--as-of", day) == ("", "")
    (post,) = webhook.posts
    assert post["title"].startswith("348 pull requests ")
    assert len(numbers(post["message"])) == 20
    assert "And 328 more" in post["message"]


def test_message_holds_what_is_new_and_counts_the_rest_on_either_runner(runner, cli, webhook, tmp_path):
    def notify(events):
        runner.write(events)
        runner.catch_up(AS_OF)
        cli("notify", "bob", "--notify-memory", tmp_path / "sent", *runner.day_flags(), on=runner)
        return [numbers(post["message"]) for post in webhook.posts]

    assert notify(asked(1, ago=3)) == [[1]]
    assert notify(story(2, "bob: opened", "carol: Why?", ago=3)) == [[1], [2]]
    assert webhook.posts[1]["title"] == "2 pull requests wait for bob (1 new)"
    assert "And 1 from before: `revtide inbox bob`" in webhook.posts[1]["message"]


def test_each_turn_is_told_once_with_who_caused_it(embedded, cli, webhook):
    def sent_after(events):
        embedded.write(events)
        webhook.posts.clear()
        cli("notify", "bob")
        return [(item["reason"], item["by"]) for post in webhook.posts for item in post["items"]]

    assert sent_after(story(1, "alice: opened", "bob: Why?", ago=6)) == []
    assert sent_after(story(1, "alice: Because", ago=5)) == [("replied", "alice")]
    assert sent_after(story(2, "alice: opened", ago=4, repo="other/tools")) == []
    assert sent_after(story(1, "bob: How?", "alice: So", ago=3)) == [("replied", "alice")]
    assert sent_after(story(1, "carol: @bob?", ago=2)) == [("asked", "carol")]
    assert sent_after(story(1, "bob: Needs a test", ago=0)) == []


def test_question_that_fades_and_bares_an_earlier_turn_is_no_news(embedded, cli, webhook):
    embedded.write(story(1, "alice: opened", "bob: Why?", "alice: Because", "carol: @bob?", ago=40))
    for day in ("2024-06-01", "2024-06-30"):
        cli("notify", "bob", "--as-of", day)
    assert [row["reason"] for row in cli("inbox", "bob", "--as-of", day, "--format", "jsonl").rows] == [
        "replied"
    ]
    assert len(webhook.posts) == 1


def test_json_webhook_gets_every_new_item_as_data(embedded, cli, webhook):
    embedded.write(MENTIONS[:6])
    cli("notify", "bob", "--limit", 1)
    (post,) = webhook.posts
    assert post["items"] == cli("inbox", "bob", "--format", "jsonl").rows
    assert (post["login"], post["total"], post["as_of"]) == ("bob", 3, "2024-06-10")
    assert post["items"][0]["link"] in post["message"]


@pytest.mark.parametrize("who", [["bob"], []])
def test_what_a_change_of_the_rules_brings_is_no_news_but_what_happened_meanwhile_is(
    embedded, cli, webhook, who
):
    """Lint's words made number 2 look reviewed, so it raised no alert and was suggested to nobody."""
    embedded.write([
        *asked(1, ago=30),
        *story(2, "alice: opened", "lint: Checked", ago=12),
        *story(3, "alice: opened", "bob: Why?", "bob: merged", ago=13),
        *story(4, "alice: opened", ago=10, repo="other/tools"),
    ])  # fmt: skip
    cli("notify", *who, "--as-of", "2024-06-26")
    embedded.write(asked(5, ago=3))
    for _ in range(2):
        cli("notify", *who, "--as-of", "2024-06-27", "--extra-bots", "lint")
    listed = cli("inbox", *who, "--as-of", "2024-06-27", "--extra-bots", "lint", "--format", "jsonl").rows
    assert 2 in [row["number"] for row in listed]
    assert [numbers(post["message"]) for post in webhook.posts] == [[1], [5] if who else [4]]


def remember_as_version_1(path, url, login, entries, written):
    secret = hashlib.sha256(url.encode()).digest()
    name = hmac.digest(secret, f" {login} []".encode(), "sha256")[:16]
    marks = [(name, hmac.digest(secret + name, entry.encode(), "sha256")[:16]) for entry in entries]
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("CREATE TABLE told (digest BLOB, mark BLOB, PRIMARY KEY (digest, mark)) WITHOUT ROWID")
        file.execute(f"PRAGMA application_id = {int.from_bytes(b'rvtn')}")
        file.execute("PRAGMA user_version = 1")
        file.executemany("INSERT INTO told VALUES (?, ?)", marks)
    os.utime(path, (written.timestamp(),) * 2)


@pytest.mark.parametrize("written", [NOON - timedelta(4), datetime.now(UTC)], ids=["then", "in a replay"])
def test_memory_of_version_1_opens_whole_for_each_recipient_and_the_upgrade_is_no_news(
    embedded, cli, mailbox, monkeypatch, written
):
    """That release did not give a draft to its author. Number 3 came after its last run."""
    embedded.write([*asked(1, ago=5), *story(2, "bob: opened", ago=8, title="[WIP] Try"), *asked(3, ago=3)])
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", url := mailbox.url + ",ann@example.org")
    told = ["acme/widgets#1 asked 2024-06-25"]
    remember_as_version_1(embedded.folder / "revtide.db.sent", url, "bob", told, written)
    for _ in range(2):
        cli("notify", "bob")
    assert [numbers(mail.get_content()) for _, mail in mailbox] == [[3], [3]]


def test_everyone_gets_their_own_queue_at_their_own_urls_and_a_shared_one_the_attention_list(
    embedded, cli, webhook
):
    embedded.write(story(1, "alice: opened", "carol: @bob or @dave?", ago=20))
    lines = [
        f"{who} json://{webhook.address}/?:to={to}"
        for who, to in (("@Bob:", "b"), ("dave =", "d"), ("", "s"))
    ]
    (urls := embedded.folder / "urls").write_text("\n".join(lines))
    flags = ["--notify-url-file", urls, "--as-of", AS_OF]
    cli("notify", "dave", *flags)
    for _ in range(2):
        cli("notify", "--everyone", *flags)
    assert sorted((post["to"], post["login"]) for post in webhook.posts) == [
        ("b", "bob"),
        ("d", "dave"),
        ("s", None),
    ]


def test_two_people_can_share_a_destination_and_a_memory(embedded, cli, webhook):
    embedded.write(story(1, "alice: opened", "carol: @bob or @dave?"))
    for who in ("bob", "dave", "@Bob", "dave"):
        cli("notify", who)
    assert [post["title"] for post in webhook.posts] == [
        f"1 pull request waits for {who}" for who in ("bob", "dave")
    ]


def test_dry_run_prints_the_message_and_changes_nothing(embedded, cli, webhook, monkeypatch):
    embedded.write(asked(1))
    shown = cli("notify", "bob", "--dry-run").out
    assert (webhook.posts, list(embedded.folder.glob("*.sent"))) == ([], [])
    cli("notify", "bob")
    assert [f"{post['title']}\n\n{post['message']}\n" for post in webhook.posts] == [shown]
    assert cli("notify", "bob", "--dry-run") == ("", "Nothing is new, so nothing would be sent.\n")
    embedded.write(asked(2))
    assert cli("notify", "bob", "--dry-run") == cli("notify", "bob", "--dry-run")
    monkeypatch.delenv("REVTIDE_NOTIFY_URL")
    assert numbers(cli("notify", "bob", "--dry-run").out) == [2, 1]
    with pytest.raises(RevtideError, match="REVTIDE_NOTIFY_URL"):
        cli("notify", "bob")


def test_forgetting_whoever_asked_does_not_make_the_question_new(embedded, cli, webhook):
    embedded.write([event("opened", actor="zelda", text="@bob can you review this?")])
    cli("notify", "bob")
    cli("forget", "zelda", "--yes")
    cli("notify", "bob")
    assert len(webhook.posts) == 1


def test_memory_names_nobody_and_one_that_cannot_be_kept_sends_nothing(embedded, cli, webhook):
    embedded.write(asked(1))
    cli("notify", "bob")
    memory = embedded.folder / "revtide.db.sent"
    assert not re.search(b"(?i)bob|alice|carol|acme|hunter2|s3cret", memory.read_bytes())
    with closing(sqlite3.connect(memory)) as file:
        assert file.execute("PRAGMA user_version").fetchone() == (2,)
        file.execute("PRAGMA user_version = 3")
    embedded.write(asked(2))
    for path, cause in (
        (memory, "newer revtide"),
        (embedded.db, "other database"),
        (memory / "x", "unable to open"),
    ):
        with pytest.raises(RevtideError, match=cause):
            cli("notify", "bob", "--notify-memory", path)
    assert len(webhook.posts) == 1


def test_runs_that_overlap_send_once(embedded, webhook):
    embedded.write(asked(1))
    settings = embedded.settings(notify_url=webhook.url)
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(complete, [Notifier(settings, readers_of(settings, "bob")).look() for _ in range(4)])
        )
    assert len(webhook.posts) == 1


def test_schedule_outlasts_a_missing_store_and_an_outage_and_stops_on_a_signal(embedded, webhook):
    process = embedded.spawn("notify", "bob", "--interval", "1s")
    eventually(lambda: "no store at" in process.err)
    webhook.refusals = 1
    embedded.write(asked(1))
    eventually(lambda: webhook.posts)
    embedded.write(asked(2))
    eventually(lambda: len(webhook.posts) > 1)
    assert process.stop() == 0
    assert [numbers(post["message"]) for post in webhook.posts] == [[1], [2]]


def test_between_two_looks_only_the_destination_that_failed_is_served(
    embedded, webhook, mailbox, monkeypatch
):
    async def sleep(moment):
        """Leaps to the first look, lets mail arrive before the retry, and ends at the wait for tomorrow."""
        if webhook.posts:
            raise EOFError
        embedded.write(asked(2) if mailbox else asked(1))
        monkeypatch.setattr("revtide.notify.sending._now", lambda: moment)

    monkeypatch.setattr("revtide.notify.sending._sleep_until", sleep)
    settings = embedded.settings(at="8:00", notify_url=f"{webhook.url} {mailbox.url}")
    webhook.refusals = ATTEMPTS
    with pytest.raises(EOFError):
        complete(Notifier(settings, readers_of(settings, "bob")).keep_looking())
    assert ([numbers(post["message"]) for post in webhook.posts], len(mailbox)) == ([[2, 1]], 1)


def test_time_of_day_keeps_to_the_local_clock_across_summer_time(monkeypatch):
    def after(day, hour, interval=None):
        moment = next_look(
            datetime(2024, 3, day, hour, tzinfo=UTC), [time_of_day(8), time_of_day(17)], interval
        )
        return f"{moment.astimezone(UTC):%d %H}"

    with monkeypatch.context() as patched:
        patched.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        found = [after(30, 6), after(30, 7), after(30, 16), after(30, 16, 3600)]
    time.tzset()
    assert found == ["30 07", "30 16", "31 06", "30 17"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--at", "8pm"], "write 08:00"),
        (["--interval", "5"], "write 30m"),
        (["json://a/s3cret"], "is a secret"),
        (["--everyone"], "needs lines such as"),
        (["bob", "--everyone"], "not both"),
    ],
)
def test_a_mistake_is_named(cli, arguments, named):
    with pytest.raises(RevtideError, match=named):
        cli("notify", *arguments)
