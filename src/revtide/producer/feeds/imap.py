"""Follows an IMAP mailbox. It is opened read-only, so flags on the server stay as they are."""

import logging
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from revtide.mail.limits import MAX_MAIL_BYTES
from revtide.producer.feeds.cursors import Cursor
from revtide.producer.feeds.feed import Context, near_names
from revtide.producer.feeds.imap_login import Mailbox, hang_up, log_in, read_url, translated_errors
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.read_once import hand_over
from revtide.producer.intake import Outcome, read_mail
from revtide.support.errors import RevtideError
from revtide.support.waiting import in_thread, pause, unless_stopped

log = logging.getLogger(__name__)

IDLE_SECONDS = 30
"""IMAPClient misses news that shares a packet with the start of IDLE; this bounds the delay."""
FETCH_MAILS = 200
FETCH_BYTES = 8 * 1024 * 1024
SEARCH_MAILS = 50_000
"""The answer to a search is one line, and imaplib refuses a line of over a megabyte."""
NO_ANSWER = "the server does not answer"


class ImapCursor(Cursor):
    uid_validity: int
    last_uid: int = 0


def feed_for(source: str, context: Context) -> "ImapFeed":
    return ImapFeed(read_url(source), context)


class ImapFeed:
    def __init__(self, mailbox: Mailbox, context: Context) -> None:
        self.name, self._mailbox, self._settings = str(mailbox), mailbox, context.settings

    async def check(self) -> None:
        with translated_errors():
            client = await in_thread(partial(log_in, self._mailbox, self._settings))
            try:
                await in_thread(partial(self._examine, client))
            finally:
                _cut(client)

    async def run(self, outlet: Outlet) -> None:
        cursor = await outlet.cursor(ImapCursor)
        with translated_errors():
            with outlet.monitor.waiting(NO_ANSWER):
                client = await in_thread(partial(log_in, self._mailbox, self._settings))
            try:
                await self._follow(client, cursor, outlet)
            finally:
                _cut(client)

    async def _follow(self, client: IMAPClient, cursor: ImapCursor | None, outlet: Outlet) -> None:
        while True:
            with outlet.monitor.waiting(NO_ANSWER):
                validity, newest, count = await in_thread(partial(self._examine, client))
            if cursor and cursor.uid_validity != validity:
                log.warning(
                    "%s: the server renumbered the mailbox (UIDVALIDITY); reading it again", self.name
                )
            if not cursor or cursor.uid_validity != validity:
                cursor = ImapCursor(uid_validity=validity)
            behind = newest > cursor.last_uid
            if behind:
                await hand_over(_watched(self._mails(client, cursor, newest, count), outlet), outlet)
                cursor = ImapCursor(uid_validity=validity, last_uid=newest)
            outlet.working()
            if not outlet.follow or outlet.stop.is_set():
                return
            # IDLE does not announce what came during a fetch, so it starts only from a look that found none.
            if not behind and not await unless_stopped(self._await_news(client, outlet), outlet.stop):
                return

    def _examine(self, client: IMAPClient) -> tuple[int, int, int]:
        """The UIDVALIDITY, a UID that no mail exceeds, and the number of mails."""
        try:
            state = client.select_folder(self._mailbox.folder, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            names = [name for _, _, name in client.list_folders()]
            if self._mailbox.folder in names:
                raise
            raise RevtideError(f"there is no such mailbox{near_names(self._mailbox.folder, names)}") from None
        count = state[b"EXISTS"]
        if b"UIDNEXT" in state:
            return state[b"UIDVALIDITY"], state[b"UIDNEXT"] - 1, count
        return state[b"UIDVALIDITY"], max(client.search(["UID", "*"])) if count else 0, count

    def _mails(
        self, client: IMAPClient, cursor: ImapCursor, newest: int, count: int
    ) -> Iterator[Outcome | Cursor]:
        step = SEARCH_MAILS if count > SEARCH_MAILS else newest
        for first in range(cursor.last_uid + 1, newest + 1, step):
            uids = sorted(client.search(["UID", f"{first}:{min(first + step - 1, newest)}"]))
            for start in range(0, len(uids), FETCH_MAILS):
                for uid, raw in _fetch(client, uids[start : start + FETCH_MAILS]):
                    yield from read_mail(raw.replace(b"\r\n", b"\n"), f"{self.name};UID={uid}")
                    yield ImapCursor(uid_validity=cursor.uid_validity, last_uid=uid)
        yield ImapCursor(uid_validity=cursor.uid_validity, last_uid=newest)

    async def _await_news(self, client: IMAPClient, outlet: Outlet) -> None:
        def idle() -> bool:
            if not client.has_capability("IDLE"):
                return False
            with outlet.monitor.waiting(NO_ANSWER):
                client.idle()
            client.idle_check(min(IDLE_SECONDS, self._settings.poll_seconds))
            with outlet.monitor.waiting(NO_ANSWER):
                client.idle_done()  # Only this call notices that the server has gone.
            return True

        if not await in_thread(idle):
            await pause(self._settings.poll_seconds, outlet.stop)


def _watched(items: Iterator[Outcome | Cursor], outlet: Outlet) -> Iterator[Outcome | Cursor]:
    """Has the feed's health say so if the server hangs between two mails."""
    while True:
        with outlet.monitor.waiting(NO_ANSWER):
            item = next(items, None)
        if item is None:
            return
        yield item


def _fetch(client: IMAPClient, uids: list[int]) -> Iterator[tuple[int, bytes]]:
    """In order, a few megabytes at a time. A mail that was deleted meanwhile is left out."""
    sizes = {uid: parts[b"RFC822.SIZE"] for uid, parts in client.fetch(uids, ["RFC822.SIZE"]).items()}
    groups: list[list[int]] = []
    room = -1
    for uid in sorted(sizes):
        if sizes[uid] > room:
            groups.append([])
            room = FETCH_BYTES
        groups[-1].append(uid)
        room -= sizes[uid]
    for group in groups:
        # With its line ends halved, this much is still over the limit, and so is refused as too large.
        cut = f"<0.{2 * MAX_MAIL_BYTES + 2}>" if sizes[group[0]] > MAX_MAIL_BYTES else ""
        for uid, parts in sorted(client.fetch(group, [f"BODY.PEEK[]{cut}"]).items()):
            if raw := parts.get(b"BODY[]<0>" if cut else b"BODY[]"):
                yield uid, raw


def _cut(client: IMAPClient) -> None:
    """First wake a thread that waits on the connection: it holds a lock that closing needs."""
    with suppress(OSError):
        socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)
    hang_up(client)
