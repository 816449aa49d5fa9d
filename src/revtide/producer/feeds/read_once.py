"""Files, folders and standard input, read once. Every feed's bulk goes through ``hand_over``."""

import asyncio
import errno
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from revtide.model.rejected import Rejected
from revtide.producer.feeds.cursors import Cursor
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.intake import Outcome, Parsed, input_size
from revtide.producer.intake.files import Found, split_path, split_stream
from revtide.producer.intake.parallel import parse_in_parallel
from revtide.support.errors import RevtideError
from revtide.support.waiting import in_thread

STANDARD_INPUT = "-"
BATCH_EVENTS = 4000
"""An event's text is cut, so this bounds their bytes too. A mail without events counts as one."""
BATCH_REJECTED_BYTES = 8 * 1024 * 1024
BATCH_SECONDS = 2
"""So that a slow source saves its place often, and notices a stop."""


class _Batch(NamedTuple):
    outcomes: list[Outcome]
    cursor: Cursor | None
    last: bool
    failure: Exception | None = None


async def hand_over(items: Iterator[Outcome | Cursor], outlet: Outlet) -> None:
    """Run a blocking reader in a thread, one batch ahead of the sink.

    A cursor among the items is saved once all before it is durable. A stop ends it between batches,
    and a reader that fails has what it gave stored first.
    """
    batch = await in_thread(lambda: _next_batch(items))
    while not batch.last and not outlet.stop.is_set():
        writing = asyncio.ensure_future(outlet.take(batch.outcomes, batch.cursor))
        try:
            await asyncio.sleep(0)  # Let the write get under way before the parser competes with it.
            batch = await in_thread(lambda: _next_batch(items))
        except asyncio.CancelledError:
            writing.cancel()
            raise
        finally:
            await writing
    await outlet.take(batch.outcomes, batch.cursor)
    if batch.failure:
        raise batch.failure
    if not batch.last:
        raise StoppedError


class StoppedError(Exception):
    """A stop came before the end of the input."""


def _next_batch(items: Iterator[Outcome | Cursor]) -> _Batch:
    outcomes: list[Outcome] = []
    cursor, events, rejected_bytes = None, 0, 0
    deadline = time.monotonic() + BATCH_SECONDS
    try:
        for item in items:
            if isinstance(item, Parsed):
                events += item.count
            elif isinstance(item, Cursor):
                cursor = item
                continue
            else:
                events += 1
                rejected_bytes += len(item.raw) if isinstance(item, Rejected) else 0
            outcomes.append(item)
            if (
                events >= BATCH_EVENTS
                or rejected_bytes >= BATCH_REJECTED_BYTES
                or time.monotonic() > deadline
            ):
                return _Batch(outcomes, cursor, last=False)
    except Exception as error:
        return _Batch(outcomes, cursor, last=True, failure=error)
    return _Batch(outcomes, cursor, last=True)


class Files:
    """All the paths of one command, as one feed: a thousand small files still make large batches."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.name = ", ".join(paths[:3]) + (f" and {len(paths) - 3:,} more" if paths[3:] else "")
        self.advance: Callable[[int], None] | None = None
        """Is told the bytes read, from another thread."""
        self._paths = paths

    def size(self) -> int | None:
        return None if STANDARD_INPUT in self._paths else input_size([Path(path) for path in self._paths])

    async def check(self) -> None:
        """One usable path is enough. The others are named in the account."""
        for path in self._paths:
            if path == STANDARD_INPUT or os.access(path, os.R_OK):
                return
        numbers = {errno.EACCES if os.path.exists(path) else errno.ENOENT for path in self._paths}
        raise RevtideError(", or ".join(map(os.strerror, sorted(numbers))))

    async def run(self, outlet: Outlet) -> None:
        may_stall = any(
            path == STANDARD_INPUT or not (os.path.isfile(path) or os.path.isdir(path))
            for path in self._paths
        )
        await hand_over(parse_in_parallel(self._contents(), may_stall=may_stall), outlet)

    def _contents(self) -> Iterator[Found]:
        for path in self._paths:
            if path == STANDARD_INPUT:
                # Python aborts at exit if a thread is still waiting in sys.stdin itself.
                with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
                    yield from split_stream(stream, "standard input")
            else:
                yield from split_path(Path(path), self.advance)
