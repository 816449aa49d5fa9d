"""`revtide status`, on both runners."""

import csv
import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from revtide.cli.deliver import _deliver
from revtide.health import HealthWatch
from revtide.producer.intake import read_mail
from revtide.runners import open_reader, open_sink
from tests.feeds.harness import LIST, comment, unreadable
from tests.health.findings import report
from tests.support.broker import free_port
from tests.support.processes import complete, eventually, fetch

RELEASED = {"as_of", "events", "events_behind", "caught_up", "rejected"}
RELEASED_ON_KAFKA = {"workers", "rebalancing", "partitions", "handoffs_behind"}


def health(runner, **limits):
    async def look():
        async with open_reader(runner.settings()) as reader:
            return await HealthWatch(runner.settings(**limits)).verdict(reader)

    return complete(look())


def store(runner, feed):
    async def write():
        async with open_sink(runner.settings()) as sink:
            await sink.write([], cursors={feed.cursor_name: feed.model_dump_json()})

    complete(write())


def deliver(runner, mail):
    runner.write([])
    complete(_deliver(mail, runner.settings()))


def test_check_passes_when_all_is_well_and_fails_with_the_cause(command, runner):
    deliver(runner, comment(1))
    if runner.name == "kafka":
        done = command(runner, "status", "--check", check=False)
        assert (done.returncode, done.stderr.startswith("revtide: No worker is running")) == (1, True)
    runner.catch_up("now")
    fields = json.loads(command(runner, "status", "--check", "--format", "jsonl").stdout)
    assert (fields["problem"], fields["events"], fields["caught_up"]) == (None, 1, True)
    assert RELEASED | (RELEASED_ON_KAFKA if runner.name == "kafka" else set()) <= set(fields)
    assert [(feed["source"], feed["parsed"]) for feed in fields["feeds"]] == [("revtide deliver", 1)]

    store(runner, report(source="\x1b[2Jdead", written_at=datetime.now(UTC) - timedelta(minutes=1)))
    done = command(runner, "status", "--check", check=False)
    assert (done.returncode, "caught up" in done.stdout, "\x1b" in done.stdout) == (1, False, False)
    assert done.stderr.startswith("revtide: The feed of \\x1b[2Jdead has not reported since")


def test_status_without_check_exits_0_and_csv_is_one_row(command, embedded):
    deliver(embedded, comment(1, age=timedelta(hours=3)))
    printed = command(embedded, "status", "--format", "csv", "--max-event-age-hours", 2).stdout
    (row,) = csv.DictReader(printed.splitlines())
    assert (row["events"], "past the limit of 2 h" in row["problem"]) == ("1", True)


def test_deliver_keeps_count_of_rejected_mail_from_one_process_to_the_next(embedded):
    for number in range(3):
        deliver(embedded, unreadable(number))
    assert health(embedded).problem.startswith("3 of the last 3 notifications from revtide deliver")


def test_check_waits_to_see_whether_stored_events_get_aggregated(embedded, quick_health):
    async def judge_before_the_ingest_ends():
        async with open_sink(embedded.settings()) as sink:
            await sink.write(read_mail(comment(1), "test")[0].events)
            return health(embedded, max_lag_seconds=0.1)

    assert complete(judge_before_the_ingest_ends()).problem.startswith("The aggregates are 1 event behind")
    assert health(embedded).problem is None


@pytest.mark.slow
def test_each_fault_of_a_feed_in_another_process_shows_within_30_seconds(runner, archive):
    def within_30_seconds(words):
        started = time.monotonic()
        eventually(lambda: words in (health(runner).problem or "all is well"), interval=0.5)
        print(f"{runner.name}: {words!r} after {time.monotonic() - started:.1f} s")
        assert time.monotonic() - started < 30

    archive.add(LIST, comment(1))
    runner.catch_up("now")
    port = free_port()
    flags = "--follow", LIST, "--archive-url", archive.url, "--poll-seconds", 0.5, "--port", port
    feed = runner.spawn("ingest", *flags)
    eventually(lambda: "revtide_feed_last_mail_timestamp_seconds{" in fetch(port, "/metrics")[1])
    archive.status = 503
    within_30_seconds("answered 503")
    assert fetch(port, "/healthz")[0] == 200
    archive.status = 200
    within_30_seconds("all is well")
    archive.answering.clear()
    within_30_seconds("does not answer")
    archive.answering.set()
    within_30_seconds("all is well")
    feed.end()
    within_30_seconds("has not reported")
    feed = runner.spawn("ingest", *flags)
    within_30_seconds("all is well")
    assert feed.stop() == 0
    assert [feed.state for feed in health(runner).feeds] == ["stopped"]
