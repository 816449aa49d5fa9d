import logging
import sys
from subprocess import CompletedProcess

import pytest

from revtide.cli import app
from revtide.producer.feeds import mbox
from revtide.support import waiting
from tests.feeds.foal import Foal, OpenSearch
from tests.feeds.harness import LIST, WatchedSink
from tests.feeds.servers import Dovecot, Postfix
from tests.support.github import GitHub
from tests.support.ponymail import PonyMail


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    """For feeds in this process. Spawned ones wait as users' do."""
    monkeypatch.setattr(waiting, "FIRST_DELAY", 0.01)
    monkeypatch.setattr(mbox, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr("revtide.producer.feeds.paths.LOOK_SECONDS", 0.01)


@pytest.fixture(autouse=True)
def no_real_server(monkeypatch):
    """A test that forgets to name its stand-in must fail without asking anyone."""
    monkeypatch.setattr("revtide.producer.feeds.ponymail.DEFAULT_ARCHIVE", "unnamed://archive")
    monkeypatch.setattr("revtide.producer.feeds.github_api.GITHUB_API", "unnamed://github")


@pytest.fixture
def sink():
    return WatchedSink()


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """As ``runner.run``, but in this process, which saves the start of a new one."""

    def run(runner, name, *words, stdin=b"", check=True):
        monkeypatch.setattr(sys, "argv", ["revtide", name, *runner.flags, *map(str, words)])
        monkeypatch.chdir(runner.folder)
        (tmp_path / "stdin").write_bytes(stdin)
        root, own = logging.getLogger(), logging.getLogger("revtide")
        levels = root.level, own.level
        with monkeypatch.context() as patch, (tmp_path / "stdin").open() as file:
            patch.setattr(sys, "stdin", file)
            patch.setattr(root, "handlers", [])
            with pytest.raises(SystemExit) as ending:
                app.run()
        root.setLevel(levels[0])
        own.setLevel(levels[1])
        done = CompletedProcess(sys.argv, ending.value.code, *capsys.readouterr())
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def archive():
    with PonyMail() as server:
        server.add(LIST)
        yield server


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture(scope="session")
def foal():
    with OpenSearch() as search, Foal(search) as server:
        yield server


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def postfix():
    with Postfix() as server:
        yield server
