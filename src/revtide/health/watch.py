"""Looks at the store or broker, and keeps the account of health."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime

from revtide.health.account import Health
from revtide.health.judging import Observation, judge
from revtide.health.report import PREFIX, FeedReport, read_report
from revtide.runners import Reader, RunnerStatus
from revtide.settings.health import HealthSettings
from revtide.support.errors import RevtideError

LOOK_SECONDS = 2.0
ANSWER_SECONDS = 15.0
"""How long a look may take before the store or broker counts as hung."""


class Lag:
    """A busy runner is rarely caught up, so this asks whether it has passed where the log once ended."""

    def __init__(self) -> None:
        self._ends: deque[tuple[float, int]] = deque()
        """When the log was seen to end where, for as long as the runner has not got there."""
        self._progress: tuple[int, int | None] | None = None
        self.keeps_up = True
        """Whether the runner has caught up, or has just passed an end that was seen before."""

    @property
    def since(self) -> float | None:
        """When the oldest event that still waits was first seen."""
        return self._ends[0][0] if self._ends else None

    def seconds(self, runner: RunnerStatus, now: float) -> float:
        done = runner.events - runner.events_behind
        before, self._progress = self._progress, (done, runner.handoffs_behind)
        if runner.caught_up:
            self._ends.clear()
            self.keeps_up = True
            return 0
        # Having read the events is not enough if handoffs or the day stand still.
        waiting = len(self._ends)
        while self._ends and self._ends[0][1] <= done and before != self._progress:
            self._ends.popleft()
        self.keeps_up = len(self._ends) < waiting
        if not self._ends or self._ends[-1][1] != runner.events:
            self._ends.append((now, runner.events))
        return round(now - self._ends[0][0], 1)


class HealthWatch:
    """``own_feeds`` gives the reports of this process's feeds, which hold even when the store is down."""

    def __init__(self, limits: HealthSettings, own_feeds: Callable[[], Sequence[FeedReport]] = list) -> None:
        self.health = Health()
        """The latest account."""
        self.runner: RunnerStatus | None = None
        """What that rests on."""
        self._limits, self._own_feeds, self._lag = limits, own_feeds, Lag()

    async def look(self, reader: Reader) -> Health:
        """Bring the account up to date. Raises RevtideError if the store cannot be read."""
        runner = await reader.status()
        stored = [report for text in (await reader.cursors(PREFIX)).values() if (report := read_report(text))]
        lag = self._lag.seconds(runner, time.monotonic())
        return self._judge(Observation(datetime.now(UTC), stored, runner, lag, keeps_up=self._lag.keeps_up))

    async def verdict(self, reader: Reader) -> Health:
        """As ``look``, but if events are waiting, watch until they are done or have waited too long."""
        await self.look(reader)
        since = self._lag.since
        while since is not None and since == self._lag.since and not self.health.problem:
            await asyncio.sleep(LOOK_SECONDS / 4)
            await self.look(reader)
        return self.health

    async def run(
        self,
        connect: Callable[[], AbstractAsyncContextManager[Reader]],
        on_change: Callable[[], object] = lambda: None,
    ) -> None:
        """Look again and again, until cancelled. A store that cannot be read is one more problem.

        ``on_change`` is called after the first look, and whenever the problems or a feed's state change.
        """
        told: object = None

        def tell() -> None:
            nonlocal told
            gist = self.health.problems, [(feed.source, feed.state) for feed in self.health.feeds]
            if gist != told:
                told = gist
                on_change()

        while True:
            try:
                async with asyncio.timeout(ANSWER_SECONDS) as patience, connect() as reader:
                    while True:
                        await self.look(reader)
                        patience.reschedule(asyncio.get_running_loop().time() + LOOK_SECONDS + ANSWER_SECONDS)
                        tell()
                        await asyncio.sleep(LOOK_SECONDS)
            except (RevtideError, OSError) as error:
                reason = str(error) or f"the store or broker has not answered for {ANSWER_SECONDS:g} s"
                self._judge(Observation(datetime.now(UTC), [], store_error=reason))
                tell()
                await asyncio.sleep(LOOK_SECONDS)

    def look_at_own_feeds(self) -> Health:
        """For a process that reads nothing from the store."""
        return self._judge(Observation(datetime.now(UTC), []))

    def _judge(self, found: Observation) -> Health:
        reports = {report.source: report for report in (*found.reports, *self._own_feeds())}
        self.runner = found.runner
        self.health = judge(found._replace(reports=[*reports.values()]), self._limits, self.health)
        return self.health
