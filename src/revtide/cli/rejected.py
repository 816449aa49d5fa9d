"""``revtide rejected``: the mail that could not be read, and a second try at it."""

import asyncio
import sys
from typing import Annotated

import typer
from pydantic import BaseModel

from revtide.cli.ingest import LIMIT_FLAGS
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import Column, chosen_format, print_records, print_table
from revtide.cli.running import run
from revtide.cli.terminal import say
from revtide.model.rejected import Rejected
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.intake import Account, read_again
from revtide.runners import open_sink, rejected_input
from revtide.settings import Settings
from revtide.support.batches import in_batches
from revtide.support.errors import RevtideError
from revtide.support.text import counted, harmless

_RETRIED_AT_ONCE = 500
_COLUMNS = (
    Column("Id", lambda one: one.id[:12], words=True),
    Column("Why", lambda one: one.reason, words=True, wraps=True),
    Column("From", lambda one: one.place, words=True, wraps=True),
)


class _Row(BaseModel):
    id: str
    origin: str
    place: str
    reason: str
    bytes: int


@with_settings(
    "retry", "format", "as_of", *LIMIT_FLAGS, *STORE, *RULES,
    describe={"format": "table (the default), jsonl or csv."},
)  # fmt: skip
def rejected(
    settings: Settings,
    wanted: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="One mail, by the start of its id.", show_default=False),
    ] = None,
) -> None:
    """List the mail that looked like a notification but could not be read, or print one whole.

    \b
    Examples:
      revtide rejected
      revtide rejected 3fa9c2 > mail.eml
      revtide rejected --retry
    """
    style = chosen_format(settings)
    if settings.retry:
        run(_retry(settings, wanted))
    elif not (kept := _chosen(run(rejected_input(settings)), wanted)):
        say("Nothing is rejected.")
    elif style != "table":
        rows = (
            _Row(id=one.id, origin=one.origin, place=one.place, reason=one.reason, bytes=len(one.raw))
            for one in kept
        )
        print_records(_Row, rows, style)
    elif wanted is not None:
        _print_whole(kept[0])
    else:
        print_table(None, _COLUMNS, kept)


async def _retry(settings: Settings, wanted: str | None) -> None:
    """No input leaves the list before its events are safe."""
    unlimited = settings.model_copy(update={"allow_senders": (), "allow_lists": ()})  # Those are for mail.
    async with open_sink(settings, create=False) as sink:
        kept, account = _chosen(await sink.kept(), wanted), Account()
        left = len(kept)
        for origin, limits in (("mail", settings), ("record", unlimited)):
            outlet = Outlet("kept mail", limits, sink, account, asyncio.Event(), follow=False)
            whole = (one for one in kept if one.origin == origin and not one.is_withheld)
            for batch in in_batches(whole, _RETRIED_AT_ONCE):
                outcomes = [outcome for one in batch for outcome in read_again(one)]
                await outlet.take(outcomes)
                still = {outcome.id for outcome in outcomes if isinstance(outcome, Rejected)}
                await sink.resolve(resolved := [one.id for one in batch if one.id not in still])
                left -= len(resolved)
    for line in account.lines() if kept else ():
        say(line)
    say(f"Tried {counted(len(kept), 'kept input')} again; {left:,} still rejected.")


def _chosen(kept: list[Rejected], wanted: str | None) -> list[Rejected]:
    if wanted is None:
        return kept
    matches = [one for one in kept if one.id.startswith(wanted.lower())]
    if len(matches) != 1:
        found = f"{len(matches)} rejected mails have" if matches else "no rejected mail has"
        raise RevtideError(f"{found} an id that starts with {wanted!r}; `revtide rejected` lists them")
    return matches


def _print_whole(one: Rejected) -> None:
    """Byte for byte, except to a terminal."""
    if sys.stdout.isatty():
        for line in one.raw.decode(errors="replace").expandtabs().splitlines():
            print(harmless(line))
    else:
        sys.stdout.buffer.write(one.raw)
