"""``revtide deliver``: one mail from a mail server's pipe. ``__main__`` turns each failure into status 75."""

import asyncio
import sys

from revtide.cli.ingest import LIMIT_FLAGS
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.running import run
from revtide.cli.terminal import say
from revtide.settings import Settings

SOURCE = "revtide deliver"


@with_settings("as_of", *LIMIT_FLAGS, *STORE, *RULES)
def deliver(settings: Settings) -> None:
    """Store one mail from standard input, for procmail, .forward and aliases.

    Exits 0 once it is durable, even if it cannot be parsed. Any failure exits 75: try again later.
    The store or the topics must exist: `revtide init` makes them.

    \b
    Examples:
      revtide deliver --db /var/lib/revtide/revtide.db < mail.eml
      revtide deliver --config /etc/revtide.toml < mail.eml
    """
    from revtide.mail.limits import MAX_MAIL_BYTES

    if sys.stdin.isatty():
        say("Reading one mail from standard input; Ctrl-D ends it.")
    raw = sys.stdin.buffer.read(MAX_MAIL_BYTES + 1)
    while sys.stdin.buffer.read(1 << 20):
        pass  # A mail server takes a pipe that closes early for a failure.
    run(_deliver(raw, settings))


async def _deliver(raw: bytes, settings: Settings) -> None:
    from revtide.health.monitor import FeedMonitor, write_last_reports
    from revtide.producer.feeds.outlet import Outlet
    from revtide.producer.intake import Account, read_mail
    from revtide.runners import open_sink

    outcomes, account, monitor = read_mail(raw, SOURCE), Account(), FeedMonitor(SOURCE, "delivering")
    async with open_sink(settings, create=False) as sink:
        outlet = Outlet(SOURCE, settings, sink, account, asyncio.Event(), follow=False, monitor=monitor)
        await outlet.take(outcomes)
        outlet.working()
        await write_last_reports([monitor], sink)
    if settings.verbose:
        for line in account.lines():
            say(line)
