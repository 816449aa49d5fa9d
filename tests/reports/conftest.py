from types import SimpleNamespace

import pytest

from tests.support.in_process import run_command


@pytest.fixture
def command(embedded, capsys, monkeypatch, tmp_path):
    """Runs a command on the embedded store in this process. A user's mistake is raised."""
    monkeypatch.setattr("revtide.cli.options.start_logging", lambda verbose: None)
    monkeypatch.chdir(tmp_path)

    def run(name, *args):
        capsys.readouterr()
        run_command(name, *embedded.flags, *args)
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err)

    return run
