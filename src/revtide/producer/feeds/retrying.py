"""Parses kept input again, as after an upgrade."""

import asyncio
from collections.abc import Sequence

from revtide.model.rejected import Rejected
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.intake import Account, read_again
from revtide.runners import Sink
from revtide.settings import Settings

BATCH = 500


async def retry(kept: Sequence[Rejected], settings: Settings, sink: Sink) -> tuple[Account, int]:
    """The account, and how many inputs stay rejected. None leaves the list before its events are safe."""
    account, left = Account(), sum(one.is_withheld for one in kept)
    kept = [one for one in kept if not one.is_withheld]
    outlet = Outlet("kept mail", settings, sink, account, asyncio.Event(), follow=False)
    for start in range(0, len(kept), BATCH):
        batch = kept[start : start + BATCH]
        outcomes = [outcome for one in batch for outcome in read_again(one)]
        await outlet.take(outcomes)
        still = {outcome.id for outcome in outcomes if isinstance(outcome, Rejected)}
        await sink.resolve([one.id for one in batch if one.id not in still])
        left += sum(one.id in still for one in batch)
    return account, left
