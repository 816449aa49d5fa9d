"""Gathers the commands, and turns a failure into one line."""

import gc
import os
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from revtide.cli.terminal import say
from revtide.settings.loading import COMMANDS
from revtide.support.errors import RevtideError


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"revtide {version('revtide')}")
        raise typer.Exit


def _about(
    _version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Review comments from mailing lists, as events and exact rolling aggregates.

    \b
    Examples:
      revtide ingest dev.mbox
      revtide show reviewers
      revtide serve asf:maven
    """


def build_app(arguments: list[str]) -> typer.Typer:
    """A command is the function of its name in the module of its name. Only the one asked for is loaded."""
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    asked_for = [name for name in COMMANDS if [name] == arguments[:1]]
    for name in asked_for or (() if arguments == ["--version"] else COMMANDS):
        command = getattr(import_module(f"revtide.cli.{name}"), name)
        app.command(name, epilog=command.epilog)(command)
    return app


def run() -> None:
    gc.set_threshold(50_000, 20, 100)  # Batches hold many objects and no cycles.
    try:
        build_app(sys.argv[1:])(prog_name="revtide")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The exit flushes once more.
        sys.exit(1)
    except RevtideError as error:
        say(f"revtide: {error}")
        sys.exit(1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"revtide: {where}{error.strerror or error}")
        sys.exit(1)
