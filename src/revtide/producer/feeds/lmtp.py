"""Takes mail from a mail server over LMTP, on TCP or a Unix socket."""

import asyncio
import logging
import os
import re
import socket
from contextlib import suppress
from functools import partial
from typing import AnyStr
from weakref import WeakSet

from aiosmtpd.lmtp import LMTP
from aiosmtpd.smtp import Envelope, Session, syntax

from revtide.mail.limits import MAX_MAIL_BYTES
from revtide.producer.feeds.handing_over import read_aside
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.sources import Context, OutageError, host_and_port
from revtide.producer.intake import read_mail
from revtide.support.errors import RevtideError
from revtide.support.waiting import pause

log = logging.getLogger(__name__)

EXTENSIONS = ("PIPELINING", "ENHANCEDSTATUSCODES")
"""RFC 2033 requires both. aiosmtpd answers queued commands in order, but announces neither."""

_STATUS_CODES = {"500": "5.5.2", "501": "5.5.4", "502": "5.5.1", "503": "5.5.1", "555": "5.5.4"}
_WITHOUT_STATUS_CODE = re.compile(r"(?P<reply>[245][0-9]{2})[ -](?![245]\.[0-9]+\.[0-9]+ )")
_UNIX = re.compile(r"(?i)lmtp(?:\+unix://|:(?://)?unix:|://(?=/))(?P<path>.+)")


def feed_for(source: str, _context: Context) -> "LmtpFeed":
    if source.lower().startswith("lmtp://") and (address := host_and_port(source)):
        return LmtpFeed(source, address)
    if match := _UNIX.fullmatch(source):
        return LmtpFeed(source, match["path"])
    raise RevtideError("write an LMTP source as lmtp://127.0.0.1:2003 or lmtp:///path/to/socket")


class LmtpFeed:
    """It needs no cursor: the mail server keeps each mail until it has had the 250."""

    unit = "mail"

    def __init__(self, name: str, address: tuple[str, int] | str) -> None:
        self.name, self._address = name, address

    async def check(self) -> None:
        self._close(await self._bind(asyncio.Protocol))

    async def run(self, outlet: Outlet) -> None:
        handler = _Handler(outlet)
        server = await self._bind(partial(_Connection, handler))
        try:
            await server.start_serving()
            outlet.working()
            log.info("%s: listening", self.name)
            while await pause(1, outlet.stop):
                if isinstance(self._address, str) and not os.path.exists(self._address):
                    raise OutageError("its socket has been removed, so no mail can reach it")
        finally:
            self._close(server)
        await handler.close()

    async def _bind(self, protocol: "type[asyncio.Protocol] | partial[_Connection]") -> asyncio.Server:
        loop = asyncio.get_running_loop()
        if not isinstance(self._address, str):
            return await loop.create_server(protocol, *self._address, start_serving=False)
        if not os.path.isdir(folder := os.path.dirname(os.path.abspath(self._address))):
            raise RevtideError(f"there is no folder {folder} for its socket")
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            if probe.connect_ex(self._address) == 0:  # asyncio would take the socket from its owner.
                raise RevtideError("another program listens on this socket")
        server = await loop.create_unix_server(protocol, self._address, start_serving=False)
        os.chmod(self._address, 0o666)  # The mail server is another user; the folder says who may connect.
        return server

    def _close(self, server: asyncio.Server) -> None:
        server.close()
        if isinstance(self._address, str):
            with suppress(FileNotFoundError):
                os.unlink(self._address)


class _Handler:
    """Answers for every connection. aiosmtpd calls the ``handle_`` methods."""

    def __init__(self, outlet: Outlet) -> None:
        self.connections: WeakSet[_Connection] = WeakSet()
        self._outlet = outlet

    async def handle_EHLO(
        self, _server: LMTP, session: Session, _envelope: Envelope, client: str, lines: list[str]
    ) -> list[str]:
        session.host_name = client
        return ["\r\n".join([*lines[:-1], *(f"250-{name}" for name in EXTENSIONS), lines[-1]])]

    async def handle_MAIL(
        self, _server: LMTP, _session: Session, envelope: Envelope, address: str, _options: list[str]
    ) -> str:
        if self._outlet.stop.is_set():
            return "421 4.3.2 Shutting down"
        envelope.mail_from = address
        return "250 2.1.0 OK"

    async def handle_RCPT(
        self, _server: LMTP, _session: Session, envelope: Envelope, address: str, _options: list[str]
    ) -> str:
        envelope.rcpt_tos.append(address)
        return "250 2.1.5 OK"

    async def handle_DATA(self, _server: LMTP, _session: Session, envelope: Envelope) -> str:
        raw = (envelope.original_content or b"").replace(b"\r\n", b"\n")
        await self._outlet.offer(await read_aside(partial(read_mail, raw, self._outlet.name), len(raw)))
        self._outlet.working()
        return "250 2.0.0 Stored"

    async def handle_exception(self, error: Exception) -> str:
        """aiosmtpd's own answer is 500, which would bounce the mail."""
        self._outlet.turned_away(error, "answered 451, so the mail server tries again")
        cause = f" ({ascii(str(error))[1:-1][:300]})" if isinstance(error, RevtideError) else ""
        return f"451 4.3.0 Cannot store mail now{cause}; try again later"

    async def close(self) -> None:
        await asyncio.gather(*(connection.finish() for connection in self.connections))


class _Connection(LMTP):
    line_length_limit = MAX_MAIL_BYTES  # GitBox does not wrap its lines.

    def __init__(self, handler: _Handler) -> None:
        super().__init__(
            handler,
            data_size_limit=MAX_MAIL_BYTES,
            enable_SMTPUTF8=True,
            hostname=socket.gethostname(),  # The default asks DNS, for each connection.
            ident="revtide LMTP",
            loop=asyncio.get_running_loop(),
        )
        self._replies = 1
        self._in_data = asyncio.Lock()
        handler.connections.add(self)

    @syntax("DATA")
    async def smtp_DATA(self, arg: str) -> None:
        async with self._in_data:
            try:
                await super().smtp_DATA(arg)
            except ConnectionError:
                raise
            except Exception as error:
                self._set_post_data_state()  # type: ignore[no-untyped-call]
                await self.push(await self.handle_exception(error))

    async def push(self, status: AnyStr) -> None:
        """LMTP answers a mail once for each recipient, whatever the answer; aiosmtpd answers once."""
        line = status if isinstance(status, str) else status.decode()
        if line.startswith(("500 Line too long", "552 ")):
            line = f"552 5.3.4 The limit for a mail is {MAX_MAIL_BYTES} bytes"
        line, replies = _with_status_code(line), self._replies
        self._replies = len(self.envelope.rcpt_tos) if line.startswith("354") and self.envelope else 1
        await super().push("\r\n".join([line] * replies))

    async def finish(self) -> None:
        """Let a mail that is under way have its answer, then hang up."""
        async with self._in_data:
            if self.transport:
                self.transport.close()


def _with_status_code(reply: str) -> str:
    """RFC 2034 exempts only the greeting and the answer to LHLO, which alone has several lines."""
    match = _WITHOUT_STATUS_CODE.match(reply)
    if not match or match["reply"] == "220" or "\r\n" in reply:
        return reply
    return f"{match[0]}{_STATUS_CODES.get(match['reply'], f'{reply[0]}.0.0')} {reply[match.end() :]}"
