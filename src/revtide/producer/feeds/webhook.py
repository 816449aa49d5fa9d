"""Takes GitHub's webhook deliveries."""

import asyncio
import logging
import re
import time
from functools import partial

from aiohttp import web
from gidgethub import ValidationFailure, sansio

from revtide.mail.limits import MIB
from revtide.producer.feeds.handing_over import read_aside
from revtide.producer.feeds.outlet import REPEAT_WARNING_SECONDS, Outlet
from revtide.producer.feeds.sources import Context, host_and_port
from revtide.producer.intake import Ignored, Rejected
from revtide.producer.intake.github import read_delivery
from revtide.settings import Settings
from revtide.settings.secrets import read_secret
from revtide.support.errors import RevtideError

log = logging.getLogger(__name__)

MAX_DELIVERY_BYTES = 25 * MIB
"""GitHub sends none that is larger."""
BODY_SECONDS = 30
STORE_SECONDS = 8
"""GitHub waits ten seconds for an answer."""

_SIGNATURE = re.compile(r"sha256=[0-9a-f]{64}")
_WRONG_SECRET = "a delivery's signature is missing or wrong; does GitHub have the same secret?"


def feed_for(source: str, context: Context) -> "WebhookFeed":
    if not (address := host_and_port(source)):
        raise RevtideError("write a webhook's address as webhook://127.0.0.1:8090")
    _secret(context.settings)
    return WebhookFeed(source, address, context.settings)


class WebhookFeed:
    """It needs no cursor. GitHub does not try a delivery again, so only polling can fill a gap."""

    unit = "delivery"

    def __init__(self, name: str, address: tuple[str, int], settings: Settings) -> None:
        self.name, self._address, self._settings = name, address, settings
        self._quiet_until, self._has_worked = 0.0, False

    async def check(self) -> None:
        loop = asyncio.get_running_loop()
        (await loop.create_server(asyncio.Protocol, *self._address, start_serving=False)).close()

    async def run(self, outlet: Outlet) -> None:
        app = web.Application(client_max_size=MAX_DELIVERY_BYTES + 1)
        app.router.add_post("/", partial(self._answer, outlet), expect_handler=partial(self._invite, outlet))
        runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=STORE_SECONDS)
        await runner.setup()
        try:
            await web.TCPSite(runner, *self._address).start()
            outlet.working()
            await outlet.stop.wait()
        finally:
            await runner.cleanup()

    async def _invite(self, outlet: Outlet, request: web.Request) -> None:
        """For a sender that asks before it sends the body."""
        self._signature(outlet, request)
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0

    async def _answer(self, outlet: Outlet, request: web.Request) -> web.Response:
        signature = self._signature(outlet, request)
        try:
            body = await asyncio.wait_for(request.read(), BODY_SECONDS)
        except (TimeoutError, ConnectionError):
            raise web.HTTPRequestTimeout from None
        try:
            sansio.validate_event(body, signature=signature, secret=_secret(self._settings))
            place = f"{self.name}, delivery {request.headers.get('X-GitHub-Delivery', '')[:50]}"
            read = partial(read_delivery, request.headers.get("X-GitHub-Event", ""), body, place)
            outcomes = await read_aside(read, len(body))
            async with asyncio.timeout(STORE_SECONDS):
                await outlet.offer(outcomes)
        except ValidationFailure:
            raise self._refusal(outlet, request) from None
        except Exception as error:
            outlet.turned_away(error, "answered 503")
            raise web.HTTPServiceUnavailable(text="The delivery cannot be stored now.\n") from None
        self._has_worked = True
        outlet.working()
        match outcomes:
            case [Ignored(reason)]:
                return web.Response(text=f"Ignored: {reason}.\n")
            case [Rejected(reason=reason)]:
                return web.Response(status=400, text=f"Kept as rejected: {reason}.\n")
        return web.Response(text="Stored.\n")

    def _signature(self, outlet: Outlet, request: web.Request) -> str:
        """Refuses what the headers alone rule out."""
        if (size := request.content_length or 0) > MAX_DELIVERY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_DELIVERY_BYTES, size)
        if not _SIGNATURE.fullmatch(signature := request.headers.get("X-Hub-Signature-256", "")):
            raise self._refusal(outlet, request)
        return signature

    def _refusal(self, outlet: Outlet, request: web.Request) -> web.HTTPException:
        """Anyone can cause it, so it is the feed's failure only until a delivery has shown the secret."""
        if not self._has_worked and "X-GitHub-Delivery" in request.headers:
            outlet.monitor.failed(_WRONG_SECRET)
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + REPEAT_WARNING_SECONDS
            log.warning("%s: %s", self.name, _WRONG_SECRET)
        return web.HTTPUnauthorized(text="The X-Hub-Signature-256 header is missing or wrong.\n")


def _secret(settings: Settings) -> str:
    if not (secret := read_secret(settings.webhook_secret, settings.webhook_secret_file)):
        raise RevtideError(
            "a webhook needs its secret: set REVTIDE_WEBHOOK_SECRET or give --webhook-secret-file"
        )
    return secret
