"""SQLite blocks, so each sink and each read has a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from revtide.store.database import explained
from revtide.support.errors import UnavailableError

T = TypeVar("T")


class StoreThread:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.stopping = False
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="store")

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._executor.submit(explained(self.path)(work)))

    def check(self) -> None:
        """Long work calls this, so that Ctrl-C does not have to wait for it."""
        if self.stopping:
            raise UnavailableError(f"the store {self.path} was closed")

    async def close(self, last: Callable[[], object]) -> None:
        self.stopping = True
        closed = self._executor.submit(explained(self.path)(last))
        self._executor.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closed))
