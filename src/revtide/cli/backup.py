"""``revtide backup``"""

from pathlib import Path
from typing import Annotated

import typer

from revtide.cli.options import with_settings
from revtide.cli.terminal import say
from revtide.settings import Settings
from revtide.store.backup import back_up
from revtide.support.errors import RevtideError
from revtide.support.text import counted


@with_settings("db", "broker", "prefix")
def backup(settings: Settings, file: Annotated[Path, typer.Argument(help="Where the copy goes.")]) -> None:
    """Copy the embedded store to one file, and check the copy. Feeds and readers may go on meanwhile.

    \b
    Examples:
      revtide backup saved.db
      revtide backup /backups/revtide.db --db /var/lib/revtide/revtide.db
    """
    if settings.broker:
        advice = settings.command("subscribe events --once")
        raise RevtideError(
            f"on Kafka there is no file to copy: save the events with `{advice} > events.jsonl`"
        )
    say(f"{file} holds {counted(back_up(settings.db, file.expanduser()), 'event')}.")
