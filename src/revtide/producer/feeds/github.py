"""Follows repositories through GitHub's REST API.

A *sweep* takes the pull requests that were last updated within a span of time, newest first, each with its
timeline. The inline comments of those that were also opened within the span come afterwards, from the whole
repository's list, which is far cheaper. An older pull request is asked for its own. One sweep takes the
history, after the open pull requests, and each poll makes another for the news.
"""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, NamedTuple

from pydantic import BaseModel

from revtide.health.monitor import FeedMonitor
from revtide.producer.feeds.github_api import (
    AT_ONCE,
    AnswerError,
    GitHub,
    NotFoundError,
    Page,
    shaped,
    token_for,
)
from revtide.producer.feeds.handing_over import BATCH_SECONDS
from revtide.producer.feeds.outlet import Cursor, Outlet, progress_log
from revtide.producer.feeds.sources import Context, Feed, near_names
from revtide.producer.intake import Outcome, Unreadable
from revtide.producer.intake.github import Comment, Pull, Repository, read_answers
from revtide.support.errors import RevtideError
from revtide.support.text import counted, listed
from revtide.support.wildcards import wildcards

log = logging.getLogger(__name__)

OVERLAP_SECONDS = 300
"""A change can show in GitHub's list after a later one."""
SETTLE_SECONDS = 5
"""A pull request that changed so recently is read again: times are in whole seconds, and timelines lag."""
REMEMBER_PULLS = 20_000
"""As many as fit in a cursor."""
EARLY_PAGES = 60
"""A longer list of inline comments would keep the open pull requests waiting."""
MOST_WITHHELD = 20
"""If GitHub fails on more pull requests than this, the fault is not theirs, and the feed fails."""
ASK_AGAIN_SECONDS = 600
SURVEY_SECONDS = 3600
PROGRESS_SECONDS = 10

_SOURCE = re.compile(
    r"(?i)github:(?://)?\s*(?:(?:https?://)?github\.com/)?"
    r"(?P<owner>[\w-]{1,100})/(?!\.\.?/?$)(?P<name>[\w.*-]{1,100}?)(?:\.git)?/?",
    re.ASCII,
)
_NAME_TAKEN = (
    "another repository has this name now, and its pull requests would be mixed with the stored ones: "
    "read it into another store"
)


class Sweep(BaseModel):
    """All times are seconds since 1970, by GitHub's clock."""

    since: int
    until: int
    reached: int
    """The pull requests that were updated after this, and up to ``until``, are stored."""
    comments_from: int | None = None
    """Where the repository's list of inline comments has yet to be read from, if it is needed."""


class RepositoryCursor(Cursor):
    """Only numbers and times, so that it names nobody."""

    id: int
    first: int
    """The history starts here."""
    level: int | None = None
    """The news start here. None before the first look."""
    has_open: bool = False
    history: Sweep | None = None
    news: Sweep | None = None
    seen: dict[int, int] = {}  # noqa: RUF012  (pydantic copies it)
    """When a pull request had last been updated as it was read, for those that a sweep may meet again."""
    withheld: set[int] = set()  # noqa: RUF012
    """The pull requests whose timeline or comments GitHub would not give."""
    etag: str | None = None
    """Of the first page of the list, once all on it is stored."""


class _Row(NamedTuple):
    """A pull request in a list."""

    number: int
    created: int
    updated: int
    settled: bool
    json: Any


def feed_for(source: str, context: Context) -> Feed:
    if not (match := _SOURCE.fullmatch(source.strip())):
        raise RevtideError("write a repository as github:OWNER/REPO, or several as in github:apache/maven-*")
    token_for(context.settings)
    kind = PatternFeed if "*" in match["name"] else RepositoryFeed
    return kind(f"{match['owner']}/{match['name']}".lower(), context)


class _GitHubFeed:
    unit = "pull request"

    def __init__(self, repo: str, context: Context) -> None:
        self.name, self._repo, self._context = f"github:{repo}", repo, context


class PatternFeed(_GitHubFeed):
    """It takes nothing itself: each repository that fits is a feed like one that was named."""

    _found: Sequence[Repository] = ()

    async def check(self) -> None:
        self._found = await self._survey()

    async def run(self, outlet: Outlet) -> None:
        while True:
            found, self._found = self._found or await self._survey(outlet.monitor), ()
            for repository in found:
                self._context.start(RepositoryFeed(repository.full_name.lower(), self._context, repository))
            if not await outlet.rest(SURVEY_SECONDS):
                return

    async def _survey(self, monitor: FeedMonitor | None = None) -> list[Repository]:
        owner, _, pattern = self._repo.partition("/")
        async with GitHub(self._context, monitor) as github:
            try:
                found = await github.every(f"orgs/{owner}/repos")
            except NotFoundError:
                found = await github.every(f"users/{owner}/repos")
            repositories = shaped(list[Repository], found)
        fits = wildcards([self._repo])
        if not (fitting := [one for one in repositories if fits(one.full_name.lower())]):
            names = (one.full_name.partition("/")[2] for one in repositories)
            raise RevtideError(f"no repository fits{near_names(pattern, names, f'github:{owner}/')}")
        return fitting


class RepositoryFeed(_GitHubFeed):
    def __init__(self, repo: str, context: Context, found: Repository | None = None) -> None:
        super().__init__(repo, context)
        self._found = found

    async def check(self) -> None:
        async with GitHub(self._context) as github:
            self._found = await self._find(github)

    async def run(self, outlet: Outlet) -> None:
        since = self._context.settings.since
        wanted = int(datetime.fromisoformat(f"{since}-01T00:00Z").timestamp()) if since else None
        async with GitHub(self._context, outlet.monitor) as github:
            github.quota.repositories.add(self._repo)
            repository, self._found = self._found or await self._find(github), None
            cursor = await outlet.cursor(RepositoryCursor)
            if cursor and cursor.level and cursor.id != repository.id:
                raise RevtideError(_NAME_TAKEN)
            if not cursor or cursor.id != repository.id:
                cursor = RepositoryCursor(id=repository.id, first=wanted or 0)
                await _recognise(repository, github, outlet)
            sync = _RepositorySync(github, outlet, cursor, self._repo, repository)
            await sync.begin()
            async with aclosing(sync.history(wanted)) as history:
                while True:
                    due = time.monotonic() + github.poll_seconds()
                    async for _ in history:
                        if outlet.follow and time.monotonic() > due:
                            break  # A long history must not let the queue go stale.
                    await sync.ask_again()
                    if not await outlet.rest(max(due - time.monotonic(), 0)):
                        return
                    await sync.take_news()

    async def _find(self, github: GitHub) -> Repository:
        return shaped(Repository, (await github.get(f"repos/{self._repo}")).content)


async def _recognise(repository: Repository, github: GitHub, outlet: Outlet) -> None:
    """A repository that is new to its feed may have been read before, under a name that now leads to it."""
    note, name = f"github repository {repository.id}", repository.full_name.lower()
    if (former := await outlet.sink.cursor(note)) and former != name:
        with suppress(NotFoundError):
            if shaped(Repository, (await github.get(f"repos/{former}")).content) == repository:
                await outlet.rename(former, name)
    await outlet.sink.write([], cursors={note: name})


class _RepositorySync:
    """Brings the store level with one repository."""

    def __init__(
        self, github: GitHub, outlet: Outlet, cursor: RepositoryCursor, named: str, repository: Repository
    ) -> None:
        self._github, self._outlet, self._cursor = github, outlet, cursor
        self._repo = named
        self._former_names: list[str] = []
        self._note_name(repository)
        self._first_page: Page | None = None
        self._early_pages: list[Page] = []
        self._early_comments: dict[int, list[Any]] = defaultdict(list)
        self._turns = asyncio.Semaphore(AT_ONCE)
        """So that what little a limit allows completes some pull requests, and does not begin many."""
        self._taken, self._told_at, self._ask_again_at = 0, time.monotonic(), 0.0

    async def begin(self) -> None:
        """What the queue needs: the open pull requests, and what has happened since the last run."""
        cursor = self._cursor
        await self._join_names()
        if resumed := cursor.level is not None:
            await self.take_news()
        if cursor.has_open:
            return
        with self._github.quota.urgent():
            if not resumed:
                self._first_page = await self._list("all")
                cursor.level = max((row.updated for row in self._rows(self._first_page)), default=0)
                cursor.history = Sweep(since=cursor.first, until=cursor.level, reached=cursor.level)
            assert cursor.history
            await self._take_open(cursor.history)
        cursor.has_open = True
        await self._save([])
        await self._outlet.publish()

    async def take_news(self) -> None:
        cursor = self._cursor
        if cursor.news:
            await self._finish_news(cursor.news, await self._list("all"))
        page = await self._list("all", cursor.etag)
        if page.content is None:
            return
        rows, level = self._rows(page), cursor.level or 0
        until = max([level, *(row.updated for row in rows)])
        cursor.news = Sweep(since=max(level - OVERLAP_SECONDS, cursor.first), until=until, reached=until)
        await self._finish_news(cursor.news, page, page.etag if all(row.settled for row in rows) else None)

    async def history(self, wanted: int | None) -> AsyncGenerator[None, None]:
        """Yields between pages. ``wanted`` may reach further back than earlier runs did."""
        cursor = self._cursor
        while cursor.history or (wanted is not None and wanted < cursor.first):
            if not cursor.history:
                cursor.history = Sweep(since=wanted or 0, until=cursor.first, reached=cursor.first)
                cursor.first = cursor.history.since
            await self._github.quota.nothing_urgent.wait()
            first, self._first_page = self._first_page or await self._list("all"), None
            async for _ in self._sweep(cursor.history, first):
                yield
            cursor.history = None
            await self._save([])

    async def ask_again(self) -> None:
        """For what GitHub has withheld. Until it is there, the feed's health and the account say so."""
        withheld = self._cursor.withheld
        if withheld and time.monotonic() >= self._ask_again_at:
            self._ask_again_at = time.monotonic() + ASK_AGAIN_SECONDS
            for number in sorted(withheld):
                with suppress(AnswerError):
                    await self._save(await self._read_again(number))
        numbers = listed([f"#{number}" for number in sorted(withheld)])
        gap = f"GitHub does not give the timeline of {numbers}; it will be asked again" if withheld else None
        self._outlet.monitor.lacks(gap)
        if gap and not self._outlet.follow:
            await self._save([Unreadable(self._outlet.name, gap)])

    async def _read_again(self, number: int) -> list[Outcome]:
        path, outcomes = f"repos/{self._repo}/pulls/{number}", []
        try:
            pull = (await self._github.get(path)).content
        except NotFoundError:
            log.warning("%s: GitHub has taken #%d down", self._outlet.name, number)
        else:
            timeline = await self._github.every(f"repos/{self._repo}/issues/{number}/timeline")
            comments = await self._github.every(f"{path}/comments")
            outcomes = read_answers(path, self._repo, pull=pull, timeline=timeline, comments=comments)
        self._cursor.withheld.remove(number)
        return outcomes

    async def _finish_news(self, sweep: Sweep, first: Page, etag: str | None = None) -> None:
        async for _ in self._sweep(sweep, first):
            pass
        self._cursor.level, self._cursor.news, self._cursor.etag = sweep.until, None, etag
        await self._save([])

    async def _take_open(self, sweep: Sweep) -> None:
        rows = [
            row async for page in self._github.pages(await self._list("open")) for row in self._rows(page)
        ]
        if not (rows := self._unseen(rows)):
            return
        progress_log.info("%s: reading %s first", self._outlet.name, counted(len(rows), "open pull request"))
        # Where the repository's whole list is shorter than these pull requests' own, it is read now.
        async with aclosing(self._comment_pages(sweep.since)) as pages:
            first = await anext(pages)
            if first.last and first.last <= min(len(rows), EARLY_PAGES):
                self._early_pages = [first, *[page async for page in pages]]
        for comment, json in (item for page in self._early_pages for item in page.items(Comment)):
            self._early_comments[comment.number].append(json)
        await self._take(rows, sweep, are_open=True)
        self._early_comments.clear()

    async def _sweep(self, sweep: Sweep, first: Page) -> AsyncIterator[None]:
        if sweep.reached >= sweep.since:
            async for page in self._github.pages(first):
                rows = self._rows(page)
                await self._take(
                    self._unseen(row for row in rows if sweep.since <= row.updated <= sweep.reached), sweep
                )
                yield
                if any(row.updated < sweep.since for row in rows):
                    break
            sweep.reached = sweep.since - 1
        if sweep is self._cursor.history and self._early_pages:
            while self._early_pages:
                await self._take_comments(self._early_pages.pop(0), sweep)
        elif sweep.comments_from is not None:
            async for page in self._comment_pages(sweep.comments_from):
                await self._take_comments(page, sweep)
                yield

    async def _take_comments(self, page: Page, sweep: Sweep) -> None:
        """One from outside the span may be on a pull request that has not been read."""
        comments = page.items(Comment)
        within = [json for one, json in comments if sweep.since <= one.created_at.timestamp() <= sweep.until]
        sweep.comments_from = max(sweep.comments_from or 0, _resume_at(page))
        await self._save(read_answers(f"{self._outlet.name}, inline comments", self._repo, comments=within))
        self._tell(f"reading inline comments, now at {_iso_time(sweep.comments_from)[:10]}")

    async def _comment_pages(self, since: int) -> AsyncGenerator[Page, None]:
        """GitHub ends a long list early, and an edit shifts its pages. So each page is asked for by time."""
        while True:
            query = {"sort": "updated", "direction": "asc", "since": _iso_time(since)}
            first = await self._github.get(f"repos/{self._repo}/pulls/comments", None, per_page=100, **query)
            async for page in self._github.pages(first):
                yield page
                if page.next and (later := _resume_at(page)) > since:
                    since = later
                    break
            else:
                return

    async def _take(self, rows: list[_Row], sweep: Sweep, *, are_open: bool = False) -> None:
        """Reads a few at a time, and stores them in order. The open ones come ahead of their sweep."""
        pending = [(row, asyncio.create_task(self._read(row, sweep, is_urgent=are_open))) for row in rows]
        try:
            while pending:
                tasks = [task for _, task in pending]
                done, _ = await asyncio.wait(
                    tasks, timeout=BATCH_SECONDS, return_when=asyncio.FIRST_EXCEPTION
                )
                failed = [task for task in done if task.exception()]
                ready = list(takewhile(lambda one: one[1].done() and not one[1].exception(), pending))
                del pending[: len(ready)]
                for row, _ in ready:
                    if row.settled and (are_open or row.updated >= sweep.until - OVERLAP_SECONDS):
                        self._cursor.seen[row.number] = row.updated
                    if not are_open:
                        sweep.reached = min(sweep.reached, row.updated)
                if ready:
                    await self._save([outcome for _, task in ready for outcome in task.result()])
                    self._taken += len(ready)
                    day = _iso_time(ready[-1][0].updated)[:10]
                    self._tell(f"{counted(self._taken, 'pull request')} read, back to {day}")
                    if self._github.quota.is_paused:
                        await self._outlet.publish()
                if failed:
                    failed[0].result()
                self._outlet.raise_if_stopped()
        finally:
            for _, task in pending:
                task.cancel()
            await asyncio.gather(*(task for _, task in pending), return_exceptions=True)

    async def _read(self, row: _Row, sweep: Sweep, *, is_urgent: bool) -> list[Outcome]:
        """Its inline comments are left to the repository's list, unless that lacks some or comes too late."""
        place, every = f"{self._outlet.name}, #{row.number}", self._github.every
        timeline, comments = [], self._early_comments.get(row.number, [])
        if is_listed := row.created >= sweep.since:
            sweep.comments_from = sweep.since
        async with self._turns:
            try:
                timeline = await every(f"repos/{self._repo}/issues/{row.number}/timeline")
                reviewed = any(entry.get("event") in ("reviewed", "line-commented") for entry in timeline)
                if not is_listed or (is_urgent and reviewed and not self._early_pages):
                    comments = await every(f"repos/{self._repo}/pulls/{row.number}/comments")
            except AnswerError as error:  # One pull request must not keep all the others out.
                if len(self._cursor.withheld) >= MOST_WITHHELD and row.number not in self._cursor.withheld:
                    raise
                await self._github.get(f"repos/{self._repo}")  # It raises if the whole repository is gone.
                log.info("%s: %s", place, error)
                self._cursor.withheld.add(row.number)
        return read_answers(place, self._repo, pull=row.json, timeline=timeline, comments=comments)

    def _unseen(self, rows: Iterable[_Row]) -> list[_Row]:
        return [row for row in rows if self._cursor.seen.get(row.number) != row.updated]

    async def _list(self, state: str, etag: str | None = None) -> Page:
        path = f"repos/{self._repo}/pulls"
        return await self._github.get(path, etag, per_page=100, state=state, sort="updated", direction="desc")

    def _rows(self, page: Page) -> list[_Row]:
        rows = []
        for pull, json in page.items(Pull):
            created, updated = int(pull.created_at.timestamp()), int(pull.updated_at.timestamp())
            rows.append(_Row(pull.number, created, updated, page.time - updated >= SETTLE_SECONDS, json))
            if pull.base and pull.base.repo:
                self._note_name(pull.base.repo)
        return rows

    async def _join_names(self) -> None:
        while self._former_names:
            await self._outlet.rename(self._former_names.pop(0), self._repo)

    def _note_name(self, repository: Repository) -> None:
        if (name := repository.full_name.lower()) != self._repo:
            log.warning("%s: the repository is now called %s", self._outlet.name, name)
            self._former_names.append(self._repo)
            self._repo = name

    async def _save(self, outcomes: list[Outcome]) -> None:
        cursor = self._cursor
        oldest = 0 if cursor.history else (cursor.level or 0) - OVERLAP_SECONDS
        needed = [(number, updated) for number, updated in cursor.seen.items() if updated >= oldest]
        cursor.seen = dict(needed[-REMEMBER_PULLS:])
        await self._join_names()
        await self._outlet.take(outcomes, cursor)
        self._outlet.raise_if_stopped()

    def _tell(self, progress: str) -> None:
        if self._cursor.history and time.monotonic() - self._told_at >= PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            progress_log.info("%s: %s", self._outlet.name, progress)


def _resume_at(page: Page) -> int:
    """A second before the page's last comment, as others may share its time."""
    times = [(one.updated_at or one.created_at).timestamp() for one, _ in page.items(Comment)]
    return int(times[-1]) - 1 if times else 0


def _iso_time(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
