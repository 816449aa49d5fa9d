"""The SQLite store that every reader asks, and the embedded runner, which keeps everything in it."""

from revtide.store.rows import Query
from revtide.store.snapshot import Store

__all__ = ["Query", "Store"]
