"""Follows a list on a Pony Mail server, such as lists.apache.org."""

import logging
import random
import re
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from urllib.parse import unquote

from revtide.health.monitor import FeedMonitor
from revtide.producer.feeds.feed import Context, near_names
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.ponymail_api import Archive, open_archive
from revtide.producer.feeds.ponymail_survey import first_month, notifier_posts, survey, window_month
from revtide.producer.feeds.ponymail_sync import RECENT, ArchiveCursor, Sync
from revtide.support.errors import RevtideError
from revtide.support.waiting import pause

log = logging.getLogger(__name__)

DEFAULT_ARCHIVE = "https://lists.apache.org"

_ADDRESS = r"(?P<address>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
_PAGE = re.compile(rf"(?i)(?P<server>(?:https?://)?[^/@?#]+(?:/[^@?#]*)?)/list(?:\.html)?\?{_ADDRESS}")


def feed_for(source: str, context: Context) -> "PonyMailFeed":
    if match := re.fullmatch(_ADDRESS, source):
        server = DEFAULT_ARCHIVE
    elif match := _PAGE.match(unquote(source)):
        server = match["server"] if "://" in match["server"] else f"https://{match['server']}"
    else:
        raise RevtideError(
            "a web address must be a list's page in Pony Mail, as in "
            f"{DEFAULT_ARCHIVE}/list.html?issues@maven.apache.org; save any other page and name the file"
        )
    return PonyMailFeed(match["address"].lower(), context.settings.archive_url or server, context)


def name_at(name: str, server: str) -> str:
    return name if server == DEFAULT_ARCHIVE else f"{name} at {server}"


def project_of(address: str) -> str | None:
    """The Apache project that a list belongs to."""
    match = re.search(r"@([\w-]+)(?:\.incubator)?\.apache\.org$", address)
    return match[1] if match else None


class PonyMailFeed:
    """``project_months`` are those with notifications, where a survey of its project has chosen the list."""

    def __init__(
        self, address: str, server: str, context: Context, project_months: Sequence[str] = ()
    ) -> None:
        self.name = name_at(address, server)
        self._address, self._server, self._context = address, server, context
        self._project_months = project_months
        self._exists = self._vetted = bool(project_months)

    async def check(self) -> None:
        async with self._open(FeedMonitor(self.name, "following")) as archive:
            await self._find(archive)

    async def run(self, outlet: Outlet) -> None:
        cursor = await outlet.cursor(ArchiveCursor)
        async with self._open(outlet.monitor) as archive:
            await self._find(archive)
            glance = await archive.listing(RECENT, brief=True)
            first = first_month(self._project_months or glance.counts, self._context)
            if cursor and not self._context.settings.since:
                first = min(first, cursor.first)  # Starting later than last time could leave a gap.
            if not any(month >= first for month in glance.counts):
                latest = f"; its last is of {max(glance.counts)}, see --since" if glance.counts else ""
                log.warning("%s has no mail from %s on%s", self.name, first, latest)
            cursor = (cursor or ArchiveCursor(first=first)).model_copy(update={"first": first})
            sync = Sync(archive, outlet, cursor)
            while True:
                await sync.catch_up(glance)
                if not self._vetted and glance.counts and (outlet.follow or not outlet.parsed_any):
                    wanted = window_month((), self._context) if outlet.follow else first
                    await self._point_to_notifications(archive, wanted, cursor.gave_events)
                self._vetted = True
                outlet.working()
                # The jitter keeps many installations from asking in step.
                delay = self._context.settings.poll_seconds * random.uniform(1, 1.1)
                if not outlet.follow or not await pause(delay, outlet.stop):
                    return
                glance = await archive.listing(RECENT, brief=True)

    async def _find(self, archive: Archive) -> None:
        """Every other request answers for a misspelt list as for one without mail."""
        if not self._exists and self._address not in (lists := await archive.lists()):
            raise RevtideError(f"there is no such file or public list{near_names(self._address, lists)}")
        self._exists = True

    async def _point_to_notifications(self, archive: Archive, first: str, gave_events: bool) -> None:
        """If the list has had no notification from the month ``first`` on, say so, and say where they go."""
        posts = await notifier_posts(archive)
        if posts[0][0] >= first if posts else gave_events:  # Those came from a sender that we do not know.
            return
        message = f"{self.name} has mail, but no GitHub notifications from {first} on"
        if posts:
            message += f" (its last are of {posts[0][0]})"
        domain = self._address.partition("@")[2]
        others = [one for one in await archive.lists() if one.endswith(f"@{domain}") and one != self._address]
        found = await survey(archive, sorted(others))
        if carriers := [address for address, months in found.items() if max(months) >= first]:
            message += f". They go to {' and '.join(carriers)}"
        if project := project_of(self._address):
            message += f". Name the project, as asf:{project}, and revtide finds its lists by itself"
        log.warning("%s", message)

    def _open(self, monitor: FeedMonitor) -> AbstractAsyncContextManager[Archive]:
        return open_archive(self._server, self._address, self._context.archive_turn, monitor)
