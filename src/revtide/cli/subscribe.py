"""``revtide subscribe``: a topic as JSON lines."""

import asyncio
import io
import json
import os
import select
import stat
import sys
from contextlib import aclosing
from typing import Annotated

import typer

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import print_json_lines
from revtide.cli.running import run, until_stopped
from revtide.model.change import Change
from revtide.settings import Settings
from revtide.stages.topics import TOPICS
from revtide.support.errors import RevtideError

# JSON can hold these only between its tokens, where another producer may have put them.
_LINE_BREAKS = b"\r\n"


@with_settings(
    "once", "repo", "key", "group", "exec", "as_of", *STORE, *RULES,
    describe={"key": "Only this login, repository, period or pull request (owner/repo#N, or its URL)."},
)  # fmt: skip
def subscribe(
    settings: Settings,
    topic: Annotated[str, typer.Argument(metavar="TOPIC", help=f"One of {', '.join(TOPICS)}.")],
) -> None:
    """Print each key's current value as a JSON line, then each change.

    A deletion is {"key": ..., "deleted": true}.

    \b
    Examples:
      revtide subscribe reviewers --once
      revtide subscribe pull-requests --repo apache/maven --repo 'apache/maven-*'
      revtide subscribe history --key 2024-06 --once
      revtide subscribe alerts --broker localhost:9092 --group my-bot
      revtide subscribe alerts --group my-bot --exec ./post-to-chat
    """
    run(until_stopped(_print_topic(settings, topic)))


async def _print_topic(settings: Settings, topic: str) -> None:
    from revtide.client.subscription import batches, topic_named

    async with aclosing(batches(settings, topic_named(topic))) as read:
        async for changes in read:
            lines = list(map(_line, changes))
            if settings.exec:
                await _run_with(settings.exec, lines)
            elif settings.group and stat.S_ISFIFO(_output_mode()):
                await _hand_to_pipe(lines)
            else:
                print_json_lines(lines)


async def _run_with(command: str, lines: list[bytes]) -> None:
    process = await asyncio.create_subprocess_shell(command, stdin=asyncio.subprocess.PIPE)
    try:
        await process.communicate(b"".join(line + b"\n" for line in lines))
    finally:
        if process.returncode is None:
            process.terminate()
    if process.returncode:
        raise RevtideError(f"the command exited with {process.returncode}, so its batch counts as not taken")


async def _hand_to_pipe(lines: list[bytes]) -> None:
    """Returns once the program at its other end has read them all.

    Programs read ahead, so the last line goes alone: one that asks for it has dealt with the others.
    """
    import fcntl
    import termios

    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR)
    for some in lines[:-1], lines[-1:]:
        print_json_lines(some)
        while True:
            is_closed = bool(watch.poll(0))
            if not any(fcntl.ioctl(sys.stdout, termios.FIONREAD, bytes(4))):
                break
            if is_closed:
                raise RevtideError("the reading program left lines unread; they will come again")
            await asyncio.sleep(0.005)


def _output_mode() -> int:
    try:
        return os.fstat(sys.stdout.fileno()).st_mode if os.name == "posix" else 0
    except io.UnsupportedOperation:
        return 0


def _line(change: Change) -> bytes:
    if change.value is None:
        return json.dumps({"key": change.key, "deleted": True}).encode()
    return change.value.translate(None, _LINE_BREAKS)
