import gzip
import json
import subprocess
import sys
import urllib.request

import pytest

from revtide.model.rejected import Rejected
from revtide.producer.intake import read_mail
from revtide.runners import open_sink
from tests.feeds.harness import LIST, comment, comments, unreadable
from tests.feeds.servers import listening
from tests.support.broker import free_port
from tests.support.mails import mbox
from tests.support.processes import complete, eventually, fetch, revtide


def review_comments(runner):
    return sum(row["review_comments"] for row in runner.rows("reviewers").values())


def test_files_and_standard_input_give_the_account_and_the_summary(embedded, tmp_path):
    (tmp_path / "a, b.mbox").write_bytes(mbox(comments(1, 3)))
    done = embedded.run("ingest", tmp_path / "a, b.mbox", "-", stdin=mbox(comments(3, 5)))
    assert "6 events" in done.stderr
    assert "alice" in done.stdout
    assert review_comments(embedded) == 5


def test_list_with_nothing_new_is_not_said_to_hold_no_notifications(command, embedded, archive):
    archive.add(LIST, comment(1))
    first, second = (command(embedded, "ingest", LIST, "--archive-url", archive.url) for _ in range(2))
    assert first.stderr.startswith("1 mail: 1 parsed")
    assert second.stderr.splitlines()[0] == "No new mail."


def test_unreadable_inputs_among_others_are_named_and_the_rest_is_stored(command, embedded, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(mbox([comment(9)]))[:40])
    (tmp_path / "good.mbox").write_bytes(mbox(comments(1, 2)))
    done = command(
        embedded, "ingest", *(tmp_path / name for name in ("cut.gz", "gone", "good.mbox")), check=False
    )
    assert (done.returncode, "cut.gz" in done.stderr, "gone" in done.stderr) == (1, True, True)
    assert review_comments(embedded) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a source"),
        (["missing.mbox"], "missing.mbox: No such file"),
        (["--follow", "missing/inbox"], "there is no folder"),
        (["--follow", "dev@acne.example.org"], "did you mean dev@acme.example.org"),
        (["lmtp://127.0.0.1"], "write an LMTP source as"),
        (["dev@acme.example.org", "--since", "March"], "--since: 'March' is not a month"),
    ],
)
def test_mistake_is_one_line_and_leaves_no_store(command, embedded, archive, words, message):
    done = command(embedded, "ingest", *words, "--archive-url", archive.url, check=False)
    assert (done.returncode, done.stderr.count("\n"), embedded.db.exists()) == (1, 1, False)
    assert message in done.stderr


def test_stop_before_the_end_of_the_input_is_no_success(embedded):
    script = (
        "import revtide.producer.feeds.running as r, revtide.__main__ as m; r.GRACE_SECONDS=0.1; m.main()"
    )
    producer = embedded.spawn("ingest", "-", stdin=subprocess.PIPE, program=[sys.executable, "-c", script])
    eventually(embedded.db.exists)
    with producer.stdin:
        assert producer.stop() == 1
    assert "stopped before the end" in producer.err


def test_sources_from_the_config_are_followed_with_a_health_check(embedded, tmp_path):
    (tmp_path / "inbox").write_bytes(mbox(comments(1, 2)))
    port = free_port()
    (tmp_path / "c.toml").write_text(f"[ingest]\nsources = ['{tmp_path}/inbox']\nport = {port}\n")
    producer = embedded.spawn("ingest", "--follow", "--config", tmp_path / "c.toml")
    eventually(lambda: listening(port))
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz") as answer:
        assert json.load(answer) == {"status": "ok"}
    assert f'revtide_feed_up{{source="{tmp_path}/inbox"}} 1.0' in fetch(port, "/metrics")[1]
    eventually(lambda: review_comments(embedded) == 2)
    assert producer.stop() == 0


def test_ingest_with_wait_returns_once_the_rows_are_there(command, kafka):
    kafka.start("now")
    command(kafka, "ingest", "-", "--wait", stdin=mbox(comments(1, 3)))
    assert len(command(kafka, "show", "reviewers", "--format", "jsonl").stdout.splitlines()) == 3


@pytest.mark.parametrize(
    "words",
    [
        ["deliver", "--no-such-flag"],
        ["--db", "x.db", "deliver"],
        ["deliver", "--config", "missing.toml"],
        ["deliver", "--db", "."],
    ],
    ids=" ".join,
)
def test_any_failure_of_deliver_exits_75(words, tmp_path):
    done = revtide(*words, stdin=comment(1), check=False, cwd=tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (75, False)


def test_deliver_exits_75_when_the_install_is_broken(tmp_path):
    script = "import sys; sys.modules['pydantic'] = None; from revtide.__main__ import main; main()"
    done = revtide("deliver", program=[sys.executable, "-c", script], check=False, cwd=tmp_path)
    assert (done.returncode, "pydantic" in done.stderr) == (75, True)


def test_rejected_mail_is_listed_printed_whole_and_read_after_an_upgrade(command, runner):
    async def keep_as_an_older_release_would():
        async with open_sink(runner.settings()) as sink:
            await sink.write([], [Rejected(comment(1), "old \x1b[2J[bold]", "no format knew it")])

    command(runner, "init")
    assert command(runner, "deliver", stdin=unreadable()).stderr == ""
    complete(keep_as_an_older_release_would())
    assert "old \\x1b[2J[bold]" in command(runner, "rejected").stdout
    assert "Tried 2 kept inputs again; 1 still rejected." in command(runner, "rejected", "--retry").stderr
    (left,) = map(json.loads, command(runner, "rejected", "--format", "jsonl").stdout.splitlines())
    assert command(runner, "rejected", left["id"][:8]).stdout == unreadable().decode()
    assert review_comments(runner) == 1


def test_limits_on_senders_do_not_discard_a_retried_record(command, embedded):
    (event,) = read_mail(comment(1), "")[0].records

    async def keep_as_an_older_release_would():
        async with open_sink(embedded.settings()) as sink:
            await sink.write([], [Rejected(event.json(), "the topic", "no such kind", "record")])

    complete(keep_as_an_older_release_would())
    done = command(embedded, "rejected", "--retry", "--allow-senders", "git@apache.org")
    assert "0 still rejected" in done.stderr
    assert review_comments(embedded) == 1


def test_listing_rejected_mail_does_not_touch_the_aggregates(command, embedded):
    command(embedded, "ingest", "-", "--windows", "3d", stdin=mbox([comment(1)]))
    assert command(embedded, "rejected").stderr == "Nothing is rejected.\n"
    shown = command(embedded, "show", "reviewers", "--format", "jsonl").stdout
    assert list(json.loads(shown)["windows"]) == ["3d"]
