"""Runs a program that is being measured."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from bench.results import BenchError
from tests.support import released

PATIENCE = 3600
"""Seconds after which a program counts as hung."""


class Release(NamedTuple):
    name: str
    command: tuple


CURRENT = Release("this checkout", (sys.executable, "-m", "revtide"))


def last_release():
    try:
        return Release(released.RELEASES[-1], released.release(released.RELEASES[-1]))
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        raise BenchError(str(missing)) from None


class Cost(NamedTuple):
    seconds: float
    megabytes: float


_LAUNCHER = """import os, sys, time
began, quiet = time.time(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.time() - began, used.ru_maxrss / 1000)
sys.exit(bool(status))"""


def cost_of(*command):
    """Of a short command. A process's peak starts at its parent's, so a small launcher stands between."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"{' '.join(words[4:])} failed: {done.stderr[-3000:]}")
    return Cost(*map(float, done.stdout.split()))


class Program:
    """Starts at once, and is ended on leaving the ``with``."""

    def __init__(self, *command):
        self._command = list(map(str, command))
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed on exit)
        self._peaks = {}
        self._ended = threading.Event()
        self.started = time.time()
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._output
        )
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(15)
        self._process.kill()
        self._process.wait()
        self._output.close()

    @property
    def peak_megabytes(self):
        """Resident memory at its highest, summed over the process and its children."""
        return sum(self._peaks.values()) / 1e6

    @property
    def cpu_seconds(self):
        """With that of its helpers, living or ended."""
        parent, seconds = psutil.Process(self._process.pid), 0
        for process in (parent, *parent.children()):
            with contextlib.suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])
        return seconds

    @property
    def output(self):
        return os.pread(self._output.fileno(), 10**7, 0).decode(errors="replace")

    def finish(self):
        """Seconds from its start to its successful end."""
        if self._process.wait():
            raise self._failure(f"exited {self._process.returncode}")
        return time.time() - self.started

    def require_running(self):
        if self._process.poll() is not None:
            raise self._failure(f"exited {self._process.returncode}")
        if time.time() - self.started > PATIENCE:
            raise self._failure(f"was not done after {PATIENCE} s")

    def _failure(self, what):
        return BenchError(f"{' '.join(self._command)} {what}:\n{self.output[-3000:]}")

    def _watch_memory(self):
        """wait4 would be simpler, but its figure includes the memory of whoever started the process."""
        while not self._ended.wait(0.25):
            with contextlib.suppress(psutil.Error, OSError):
                parent = psutil.Process(self._process.pid)
                for process in (parent, *parent.children(recursive=True)):
                    self._peaks[process.pid] = max(self._peaks.get(process.pid, 0), _resident(process))


def _resident(process):
    """Linux remembers the peak between two looks."""
    status = Path(f"/proc/{process.pid}/status")
    peak = status.exists() and re.search(r"VmHWM:\s*(\d+) kB", status.read_text())
    return int(peak[1]) * 1024 if peak else process.memory_info().rss
