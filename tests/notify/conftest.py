"""A webhook and a mail server on loopback."""

import json
import socket
import threading
import time
from contextlib import suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.in_process import cli  # noqa: F401


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        server, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.asked_at.append(time.monotonic())
        if "drip" in self.path:
            with suppress(OSError):
                while not server.closing.wait(0.01):
                    self.wfile.write(b"H")
            return
        if "slow" in self.path:
            server.closing.wait(0.3)
        refuses = server.refusals > 0 or "gone" in (message.get("channel"), message.get("chat_id"))
        server.refusals -= 1
        if not refuses:
            server.posts.append(message)
        self.send_response(server.status if refuses else 200)
        if refuses and server.retry_after:
            self.send_header("Retry-After", server.retry_after)
        self.end_headers()
        self.wfile.write(f"cannot serve {self.path}".encode() if refuses else b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(monkeypatch):
    """It answers the next ``refusals`` posts with ``status``. REVTIDE_NOTIFY_URL names it."""
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.posts, server.asked_at, server.closing = [], [], threading.Event()
        server.refusals, server.status, server.retry_after = 0, 500, None
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"json://user:hunter2@{server.address}/s3cret"
        monkeypatch.setenv("REVTIDE_NOTIFY_URL", server.url)
        for plugin, attribute in (
            ("slack.NotifySlack", "webhook_url"),
            ("discord.NotifyDiscord", "notify_url"),
            ("telegram.NotifyTelegram", "notify_url"),
        ):
            monkeypatch.setattr(f"apprise.plugins.{plugin}.{attribute}", f"http://{server.address}/")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


class Mailbox(list):
    """It answers the addresses in ``refusing`` as that says, and takes the password ``right``."""

    def __init__(self):
        self.refusing, self.logins = {}, []

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos += [] if address in self.refusing else [address]
        return self.refusing.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append(given.password)
        return AuthResult(success=given.password == b"right", handled=False)


@pytest.fixture
def mailbox():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
    mails = Mailbox()
    logins = {"authenticator": mails.log_in, "auth_require_tls": False, "auth_exclude_mechanism": ["LOGIN"]}
    server = Controller(mails, "127.0.0.1", port, ready_timeout=60, **logins)
    server.start()
    mails.url = f"mailto://127.0.0.1:{port}?from=revtide@example.org&to=bob@example.org"
    yield mails
    server.stop()


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("revtide.support.waiting.FIRST_DELAY", 0)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A chat service is never reached, whatever Apprise makes of a URL."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **options):
        assert host in ("127.0.0.1", "localhost"), host
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
