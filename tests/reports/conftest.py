import pytest

from tests.support.in_process import cli

__all__ = ["cli"]


@pytest.fixture
def command(cli, monkeypatch, tmp_path):
    """``cli`` in the test's own folder, with logging left as pytest has it."""
    monkeypatch.setattr("revtide.cli.options.start_logging", lambda verbose: None)
    monkeypatch.chdir(tmp_path)
    return cli
