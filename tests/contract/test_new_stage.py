"""The example stage, installed outside the checkout, on both runners."""

import csv
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.processes import ROOT, eventually
from tests.support.traffic import AS_OF, event, write_events

PATHS = ("src/a.py", "src/b/c.py", "docs/index.md", "README.md")
EVENTS = [
    event("inline_comment", actor=actor, number=number, comment_id=f"{actor}{number}", path=PATHS[number % 4])
    for actor in ("ann", "bob", "ci[bot]")
    for number in range(1, 11)
]
OPENINGS = [event("opened", actor="ann", number=number) for number in range(1, 11)]
ON = "--stages", "directories"
EXAMPLE = ROOT / "examples" / "directories"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("built")
    shutil.copytree(EXAMPLE, source, dirs_exist_ok=True)
    pip = sys.executable, "-m", "pip", "install", "-q", "--no-deps"
    subprocess.run([*pip, "--target", target, source], check=True, cwd=source)
    return target


@pytest.fixture
def installed(built, tmp_path, runner):
    """The module's file. The runner's programs can import it, and no others."""
    folder = shutil.copytree(built, tmp_path / "installed", ignore=shutil.ignore_patterns("__pycache__"))
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    runner.program = "env", f"PYTHONPATH={path}", "PYTHONDONTWRITEBYTECODE=1", sys.executable, "-m", "revtide"
    return folder / "revtide_directories.py"


def subscribed(runner):
    rows = map(json.loads, runner.run("subscribe", "directories", "--once").stdout.splitlines())
    return {row["key"]: row["review_comments"] for row in rows}


def compute(runner, tmp_path, events, *flags):
    """One writer's run, with these flags."""
    path = write_events(tmp_path / "events.jsonl", events)
    if runner.name == "embedded":
        runner.run("ingest", path, "--as-of", AS_OF, *flags)
    else:
        runner.stop_workers()
        runner.write(events)
        runner.as_of = AS_OF
        worker = runner.add_worker("--verbose", *flags)
        eventually(lambda: "at work on partitions" in worker.err or runner.watch_workers())
        runner.catch_up()


def refusal(runner, tmp_path, *flags):
    runner.stop_workers()
    if runner.name == "kafka":
        return runner.refusal("worker", "--as-of", AS_OF, *flags)
    return runner.run("ingest", write_events(tmp_path / "late.jsonl", OPENINGS), *flags, check=False).stderr


@pytest.mark.slow
def test_a_stage_s_life_from_being_switched_on_to_being_dropped(runner, installed, tmp_path):
    source = installed.read_text()
    compute(runner, tmp_path, EVENTS)
    compute(runner, tmp_path, EVENTS[:1], *ON)
    assert subscribed(runner) == (
        expected := {"acme/widgets:src": 10, "acme/widgets:docs": 6, "acme/widgets:.": 4}
    )

    installed.write_text("raise SystemExit('a reader loaded the stage')")
    shown = csv.DictReader(runner.run("show", "directories", "--format", "csv").stdout.splitlines())
    assert {row["key"]: int(row["review_comments"]) for row in shown} == expected
    exported = map(json.loads, runner.run("export", "directories", "--format", "jsonl").stdout.splitlines())
    assert {row["key"]: row["review_comments"] for row in exported} == expected
    assert "has the stage directories (version 1), and this command lacks it" in refusal(runner, tmp_path)

    installed.write_text(
        source.replace("if comment.role", "if pull_request.author and 1 / 0 or comment.role")
    )
    if runner.name == "kafka":
        runner.write(OPENINGS)
    assert "the stage directories failed on acme/widgets#" in refusal(runner, tmp_path, *ON)

    by_login = source.replace("version=1", "version=2").replace("{top if slash else '.'}", "{comment.login}")
    installed.write_text(by_login)
    compute(runner, tmp_path, [], *ON)
    assert subscribed(runner) == {"acme/widgets:bob": 10}  # The openings were not lost: ann is the author.
    runner.run("forget", "bob", "--yes", "--wait", *ON)
    assert [("bob" in key, count) for key, count in subscribed(runner).items()] == [(False, 10)]

    runner.stop_workers()
    runner.run("rebuild", "--reset", "stages")
    compute(runner, tmp_path, [])
    assert "directories" in runner.run("show", "directories", check=False).stderr
    assert runner.name == "embedded" or not [topic for topic in runner.topics() if "directories" in topic]


def test_a_stage_that_no_package_offers_is_refused_before_anything_is_stored(embedded):
    assert "no installed package offers the stage nope" in embedded.refusal("init", "--stages", "nope")
    assert not embedded.db.exists()


@pytest.mark.slow
def test_its_own_test_passes(built, tmp_path):
    shutil.copy(EXAMPLE / "test_directories.py", tmp_path)
    path = os.pathsep.join(filter(None, [str(built), os.environ.get("PYTHONPATH")]))
    code = "import test_directories as tests; tests.test_only_reviewers_comments_count()"
    subprocess.run(
        [sys.executable, "-c", code], check=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}
    )


def test_the_manual_shows_it_as_it_is():
    manual = (ROOT / "docs" / "extending.md").read_text()
    assert (EXAMPLE / "revtide_directories.py").read_text() in manual
