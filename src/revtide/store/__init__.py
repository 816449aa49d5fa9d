"""The SQLite store that every reader asks, and the embedded runner, which keeps everything in it."""

from revtide.store.reading import Store
from revtide.store.rows import Query

__all__ = ["Query", "Store"]
