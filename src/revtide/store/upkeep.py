"""What a writer does between mails, for those who use the store's file without revtide."""

import sqlite3
import time

TICK_SECONDS = 0.5
_READERS_MAY_TAKE_SECONDS = 0.5


class Upkeep:
    """Until a checkpoint, acknowledged mail is only in the write-ahead log, and a ``cp`` would lack it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._changes = connection, 0

    def tick(self) -> None:
        """Call it every ``TICK_SECONDS``, outside any transaction."""
        is_at_rest = self._changes == self._connection.total_changes
        self._changes = self._connection.total_changes
        if is_at_rest:
            self._checkpoint()

    def finish(self) -> None:
        """Closing does not checkpoint while another process has the store open."""
        deadline = time.monotonic() + _READERS_MAY_TAKE_SECONDS
        while not self._checkpoint() and time.monotonic() < deadline:
            time.sleep(0.02)

    def _checkpoint(self) -> bool:
        """It holds nobody up, and so leaves in the log what an open snapshot must not see. Is it all done?"""
        is_busy, pages, copied = self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not is_busy and pages == copied
