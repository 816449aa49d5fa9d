"""Synthetic mail, and feeds that run in this process into a sink that can be watched and broken."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from revtide.health.report import PREFIX
from revtide.model.rules import Rules
from revtide.producer.feeds import Feeds
from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from revtide.support.waiting import unless_stopped
from tests.support.mails import notification
from tests.support.processes import PATIENCE, complete, eventually

LIST = "dev@acme.example.org"


async def run_feeds(feeds, sink, stop):
    """Check the sources, then run them into a sink that is already open."""
    await unless_stopped(feeds.check(), stop)
    return await feeds.run(sink, stop)


def comment(number, *, age=timedelta(hours=1), **fields):
    """A comment whose GitHub id is ``number``, so that a test can tell which mails were taken."""
    time = datetime.now(UTC).replace(microsecond=0) - age
    actor = ("alice", "bob", "carol")[number % 3]
    fields = {"number": 1 + number % 4, "actor": actor, "time": time, "comment_id": number} | fields
    return notification("inline_comment", **fields)


def comments(first, last, **fields):
    return [comment(number, **fields) for number in range(first, last + 1)]


def unreadable(number=1):
    """From a notifier, in a format that nobody knows."""
    headers = f"From: GitBox <git@apache.org>\nMessage-ID: <new-{number}@gitbox.example.org>\n"
    return f"{headers}Subject: [PR] A new format (widgets)\n\nSomething happened, number {number}.\n".encode()


class WatchedSink:
    def __init__(self):
        self.events, self.rejected, self.cursors, self.batches = [], [], {}, []
        self.reports = {}
        """The feeds' health, apart from their positions."""
        self.down = False
        self.refusals = 0
        self.gate = threading.Event()
        """While it is closed, a write is under way but not durable."""
        self.gate.set()
        self.writing = 0
        self.rules = Rules()
        self.settled_at = []
        """How many events it had each time that it was asked to publish."""

    async def write(self, events, rejected=(), cursors=None):
        if not events and not rejected and all(name.startswith(PREFIX) for name in cursors):
            self._report(cursors)
            return
        if self.down:
            self.refusals += 1
            raise UnavailableError("the store is down")
        self.writing += 1
        while not self.gate.is_set():
            await asyncio.sleep(0.01)
        self.writing -= 1
        self.batches.append((len(events), len(rejected)))
        self.events += [event.public() for event in events]
        self.rejected += rejected
        self.cursors.update(cursors or {})

    def _report(self, cursors):
        if self.down:
            raise UnavailableError("the store is down")
        self.reports.update(cursors)

    async def amend_rules(self, amended):
        self.rules = amended(self.rules)

    async def settle(self):
        self.settled_at.append(len(self.events))

    async def cursor(self, name):
        return (self.cursors | self.reports).get(name)

    @property
    def taken(self):
        """The numbers of the comments, with any repeats."""
        return sorted(int(event.id.rpartition("/")[2]) for event in self.events)

    def await_exactly(self, last, first=1):
        """Each comment of this range, once."""
        eventually(lambda: set(self.taken) >= set(range(first, last + 1)))
        assert self.taken == list(range(first, last + 1))


def once(sink, *sources, **settings):
    """Read the sources to their end, and give the account."""
    feeds = Feeds(list(map(str, sources)), Settings(**settings), follow=False)
    return complete(run_feeds(feeds, sink, asyncio.Event()))


class Following:
    """Follows the sources for the length of a ``with``; then ``account`` is there."""

    def __init__(self, sink, *sources, **settings):
        self._sink, self.feeds = sink, Feeds(list(map(str, sources)), Settings(**settings), follow=True)
        self._started, self._stop, self._thread = threading.Event(), asyncio.Event(), ThreadPoolExecutor(1)

    async def _run(self):
        self._loop = asyncio.get_running_loop()
        self._started.set()
        return await run_feeds(self.feeds, self._sink, self._stop)

    def __enter__(self):
        self._ending = self._thread.submit(asyncio.run, self._run())
        self._started.wait()
        return self

    def stop(self):
        if not self._stop.is_set() and not self._ending.done():
            self._loop.call_soon_threadsafe(self._stop.set)
            eventually(self._stop.is_set)

    def __exit__(self, *_):
        self.stop()
        self.account = self._ending.result(PATIENCE)
        self._thread.shutdown()
