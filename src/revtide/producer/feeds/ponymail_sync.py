"""Brings the store level with a list in an archive.

The archive files mail by its Date header, so no high-water mark can tell what is new. Its count of each
month can: recent mails are fetched one by one, and a month whose count is still higher than ours is
downloaded whole. That covers the backfill, late mail and a capped listing alike.
"""

import logging
import time
from collections import Counter
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import model_validator

from revtide.producer.feeds.cursors import Cursor
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.ponymail_api import Archive, Entry, Listing
from revtide.producer.feeds.ponymail_month import DOWNLOADS, ONE_BY_ONE, MonthTaker, fetch, keyed, lacking
from revtide.producer.intake import Outcome, Unreadable, read_mail
from revtide.support.text import counted

log = logging.getLogger(__name__)

RECENT = "lte=2d"
REMEMBER_SECONDS = 3 * 86400
REMEMBER_MAILS = 15_000
"""As many as fit in a cursor."""
ASK_AGAIN_SECONDS = 6 * 3600
"""For a month that stayed short, or that has hidden mail."""


class ArchiveCursor(Cursor):
    version: Literal[1, 2] = 2  # type: ignore[assignment]
    first: str
    months: dict[str, int] = {}  # noqa: RUF012  (pydantic copies it)
    """How many of the mails that the archive counts in each month are accounted for."""
    hidden: dict[str, int] = {}  # noqa: RUF012
    """How many of those it did not show. An administrator can bring them back without changing the count."""
    recent: dict[str, int] = {}  # noqa: RUF012
    """The time of each recent mail, by its key."""
    gave_events: bool = False

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        """Version 1 knew recent mail by Message-ID alone and may have missed some: take its months again."""
        if self.version == 1:
            for epoch in self.recent.values():
                self.months.pop(_month(epoch), None)
            self.version, self.recent = 2, {}
        return self


class Sync:
    def __init__(self, archive: Archive, outlet: Outlet, cursor: ArchiveCursor) -> None:
        self._archive, self._outlet, self._cursor = archive, outlet, cursor
        self._aside_until: dict[str, float] = {}
        self._hidden_due = 0.0

    async def catch_up(self, glance: Listing) -> None:
        """``glance`` is a brief listing of recent mail. If it shows nothing new, nothing more is asked."""
        await self._look_for_unhidden()
        times = Counter(entry.epoch for entry in self._wanted(glance))
        if not self._unequal(glance) and times <= Counter(self._cursor.recent.values()):
            return
        listing = await self._take_recent()
        # A mail that arrives during a request is counted, but not listed.
        if any(month in self._cursor.months for month in self._unequal(listing)):
            listing = await self._take_recent()
        for month in self._unequal(listing):
            await self._take_month(month, listing.counts[month])

    def _wanted(self, listing: Listing) -> list[Entry]:
        return [entry for entry in listing.emails if _month(entry.epoch) >= self._cursor.first]

    def _unequal(self, listing: Listing) -> list[str]:
        months, first, now = self._cursor.months, self._cursor.first, time.monotonic()
        return sorted(
            month
            for month, count in listing.counts.items()
            if first <= month and months.get(month) != count and self._aside_until.get(month, now) <= now
        )

    async def _look_for_unhidden(self) -> None:
        if time.monotonic() < self._hidden_due:
            return
        for month, hidden in list(self._cursor.hidden.items()):
            listing = await self._archive.listing(month, brief=True)
            if listing.counts.get(month, 0) - len(listing.emails) < hidden:
                self._cursor.months.pop(month, None)
                del self._cursor.hidden[month]
        self._hidden_due = time.monotonic() + ASK_AGAIN_SECONDS

    async def _take_recent(self) -> Listing:
        listing = await self._archive.listing(RECENT)
        months, recent = self._cursor.months, self._cursor.recent
        # A month that has never been downloaded is about to be.
        listed = keyed(entry for entry in self._wanted(listing) if _month(entry.epoch) in months)
        new = lacking(listed, recent)
        if len(new) > ONE_BY_ONE:
            for entry in new.values():
                months.pop(_month(entry.epoch), None)
        else:
            for key, entry in new.items():
                raw = await fetch(self._archive, self._outlet, entry)
                months[_month(entry.epoch)] += key not in recent
                recent[key] = entry.epoch
                await self._save(
                    read_mail(raw, f"{self._outlet.name}, mail {entry.permalink}") if raw else []
                )
        # Mail that the archive has deleted must not hide a later arrival.
        counts = listing.counts
        if fewer := {month: counts.get(month, 0) for month in months if counts.get(month, 0) < months[month]}:
            months.update(fewer)
            await self._save([])
        return listing

    async def _take_month(self, month: str, expected: int) -> None:
        taker, cursor = MonthTaker(self._archive, self._outlet, month), self._cursor
        whole = await taker.take(expected)
        cursor.recent.update(taker.keys)
        cursor.months[month] = max(expected, taker.count) if whole else taker.count
        cursor.hidden.pop(month, None)
        self._aside_until.pop(month, None)
        outcomes: list[Outcome] = []
        if not whole:  # Downloading a large month again and again could get the user's address blocked.
            self._aside_until[month] = time.monotonic() + ASK_AGAIN_SECONDS
            reason = f"the archive gave only part of {month}, {DOWNLOADS} times over; it will be asked again"
            outcomes.append(Unreadable(self._outlet.name, reason))
        elif taker.count < expected:
            cursor.hidden[month] = expected - taker.count
            log.info("%s: the archive hides %s of %s", self._outlet.name, cursor.hidden[month], month)
        await self._save(outcomes)
        short = ", ".join(sorted(self._aside_until))
        self._outlet.monitor.lacks(f"the archive gave only part of {short}" if short else None)
        log.info("%s: %s has %s", self._outlet.name, month, counted(taker.count, "mail"))

    async def _save(self, outcomes: list[Outcome]) -> None:
        recent, oldest = self._cursor.recent, time.time() - REMEMBER_SECONDS
        keep = set(sorted(recent, key=recent.__getitem__)[-REMEMBER_MAILS:])
        for key in [key for key, epoch in recent.items() if epoch < oldest or key not in keep]:
            del recent[key]
        self._cursor.gave_events |= self._outlet.parsed_any
        await self._outlet.take(outcomes, self._cursor)


def _month(epoch: int) -> str:
    return f"{datetime.fromtimestamp(min(max(epoch, 0), 2**35), UTC):%Y-%m}"
