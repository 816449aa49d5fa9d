"""The example stage, installed outside the checkout, on both runners."""

import csv
import json
import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from revtide.model.rules import Rules
from tests.support.oracle import expected_rows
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


def by_directory(events):
    """Without the author's and the bot's."""
    authors = {
        row["number"]: row["author"]
        for row in expected_rows(events, AS_OF, Rules())["pull-requests"].values()
    }
    paths = [one.path for one in events if one.path and one.actor not in ("ci[bot]", authors[one.number])]
    return Counter("acme/widgets:" + (path.split("/")[0] if "/" in path else ".") for path in paths)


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


def test_it_is_filled_from_stored_events_kept_up_and_read_with_no_setting(runner, installed, tmp_path):
    compute(runner, tmp_path, EVENTS)
    compute(runner, tmp_path, EVENTS[:1], *ON)
    assert subscribed(runner) == by_directory(EVENTS)
    compute(runner, tmp_path, OPENINGS, *ON)
    assert subscribed(runner) == (expected := by_directory(EVENTS + OPENINGS))

    assert "has the stage directories (version 1), and this command lacks it" in refusal(runner, tmp_path)
    installed.write_text("raise SystemExit('a reader loaded the stage')")
    shown = csv.DictReader(runner.run("show", "directories", "--format", "csv").stdout.splitlines())
    assert {row["key"]: int(row["review_comments"]) for row in shown} == expected
    exported = map(json.loads, runner.run("export", "directories", "--format", "jsonl").stdout.splitlines())
    assert {row["key"]: row["review_comments"] for row in exported} == expected

    runner.run("rebuild", "--reset", "stages")
    compute(runner, tmp_path, [])
    assert "directories" in runner.run("show", "directories", check=False).stderr
    assert runner.name == "embedded" or not [topic for topic in runner.topics() if "directories" in topic]


def test_a_failure_loses_nothing_and_a_new_version_is_computed_again(runner, installed, tmp_path):
    compute(runner, tmp_path, EVENTS, *ON)
    source = installed.read_text()
    installed.write_text(
        source.replace("if comment.role", "if pull_request.author and 1 / 0 or comment.role")
    )
    if runner.name == "kafka":
        runner.stop_workers()
        runner.write(OPENINGS)
    assert "the stage directories failed on acme/widgets#" in refusal(runner, tmp_path, *ON)

    installed.write_text(source.replace("version=1", "version=2").replace("comment.day)", "comment.day, 10)"))
    compute(runner, tmp_path, [], *ON)
    assert subscribed(runner) == {key: 10 * n for key, n in by_directory(EVENTS + OPENINGS).items()}


def test_forgetting_reaches_its_rows(runner, installed, tmp_path):
    installed.write_text(installed.read_text().replace("{top if slash else '.'}", "{comment.login}"))
    compute(runner, tmp_path, EVENTS, *ON)
    assert "acme/widgets:bob" in subscribed(runner)
    runner.run("forget", "bob", "--yes", "--wait", *ON)
    rows = subscribed(runner)
    assert (sorted(rows.values()), "bob" in str(rows)) == ([10, 10], False)


def test_a_stage_that_no_package_offers_is_refused_before_anything_is_stored(embedded):
    assert "no installed package offers the stage nope" in embedded.refusal("init", "--stages", "nope")
    assert not embedded.db.exists()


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
