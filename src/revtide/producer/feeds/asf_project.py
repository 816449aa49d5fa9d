"""Follows an Apache project by name, as in ``asf:maven``: each of its lists that carries notifications."""

import logging
import re

from revtide.health.monitor import FeedMonitor
from revtide.producer.feeds import ponymail
from revtide.producer.feeds.feed import Context, near_names
from revtide.producer.feeds.outlet import Outlet
from revtide.producer.feeds.ponymail_api import open_archive
from revtide.producer.feeds.ponymail_survey import first_month, survey
from revtide.support.errors import RevtideError
from revtide.support.waiting import pause

log = logging.getLogger(__name__)
log.setLevel(logging.INFO)  # The user must learn which lists were chosen, and that is no warning.

SURVEY_SECONDS = 86400
"""A project can send its notifications to another list at any time."""

_SOURCE = re.compile(r"(?i)asf:(?://)?\s*(?:apache/)?(?P<project>[\w-]+)(?:\.apache\.org)?/?")


def feed_for(source: str, context: Context) -> "ProjectFeed":
    if not (match := _SOURCE.fullmatch(source.strip())):
        raise RevtideError("write an Apache project as asf:NAME, as in asf:maven")
    return ProjectFeed(match["project"].lower(), context)


class ProjectFeed:
    """It takes no mail itself. Each list that it finds is a feed like one that the user has named."""

    def __init__(self, project: str, context: Context) -> None:
        self._project, self._context = project, context
        self._server = context.settings.archive_url or ponymail.DEFAULT_ARCHIVE
        self.name = ponymail.name_at(f"asf:{project}", self._server)
        self._found: dict[str, list[str]] | None = None
        self._followed: list[str] = []

    async def check(self) -> None:
        self._found = await self._survey(FeedMonitor(self.name, "following"))

    async def run(self, outlet: Outlet) -> None:
        while True:
            found, self._found = self._found or await self._survey(outlet.monitor), None
            self._follow(found)
            outlet.working()
            if not outlet.follow or not await pause(SURVEY_SECONDS, outlet.stop):
                return

    def _follow(self, found: dict[str, list[str]]) -> None:
        months = sorted({month for months in found.values() for month in months})
        first = first_month(months, self._context)
        # Of a project that has gone quiet, the list with the last notifications is the best guess.
        chosen = [address for address, own in found.items() if max(own) >= min(first, months[-1])]
        if new := [address for address in chosen if address not in self._followed]:
            self._followed += new
            verb = "following" if self._context.follow else "reading"
            log.info("asf:%s: %s %s, where its notifications go", self._project, verb, " and ".join(new))
            for address in found:
                if address not in self._followed:
                    last = max(found[address])
                    log.info("asf:%s: %s had them until %s; see --since", self._project, address, last)
        for address in new:
            self._context.start(ponymail.PonyMailFeed(address, self._server, self._context, months))

    async def _survey(self, monitor: FeedMonitor) -> dict[str, list[str]]:
        async with open_archive(self._server, "", self._context.archive_turn, monitor) as archive:
            lists = await archive.lists()
            own = sorted(address for address in lists if ponymail.project_of(address) == self._project)
            if not own:
                projects = {name for address in lists if (name := ponymail.project_of(address))}
                stem = self._project.partition("-")[0]  # A repository's name starts with its project's.
                hint = near_names(stem if stem in projects else self._project, projects, prefix="asf:")
                raise RevtideError(f"the archive has no public list of this project{hint}")
            if not (found := await survey(archive, own)):
                raise RevtideError(f"none of its lists carries pull-request notifications: {', '.join(own)}")
        return found
