"""``revtide serve``: the HTTP API and the dashboard, with any feeds beside them."""

import asyncio
import gc
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from revtide.cli.ingest import FEED_FLAGS
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.running import run, stop_signal
from revtide.cli.status import HEALTH_FLAGS
from revtide.cli.terminal import say
from revtide.health.report import FeedReport
from revtide.settings import Settings


@with_settings(
    "port", "host", "token_file", "as_of", *FEED_FLAGS, *HEALTH_FLAGS, *STORE, *RULES,
    describe={
        "port": "The HTTP port; 0 takes a free one. Default: 8080.",
        "host": "The address to listen on. Any but loopback needs a token.",
    },
)  # fmt: skip
def serve(
    settings: Settings,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Sources to follow while serving, as `revtide ingest --follow` would.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Serve the live dashboard, the HTTP API and server-sent events.

    \b
    Examples:
      revtide serve
      revtide serve asf:maven
      revtide serve dev.mbox --as-of latest
      revtide serve --broker localhost:9092 --host 0.0.0.0 --token-file token.txt
    """
    from revtide.web.server import listen

    named = sources or settings.sources
    if named and not settings.broker and settings.as_of is None:
        settings = settings.model_copy(update={"as_of": "now"})
    sys.setswitchinterval(0.0002)  # A question runs on a thread, and other requests must not wait for it.
    with listen(settings) as listener:
        run(_serve_with_feeds(named, settings, listener) if named else _serve(settings, listener))


async def _serve(
    settings: Settings,
    listener: socket.socket,
    stop: asyncio.Event | None = None,
    own_feeds: Callable[[], Sequence[FeedReport]] = list,
) -> None:
    from revtide.web.server import serve_until, url_of

    def announce() -> None:
        gc.freeze()
        gc.set_threshold(2000)  # A collection holds up every request, so each must be short.
        say(f"Serving on {url_of(listener)} (Ctrl-C stops)")

    await serve_until(stop or stop_signal(), settings, listener, announce, own_feeds)


async def _serve_with_feeds(sources: Sequence[str], settings: Settings, listener: socket.socket) -> None:
    """When either side ends, the other is stopped."""
    from revtide.producer.feeds import Feeds
    from revtide.runners import open_sink
    from revtide.support.waiting import unless_stopped

    feeds, stop = Feeds(sources, settings, follow=True), stop_signal()
    if not await unless_stopped(feeds.check(), stop):
        return
    async with open_sink(settings, live=True) as sink:
        feeding = asyncio.create_task(feeds.run(sink, stop))
        feeding.add_done_callback(lambda _: stop.set())
        try:
            await _serve(settings, listener, stop, feeds.reports)
            stop.set()
        except BaseException:
            feeding.cancel()  # Feeds that were stopped in good order would hide the crash from `status`.
            await asyncio.wait([feeding])
            raise
        account = await feeding
    for line in feeds.closing_lines(account):
        say(line)
