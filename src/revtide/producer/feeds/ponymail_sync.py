"""Brings the store level with a list in an archive.

The archive files mail by its Date header, so no high-water mark can tell what is new. Its count of each
month can: recent mails are fetched one by one, and a month whose count is still higher than ours is
downloaded whole. That covers the backfill, late mail and a capped listing alike.

A download gives no permalinks, so a mail is matched to its entry in a listing by a key. A Message-ID can be
missing or used again, so the key is made of it, the mail's time, and its place among those that share both.
"""

import hashlib
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from typing import BinaryIO, Literal, Self

from pydantic import model_validator

from revtide.mail.mbox import split_mbox
from revtide.mail.message import headers_of
from revtide.producer.feeds.handing_over import hand_over
from revtide.producer.feeds.outlet import Cursor, Outlet
from revtide.producer.feeds.ponymail_api import Archive, ListedMail, Listing
from revtide.producer.intake import Outcome, Unreadable, read_mail
from revtide.support.text import counted

log = logging.getLogger(__name__)


RECENT = "lte=2d"
REMEMBER_SECONDS = 3 * 86400
REMEMBER_MAILS = 15_000
"""As many as fit in a cursor."""
ASK_AGAIN_SECONDS = 6 * 3600
"""For a month that stayed short, or that has hidden mail."""


ONE_BY_ONE = 200
"""For more mails than this, one download is lighter on the server."""
DOWNLOADS = 3
_LABEL_LENGTH = 12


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


class ListSync:
    def __init__(self, archive: Archive, address: str, outlet: Outlet, cursor: ArchiveCursor) -> None:
        self._archive, self._address, self._outlet, self._cursor = archive, address, outlet, cursor
        self._aside_until: dict[str, float] = {}
        self._hidden_due = 0.0

    async def catch_up(self, brief: Listing) -> None:
        """``brief`` lists the times of recent mail. If it shows nothing new, nothing more is asked."""
        await self._look_for_unhidden()
        times = Counter(entry.epoch for entry in self._wanted(brief))
        if not self._unequal(brief) and times <= Counter(self._cursor.recent.values()):
            return
        listing = await self._take_recent()
        # A mail that arrives during a request is counted, but not listed.
        if any(month in self._cursor.months for month in self._unequal(listing)):
            listing = await self._take_recent()
        for month in self._unequal(listing):
            await self._take_month(month, listing.counts[month])

    def _wanted(self, listing: Listing) -> list[ListedMail]:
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
            listing = await self._archive.listing(self._address, month, brief=True)
            if listing.counts.get(month, 0) - len(listing.emails) < hidden:
                self._cursor.months.pop(month, None)
                del self._cursor.hidden[month]
        self._hidden_due = time.monotonic() + ASK_AGAIN_SECONDS

    async def _take_recent(self) -> Listing:
        listing = await self._archive.listing(self._address, RECENT)
        months, recent = self._cursor.months, self._cursor.recent
        # A month that has never been downloaded is about to be.
        listed = _keyed(entry for entry in self._wanted(listing) if _month(entry.epoch) in months)
        new = _lacking(listed, recent)
        if len(new) > ONE_BY_ONE:
            for entry in new.values():
                months.pop(_month(entry.epoch), None)
        else:
            for key, entry in new.items():
                raw = await _fetch(self._archive, self._outlet, entry)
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
        taker, cursor = _MonthTaker(self._archive, self._address, self._outlet, month), self._cursor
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


class _MonthTaker:
    """Takes one month, and tells mail that a download has lost from mail that the archive hides."""

    def __init__(self, archive: Archive, address: str, outlet: Outlet, month: str) -> None:
        self._archive, self._address, self._outlet, self._month = archive, address, outlet, month
        self.keys: dict[str, int] = {}
        """The time of each mail that is accounted for."""
        self._taken: set[bytes] = set()
        self._withheld: set[str] = set()
        self._largest_download = 0

    @property
    def count(self) -> int:
        """The mails that are accounted for."""
        return max(len(self._taken), self._largest_download) + len(self._withheld)

    async def take(self, expected: int) -> bool:
        """Whether all that the archive shows has been taken. Its count, ``expected``, includes hidden mail.

        A download can lack mail and still end well, and a listing can be cut at an unstated cap. So a short
        download is believed only if it lacks no known mail, and the listing or the download before agrees.
        """
        before: set[bytes] | None = None
        for attempt in range(1, DOWNLOADS + 1):
            downloaded = await self._download()
            if self.count >= expected:
                return True
            listed = _keyed((await self._archive.listing(self._address, self._month)).emails)
            if len(missing := _lacking(listed, self.keys)) > ONE_BY_ONE and attempt < DOWNLOADS:
                continue
            await self._fetch(missing)
            if self.count >= expected:
                return True
            if downloaded == self._taken and (len(listed) == self.count or downloaded == before):
                return True
            before = downloaded
        return False

    async def _download(self) -> set[bytes]:
        """Take the mails that have not been taken yet. Gives the digests of all that the download held."""
        downloaded: set[bytes] = set()
        seen: Counter[str] = Counter()

        def outcomes(spool: BinaryIO) -> Iterator[Outcome]:
            for number, (_, raw) in enumerate(split_mbox(spool), 1):
                self._largest_download = max(self._largest_download, number)
                if identity := _identify(raw):
                    self.keys[_next_key(*identity, seen)] = identity[1]
                downloaded.add(digest := _digest(raw))
                if digest not in self._taken:
                    yield from read_mail(raw, f"{self._outlet.name}, {self._month}, mail {number}")

        self._outlet.raise_if_stopped()
        with tempfile.TemporaryFile(prefix="revtide-") as spool:
            await self._archive.spool(self._address, self._month, spool)
            spool.seek(0)
            await hand_over(outcomes(spool), self._outlet)
        self._taken |= downloaded
        return downloaded

    async def _fetch(self, entries: Mapping[str, ListedMail]) -> None:
        for key, entry in entries.items():
            if (raw := await _fetch(self._archive, self._outlet, entry)) is None:
                self._withheld.add(entry.permalink)
            elif (digest := _digest(raw)) not in self._taken:
                await self._outlet.take(read_mail(raw, f"{self._outlet.name}, mail {entry.permalink}"))
                self._taken.add(digest)
            self.keys[key] = entry.epoch


async def _fetch(archive: Archive, outlet: Outlet, entry: ListedMail) -> bytes | None:
    outlet.raise_if_stopped()
    if (raw := await archive.source(entry.permalink)) is None:
        log.warning("%s: the archive lists mail %s but withholds it", outlet.name, entry.permalink)
    return raw


def _keyed(entries: Iterable[ListedMail]) -> dict[str, ListedMail]:
    seen: Counter[str] = Counter()
    return {_next_key(entry.message_id or "", entry.epoch, seen): entry for entry in entries}


def _lacking(listed: Mapping[str, ListedMail], known: Container[str]) -> dict[str, ListedMail]:
    """Mails that share a Message-ID and a time cannot be told apart, so if one is lacking, all are."""
    labels = {key[:_LABEL_LENGTH] for key in listed if key not in known}
    return {key: entry for key, entry in listed.items() if key[:_LABEL_LENGTH] in labels}


def _next_key(message_id: str, epoch: int, seen: Counter[str]) -> str:
    text = f"{epoch} {''.join(message_id.split()).strip('<>')}"
    label = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_LABEL_LENGTH]
    seen[label] += 1
    return label if seen[label] == 1 else f"{label}-{seen[label]}"


def _identify(raw: bytes) -> tuple[str, int] | None:
    """A mail's Message-ID and time. None if only the archive knows where it filed the mail."""
    headers = headers_of(raw)
    try:
        stated = parsedate_tz(str(headers["Date"])) or parsedate_tz(str(headers["Archived-At"]))
        epoch = mktime_tz(stated)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return str(headers["Message-ID"] or ""), epoch


def _digest(raw: bytes) -> bytes:
    """The same for a mail in a download as for that mail fetched alone."""
    return hashlib.sha256((raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw).strip()).digest()
