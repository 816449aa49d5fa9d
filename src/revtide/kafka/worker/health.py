"""Liveness, readiness and Prometheus metrics. No table is served."""

import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from math import nan

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from revtide.support.probes import answering_probes


class Health:
    """It answers from the start, since an upgrade can take minutes. The worker then sets the readings."""

    def __init__(self) -> None:
        self.ready: Callable[[], bool] = lambda: False
        self.lag: Callable[[], float] = lambda: nan
        self.newest_time: Callable[[], int] = lambda: 0
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.events = Counter("revtide_events", "Events read, repeats included.", registry=registry)
        self.rejected = Counter("revtide_rejected", "Records that were not events.", registry=registry)
        self.batch_seconds = Histogram(
            "revtide_batch_seconds", "From taking a batch to its last acknowledgement.", registry=registry
        )

        def gauge(name: str, meaning: str, value: Callable[[], float]) -> None:
            Gauge(f"revtide_{name}", meaning, registry=registry).set_function(value)

        gauge("ready", "Whether the worker is at work, and not joining or recovering.", lambda: self.ready())
        gauge("lag_records", "Events and handoffs waiting in this worker's partitions.", lambda: self.lag())
        gauge(
            "newest_event_age_seconds",
            "The age of the newest event in them.",
            lambda: time.time() - (self.newest_time() or nan),
        )

    def answering(self, host: str, port: int | None) -> AbstractAsyncContextManager[None]:
        pages = {"/healthz": lambda: web.Response(text="alive\n"), "/readyz": self._readiness}
        return answering_probes(host, port, self._registry, pages) if port else nullcontext()

    def _readiness(self) -> web.Response:
        if self.ready():
            return web.Response(text="ready\n")
        return web.Response(status=503, text="joining or recovering\n")
