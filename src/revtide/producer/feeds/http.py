"""What the feeds that ask a web server have in common."""

from datetime import UTC, datetime
from importlib.metadata import version
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from revtide.mail.times import parse_time

USER_AGENT = f"revtide/{version('revtide')} (reads code review activity)"
UNSTATED_WAIT = 60
LONGEST_WAIT = 86400


def open_session(url: str) -> aiohttp.ClientSession:
    """It honours the proxy variables. aiohttp's own way to do that would also send logins from ``.netrc``."""
    server = urlsplit(url)
    direct = is_loopback(url) or proxy_bypass(server.netloc)
    return aiohttp.ClientSession(
        headers={"User-Agent": USER_AGENT},
        timeout=aiohttp.ClientTimeout(connect=10, sock_read=120),
        proxy=None if direct else getproxies().get(server.scheme),
    )


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def seconds_to_wait(retry_after: str | None) -> float:
    """The header gives seconds or a time."""
    stated = (retry_after or "").strip()
    if stated.isdecimal():
        return min(max(int(stated[:9]), 1), LONGEST_WAIT)
    time = parse_time(stated)
    return min(max((time - datetime.now(UTC)).total_seconds(), 1), LONGEST_WAIT) if time else UNSTATED_WAIT
