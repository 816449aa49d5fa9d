"""Asks GitHub's REST API within both of its rate limits. No request ever goes to another host."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import aiohttp
import msgspec
from gidgethub import HTTPException, sansio
from yarl import URL

from revtide.health.monitor import FeedMonitor
from revtide.mail.times import parse_time
from revtide.producer.feeds.http import USER_AGENT, WebServer, is_loopback, seconds_to_wait
from revtide.producer.feeds.sources import Context, OutageError
from revtide.settings import Settings
from revtide.settings.secrets import read_secret
from revtide.support.errors import RevtideError
from revtide.support.waiting import back_off

log = logging.getLogger(__name__)

T = TypeVar("T")

GITHUB_API = sansio.DOMAIN
API_VERSION = "2022-11-28"
AT_ONCE = 3
"""Requests under way. More would soon meet the secondary limit of 900 a minute."""
TRIES = 10
"""How often one request is redirected or told to slow down before that counts as a failure."""
SERVER_ERRORS = 2
"""So many are tried again on the spot. After a failure, a feed has to go through its list again."""
HOW_TO_LOG_IN = "set REVTIDE_GITHUB_TOKEN or give --github-token-file"
_UNLIKE_GITHUB = (
    "the server does not answer as GitHub's API does; Enterprise Server has that at https://HOST/api/v3"
)


class AnswerError(RevtideError):
    """GitHub answered, but not with what was asked for."""


class _ServerError(AnswerError, OutageError):
    pass


class NotFoundError(AnswerError):
    """GitHub answers the same for what is private."""


class Page(NamedTuple):
    content: Any
    next: str | None
    last: int | None
    """The number of the list's last page, if GitHub says."""
    etag: str | None
    time: float
    """By GitHub's clock."""

    def items(self, shape: type[T]) -> list[tuple[T, Any]]:
        """Of a list: each in that shape, and as it came."""
        return [(shaped(shape, item), item) for item in shaped(list[Any], self.content)]


def shaped(shape: type[T], json: Any) -> T:
    try:
        return msgspec.convert(json, shape)
    except msgspec.ValidationError:
        raise RevtideError(_UNLIKE_GITHUB) from None


class Quota:
    """What all feeds of one process share, as they use one token."""

    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(AT_ONCE)
        self.last_few = asyncio.Lock()
        """The last requests of an hour go one by one, so that none is refused."""
        self.remaining: float = float("inf")
        self.resets_in = 0.0
        self.paused_until, self.why, self.announced = 0.0, "", ""
        self.repositories: set[str] = set()
        self._urgent = 0
        self.nothing_urgent = asyncio.Event()
        self.nothing_urgent.set()

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self.paused_until

    def pause(self, seconds: float, why: str) -> None:
        if not self.is_paused or time.monotonic() + seconds > self.paused_until + 2:
            self.why = (
                f"{why}; waiting until {datetime.fromtimestamp(time.time() + seconds, UTC):%H:%M:%S} UTC"
            )
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    @contextmanager
    def urgent(self) -> Iterator[None]:
        """While any repository's open pull requests are being read, the others' histories wait."""
        self._urgent += 1
        self.nothing_urgent.clear()
        try:
            yield
        finally:
            self._urgent -= 1
            if not self._urgent:
                self.nothing_urgent.set()


def token_for(settings: Settings, environment: Mapping[str, str] = os.environ) -> str | None:
    """It is read anew for each request, as an app's token lasts an hour."""
    token = read_secret(settings.github_token, settings.github_token_file)
    if token is None and base_url(settings) == GITHUB_API:  # Other tools keep these for github.com.
        token = environment.get("GH_TOKEN") or environment.get("GITHUB_TOKEN") or None
    if token is None:
        return None
    if not (token := token.strip()) or not token.isascii() or not token.isprintable():
        raise RevtideError("the GitHub token is empty, or holds characters that no token has")
    if base_url(settings).startswith("http:") and not is_loopback(base_url(settings)):
        raise RevtideError("http:// would send the GitHub token unencrypted: use https:// in --github-url")
    return token


def base_url(settings: Settings) -> str:
    return settings.github_url or GITHUB_API


class GitHub(WebServer):
    def __init__(self, context: Context, monitor: FeedMonitor | None = None) -> None:
        super().__init__(base_url(context.settings), monitor)
        self.quota, self._settings, self._base = context.shared(Quota), context.settings, URL(self._url)

    async def get(self, path: str, etag: str | None = None, **query: str | int) -> Page:
        """If the answer with this ``etag`` still holds, the content is None, and a token is not charged."""
        return await self._get((self._base / path).with_query(query), etag)

    async def pages(self, first: Page) -> AsyncIterator[Page]:
        """A link names the server as it knows itself, so only its path and query are taken."""
        page = first
        yield page
        while page.next:
            link = URL(page.next)
            yield (page := await self._get(self._base.with_path(link.path).with_query(link.query), None))

    async def every(self, path: str) -> list[Any]:
        first = await self.get(path, None, per_page=100)
        return [
            item async for page in self.pages(first) for item in shaped(list[dict[str, Any]], page.content)
        ]

    def poll_seconds(self) -> float:
        """Without a token even a look that finds nothing is charged, so looks get half of what is left."""
        quota, wanted = self.quota, self._settings.poll_seconds
        if token_for(self._settings):
            return wanted
        return max(wanted, quota.resets_in * min(2 * len(quota.repositories) / max(quota.remaining, 1), 1))

    async def _get(self, url: URL, etag: str | None) -> Page:
        quota = self.quota
        async with quota.slots, quota.last_few if quota.remaining <= 2 * AT_ONCE else nullcontext():
            try:
                return await self._persist(url, etag)
            except (ValueError, LookupError):
                raise RevtideError(_UNLIKE_GITHUB) from None

    async def _persist(self, url: URL, etag: str | None) -> Page:
        for tries in range(1, TRIES + 1):
            await self._sit_out_a_pause()
            answer, body = await self._ask(url, etag)
            now = (parse_time(answer.headers.get("Date", "")) or datetime.now(UTC)).timestamp()
            if answer.status >= 500 and tries <= SERVER_ERRORS:
                await asyncio.sleep(back_off(tries, 5))
            elif self._is_limited(answer, body, now):
                continue
            elif answer.status not in (301, 302, 307, 308):
                return self._page(answer, body, now)
            elif (url := url.join(URL(answer.headers.get("Location", "")))).origin() != self._base.origin():
                raise RevtideError(f"{self._base} redirects to another server, {url.host}; see --github-url")
        raise OutageError(f"{self._base} keeps redirecting, or asking for a pause")

    async def _ask(self, url: URL, etag: str | None) -> tuple[aiohttp.ClientResponse, bytes]:
        headers = sansio.create_headers(USER_AGENT, oauth_token=token_for(self._settings))
        headers |= {"x-github-api-version": API_VERSION} | ({"if-none-match": etag} if etag else {})
        with self._asking():
            async with (
                asyncio.timeout(120),
                self._session.get(url, headers=headers, allow_redirects=False) as answer,
            ):
                return answer, await answer.read()

    async def _sit_out_a_pause(self) -> None:
        quota = self.quota
        while quota.is_paused:
            if quota.announced != quota.why:
                quota.announced = quota.why
                log.warning("%s", quota.why)
            with self._monitor.waiting(quota.why):
                await asyncio.sleep(quota.paused_until - time.monotonic())

    def _is_limited(self, answer: aiohttp.ClientResponse, body: bytes, now: float) -> bool:
        """Notes what the answer says of the limits. True if the request must be made again."""
        quota, stated = self.quota, answer.headers.get("Retry-After")
        refused = answer.status in (403, 429)
        if (limit := sansio.RateLimit.from_http(answer.headers)) is not None:
            quota.remaining, quota.resets_in = limit.remaining, max(limit.reset_datetime.timestamp() - now, 0)
        if limit is not None and not limit.remaining and not (refused and stated):
            hint = "" if token_for(self._settings) else f" (for more, {HOW_TO_LOG_IN})"
            quota.pause(
                min(quota.resets_in, 3600) + 1,
                f"GitHub's rate limit of {limit.limit:,} requests is spent{hint}",
            )
            return refused
        if answer.status == 429 or (refused and (stated or b"rate limit" in body.lower())):
            quota.pause(seconds_to_wait(stated), "GitHub's secondary rate limit asks for a pause")
            return True
        return False

    def _page(self, answer: aiohttp.ClientResponse, body: bytes, now: float) -> Page:
        if answer.status == 304:
            return Page(None, None, None, answer.headers.get("ETag"), now)
        if answer.status >= 500 or answer.status == 408:
            raise _ServerError(f"{self._base} answered {answer.status} {answer.reason}")
        try:
            content, _, following = sansio.decipher_response(answer.status, answer.headers, body)
        except HTTPException as refusal:
            raise self._explained(refusal) from None
        last = URL(answer.links["last"]["url"]).query.get("page", "") if "last" in answer.links else ""
        number = int(last) if last.isdecimal() else None if following else 1
        return Page(content, following, number, answer.headers.get("ETag"), now)

    def _explained(self, refusal: HTTPException) -> RevtideError:
        token = token_for(self._settings)
        said = (str(refusal).replace(token, "…") if token else str(refusal))[:300]
        if refusal.status_code == 401:
            return RevtideError(
                f"GitHub refused the token ({said})" if token else f"GitHub wants a token: {HOW_TO_LOG_IN}"
            )
        if refusal.status_code == 404:
            private = "the token may not read it" if token else f"it is private: {HOW_TO_LOG_IN}"
            base = "; is --github-url the API's base?" if self._settings.github_url else ""
            return NotFoundError(f"GitHub has no such repository, or {private}{base}")
        return AnswerError(f"GitHub answered {refusal.status_code:d}: {said}")
