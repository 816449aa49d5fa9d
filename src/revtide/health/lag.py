"""Tells how long events have been waiting, from a series of the runner's counts."""

from collections import deque

from revtide.runners import RunnerStatus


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
