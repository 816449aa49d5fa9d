"""Follows an IMAP mailbox. It is opened read-only, so flags on the server stay as they are."""

import logging
import re
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from revtide.mail.limits import MAX_MAIL_BYTES
from revtide.producer.feeds.handing_over import hand_over
from revtide.producer.feeds.outlet import Cursor, Outlet
from revtide.producer.feeds.sources import Context, OutageError, near_names
from revtide.producer.intake import Outcome, read_mail
from revtide.settings import Settings
from revtide.settings.secrets import read_secret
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

TIMEOUT_SECONDS = 60

_URL = re.compile(
    r"(?i)imaps://(?P<user>[^/]+)@(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?(?:/(?P<box>.*))?"
)


class Mailbox(NamedTuple):
    user: str
    host: str
    port: int
    folder: str

    def __str__(self) -> str:
        port = "" if self.port == 993 else f":{self.port}"
        return f"imaps://{self.user}@{self.host}{port}/{self.folder}"


class ImapCursor(Cursor):
    uid_validity: int
    last_uid: int = 0


def feed_for(source: str, context: Context) -> "ImapFeed":
    return ImapFeed(read_url(source), context)


class ImapFeed:
    unit = "mail"

    def __init__(self, mailbox: Mailbox, context: Context) -> None:
        self.name, self._mailbox, self._settings = str(mailbox), mailbox, context.settings

    async def check(self) -> None:
        async with self._connected(nullcontext()) as client:
            await in_thread(partial(self._examine, client))

    async def run(self, outlet: Outlet) -> None:
        cursor = await outlet.cursor(ImapCursor)
        async with self._connected(outlet.monitor.waiting(NO_ANSWER)) as client:
            await self._follow(client, cursor, outlet)

    @asynccontextmanager
    async def _connected(self, logging_in: AbstractContextManager[object]) -> AsyncIterator[IMAPClient]:
        try:
            with logging_in:
                client = await in_thread(partial(_log_in, self._mailbox, self._settings))
            try:
                yield client
            finally:
                _hang_up(client)
        except ssl.SSLCertVerificationError as error:
            raise RevtideError(
                f"the server's certificate is not trusted ({error.verify_message}); "
                "for a private CA, give --imap-ca-file"
            ) from None
        except (IMAPClientError, OSError) as error:
            raise OutageError(f"the connection failed: {getattr(error, 'strerror', None) or error}") from None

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
                await hand_over(self._mails(client, cursor, newest, count), outlet, NO_ANSWER)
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


def read_url(source: str) -> Mailbox:
    """No error repeats the source, which may hold a password."""
    if not source.lower().startswith("imaps:"):
        raise RevtideError("imap:// would send the password unencrypted: use imaps://")
    match = _URL.fullmatch(source)
    if match and ":" in match["user"]:
        raise RevtideError(
            "a password in an imaps:// source shows in process lists: "
            "remove it, and set REVTIDE_IMAP_PASSWORD or --imap-password-file"
        )
    if not match or not 0 < (port := int(match["port"] or 993)) < 65536:
        raise RevtideError("write an IMAP source as imaps://USER@HOST[:PORT]/MAILBOX, with no password")
    folder = unquote(match["box"] or "").strip("/") or "INBOX"
    return Mailbox(unquote(match["user"]), match["host"].lower(), port, folder)


def _log_in(mailbox: Mailbox, settings: Settings) -> IMAPClient:
    """Secrets are read anew each time, as a token lasts about an hour. A token beats a password."""
    token = read_secret(settings.imap_token, settings.imap_token_file)
    secret = token or read_secret(settings.imap_password, settings.imap_password_file)
    if not secret:
        raise RevtideError(
            "no password or token: set REVTIDE_IMAP_PASSWORD or REVTIDE_IMAP_TOKEN, "
            "or give --imap-password-file or --imap-token-file"
        )
    host = mailbox.host.strip("[]")
    client = IMAPClient(host, mailbox.port, ssl_context=_trust(settings), timeout=TIMEOUT_SECONDS)
    try:
        if token:
            client.oauth2_login(mailbox.user, token)
        elif (mailbox.user + secret).isascii():
            client.login(mailbox.user, secret)
        else:
            client.plain_login(mailbox.user, secret)  # LOGIN takes only ASCII.
    except BaseException as error:
        _hang_up(client)
        if not isinstance(error, IMAPClientError):
            raise
        answer = re.sub(r"^b(['\"])(.*)\1$", r"\2", str(error)).replace(secret, "…")
        # The library reports a line that drops during the login as a refusal.
        dropped = not isinstance(error, LoginError) or isinstance(error.__context__, IMAPClientAbortError)
        if dropped or "[UNAVAILABLE]" in answer:
            raise OutageError(f"the login failed: {answer}") from None
        raise RevtideError(f"the server refused the login: {answer}") from None
    return client


def _hang_up(client: IMAPClient) -> None:
    """Without a goodbye, which a dead server would keep waiting."""
    with suppress(OSError):  # Wakes a thread that waits on it, and holds a lock that closing needs.
        socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)
    with suppress(OSError):
        client.shutdown()


def _trust(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.imap_ca_file)
    except OSError as error:
        raise RevtideError(f"cannot use the CA file {settings.imap_ca_file}: {error.strerror}") from None
