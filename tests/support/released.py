"""Other releases of revtide, as programs that a runner can start."""

import io
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support.processes import ROOT, missing, require

RELEASES = ("a4e57e3", "a22581f")
"""The commits whose stored formats every later release must open."""


def python_with(source):
    """This Python, taking revtide from that folder."""
    return "env", f"PYTHONPATH={source}", sys.executable


@cache
def release_python(commit):
    """The release comes from the git history, and shares this environment's dependencies."""
    home = ROOT / ".cache" / f"release-{commit}"
    if not home.exists():
        command = [require("git"), "archive", commit, "src"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
        if archive.returncode:
            missing(f"this checkout's git history does not reach back to {commit}")
        home.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as draft:
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extractall(draft, **{"filter": "data"} if hasattr(tarfile, "data_filter") else {})
            with suppress(OSError):  # Another test process was quicker.
                Path(draft, "src").rename(home)
    python = python_with(home)
    where = subprocess.check_output([*python, "-c", "import revtide; print(revtide.__file__)"], text=True)
    assert Path(where.strip()).is_relative_to(home)
    return python


def release(commit):
    return *release_python(commit), "-m", "revtide"


def with_default(rule, value):
    """This release, but for one default."""
    return _altered(
        "from revtide.model.rules import Rules",
        f"Rules.model_fields[{rule!r}].default = {value!r}",
        "Rules.model_rebuild(force=True)",
    )


def with_eager_helper():
    """This release, whose workers can read events only through their helpers."""
    return _altered(
        "from revtide.kafka.worker import event_runs",
        "event_runs.LONG_RUN_RECORDS, event_runs.spare_cores = 1, lambda: 1",
        "event_runs.Helper.has_room, event_runs.EventRuns._read = lambda *_: True, None",
    )


def with_files_up_to(size):
    """This release, for which the disk is full once a file has this many bytes."""
    return _altered("import resource", f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))")


def later_release():
    return _altered("from revtide.stages import recipe", "recipe.COMPUTATION_VERSION += 1")


def killed_at(function, call=1):
    """This release, which SIGKILL ends on that call of ``module:name`` or ``module:Class.name``."""
    module, _, path = function.partition(":")
    return _altered(
        "import itertools, os, signal",
        f"import {module} as module",
        f"original, calls = module.{path}, itertools.count(1)",
        "def doomed(*args, **options):",
        f"    if next(calls) == {call}: os.kill(os.getpid(), signal.SIGKILL)",
        "    return original(*args, **options)",
        f"module.{path} = doomed",
    )


def _altered(*lines):
    return sys.executable, "-c", "\n".join([*lines, "from revtide.__main__ import main", "main()"])
