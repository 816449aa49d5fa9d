"""Finds events by key in the store itself, so that nothing is copied."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from revtide.store.database import explained, no_store, open_store, snapshot
from revtide.store.log import Log
from revtide.support.errors import UnavailableError

POLL_SECONDS = 0.1


class EmbeddedLookup:
    """Each look has a connection of its own, so it suits any thread and never holds an old file open."""

    def __init__(self, path: Path) -> None:
        self._path, self._end = path, 0
        self._edition: int | None = None
        self._news()

    async def follow(self) -> AsyncGenerator[set[str], None]:
        yield set()
        while (keys := await asyncio.to_thread(self._news)) is not None:
            if keys:
                yield keys
            await asyncio.sleep(POLL_SECONDS)

    def events_of(self, keys: Collection[str]) -> dict[str, list[bytes]]:
        found: dict[str, list[bytes]] = {key: [] for key in keys}
        with self._log() as log:
            if log is None:
                raise UnavailableError(str(no_store(self._path)))
            for key, value in log.events_of(keys):
                found[key].append(value)
        return found

    def close(self) -> None:
        """It holds nothing open."""

    def _news(self) -> set[str] | None:
        """None once the store has been rewritten: erasing ends in a VACUUM, which moves schema_version."""
        with self._log() as log:
            if log is None:
                return set()
            (edition,) = log.connection.execute("PRAGMA schema_version").fetchone()
            known, self._edition = self._edition, edition
            seen, self._end = self._end, log.end()
            if known is None:
                return set()
            if edition != known or self._end < seen:
                return None
            return {key for (key,) in log.connection.execute("SELECT key FROM events WHERE seq > ?", [seen])}

    @contextmanager
    def _log(self) -> Iterator[Log | None]:
        with explained(self._path):
            if store := open_store(self._path):
                with closing(store), snapshot(store):
                    yield Log(store)
            else:
                yield None
