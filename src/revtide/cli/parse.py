"""``revtide parse``"""

import json
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from revtide.cli.options import with_settings
from revtide.cli.terminal import say
from revtide.settings import Settings
from revtide.support.progress import progress


@with_settings()
def parse(
    settings: Settings,
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH", help="Files or folders of mail, in any container. - is standard input."
        ),
    ],
) -> None:
    """Print the events in mail as JSON lines, repeats included. Nothing is stored.

    The account of parsed, ignored and rejected mail goes to standard error.
    The exit status is 1 only if an input cannot be read.

    \b
    Examples:
      revtide parse dev.mbox
      revtide parse archives/ > events.jsonl
      revtide parse - < notification.eml
    """
    from revtide.model.records import EventRecord
    from revtide.producer.intake import Account, Parsed, input_size
    from revtide.producer.intake.files import parse_all, split_sources

    account, output, on_terminal = Account(), sys.stdout.buffer, sys.stdout.isatty()
    total = input_size(paths) if sys.stderr.isatty() else None
    # Events that scroll over the same terminal would tear a bar apart, and show the progress themselves.
    with nullcontext() if on_terminal else progress("Parsing", total) as advance:
        for outcome in parse_all(split_sources(paths, advance)):
            account.add(outcome)
            if isinstance(outcome, Parsed):
                for event in map(EventRecord.json, outcome.records):
                    output.write((_for_terminal(event) if on_terminal else event) + b"\n")
    output.flush()
    for line in account.lines():
        say(line)
    if account.unreadable:
        raise typer.Exit(1)


def _for_terminal(event: bytes) -> bytes:
    """The same JSON in ASCII, so that no control character of a mail reaches the terminal."""
    return json.dumps(json.loads(event), separators=(",", ":")).encode()
