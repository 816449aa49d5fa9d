"""Runs the real program, and waits for conditions."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.preloaded import Popen

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = (sys.executable, "-m", "revtide")
PATIENCE = float(os.environ.get("TEST_PATIENCE") or 120)
"""Seconds. Only a failing test waits this long, so it can suit the busiest machine."""


def missing(reason):
    """CI must have everything; elsewhere the test is skipped."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(program):
    """The program's path. Servers live in sbin, which a user's PATH often lacks."""
    path = os.pathsep.join((os.environ.get("PATH", ""), "/usr/sbin", "/sbin"))
    return shutil.which(program, path=path) or missing(f"{program} is not installed")


def eventually(condition, timeout=PATIENCE, interval=0.05):
    """The condition's first true result. It may also assert: the last failure is raised at the deadline."""
    deadline = time.monotonic() + timeout
    while True:
        late = time.monotonic() > deadline
        try:
            if result := condition():
                return result
        except AssertionError:
            if late:
                raise
        assert not late, f"{getattr(condition, '__qualname__', condition)} did not hold within {timeout} s"
        time.sleep(interval)


def complete(coroutine, timeout=PATIENCE):
    """Run a coroutine to its end, whether or not the caller is inside an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, timeout)).result()


def environment(extra=None):
    return os.environ | {name: str(value) for name, value in (extra or {}).items()}


def revtide(*args, stdin=None, env=None, check=True, cwd=None, timeout=PATIENCE, program=PROGRAM):
    """Run a command to its end. ``stdin`` is text or bytes, and ``env`` adds to the environment."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Popen([*program, *map(str, args)], env=environment(env), cwd=cwd, **pipes) as process:
        try:
            printed = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin or b"", timeout)
        finally:
            process.kill()
    out, err = (stream.decode(errors="replace") for stream in printed)
    done = subprocess.CompletedProcess(process.args, process.returncode, out, err)
    assert not check or done.returncode == 0, f"{done.args} exited {done.returncode}:\n{done.stderr}"
    return done


class Process(Popen):
    """A program in the background. Its output goes to files, so it never blocks on a full pipe."""

    def __init__(self, command, stem, *, env=None, stdin=subprocess.DEVNULL, **options):
        self.stdout_path, self.stderr_path = Path(f"{stem}.out"), Path(f"{stem}.err")
        with self.stdout_path.open("wb") as out, self.stderr_path.open("wb") as err:
            super().__init__(
                list(map(str, command)), stdin=stdin, stdout=out, stderr=err, env=environment(env), **options
            )

    @property
    def out(self):
        return self.stdout_path.read_text(errors="replace")

    @property
    def err(self):
        return self.stderr_path.read_text(errors="replace")

    def await_handler(self):
        """Until it has one for SIGTERM, a program that has only just started would die of that signal."""

        def is_ready():
            caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{self.pid}/status").read_text())[1]
            return int(caught, 16) >> (signal.SIGTERM - 1) & 1

        if sys.platform == "linux":
            eventually(lambda: self.poll() is not None or is_ready())

    def stop(self):
        """Send SIGTERM, and give the exit status."""
        self.terminate()
        return self.wait(PATIENCE)

    def end(self):
        self.kill()
        self.wait()


@contextmanager
def dead_port():
    """A port on loopback that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def fetch(port, path, headers=None):
    """The status and text of a page on loopback; status None while nothing listens."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        try:
            connection.request("GET", path, headers=headers or {})
            response = connection.getresponse()
        except ConnectionError:
            return None, ""
        return response.status, response.read().decode()
