"""Takes one month of a list, and tells mail that a download has lost from mail that the archive hides.

A download gives no permalinks, so a mail is matched to its entry in a listing by a key. A Message-ID can be
missing or used again, so the key is made of it, the mail's time, and its place among those that share both.
"""

import hashlib
import logging
import tempfile
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import BinaryIO

from revtide.mail.mbox import split_mbox
from revtide.producer.feeds.headers import headers_of
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.ponymail_api import Archive, Entry
from revtide.producer.feeds.read_once import StoppedError, hand_over
from revtide.producer.intake import Outcome, read_mail
from revtide.producer.intake.mails import read_mails

log = logging.getLogger(__name__)

ONE_BY_ONE = 200
"""For more mails than this, one download is lighter on the server."""
DOWNLOADS = 3
_LABEL_LENGTH = 12


class MonthTaker:
    def __init__(self, archive: Archive, outlet: Outlet, month: str) -> None:
        self._archive, self._outlet, self._month = archive, outlet, month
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
            listed = keyed((await self._archive.listing(self._month)).emails)
            if len(missing := lacking(listed, self.keys)) > ONE_BY_ONE and attempt < DOWNLOADS:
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
                    yield from read_mails(
                        [(raw, f"{self._outlet.name}, {self._month}, mail {number}")], packed=True
                    )

        _go_on(self._outlet)
        with tempfile.TemporaryFile(prefix="revtide-") as spool:
            await self._archive.spool(self._month, spool)
            spool.seek(0)
            await hand_over(outcomes(spool), self._outlet)
        self._taken |= downloaded
        return downloaded

    async def _fetch(self, entries: Mapping[str, Entry]) -> None:
        for key, entry in entries.items():
            if (raw := await fetch(self._archive, self._outlet, entry)) is None:
                self._withheld.add(entry.permalink)
            elif (digest := _digest(raw)) not in self._taken:
                await self._outlet.take(read_mail(raw, f"{self._outlet.name}, mail {entry.permalink}"))
                self._taken.add(digest)
            self.keys[key] = entry.epoch


async def fetch(archive: Archive, outlet: Outlet, entry: Entry) -> bytes | None:
    _go_on(outlet)
    if (raw := await archive.source(entry.permalink)) is None:
        log.warning("%s: the archive lists mail %s but withholds it", outlet.name, entry.permalink)
    return raw


def keyed(entries: Iterable[Entry]) -> dict[str, Entry]:
    seen: Counter[str] = Counter()
    return {_next_key(entry.message_id or "", entry.epoch, seen): entry for entry in entries}


def lacking(listed: Mapping[str, Entry], known: Container[str]) -> dict[str, Entry]:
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


def _go_on(outlet: Outlet) -> None:
    if outlet.stop.is_set():
        raise StoppedError
