"""A worker that may have lost its partitions must write nothing more.

It checks its lease before each request. That cannot stop a request that is already on its way, so the broker
does: the workers' topics refuse a record whose timestamp is over ``WRITE_SECONDS`` old, and a worker dates
each record so that it is too old by the time the lease has run out.
"""

import logging
import os
import time
from collections.abc import Callable
from typing import NoReturn

REBALANCE_SECONDS = 60
WRITE_SECONDS = 12
"""Under the default session this leaves a record its true time."""

logger = logging.getLogger(__name__)


def halt(reason: str) -> NoReturn:
    """From any thread, and at once: an orderly stop would flush what must not be sent."""
    logger.error("the worker is stopping: %s", reason)
    os._exit(1)


def elapsed() -> float:
    """Unlike the monotonic clock on Linux, this one runs on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()


class Lease:
    """Runs out a little before the group could hand this worker's partitions to another."""

    def __init__(
        self, session_seconds: float, now: Callable[[], float] = elapsed, end: Callable[[str], None] = halt
    ) -> None:
        self.now, self._end = now, end
        self.group_options = {
            "session_timeout_ms": int(session_seconds * 1000),
            "heartbeat_interval_ms": int(session_seconds * 100),
            "rebalance_timeout_ms": REBALANCE_SECONDS * 1000,
            "request_timeout_ms": (REBALANCE_SECONDS + 5) * 1000,
            "max_poll_interval_ms": 2**31 - 1,  # A spare worker never polls, and must stay in the group.
        }
        """For the consumer whose membership it stands for."""
        self._term = session_seconds - 1
        self._joining_term = REBALANCE_SECONDS + session_seconds
        self._vouched_at, self._joining = now(), True

    @property
    def expiry(self) -> float:
        return self._vouched_at + self._term

    def vouched(self, at: float) -> None:
        """The group counted this worker as a member at that time, or later."""
        self.watch()
        self._vouched_at = max(self._vouched_at, at)

    def joining(self, joining: bool) -> None:
        """No heartbeats go out while the group re-forms, and no records either."""
        self._joining = joining

    def watch(self) -> None:
        self._require(self._joining_term if self._joining else self._term)

    def check_before_sending(self) -> None:
        self._require(self._term)

    def _require(self, term: float) -> None:
        if (silence := self.now() - self._vouched_at) > term:
            self._end(
                f"after {silence:.0f} seconds out of touch with the broker, it may have lost its partitions"
            )


class BrokerClock:
    """Dates records by the broker's clock, since that is the one by which they expire."""

    def __init__(self, lease: Lease | None = None) -> None:
        self._lease, self._ahead, self._is_set = lease, time.time() - elapsed(), False

    def set(self, milliseconds: int, asked_at: float) -> None:
        """From the time at which the broker appended a record. A slow answer would set it back."""
        if not self._is_set or elapsed() - asked_at < 0.5:
            self._ahead, self._is_set = milliseconds / 1000 - elapsed(), True

    def timestamp(self) -> int:
        now = min(elapsed(), self._lease.expiry - WRITE_SECONDS) if self._lease else elapsed()
        return round((now + self._ahead) * 1000)
