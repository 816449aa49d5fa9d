"""What the feeds that ask a web server have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from revtide.health.monitor import FeedMonitor
from revtide.mail.times import parse_time
from revtide.producer.feeds.sources import OutageError

USER_AGENT = f"revtide/{version('revtide')} (reads code review activity)"
UNSTATED_WAIT = 60
LONGEST_WAIT = 86400


class WebServer:
    """Connected for the length of an ``async with``. A feed's monitor is told of waits that grow long."""

    def __init__(self, url: str, monitor: FeedMonitor | None) -> None:
        self._url, self._monitor = url, monitor or FeedMonitor(url, "following")

    async def __aenter__(self) -> Self:
        # aiohttp's own way to honour the proxy variables would also send logins from .netrc.
        server = urlsplit(self._url)
        direct = is_loopback(self._url) or proxy_bypass(server.netloc)
        self._session = aiohttp.ClientSession(
            headers={"User-Agent": USER_AGENT},
            timeout=aiohttp.ClientTimeout(connect=10, sock_read=120),
            proxy=None if direct else getproxies().get(server.scheme),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @contextmanager
    def _asking(self) -> Iterator[Callable[[], None]]:
        """Goes around one request. Call what it gives at each sign of life."""
        try:
            with self._monitor.waiting(f"{self._url} does not answer") as alive:
                yield alive
        except aiohttp.ClientPayloadError:
            raise OutageError(f"the answer from {self._url} was cut short") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise OutageError(f"no answer from {self._url}: {str(error) or 'timed out'}") from None


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def seconds_to_wait(retry_after: str | None) -> float:
    """The header gives seconds or a time."""
    stated = (retry_after or "").strip()
    if stated.isdecimal():
        return min(max(int(stated[:9]), 1), LONGEST_WAIT)
    time = parse_time(stated)
    return min(max((time - datetime.now(UTC)).total_seconds(), 1), LONGEST_WAIT) if time else UNSTATED_WAIT
