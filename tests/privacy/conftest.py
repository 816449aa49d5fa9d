import pytest

from revtide.kafka import scrubbing
from tests.support.in_process import cli

__all__ = ["cli"]


@pytest.fixture
def no_waiting(monkeypatch):
    """For tests whose producers all run in this process: they read the notes before every write."""
    monkeypatch.setattr(scrubbing, "FRESH_SECONDS", 0)
    monkeypatch.setattr(scrubbing, "TRUSTED_SECONDS", 0)
