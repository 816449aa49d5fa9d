"""Stores and topics that an earlier release itself filled open whole, with no command and no flag."""

import json
import signal
from datetime import date
from pathlib import Path

import pytest

from revtide.model.events import Event
from revtide.model.rules import Rules
from tests.support.mails import mbox, notification
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import PATIENCE, eventually, revtide
from tests.support.publications import Publications
from tests.support.released import RELEASES, killed_at, release, release_python
from tests.support.runners import EmbeddedRunner
from tests.support.traffic import AS_OF, traffic, write_events

EARLY_TOPICS = ("pull-requests", "reviewers", "repositories", "alerts")
CHOSEN = {"stalled_days": 10, "extra_bots": "grace", "overloaded_awaiting": 2}
"""Rules that the user set under the earlier release, and still has."""


def released_client(commit, runner, *topics, **options):
    store = {"db": str(runner.db)} if runner.name == "embedded" else {"broker": runner.address}
    options |= store | ({"prefix": runner.prefix} if runner.name == "kafka" else {})
    script = Path(__file__).with_name("released_client.py")
    done = revtide(script, json.dumps(options), *topics, program=release_python(commit), cwd=runner.folder)
    assert done.stderr == ""
    return json.loads(done.stdout)


def stored_events(runner):
    return [Event.model_validate(value) for _, value in runner.read("events")]


def mbox_offsets(runner):
    cursors = map(json.loads, runner.ask(lambda reader: reader.cursors("")).values())
    return [cursor["offset"] for cursor in cursors if "offset" in cursor]


def follow_to_its_end(runner, path, program=None):
    feed = runner.spawn("ingest", "--follow", path, *runner.day_flags(), program=program)
    eventually(lambda: feed.poll() is not None or mbox_offsets(runner) == [path.stat().st_size], interval=0.2)
    assert feed.stop() == 0


def assert_unfinished(runner):
    status = runner.status()
    assert not status.caught_up
    assert "upgrade is unfinished" in status.unfinished


@pytest.mark.parametrize("commit", RELEASES)
def test_everything_that_it_stored_is_taken_over(commit, runner, tmp_path):
    runner.configure(**CHOSEN, session_seconds=60)  # The old worker keeps its place while it is frozen.
    mails = [notification("comment", number=900, actor=f"writer{n:02}", comment_id=n) for n in range(1, 31)]
    unreadable = (
        notification("inline_comment", number=901).replace(b"/pull/901", b"/pull/x").replace(b"#901", b"")
    )
    (followed := tmp_path / "list.mbox").write_bytes(mbox([*mails[:9], unreadable, *mails[9:]]))
    runner.as_of = AS_OF
    follow_to_its_end(runner, followed, release(commit))
    runner.ingest_with(release(commit), AS_OF, write_events(tmp_path / "events.jsonl", traffic(21, 600)))
    had = released_client(commit, runner, "events", "rejected", *EARLY_TOPICS, group="bot")
    assert all(had.values())
    events, before = list(map(Event.model_validate, had["events"])), Publications(runner)

    assert_unfinished(runner)
    if runner.name == "embedded":
        a_reader_gives_the_new_results_and_writes_nothing(runner, events)
    else:
        the_new_worker_waits_for_the_old_and_refuses_other_rules(commit, runner, before)

    # A feed that began again would take the mail that is changed here, well before its cursor.
    last = notification("comment", number=900, actor="newcomer", comment_id=99)
    with followed.open("r+b") as file:
        changed = file.read().replace(b"writer15", b"intruder") + mbox([last])
        file.seek(0)
        file.write(changed)
    if runner.name == "embedded":
        follow_to_its_end(runner, followed)
        sent = before.assert_only_differences_since()
    else:
        runner.catch_up()
        sent = before.assert_only_differences_since()
        follow_to_its_end(runner, followed)
    assert sent["queue"] > 0

    ((_, news),) = runner.read("events", group="bot")
    assert news["actor"] == "newcomer"
    events.append(Event.model_validate(news))
    rows = runner.all_rows()
    assert_same_rows(rows, expected_rows(events, AS_OF, Rules(**CHOSEN)))
    assert (runner.status().caught_up, runner.status().unfinished) == (True, None)
    assert [part for _, part in runner.read("rejected")] == had["rejected"]
    assert runner.read("rejected", group="bot") == []
    for topic in EARLY_TOPICS:
        resumed = {(topic, key): row for key, row in runner.read(topic, group="bot")}
        assert resumed == {(topic, key): row for name, key, row in before.since() if name == topic}

    runner.stop_workers()
    the_earlier_release_cannot_undo_it(commit, runner, tmp_path / "events.jsonl")


def a_reader_gives_the_new_results_and_writes_nothing(runner, events):
    stored, stranger = runner.db.read_bytes(), EmbeddedRunner(runner.folder)
    stranger.as_of = AS_OF  # It names no rules, so it must find the user's in the store.
    assert_same_rows(stranger.published(), expected_rows(events, AS_OF, Rules(**CHOSEN)))
    assert runner.db.read_bytes() == stored


def the_new_worker_waits_for_the_old_and_refuses_other_rules(commit, runner, before):
    refusal = runner.refusal("worker", "--as-of", AS_OF, "--port", 0, "--silent-days", 5)
    assert "other silent_days:" in refusal
    assert "revtide rebuild" in refusal
    old, leaves_unasked = runner.workers.pop(), commit != "a4e57e3"
    if leaves_unasked:  # It would be gone before the new one could be seen to wait.
        old.send_signal(signal.SIGSTOP)
    new = runner.add_worker()
    eventually(lambda: "waits for 1 other worker" in new.err)
    assert_unfinished(runner)
    assert before.since() == []
    if leaves_unasked:
        old.send_signal(signal.SIGCONT)
        assert old.wait(PATIENCE) == 1
        assert "later revtide" in old.err
    else:
        assert old.stop() == 0


def the_earlier_release_cannot_undo_it(commit, runner, path):
    before = Publications(runner)
    writer = ("ingest", path) if runner.name == "embedded" else ("worker", "--as-of", AS_OF, "--port", 0)
    assert "later revtide" in runner.refusal(*writer, program=release(commit))
    assert before.since() == []


@pytest.mark.slow
@pytest.mark.parametrize("rebuild_cut_short", [False, True], ids=["no-worker-ever-ran", "rebuild-cut-short"])
def test_a_prefix_that_a4e57e3_left_unfinished_opens_whole(kafka, tmp_path, rebuild_cut_short):
    kafka.configure(**CHOSEN)
    path = write_events(tmp_path / "events.jsonl", traffic(27, 200))
    if rebuild_cut_short:
        kafka.ingest_with(release(RELEASES[0]), AS_OF, path)
        kafka.stop_workers()
        doomed = *release_python(RELEASES[0]), *killed_at("revtide.kafka.rebuild:ensure_layout")[1:]
        assert kafka.spawn("rebuild", program=doomed).wait(PATIENCE) == -signal.SIGKILL
    else:
        kafka.run("ingest", path, program=release(RELEASES[0]))
    assert not kafka.status().caught_up
    assert_same_rows(kafka.all_rows(AS_OF), expected_rows(stored_events(kafka), AS_OF, Rules(**CHOSEN)))


MIDWAY = ("revtide.stages.pipeline:Pipeline._pass_on", 3)
"""The rows of the pull requests and the repositories are out, and those of the reviewers are not."""
JOB = "revtide.kafka.recompute"


def upgrade_is_killed_and_goes_on(runner, folder, *moments):
    runner.configure(session_seconds=6)
    path = write_events(folder / "events.jsonl", traffic(22, 400))
    runner.ingest_with(release(RELEASES[-1]), AS_OF, path)
    runner.stop_workers()
    before = Publications(runner)

    for moment in moments:
        command = ("worker", "--port", 0) if runner.name == "kafka" else ("ingest", path)
        doomed = runner.spawn(*command, "--as-of", AS_OF, program=killed_at(*moment))
        assert doomed.wait(PATIENCE) == -signal.SIGKILL
        assert_unfinished(runner)
    told = runner.run("status").stdout
    assert "unfinished" in told
    assert "caught up" not in told

    if runner.name == "embedded":
        runner.run("ingest", path, "--as-of", AS_OF)
    assert_same_rows(runner.all_rows(), expected_rows(stored_events(runner), AS_OF, Rules()))
    assert runner.status().caught_up
    before.assert_only_differences_since()


def test_an_upgrade_that_is_killed_says_so_and_goes_on_at_the_next_start(embedded, tmp_path):
    upgrade_is_killed_and_goes_on(embedded, tmp_path, MIDWAY)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_an_upgrade_on_kafka_survives_a_kill_at_each_of_its_steps(kafka, tmp_path):
    steps = ("delete_derived_topics", "begin_empty_topics", "_Recomputation._read_events")
    last_steps = ("_Recomputation._write_changelogs", "remove_records", "AgreedRecipe.of")
    upgrade_is_killed_and_goes_on(
        kafka,
        tmp_path,
        *[(f"{JOB}:{step}",) for step in steps],
        MIDWAY,
        *[(f"{JOB}:{step}",) for step in last_steps],
    )


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_real_projects_history_is_there_after_the_upgrade(runner, shared_data, tmp_path):
    archive, day = shared_data / "histories" / "secp256k1.mbox.xz", date(2026, 12, 1)
    runner.ingest_with(release(RELEASES[-1]), day, archive)
    runner.stop_workers()
    fresh = EmbeddedRunner(tmp_path / "fresh")
    fresh.run("ingest", archive)

    months = runner.show("history")
    assert [row["period"] for row in months] == [
        f"{year}-{month:02}" for year in range(2014, 2027) for month in range(1, 13)
    ][2:]
    assert months == fresh.show("history", as_of=day)
    events = stored_events(fresh)
    assert len(events) == 15_696
    assert_same_rows(runner.all_rows(), expected_rows(events, day, Rules()))
