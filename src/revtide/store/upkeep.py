"""What a writer does between mails, for those who use the store's file without revtide."""

import sqlite3
import time
from collections.abc import Callable

from revtide.store import event_view
from revtide.store.database import writing

TICK_SECONDS = 0.5
_BUSY_TICKS = 20
"""After so many without a rest, the view of the events catches up all the same."""
_READERS_MAY_TAKE_SECONDS = 0.5


class Upkeep:
    """Keeps up the view of the events, and moves acknowledged mail from the write-ahead log into the file.

    Neither holds up a mail's acknowledgement. ``check`` may raise to abandon long work.
    """

    def __init__(self, connection: sqlite3.Connection, check: Callable[[], None]) -> None:
        self._connection, self._check = connection, check
        self._changes = self._busy_ticks = 0

    def tick(self) -> None:
        """Call it every ``TICK_SECONDS``, outside any transaction."""
        is_at_rest = self._changes == self._connection.total_changes
        self._busy_ticks = 0 if is_at_rest else (self._busy_ticks + 1) % _BUSY_TICKS
        try:
            if not self._busy_ticks:
                self._list_events()
        finally:
            self._changes = self._connection.total_changes
            if is_at_rest:
                self._checkpoint()

    def finish(self) -> None:
        """Closing does not checkpoint while another process has the store open."""
        try:
            self._list_events()
        finally:
            deadline = time.monotonic() + _READERS_MAY_TAKE_SECONDS
            while not self._checkpoint() and time.monotonic() < deadline:
                time.sleep(0.02)

    def _list_events(self) -> None:
        """It does not wait for another writer, who will do the same."""
        if event_view.is_behind(self._connection):
            with writing(self._connection, lambda _seconds: False):
                event_view.catch_up(self._connection, self._check)

    def _checkpoint(self) -> bool:
        """It holds nobody up, and so leaves in the log what an open snapshot must not see. Is it all done?"""
        is_busy, pages, copied = self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not is_busy and pages == copied
