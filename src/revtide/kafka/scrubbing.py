"""How a producer learns who has been forgotten, without asking the broker before every write.

It sends only what it cleaned under a recent reading of the notes. ``forget`` writes its note, waits for
``TRUSTED_SECONDS``, and only then looks for what must go.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple

from revtide.kafka.coordination import AGREED, DROP_TEXT, FORGOTTEN, SharedState
from revtide.kafka.layout import Layout
from revtide.kafka.tail import Tail, open_tail
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected
from revtide.privacy.scrubber import Scrubber
from revtide.settings import Settings
from revtide.support.errors import RevtideError, UnavailableError

FRESH_SECONDS = 1.0
TRUSTED_SECONDS = 3.0
_LOOK_SECONDS = 0.7


class FreshScrubber(NamedTuple):
    scrubber: Scrubber
    read_at: float
    """When the reading of the notes began."""


class ScrubberWatch:
    def __init__(self, settings: Settings, layout: Layout) -> None:
        self._settings, self._layout = settings, layout
        self._open: tuple[Tail, SharedState] | None = None
        self._latest: FreshScrubber | None = None
        self._read_from: list[bytes | None] | None = None
        self._closing = AsyncExitStack()
        self._reading: asyncio.Task[None] | None = None
        self._looking: asyncio.Task[None] | None = None

    async def fresh(self) -> FreshScrubber:
        asked_at = time.monotonic()
        self._looking = self._looking or asyncio.create_task(self._keep_fresh())
        while self._latest is None or asked_at - self._latest.read_at > FRESH_SECONDS:
            await self._refresh()
        return self._latest

    async def notes(self) -> SharedState:
        """As they are now."""
        await self._refresh()
        assert self._open is not None
        return self._open[1]

    async def confirm(
        self, used: FreshScrubber, events: Sequence[EventRecord], rejected: Sequence[Rejected]
    ) -> None:
        """Call it with what was sent. A slow write may have landed after ``forget`` had looked."""
        if not (events or rejected) or time.monotonic() - used.read_at <= TRUSTED_SECONDS:
            return
        now = (await self.fresh()).scrubber
        if now is used.scrubber:
            return
        if [*now.events(events), *now.rejected(rejected)] != [*events, *rejected]:
            raise UnavailableError(
                "someone was forgotten while mail that names them was on its way to the broker:"
                " run the same `revtide forget` again"
            )

    async def close(self) -> None:
        tasks = [task for task in (self._looking, self._reading) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._closing.aclose()

    async def _keep_fresh(self) -> None:
        """So that live mail does not wait for a reading. A write reports any failure that lasts."""
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(RevtideError):
                await self._refresh()

    async def _refresh(self) -> None:
        """Callers share one reading, so none waits twice for a silent broker."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read_or_disconnect())
        await asyncio.shield(self._reading)

    async def _read_or_disconnect(self) -> None:
        try:
            self._latest = await self._read()
        except RevtideError:
            self._open = None
            await self._closing.aclose()
            raise

    async def _read(self) -> FreshScrubber:
        if self._open is None:
            tail = await self._closing.enter_async_context(open_tail(self._settings))
            self._open = tail, SharedState(tail, self._layout)
        (tail, notes), began = self._open, time.monotonic()
        if any(end < tail.positions[at] for at, end in (await tail.ends(tail.positions)).items()):
            tail.positions.clear()  # The topic was deleted and made again.
        await notes.refresh()
        found = [notes.values.get(name) for name in (FORGOTTEN, AGREED, DROP_TEXT)]
        if self._latest and found == self._read_from:
            return FreshScrubber(self._latest.scrubber, began)
        self._read_from = found
        return FreshScrubber(Scrubber(notes.register, notes.rules, drop_text=notes.drops_text), began)
