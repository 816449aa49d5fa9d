"""Starts Python programs by forking a process that has the libraries loaded.

The tests start revtide many hundreds of times, and loading modules takes most of each start. A plain
``python -m revtide`` finds revtide's own modules loaded too; a script or another release loads them itself.
Each program is still a process of its own, and a child of the test's, with its own streams, signals and exit
status. Off Linux, or with TEST_PRELOAD=0, programs start in the usual way.
"""

import ctypes
import gc
import importlib
import inspect
import json
import os
import pkgutil
import runpy
import socket
import subprocess
import sys
import threading
import time
from functools import cache

LIBRARIES = (
    "aiohttp.web", "aiokafka.admin", "aiosmtpd.lmtp", "zstandard", "fastapi", "jinja2", "msgspec",
    "faust.transport.drivers.aiokafka", "faust.app.base", "faust.tables.manager", "faust.tables.table",
    "faust.assignor", "faust.topics", "faust.worker",
    "prometheus_client", "pydantic_settings", "rich.table", "typer",
    "uvicorn", "uvloop",
)  # fmt: skip
READ_AT_START = ("PYTHON", "LANG", "LC_", "SSL_")
"""A program that is given other values of these variables needs an interpreter of its own."""
_SET_CHILD_SUBREAPER = 36
_one_at_a_time = threading.Lock()


class Popen(subprocess.Popen):
    def _execute_child(self, args, executable, preexec_fn, close_fds, pass_fds, cwd, env, *rest):
        words, variables = list(map(str, args)), dict(os.environ if env is None else env)
        pipes, new_session = rest[3:9], rest[-2]
        path = words[1].removeprefix("PYTHONPATH=") if words[0] == "env" else None
        words = words[2:] if path else words
        if preexec_fn or pass_fds or new_session or not _can_fork(words, variables):
            return super()._execute_child(args, executable, preexec_fn, close_fds, pass_fds, cwd, env, *rest)
        stdin, _, _, stdout, _, stderr = pipes
        streams = [default if given == -1 else given for default, given in enumerate((stdin, stdout, stderr))]
        order = words, variables | ({"PYTHONPATH": path} if path else {}), str(cwd or os.getcwd()), path
        with _one_at_a_time:
            server, _ = _server(with_revtide=words[1:3] == ["-m", "revtide"] and not path)
            socket.send_fds(server, [json.dumps(order).encode()], streams)
            self.pid, self._child_created = int(server.recv(20)), True
        return self._close_pipe_fds(*pipes)


def _can_fork(words, variables):
    if sys.platform != "linux" or os.environ.get("TEST_PRELOAD") == "0" or words[0] != sys.executable:
        return False
    is_plain = words[1] in ("-m", "-c") or not words[1].startswith("-")
    return is_plain and _read_at_start(variables) == _read_at_start(_usual_variables())


def _read_at_start(variables):
    return {name: value for name, value in variables.items() if name.startswith(READ_AT_START)}


@cache
def _usual_variables():
    return dict(os.environ)


@cache
def _server(with_revtide):
    """It ends when this process does. Its grandchildren become this process's children."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [sys.executable, "-P", __file__, *["revtide"] * with_revtide]
    with theirs:
        process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.DEVNULL, env=_usual_variables())
    return ours, process


def _modules_of(package):
    """But for its program."""
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return [name for _, name, _ in found if not name.endswith("__main__")]


def _compile_patterns():
    from revtide.model.rules import Rules
    from revtide.stages.decoding import FactReader

    FactReader(Rules())


def _await_order():
    """Returns only in a new process, which is to run the order."""
    with socket.socket(fileno=os.dup(0)) as orders:
        while (received := socket.recv_fds(orders, 2**18, 3))[0]:
            order, streams, *_ = received
            answer, question = os.pipe()
            if not (go_between := os.fork()):
                if program := os.fork():
                    os.write(question, b"%d" % program)
                    os._exit(0)
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                for spare in (*streams, answer, question):
                    os.close(spare)
                return json.loads(order)
            os.waitpid(go_between, 0)
            orders.send(os.read(answer, 20))
            for spare in (*streams, answer, question):
                os.close(spare)
    sys.exit()


def _run(words, variables, cwd, path):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    sys.orig_argv, how = words, words[1]
    sys.argv = words[2:] if how in ("-m", "-c") else words[1:]
    sys.path[:0] = [cwd if how in ("-m", "-c") else os.path.dirname(how), *([path] if path else [])]
    if how == "-m":
        runpy.run_module(words[2], run_name="__main__", alter_sys=True)
    elif how == "-c":
        exec(words[2], {"__name__": "__main__"})
    else:
        runpy.run_path(how, run_name="__main__")


if __name__ == "__main__":
    for module in [*LIBRARIES, *(name for package in sys.argv[1:] for name in _modules_of(package))]:
        importlib.import_module(module)
    inspect.getmodule(sys._getframe())  # Faust has each worker ask this, and the first answer is slow.
    if "revtide" in sys.argv:
        _compile_patterns()
    gc.freeze()
    _run(*_await_order())
