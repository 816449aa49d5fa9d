"""What a producer tells a supervisor and Prometheus."""

from contextlib import AbstractAsyncContextManager

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector

from revtide.health import HealthWatch
from revtide.health.metrics import HealthCollector
from revtide.producer.feeds.running import Feeds
from revtide.settings import Settings
from revtide.support.probes import answering_probes


def producer_probes(feeds: Feeds, settings: Settings, port: int) -> AbstractAsyncContextManager[None]:
    """/healthz answers while the event loop turns. A restart would cure no outage, so none shows there."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(HealthCollector(HealthWatch(settings, feeds.reports).look_at_own_feeds))
    pages = {"/healthz": lambda: web.json_response({"status": "ok"})}
    return answering_probes(settings.host, port, registry, pages)
