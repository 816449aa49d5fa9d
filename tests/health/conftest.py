import pytest

from tests.feeds.conftest import archive, command, no_real_server, short_waits, sink  # noqa: F401


@pytest.fixture
def quick_health(monkeypatch):
    """For feeds and watches in this process."""
    monkeypatch.setattr("revtide.health.monitor.HEARTBEAT_SECONDS", 0.02)
    monkeypatch.setattr("revtide.health.judging.BLIP_SECONDS", 0)
    monkeypatch.setattr("revtide.health.watch.LOOK_SECONDS", 0.02)
