"""``revtide subscribe``: a topic as JSON lines."""

import asyncio
import io
import json
import os
import select
import stat
import sys
from collections.abc import Callable
from contextlib import aclosing
from typing import Annotated

import typer

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import print_json_lines
from revtide.cli.running import run, until_stopped
from revtide.model.change import Change
from revtide.settings import Settings
from revtide.stages.topology import TOPICS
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
            elif settings.group and (request := _request_for_unread()):
                await _hand_to_reader(lines, request)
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


async def _hand_to_reader(lines: list[bytes], request: int) -> None:
    """Returns once the program at the other end of standard output has read them all.

    Programs read ahead, so the last line goes alone: one that asks for it has dealt with the others.
    """
    import fcntl

    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR)

    def has_failed() -> bool:
        return any(happened & select.POLLERR for _, happened in watch.poll(0))

    for some in lines[:-1], lines[-1:]:
        print_json_lines(some)
        while True:
            had_failed = has_failed()
            is_empty = not any(fcntl.ioctl(sys.stdout, request, bytes(4)))
            # A pipe keeps what its reader left. A socket drops that, and fails only if there was some.
            if is_empty and not (_is_output(stat.S_ISSOCK) and has_failed()):
                break
            if had_failed:
                raise RevtideError("the reading program left lines unread; they will come again")
            await asyncio.sleep(0.005)


def _request_for_unread() -> int | None:
    """The ioctl that counts the bytes which wait in standard output, if that is a pipe or a socket."""
    if sys.platform != "linux":
        return None
    import termios

    if _is_output(stat.S_ISFIFO):
        return termios.FIONREAD
    return termios.TIOCOUTQ if _is_output(stat.S_ISSOCK) else None


def _is_output(of_kind: Callable[[int], bool]) -> bool:
    try:
        return of_kind(os.fstat(sys.stdout.fileno()).st_mode)
    except io.UnsupportedOperation:
        return False


def _line(change: Change) -> bytes:
    if change.value is None:
        return json.dumps({"key": change.key, "deleted": True}).encode()
    return change.value.translate(None, _LINE_BREAKS)
