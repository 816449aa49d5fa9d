"""Runs commands in the test's own process, which saves starting Python each time."""

import json
import logging
from functools import cache
from typing import NamedTuple

import pytest
from typer.main import get_command

from revtide.cli.app import build_app


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def words(self):
        """Standard output without the padding and line breaks of a table."""
        return " ".join(self.out.split())


@cache
def _command(name):
    return get_command(build_app([name]))


@pytest.fixture
def cli(embedded, capsys, monkeypatch):
    """Runs a command on the embedded store, or on another runner. A user's mistake is raised."""
    monkeypatch.setenv("COLUMNS", "80")
    root, own = logging.getLogger(), logging.getLogger("revtide")
    handlers, levels = list(root.handlers), (root.level, own.level)

    def run(name, *args, on=embedded):
        capsys.readouterr()
        _command(name)([name, *on.flags, *map(str, args)], standalone_mode=False)
        return Printed(*capsys.readouterr())

    yield run
    root.handlers[:] = handlers
    root.setLevel(levels[0])
    own.setLevel(levels[1])
