"""What the server tells Prometheus: its own state, the account of health, and the main review figures."""

import time
from contextlib import suppress
from functools import partial

from prometheus_client import REGISTRY, CollectorRegistry, Gauge, Histogram, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from revtide.health.metrics import HealthCollector
from revtide.model.rows import Repository
from revtide.model.selection import Scope as Repositories
from revtide.questions.lists import usual_window
from revtide.store import Query, Store
from revtide.support.errors import UnavailableError
from revtide.web.following import Following

MOST_REPOSITORIES = 200
_OF_EACH_REPOSITORY = {
    "backlog": "Open pull requests.",
    "backlog_is_lower_bound": "1 if the mail began after some pull requests did.",
    "unanswered": "Open pull requests that were never reviewed.",
}


def review_figures(store: Store, scope: Repositories) -> CollectorRegistry:
    """Of the repositories with the largest backlog, so that the number of series is bounded."""
    registry, window = CollectorRegistry(), usual_window(store.rules)
    gauge = partial(Gauge, namespace="revtide_review", registry=registry)
    rows = list(
        store.models(Repository, Query(scope, order=["-backlog", "-pull_requests"], limit=MOST_REPOSITORIES))
    )
    counts = {name: gauge(name, meaning, ["repo"]) for name, meaning in _OF_EACH_REPOSITORY.items()}
    medians = gauge("median_first_response_seconds", "Of those given in the window.", ["repo", "window"])
    for row in rows:
        for name, count in counts.items():
            count.labels(row.repo).set(getattr(row, name))
        if (seconds := getattr(row.windows.get(window), "median_first_response_seconds", None)) is not None:
            medians.labels(row.repo, window).set(seconds)
    left_out = store.count("repositories", Query(scope)) - len(rows)
    gauge("repositories_left_out", "Repositories that have no series.").set(left_out)
    return registry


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
        registries = [self._registry, REGISTRY]
        if status.rows_loaded:
            with suppress(UnavailableError), self._following.source.snapshot() as store:
                registries.append(review_figures(store, scope))
        return b"".join(map(generate_latest, registries))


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
