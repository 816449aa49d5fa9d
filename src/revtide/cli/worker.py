"""``revtide worker``"""

import os
import signal
import sys

from revtide.cli.options import KAFKA, RULES, with_settings
from revtide.cli.running import run, stop_signal
from revtide.settings import Settings
from revtide.support.errors import RevtideError


@with_settings(
    "as_of", "data_dir", "port", "host", "session_seconds", *KAFKA, *RULES,
    describe={
        "as_of": "The day on which windows end: YYYY-MM-DD, or now (the default).",
        "port": "Serve /healthz, /readyz and /metrics on this port. Default: 0, which is off.",
        "broker": "The Kafka broker.",
    },
)  # fmt: skip
def worker(settings: Settings) -> None:
    """Run the Faust agents. Start more workers to scale out.

    \b
    Examples:
      revtide worker --broker localhost:9092
      revtide worker --broker localhost:9092 --port 9100 --as-of 2024-06-30
    """
    if not settings.broker:
        raise RevtideError("a worker needs --broker HOST:PORT; the embedded store needs no worker")
    if settings.as_of == "latest":
        raise RevtideError("--as-of latest is for the embedded store: give a worker a day, or now")
    # Faust is slow to import, and nothing is in hand yet.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    run(_work(settings))


async def _work(settings: Settings) -> None:
    from revtide.kafka.worker.process import work

    if await work(settings, stop_signal()):
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    os._exit(0)
