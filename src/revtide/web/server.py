"""Runs the web application, and follows the store, until told to stop."""

import asyncio
import errno
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from typing import Any

import uvicorn

from revtide.health import HealthWatch
from revtide.health.report import FeedReport
from revtide.runners import follow_store, open_reader
from revtide.settings import Settings
from revtide.support.errors import RevtideError
from revtide.web.access import read_token
from revtide.web.admission import Admission
from revtide.web.app import build_app
from revtide.web.following import Following

DEFAULT_PORT = 8080
_ANNOUNCE_SECONDS = 1
_GRACE_SECONDS = 1
"""For a client that has stopped reading."""


class _Server(uvicorn.Server):
    _admitting: asyncio.Task[None] | None = None

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command owns the signals: uvicorn would raise them again, and so exit non-zero."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if sys.platform == "win32" or not sockets:  # Its event loop cannot watch a socket without reading it.
            await super().startup(sockets)
            return
        await super().startup([])
        known: dict[str, Any] = {"config": self.config, "server_state": self.server_state, "app_state": {}}
        admission = Admission(sockets[0], lambda: self.config.http_protocol_class(**known))
        self._admitting = asyncio.create_task(admission.run())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._admitting:
            self._admitting.cancel()
            await asyncio.wait([self._admitting])
        await super().shutdown(sockets)


def listen(settings: Settings) -> socket.socket:
    """Take the port, unless that would open the data to other machines with no token."""
    read_token(settings)
    host, port = settings.host.strip("[]"), DEFAULT_PORT if settings.port is None else settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        hint = "; choose another with --port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else ""
        raise RevtideError(f"cannot listen on {host}, port {port}: {reason}{hint}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


async def serve_until(
    stop: asyncio.Event,
    settings: Settings,
    listener: socket.socket,
    announce: Callable[[], None],
    own_feeds: Callable[[], Sequence[FeedReport]] = list,
) -> None:
    """``announce`` is called once the store has answered or proved slow, so a mistake is the only output."""
    async with AsyncExitStack() as closing:
        closing.push_async_callback(asyncio.to_thread, (held := ExitStack()).close)  # Closing blocks.
        following = Following(held.enter_context(follow_store(settings)), HealthWatch(settings, own_feeds))
        config = uvicorn.Config(
            build_app(following, settings),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config)
        looking = following.watch.run(lambda: open_reader(settings, live=True), following.announce)
        watching = [asyncio.create_task(following.follow()), asyncio.create_task(looking)]
        serving, stopped = asyncio.create_task(server.serve([listener])), asyncio.create_task(stop.wait())
        for task in watching:
            task.add_done_callback(lambda _: following.close())
        try:
            await following.until(lambda: following.rows_loaded or following.problem, _ANNOUNCE_SECONDS)
            if not following.closed:
                announce()
            await asyncio.wait([*watching, serving, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in watching:
                task.cancel()
            stopped.cancel()
            following.close()
            server.should_exit = True
            await asyncio.wait([*watching, serving])
    for task in (serving, *watching):
        if not task.cancelled():
            task.result()
