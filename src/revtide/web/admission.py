"""Lets new connections in one at a time, so that a probe of ``/healthz`` need not wait for a crowd.

The event loop would take every request that has arrived before it answered any. When a server comes back,
all its streams reconnect at once, and at 2 ms each they held a probe up for half a second.
"""

import asyncio
import socket
from collections import deque
from collections.abc import Callable

_PROBES = (b"GET /healthz", b"HEAD /healthz")
_TURNS_FOR_A_REQUEST = 4
"""Of the event loop, in which the last request to be let in does its share of the work."""


class Admission:
    def __init__(self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol]) -> None:
        self._listener, self._protocol = listener, protocol
        self._loop = asyncio.get_running_loop()
        self._silent: set[socket.socket] = set()
        self._asking: deque[socket.socket] = deque()
        self._someone_asks = asyncio.Event()

    async def run(self) -> None:
        """Until it is cancelled."""
        self._listener.setblocking(False)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._accept())
                tasks.create_task(self._admit())
        finally:
            for connection in (*self._silent, *self._asking):
                self._loop.remove_reader(connection.fileno())
                connection.close()

    async def _accept(self) -> None:
        while True:
            try:
                connection, _ = await self._loop.sock_accept(self._listener)
                while True:
                    self._queue(connection)
                    connection, _ = self._listener.accept()
            except (BlockingIOError, ConnectionError):
                continue
            except OSError:  # Such as too many open files.
                await asyncio.sleep(1)

    def _queue(self, connection: socket.socket) -> None:
        """As soon as it has begun to ask."""
        if connection in self._silent:
            self._silent.remove(connection)
            self._loop.remove_reader(connection.fileno())
        try:
            is_probe = connection.recv(16, socket.MSG_PEEK | socket.MSG_DONTWAIT).startswith(_PROBES)
        except BlockingIOError:
            self._silent.add(connection)
            self._loop.add_reader(connection.fileno(), self._queue, connection)
        except OSError:
            connection.close()
        else:
            (self._asking.appendleft if is_probe else self._asking.append)(connection)
            self._someone_asks.set()

    async def _admit(self) -> None:
        while await self._someone_asks.wait():
            while self._asking:
                connection = self._asking.popleft()
                try:
                    await self._loop.connect_accepted_socket(self._protocol, connection)
                except OSError:
                    connection.close()
                for _ in range(_TURNS_FOR_A_REQUEST):
                    await asyncio.sleep(0)
            self._someone_asks.clear()
