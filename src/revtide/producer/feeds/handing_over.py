"""Takes what a blocking reader gives to the outlet, in batches. Every feed's bulk goes this way."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext

from revtide.model.rejected import Rejected
from revtide.producer.feeds.outlet import Cursor, Outlet, StoppedError
from revtide.producer.intake import Outcome, Parsed
from revtide.producer.intake.parallel import Parsing
from revtide.support.waiting import in_thread

BATCH_EVENTS = 4000
"""An event's text is cut, so this bounds their bytes too. A mail without events counts as one."""
BATCH_BYTES = 8 * 1024 * 1024
"""Of rejected mail, and of mail that a helper is parsing."""
BATCH_SECONDS = 2
"""So that what a slow or stalled source has given is stored, and a stop is noticed."""

READ_AT_ONCE_BYTES = 256 * 1024
"""Below this, reading one input is quicker than the way to a thread and back."""

Item = Outcome | Cursor | Parsing


async def hand_over(items: Iterator[Item], outlet: Outlet, if_stalled: str | None = None) -> None:
    """Run the reader in a thread, one batch ahead of the sink.

    A cursor among the items is saved once all before it is durable. A stop ends it between batches,
    and a reader that fails has what it gave stored first. ``if_stalled`` is for the feed's health,
    where a long wait for the next item is a fault.
    """
    read: deque[Item] = deque()
    abandoned = False

    def fill_a_batch() -> bool:
        """False at the end of the input."""
        events = size = 0
        with outlet.monitor.waiting(if_stalled) if if_stalled else nullcontext(lambda: None) as alive:
            for item in items:
                read.append(item)
                alive()
                events += len(item.records) if isinstance(item, Parsed) else not isinstance(item, Cursor)
                size += _bytes_in(item)
                if events >= BATCH_EVENTS or size >= BATCH_BYTES or abandoned:
                    return True
        return False

    reading = asyncio.ensure_future(in_thread(fill_a_batch))
    try:
        while True:
            done, _ = await asyncio.wait([reading], timeout=BATCH_SECONDS)
            batch = [read.popleft() for _ in range(len(read))]
            if done and (reading.exception() or not reading.result()):
                await _store(batch, outlet)
                reading.result()
                return
            if outlet.stop.is_set():
                await _store(batch, outlet)
                raise StoppedError
            if done:
                reading = asyncio.ensure_future(in_thread(fill_a_batch))
            await _store(batch, outlet)
    finally:
        abandoned = True
        if not reading.cancel():
            reading.exception()  # The sink failed first. The reader will meet its own failure again.


async def read_aside(read: Callable[[], list[Outcome]], size: int) -> list[Outcome]:
    """For one input of so many bytes, which a peer has handed in and which must not hold up other peers."""
    return read() if size < READ_AT_ONCE_BYTES else await in_thread(read)


def _bytes_in(item: Item) -> int:
    return len(item.raw) if isinstance(item, Rejected) else item.size if isinstance(item, Parsing) else 0


async def _store(batch: list[Item], outlet: Outlet) -> None:
    def outcomes() -> list[Outcome]:
        mails = (item for item in batch if not isinstance(item, Cursor))
        return [one for item in mails for one in (item.outcomes() if isinstance(item, Parsing) else [item])]

    waits = any(isinstance(item, Parsing) for item in batch)
    cursor = next((item for item in reversed(batch) if isinstance(item, Cursor)), None)
    await outlet.take(await in_thread(outcomes) if waits else outcomes(), cursor)
