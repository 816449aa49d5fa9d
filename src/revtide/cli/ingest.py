"""``revtide ingest``: the producer."""

import sys
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.running import run, stop_signal
from revtide.cli.terminal import say
from revtide.settings import Settings
from revtide.support.errors import RevtideError
from revtide.support.progress import progress

if TYPE_CHECKING:
    from revtide.producer.feeds import Feeds

LIMIT_FLAGS = ("allow_senders", "allow_lists", "drop_text")
FEED_FLAGS = (
    "since", "poll_seconds", "archive_url", *LIMIT_FLAGS,
    "imap_password_file", "imap_token_file", "imap_ca_file",
    "github_url", "github_token_file", "webhook_secret_file",
)  # fmt: skip


@with_settings(
    "follow", "wait", "as_of", *FEED_FLAGS, "port", "host", *STORE, *RULES,
    describe={"port": "Serve /healthz and /metrics on this port. Default: off."},
)  # fmt: skip
def ingest(
    settings: Settings,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="A file, a folder, - for standard input, asf:PROJECT, a list's address, github:OWNER/REPO, "
            "imaps://..., lmtp://... or webhook://...",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Read mail or GitHub and store the events. Exits 0 only when all of them are durable.

    \b
    Examples:
      revtide ingest dev.mbox archives/
      revtide ingest asf:maven --since 2024-01
      revtide ingest 'github:apache/maven-*' --follow
      revtide ingest --follow imaps://me@mail.example.org/INBOX ~/Maildir
      revtide ingest lmtp://127.0.0.1:2003 --broker localhost:9092
    """
    if not (named := sources or settings.sources):
        raise RevtideError("name a source, as in `revtide ingest dev.mbox`, or set `sources` in the config")
    if not run(_ingest(named, settings)):
        raise typer.Exit(1)


async def _ingest(sources: Sequence[str], settings: Settings) -> bool:
    """Whether all went well."""
    from revtide.producer.feeds import Feeds
    from revtide.runners import open_sink
    from revtide.support.waiting import unless_stopped

    feeds, stop = Feeds(sources, settings, follow=settings.follow), stop_signal()
    if not await unless_stopped(feeds.check(), stop):
        return feeds.follow
    async with open_sink(settings, live=feeds.follow) as sink, _probes(feeds, settings):
        if feeds.follow and sys.stderr.isatty():
            say(f"Following {', '.join(feeds.names)}. Ctrl-C stops.")
        with nullcontext() if feeds.follow else progress("Reading", feeds.size()) as advance:
            account = await feeds.run(sink, stop, advance)
        if settings.wait and not stop.is_set():
            with progress("Waiting for the aggregates", None):
                if not await unless_stopped(sink.settle(), stop):
                    raise RevtideError("the events are stored, but the aggregates had not caught up")
    for line in feeds.closing_lines(account):
        say(line)
    if not settings.broker and not stop.is_set():
        from revtide.cli.show import print_summary

        print_summary(settings)
    return feeds.follow or not account.unreadable


def _probes(feeds: "Feeds", settings: Settings) -> AbstractAsyncContextManager[None]:
    """/healthz answers while the event loop turns. A restart would cure no outage, so none shows there."""
    if not settings.port:
        return nullcontext()
    from aiohttp import web
    from prometheus_client import CollectorRegistry, ProcessCollector

    from revtide.health import HealthWatch
    from revtide.health.metrics import HealthCollector
    from revtide.support.probes import answering_probes

    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(HealthCollector(HealthWatch(settings, feeds.reports).look_at_own_feeds))
    pages = {"/healthz": lambda: web.json_response({"status": "ok"})}
    return answering_probes(settings.host, settings.port, registry, pages)
