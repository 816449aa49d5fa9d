"""What a user installs is whole: it runs in a clean environment, far from the checkout."""

import shutil
import subprocess
import sys
import venv
from contextlib import closing

import pytest

from tests.support.oracle import assert_same_rows
from tests.support.processes import ROOT, require
from tests.support.runners import EmbeddedRunner, KafkaRunner

pytestmark = pytest.mark.timeout(900)

SAMPLE = ROOT / "sample" / "reviews.mbox"
DAY = "2025-06-29"


def succeed(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    succeed(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def git_url(_):
    require("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def shipped_files(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package).as_posix() for path in files}


def test_a_wheel_holds_every_file_of_the_package(tmp_path):
    shutil.unpack_archive(wheel(tmp_path), tmp_path / "unpacked", "zip")
    assert shipped_files(tmp_path / "unpacked" / "revtide") == shipped_files(ROOT / "src" / "revtide")


@pytest.mark.slow
def test_a_wheel_and_a_git_url_each_give_a_program_that_works_on_both_runners(tmp_path, embedded, broker):
    """One test, so that the two share one download of the dependencies."""
    home = tmp_path / "venv"
    venv.create(home)
    pip = (sys.executable, "-m", "pip", "--python", home / "bin" / "python", "--quiet")
    program = (home / "bin" / "revtide",)
    embedded.run("ingest", SAMPLE)
    expected = {row["login"]: row for row in embedded.show("reviewers", as_of=DAY)}
    assert expected

    for source in (wheel, git_url):
        succeed(*pip, "install", "--no-compile", source(tmp_path), cwd=tmp_path)
        (package,) = home.glob("lib/*/site-packages/revtide")
        assert shipped_files(package) == shipped_files(ROOT / "src" / "revtide") or source is git_url
        place = tmp_path / source.__name__
        for runner in (EmbeddedRunner(place / "embedded"), KafkaRunner(place / "kafka", broker.address)):
            with closing(runner):
                runner.program = program
                runner.run("ingest", SAMPLE)
                shown = {row["login"]: row for row in runner.show("reviewers", as_of=DAY)}
                assert_same_rows({"reviewers": shown}, {"reviewers": expected})
        succeed(*pip, "uninstall", "--yes", "revtide", cwd=tmp_path)
