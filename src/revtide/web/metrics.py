"""What the server tells Prometheus: its own state, the account of health, and the main review figures."""

import time
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import REGISTRY, CollectorRegistry, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from revtide.health.metrics import HealthCollector
from revtide.model.rows import Repository
from revtide.model.selection import Scope as Repositories
from revtide.questions.lists import Wanted, rows_of, usual_window
from revtide.support.errors import UnavailableError
from revtide.web.following import Following

MOST_REPOSITORIES = 200
_OF_EACH_REPOSITORY = {
    "backlog": "Open pull requests.",
    "backlog_is_lower_bound": "1 if the mail began after some pull requests did.",
    "unanswered": "Open pull requests that were never reviewed.",
}


class ReviewFigures(Collector):
    """Of the repositories with the largest backlog, so that the number of series is bounded."""

    def __init__(self, following: Following, scope: Repositories) -> None:
        self._rows: list[Repository] = []
        self._total: int | None = None
        if following.rows_loaded:
            with suppress(UnavailableError), following.source.snapshot() as store:
                wanted = Wanted(scope, order=["-backlog", "-pull_requests"], limit=MOST_REPOSITORIES)
                found, self._window = rows_of(store, "repositories", wanted), usual_window(store.rules)
                self._rows = [Repository.model_validate_json(value) for _, value in found.rows]
                self._total = found.total

    def collect(self) -> Iterator[Metric]:
        if self._total is None:
            return
        for name, meaning in _OF_EACH_REPOSITORY.items():
            gauge = GaugeMetricFamily(f"revtide_review_{name}", meaning, labels=["repo"])
            for row in self._rows:
                gauge.add_metric([row.repo], float(getattr(row, name)))
            yield gauge
        name, meaning = "median_first_response_seconds", "Of the first responses given in the window."
        gauge = GaugeMetricFamily(f"revtide_review_{name}", meaning, labels=["repo", "window"])
        for row in self._rows:
            if (seconds := getattr(row.windows.get(self._window), name, None)) is not None:
                gauge.add_metric([row.repo, self._window], seconds)
        yield gauge
        meaning = f"Repositories beyond the {MOST_REPOSITORIES} that have series."
        yield GaugeMetricFamily(
            "revtide_review_repositories_left_out", meaning, self._total - len(self._rows)
        )


class Metrics:
    def __init__(self, following: Following) -> None:
        self._following = following
        self._registry = registry = CollectorRegistry()
        self.requests = Histogram(
            "revtide_http_request_seconds",
            "Time until an answer begins.",
            ["route", "code"],
            registry=registry,
        )
        self.streams = Gauge("revtide_http_streams", "Open event streams.", registry=registry)
        self._rows = Gauge("revtide_serve_rows", "Rows that are served.", ["topic"], registry=registry)
        self._current = Gauge(
            "revtide_serve_current", "1 while the lists are loaded and follow the store.", registry=registry
        )
        registry.register(HealthCollector(lambda: following.watch.health))

    def render(self, scope: Repositories) -> bytes:
        """With the process's own metrics. It reads the store, and so blocks."""
        status = self._following.status()
        self._current.set(status.status == "ok")
        for topic, count in status.rows.items():
            self._rows.labels(topic).set(count)
        return b"".join(
            map(generate_latest, (self._registry, ReviewFigures(self._following, scope), REGISTRY))
        )


class Timing:
    """Labels a request by its route's name, never its path, so that no client can add a label."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", None) or "other"
                self._metrics.requests.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, send_timed)
