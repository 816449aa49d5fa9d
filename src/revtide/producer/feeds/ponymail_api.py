"""Asks a Pony Mail server, politely: one request at a time, under our own name, and slower when told."""

import asyncio
import io
import logging
from typing import IO, TypeVar

from pydantic import BaseModel, Field, ValidationError

from revtide.health.monitor import FeedMonitor
from revtide.producer.feeds.http import WebServer, seconds_to_wait
from revtide.producer.feeds.sources import Context, OutageError
from revtide.support.errors import RevtideError

log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)

REFUSALS = 10
"""How often in a row one request is told to slow down before that counts as a failure."""


class _OneAtATime(asyncio.Lock):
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


class Archive(WebServer):
    def __init__(self, url: str, context: Context, monitor: FeedMonitor | None = None) -> None:
        super().__init__(url, monitor)
        self._one_at_a_time = context.shared(_OneAtATime)

    async def lists(self) -> list[str]:
        domains = (await self._json(_Preferences, "preferences", {})).lists
        return [f"{name}@{domain}".lower() for domain, names in domains.items() for name in names]

    async def listing(
        self, address: str, period: str, *, brief: bool = False, sender: str | None = None
    ) -> Listing:
        """A brief listing has only each mail's time."""
        query = _query(address, period) | {"quick" if brief else "emailsOnly": "true"}
        return await self._json(Listing, "stats", query | ({"header_from": sender} if sender else {}))

    async def source(self, permalink: str) -> bytes | None:
        """None for a mail that is listed but hidden or lost."""
        body = io.BytesIO()
        try:
            await self._get("source", {"id": permalink}, body)
        except _NotFoundError:
            return None
        return body.getvalue()

    async def spool(self, address: str, month: str, file: IO[bytes]) -> None:
        """The server drops mail from the answer if it is read slowly, so it goes straight to a file."""
        await self._get("mbox", _query(address, month), file)

    async def _json(self, model: type[M], endpoint: str, query: dict[str, str]) -> M:
        body = io.BytesIO()
        await self._get(endpoint, query, body)
        try:
            return model.model_validate_json(body.getvalue())
        except ValidationError:
            raise RevtideError(f"{self._url} does not answer as Pony Mail does") from None

    async def _get(self, endpoint: str, query: dict[str, str], into: IO[bytes]) -> None:
        async with self._one_at_a_time:
            for _ in range(REFUSALS):
                if (wait := await self._ask(endpoint, query, into)) is None:
                    return
                log.warning("%s asks for a pause; waiting %.0f s", self._url, wait)
                with self._monitor.waiting(f"{self._url} has asked for a pause of {wait:.0f} s"):
                    await asyncio.sleep(wait)
        raise OutageError(f"{self._url} keeps asking for a pause")

    async def _ask(self, endpoint: str, query: dict[str, str], into: IO[bytes]) -> float | None:
        """None once the answer has been written, or else the seconds to wait before asking again."""
        with self._asking() as alive:
            async with self._session.get(f"{self._url}/api/{endpoint}.lua", params=query) as answer:
                if answer.status == 200:
                    async for chunk in answer.content.iter_any():
                        into.write(chunk)
                        alive()
                    return None
        stated = answer.headers.get("Retry-After")
        if answer.status == 429 or (answer.status == 503 and stated):
            return seconds_to_wait(stated)
        message = f"{self._url} answered {answer.status} {answer.reason}"
        if answer.status == 404:
            raise _NotFoundError(f"{message}: is it a Pony Mail server?")
        raise OutageError(message) if answer.status >= 500 or answer.status == 408 else RevtideError(message)


def _query(address: str, period: str) -> dict[str, str]:
    name, _, domain = address.partition("@")
    return {"list": name, "domain": domain, "d": period}
