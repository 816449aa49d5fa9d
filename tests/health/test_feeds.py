"""Real feeds, seen only through what they write to the store, as another process sees them."""

import asyncio
import mailbox
from contextlib import asynccontextmanager

import pytest

from revtide.health import HealthWatch
from revtide.runners import RunnerStatus
from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from tests.feeds.harness import LIST, Following, comment, comments, once, unreadable
from tests.support.processes import complete, eventually

pytestmark = pytest.mark.usefixtures("quick_health")


class ReaderOf:
    def __init__(self, sink):
        self.sink, self.hung = sink, False

    async def status(self):
        while self.hung:
            await asyncio.sleep(0.01)
        if self.sink.down:
            raise UnavailableError("the store is down")
        return RunnerStatus(None, 0, 0, True, 0)

    async def cursors(self, prefix):
        return {name: text for name, text in self.sink.reports.copy().items() if name.startswith(prefix)}


def health(sink):
    return complete(HealthWatch(Settings()).look(ReaderOf(sink)))


def states(sink):
    return [feed.state for feed in health(sink).feeds]


def problem(sink):
    return eventually(lambda: health(sink).problem)


def following(sink, archive):
    return Following(sink, LIST, archive_url=archive.url, poll_seconds=0.05)


def test_archive_that_answers_503_is_a_problem_until_it_is_back(sink, archive):
    archive.add(LIST, *comments(1, 2))
    with following(sink, archive):
        eventually(lambda: states(sink) == ["ok"] and health(sink).feeds[0].parsed == 2)
        archive.status = 503
        assert "answered 503" in problem(sink)
        (feed,) = health(sink).feeds
        assert feed.last_mail <= feed.reported_at > feed.last_success
        archive.status = 200
        eventually(lambda: health(sink).problem is None)
    assert (states(sink), health(sink).problem) == (["stopped"], None)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_archive_that_hangs_is_a_problem_long_before_the_request_ends(
    sink, archive, monkeypatch, from_the_start
):
    monkeypatch.setattr("revtide.health.monitor.SLOW_ANSWER_SECONDS", 0.1)
    monkeypatch.setattr("revtide.producer.feeds.running.CHECK_SECONDS", 0.1)
    if from_the_start:
        archive.answering.clear()
    with following(sink, archive):
        eventually(lambda: from_the_start or states(sink) == ["ok"])
        archive.answering.clear()
        eventually(lambda: f"{archive.url} does not answer" in problem(sink))
        archive.answering.set()
        eventually(lambda: states(sink) == ["ok"])


def test_rejected_mail_is_a_problem_through_a_restart_until_mail_is_read_again(sink, tmp_path):
    box = mailbox.Maildir(tmp_path / "box")
    for number in range(3):
        box.add(unreadable(number))
    with Following(sink, tmp_path / "box"):
        assert "3 of the last 3 notifications" in problem(sink)
    with Following(sink, tmp_path / "box"):
        assert "3 of the last 3 notifications" in problem(sink)
        for mail in comments(1, 10):
            box.add(mail)
        eventually(lambda: health(sink).problem is None)


def test_single_reading_leaves_one_finished_report_whatever_it_read(sink, tmp_path):
    for number in (1, 2):
        (tmp_path / f"{number}.eml").write_bytes(comment(number))
        once(sink, tmp_path / f"{number}.eml")
    assert [(feed.source, feed.state) for feed in health(sink).feeds] == [("revtide ingest", "finished")]


def test_own_feeds_tell_of_a_store_that_refuses_writes_before_any_mail_comes(sink, tmp_path):
    with Following(sink, tmp_path / "box") as running:
        watch = HealthWatch(Settings(), running.feeds.reports)
        sink.down = True
        assert "the store is down" in eventually(lambda: watch.look_at_own_feeds().problem)
        sink.down = False
        eventually(lambda: watch.look_at_own_feeds().problem is None)


def test_watch_tells_of_a_store_that_is_down_or_hangs_and_recovers_by_itself(sink, monkeypatch):
    monkeypatch.setattr("revtide.health.watch.ANSWER_SECONDS", 0.2)
    watch, reader = HealthWatch(Settings()), ReaderOf(sink)

    @asynccontextmanager
    async def connect():
        yield reader

    async def scenario():
        told = asyncio.Queue()
        watching = asyncio.create_task(watch.run(connect, lambda: told.put_nowait(watch.health.problem)))
        for sink.down, reader.hung, expected in [
            (False, False, None),
            (True, False, "The store is down."),
            (False, True, "The store or broker has not answered for 0.2 s."),
            (False, False, None),
        ]:
            while await told.get() != expected:
                pass
        watching.cancel()
        return watch.health

    assert complete(scenario()).problems == []
