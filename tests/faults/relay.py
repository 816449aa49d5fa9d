"""A relay between one client and the test's broker, which can hold a write in mid-air.

That makes "in flight" a fact and not a matter of timing: a held write has been sent and not acknowledged.
"""

import socket
import threading
from contextlib import suppress

from tests.support.processes import eventually
from tools.kafka_broker import HOST

_PRODUCE = b"\0\0"


class Hold:
    """Catches one write to a topic: on its way to the broker or, with ``stored``, its acknowledgement."""

    def __init__(self, topic, *, stored=False, skip=0):
        self._topic, self.stored, self._skip = topic.encode(), stored, skip
        self._caught, self._decided = threading.Event(), threading.Event()
        self._passes = False

    def wait(self):
        eventually(self._caught.is_set)

    def release(self):
        self._passes = True
        self._decided.set()

    def lose(self):
        """The connection breaks, and what was held never arrives."""
        self._decided.set()

    def takes(self, request):
        if request[4:6] != _PRODUCE or self._topic not in request:
            return False
        self._skip -= 1
        return self._skip == -1

    def detain(self):
        self._caught.set()
        self._decided.wait()
        if not self._passes:
            raise ConnectionAbortedError


class Relay:
    """The broker must advertise ``address`` on the listener that ``broker_port`` is set to."""

    def __init__(self):
        self._server = socket.create_server((HOST, 0))
        self.address = f"{HOST}:{self._server.getsockname()[1]}"
        self.broker_port = None
        self._holds = []
        _in_background(self._accept)

    def hold(self, topic, **options):
        self._holds.append(Hold(topic, **options))
        return self._holds[-1]

    def clear(self):
        holds, self._holds = self._holds, []
        for hold in holds:
            hold.lose()

    def close(self):
        self.clear()
        _close(self._server)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                try:
                    self._join(client, socket.create_connection((HOST, self.broker_port)))
                except OSError:
                    client.close()

    def _join(self, client, broker):
        awaited = {}

        def on_request(frame):
            if hold := next((one for one in self._holds if one.takes(frame)), None):
                if hold.stored:
                    awaited[frame[8:12]] = hold  # By its correlation id.
                else:
                    hold.detain()

        def on_response(frame):
            if hold := awaited.pop(frame[4:8], None):
                hold.detain()

        _in_background(_pump, client, broker, on_request)
        _in_background(_pump, broker, client, on_response)


def _pump(source, target, inspect):
    with suppress(OSError), source.makefile("rb") as stream:
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while size := stream.read(4):
            frame = size + stream.read(int.from_bytes(size))
            inspect(frame)
            target.sendall(frame)
    _close(source)
    _close(target)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake a thread that is reading.
    connection.close()


def _in_background(work, *args):
    threading.Thread(target=work, args=args, daemon=True).start()
