"""Follows a list on a Pony Mail server, such as lists.apache.org, or the lists of an Apache project."""

import logging
import random
import re
from collections.abc import Sequence
from urllib.parse import unquote

from revtide.health.monitor import FeedMonitor
from revtide.producer.feeds.outlet import Outlet, progress_log
from revtide.producer.feeds.ponymail_api import Archive
from revtide.producer.feeds.ponymail_survey import Survey, first_month, notifier_posts, window_month
from revtide.producer.feeds.ponymail_sync import RECENT, ArchiveCursor, ListSync
from revtide.producer.feeds.sources import Context, Feed, near_names
from revtide.support.errors import RevtideError

log = logging.getLogger(__name__)


DEFAULT_ARCHIVE = "https://lists.apache.org"

_ADDRESS = r"(?P<address>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
_PAGE = re.compile(rf"(?i)(?P<server>(?:https?://)?[^/@?#]+(?:/[^@?#]*)?)/list(?:\.html)?\?{_ADDRESS}")


SURVEY_SECONDS = 86400
"""A project can send its notifications to another list at any time."""

_PROJECT = re.compile(r"(?i)asf:(?://)?\s*(?:apache/)?(?P<project>[\w-]+)(?:\.apache\.org)?/?")


def feed_for(source: str, context: Context) -> Feed:
    if source.lower().startswith("asf:"):
        if not (project := _PROJECT.fullmatch(source.strip())):
            raise RevtideError("write an Apache project as asf:NAME, as in asf:maven")
        return ProjectFeed(project["project"].lower(), context)
    if match := re.fullmatch(_ADDRESS, source):
        server = DEFAULT_ARCHIVE
    elif match := _PAGE.match(unquote(source)):
        server = match["server"] if "://" in match["server"] else f"https://{match['server']}"
    elif re.match(r"(?i)https?://(www\.)?github\.com/", source):
        raise RevtideError("write a repository on GitHub as github:OWNER/REPO")
    else:
        raise RevtideError(
            "a web address must be a list's page in Pony Mail, as in "
            f"{DEFAULT_ARCHIVE}/list.html?issues@maven.apache.org; save any other page and name the file"
        )
    return PonyMailFeed(match["address"].lower(), context.settings.archive_url or server, context)


def _name_at(name: str, server: str) -> str:
    return name if server == DEFAULT_ARCHIVE else f"{name} at {server}"


def _project_of(address: str) -> str | None:
    """The Apache project that a list belongs to."""
    match = re.search(r"@([\w-]+)(?:\.incubator)?\.apache\.org$", address)
    return match[1] if match else None


class PonyMailFeed:
    """``project_months`` are those with notifications, where a survey of its project has chosen the list."""

    unit = "mail"

    def __init__(
        self, address: str, server: str, context: Context, project_months: Sequence[str] = ()
    ) -> None:
        self.name = _name_at(address, server)
        self._address, self._server, self._context = address, server, context
        self._project_months = project_months
        self._exists = self._vetted = bool(project_months)

    async def check(self) -> None:
        async with Archive(self._server, self._context) as archive:
            await self._find(archive)

    async def run(self, outlet: Outlet) -> None:
        cursor = await outlet.cursor(ArchiveCursor)
        async with Archive(self._server, self._context, outlet.monitor) as archive:
            await self._find(archive)
            brief = await archive.listing(self._address, RECENT, brief=True)
            first = first_month(self._project_months or brief.counts, self._context)
            if cursor and not self._context.settings.since:
                first = min(first, cursor.first)  # Starting later than last time could leave a gap.
            if not any(month >= first for month in brief.counts):
                latest = f"; its last is of {max(brief.counts)}, see --since" if brief.counts else ""
                log.warning("%s has no mail from %s on%s", self.name, first, latest)
            cursor = (cursor or ArchiveCursor(first=first)).model_copy(update={"first": first})
            sync = ListSync(archive, self._address, outlet, cursor)
            while True:
                if cursor.months and not brief.counts:
                    self._exists = False  # It had mail, so it may have been removed or made private.
                    await self._find(archive)
                await sync.catch_up(brief)
                if not self._vetted and brief.counts and (outlet.follow or not outlet.parsed_any):
                    wanted = window_month((), self._context) if outlet.follow else first
                    await self._point_to_notifications(archive, wanted, cursor.gave_events)
                self._vetted = True
                # The jitter keeps many installations from asking in step.
                if not await outlet.rest(self._context.settings.poll_seconds * random.uniform(1, 1.1)):
                    return
                brief = await archive.listing(self._address, RECENT, brief=True)

    async def _find(self, archive: Archive) -> None:
        """Every other request answers for a misspelt list as for one without mail."""
        if not self._exists and self._address not in (lists := await archive.lists()):
            raise RevtideError(f"there is no such file or public list{near_names(self._address, lists)}")
        self._exists = True

    async def _point_to_notifications(self, archive: Archive, first: str, gave_events: bool) -> None:
        """If the list has had no notification from the month ``first`` on, say so, and say where they go."""
        posts = await notifier_posts(archive, self._address)
        if posts[0][0] >= first if posts else gave_events:  # Those came from a sender that we do not know.
            return
        message = f"{self.name} has mail, but no GitHub notifications from {first} on"
        if posts:
            message += f" (its last are of {posts[0][0]})"
        domain = self._address.partition("@")[2]
        others = [one for one in await archive.lists() if one.endswith(f"@{domain}") and one != self._address]
        found = await Survey().carriers(archive, sorted(others))
        if carriers := [address for address, months in found.items() if max(months) >= first]:
            message += f". They go to {' and '.join(carriers)}"
        if project := _project_of(self._address):
            message += f". Name the project, as asf:{project}, and revtide finds its lists by itself"
        log.warning("%s", message)


class ProjectFeed:
    """As in ``asf:maven``. It takes no mail: each list that it finds is a feed like one that was named."""

    unit = "mail"

    def __init__(self, project: str, context: Context) -> None:
        self._project, self._context = project, context
        self._server = context.settings.archive_url or DEFAULT_ARCHIVE
        self.name = _name_at(f"asf:{project}", self._server)
        self._found: dict[str, list[str]] | None = None
        self._followed: list[str] = []
        self._survey = Survey()

    async def check(self) -> None:
        self._found = await self._find_lists()

    async def run(self, outlet: Outlet) -> None:
        while True:
            found, self._found = self._found or await self._find_lists(outlet.monitor), None
            self._follow(found)
            if not await outlet.rest(SURVEY_SECONDS):
                return

    def _follow(self, found: dict[str, list[str]]) -> None:
        months = sorted({month for months in found.values() for month in months})
        first = first_month(months, self._context)
        # Of a project that has gone quiet, the list with the last notifications is the best guess.
        chosen = [address for address, own in found.items() if max(own) >= min(first, months[-1])]
        if new := [address for address in chosen if address not in self._followed]:
            self._followed += new
            verb = "following" if self._context.follow else "reading"
            self._tell(f"{verb} {' and '.join(new)}, where its notifications go")
            for address in found:
                if address not in self._followed:
                    self._tell(f"{address} had them until {max(found[address])}; see --since")
        for address in new:
            self._context.start(PonyMailFeed(address, self._server, self._context, months))

    def _tell(self, news: str) -> None:
        progress_log.info("asf:%s: %s", self._project, news)

    async def _find_lists(self, monitor: FeedMonitor | None = None) -> dict[str, list[str]]:
        async with Archive(self._server, self._context, monitor) as archive:
            lists = await archive.lists()
            own = sorted(address for address in lists if _project_of(address) == self._project)
            if not own:
                projects = {name for address in lists if (name := _project_of(address))}
                stem = self._project.partition("-")[0]  # A repository's name starts with its project's.
                hint = near_names(stem if stem in projects else self._project, projects, prefix="asf:")
                raise RevtideError(f"the archive has no public list of this project{hint}")
            if not (found := await self._survey.carriers(archive, own)):
                raise RevtideError(f"none of its lists carries pull-request notifications: {', '.join(own)}")
        return found
