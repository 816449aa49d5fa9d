"""Asks a Pony Mail server, politely: one request at a time, under our own name, and slower when told."""

import asyncio
import io
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, TypeVar

import aiohttp
from pydantic import BaseModel, Field, ValidationError

from revtide.health.monitor import FeedMonitor
from revtide.producer.feeds.http import open_session, seconds_to_wait
from revtide.producer.feeds.sources import OutageError
from revtide.support.errors import RevtideError

log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)

REFUSALS = 10
"""How often in a row one request is told to slow down before that counts as a failure."""


class Turn(asyncio.Lock):
    """Held for each request, so that the many lists of one process still ask one at a time."""


class ListedMail(BaseModel):
    epoch: int
    """The sender's Date, not the arrival: a late mail turns up in the past."""
    permalink: str = Field("", alias="id")
    message_id: str | None = Field(None, alias="message-id")
    subject: str | None = None


class Listing(BaseModel):
    emails: list[ListedMail]
    """Past a cap that the server does not state, an arbitrary part."""
    active_months: dict[str, int]
    """The whole list's mails by month, whatever period was asked for. It counts hidden mail too."""

    @property
    def counts(self) -> dict[str, int]:
        return {f"{key[:4]}-{key[5:]:0>2}": count for key, count in self.active_months.items() if count}


class _Preferences(BaseModel):
    lists: dict[str, dict[str, object]]


class _NotFoundError(RevtideError):
    pass


class Archive:
    """One list on one server."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, address: str, turn: Turn, monitor: FeedMonitor
    ) -> None:
        self._session, self._url, self._turn, self._monitor = session, url, turn, monitor
        name, _, domain = address.partition("@")
        self._list = {"list": name, "domain": domain}

    def of(self, address: str) -> "Archive":
        """Another list on the same server."""
        return Archive(self._session, self._url, address, self._turn, self._monitor)

    async def lists(self) -> list[str]:
        domains = (await self._json(_Preferences, "preferences", {})).lists
        return [f"{name}@{domain}".lower() for domain, names in domains.items() for name in names]

    async def listing(self, period: str, *, brief: bool = False, sender: str | None = None) -> Listing:
        """A brief listing has only each mail's time."""
        query = {**self._list, "d": period, "quick" if brief else "emailsOnly": "true"}
        return await self._json(Listing, "stats", query | ({"header_from": sender} if sender else {}))

    async def source(self, permalink: str) -> bytes | None:
        """None for a mail that is listed but hidden or lost."""
        body = io.BytesIO()
        try:
            await self._get("source", {"id": permalink}, body)
        except _NotFoundError:
            return None
        return body.getvalue()

    async def spool(self, month: str, file: IO[bytes]) -> None:
        """The server drops mail from the answer if it is read slowly, so it goes straight to a file."""
        await self._get("mbox", {**self._list, "d": month}, file)

    async def _json(self, model: type[M], endpoint: str, query: dict[str, str]) -> M:
        body = io.BytesIO()
        await self._get(endpoint, query, body)
        try:
            return model.model_validate_json(body.getvalue())
        except ValidationError:
            raise RevtideError(f"{self._url} does not answer as Pony Mail does") from None

    async def _get(self, endpoint: str, query: dict[str, str], into: IO[bytes]) -> None:
        async with self._turn:
            try:
                for _ in range(REFUSALS):
                    if (wait := await self._ask(endpoint, query, into)) is None:
                        return
                    log.warning("%s asks for a pause; waiting %.0f s", self._url, wait)
                    with self._monitor.waiting(f"{self._url} has asked for a pause of {wait:.0f} s"):
                        await asyncio.sleep(wait)
            except aiohttp.ClientPayloadError:
                raise OutageError(f"the answer from {self._url} was cut short") from None
            except (aiohttp.ClientError, TimeoutError) as error:
                raise OutageError(f"no answer from {self._url}: {str(error) or 'timed out'}") from None
        raise OutageError(f"{self._url} keeps asking for a pause")

    async def _ask(self, endpoint: str, query: dict[str, str], into: IO[bytes]) -> float | None:
        """None once the answer has been written, or else the seconds to wait before asking again."""
        with self._monitor.waiting(f"{self._url} does not answer") as alive:
            async with self._session.get(f"{self._url}/api/{endpoint}.lua", params=query) as answer:
                if (wait := self._asked_to_wait(answer)) is None:
                    async for chunk in answer.content.iter_any():
                        into.write(chunk)
                        alive()
                return wait

    def _asked_to_wait(self, answer: aiohttp.ClientResponse) -> float | None:
        """None for a good answer."""
        stated = answer.headers.get("Retry-After")
        if answer.status == 200:
            return None
        if answer.status == 429 or (answer.status == 503 and stated):
            return seconds_to_wait(stated)
        message = f"{self._url} answered {answer.status} {answer.reason}"
        if answer.status == 404:
            raise _NotFoundError(f"{message}: is it a Pony Mail server?")
        raise OutageError(message) if answer.status >= 500 or answer.status == 408 else RevtideError(message)


@asynccontextmanager
async def open_archive(url: str, address: str, turn: Turn, monitor: FeedMonitor) -> AsyncIterator[Archive]:
    async with open_session(url) as session:
        yield Archive(session, url, address, turn, monitor)
