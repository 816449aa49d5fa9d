"""How long ``/healthz`` waits while many event streams are opened at once."""

import socket
import statistics
import time
from contextlib import ExitStack

from bench.clients import serving
from bench.results import BenchError, Figure

STREAMS = 220
_REQUEST = b"GET /api/v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n"


async def measure(run, release):
    corpus = run.history(run.options.embedded_events)
    store, pulls = await run.loaded(release, "embedded", corpus), corpus.totals["revtide"]["pull-requests"]
    with serving(store, corpus.as_of, len(pulls)) as (_, connection), ExitStack() as streams:
        usual = statistics.median(_waits(connection, 1))
        opened = [
            streams.enter_context(socket.create_connection((connection.host, connection.port)))
            for _ in range(STREAMS)
        ]
        for stream in opened:
            stream.sendall(_REQUEST)
        longest = max(_waits(connection, 4))
        answered = sum(stream.recv(12).endswith(b"200") for stream in opened)
    yield Figure("streams that were let in", answered, own=False)
    yield Figure("/healthz: usual", usual * 1000, "ms")
    yield Figure("/healthz: longest", longest * 1000, "ms")
    yield Figure("/healthz: longest against usual", longest / usual, "times", at_most=10)


def _waits(connection, seconds):
    """Each on a new connection, as a probe would make."""
    end = time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        connection.request("GET", "/healthz")
        if connection.getresponse().status not in (200, 503):
            raise BenchError("/healthz did not answer")
        connection.close()
        yield time.monotonic() - began
        time.sleep(0.02)
