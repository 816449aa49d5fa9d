"""A stand-in for Pony Mail Foal on loopback, with the quirks of the real server.

tests/feeds/test_archives.py runs on both, which keeps the two alike.
"""

import hashlib
import json
import mailbox
import re
import threading
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from email import message_from_bytes
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

DAY = 86400


class Archived(NamedTuple):
    epoch: int
    permalink: str
    message_id: str
    raw: bytes
    sender: str
    subject: str

    @property
    def month(self):
        return _month_of(self.epoch)


@cache
def _month_of(epoch):
    return f"{datetime.fromtimestamp(epoch, UTC):%Y-%m}"


class Request(NamedTuple):
    endpoint: str
    query: dict
    user_agent: str
    time: float


class PonyMail:
    """``with PonyMail() as archive: archive.add("dev@acme.example.org", raw)``, then use ``archive.url``.

    ``fail(endpoint, *faults)`` spoils the next answers: "cut", "holes", or a status with its headers.
    """

    def __init__(self, cap=5000):
        self.cap = cap
        self.requests = []
        self.most_at_once = 0
        self.status = 200
        """Any other is the answer to every request."""
        self.answering = threading.Event()
        """While it is clear, requests hang."""
        self.answering.set()
        self.withheld = set()
        """Permalinks that are listed and counted, but whose source is lost."""
        self._hidden = set()
        self._lists, self._faults, self._busy, self._lock = {}, {}, 0, threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.archive = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, address, *mails):
        """With no mail, it makes an empty list. Mail is filed by its Date. Gives the last permalink."""
        archived = self._lists.setdefault(address, [])
        known = {mail.permalink for mail in archived}
        for raw in mails:
            headers = message_from_bytes(raw)
            stated = parsedate_tz(headers["Date"]) or parsedate_tz(headers["Archived-At"])
            epoch = mktime_tz(stated) if stated else time.time()
            permalink = hashlib.sha256(address.encode() + raw).hexdigest()[:32]
            if permalink in known:
                continue
            known.add(permalink)
            if not raw.startswith(b"From "):
                raw = b"From dev-return-1-archive=example.org@example.org  Thu Jan  1 00:00:00 1970\n" + raw
            identity, sender, subject = (
                str(headers[name] or "") for name in ("Message-ID", "From", "Subject")
            )
            archived.append(Archived(int(epoch), permalink, identity, raw, sender, subject))
        return archived[-1].permalink if archived else None

    def load(self, address, path):
        with closing(mailbox.mbox(path, create=False)) as box:
            self.add(address, *(box.get_bytes(key) for key in box.iterkeys()))

    def remove(self, address):
        del self._lists[address]

    def hide(self, permalink):
        """As an administrator does: the mail is still counted, but neither listed nor given."""
        self._hidden.add(permalink)

    def unhide(self, permalink):
        self._hidden.remove(permalink)

    def delete(self, permalink):
        for address, mails in self._lists.items():
            self._lists[address] = [mail for mail in mails if mail.permalink != permalink]

    def fail(self, endpoint, *faults):
        self._faults.setdefault(endpoint, []).extend(faults)

    def asked(self, endpoint):
        return [request.query for request in self.requests if request.endpoint == endpoint]

    def answer(self, request):
        """The status, headers and body, and whether to cut the body short."""
        waited_for = request.endpoint != "preferences"  # A check is dropped once another source's has passed.
        with self._lock:
            self.requests.append(request)
            self._busy += waited_for
            self.most_at_once = max(self.most_at_once, self._busy)
            fault = self._faults[request.endpoint].pop(0) if self._faults.get(request.endpoint) else None
        try:
            time.sleep(0.002)  # Long enough for requests that are sent together to overlap.
            self.answering.wait()
            if self.status != 200:
                fault = self.status, {}
            if isinstance(fault, tuple):
                return *fault, b"API error occurred", False
            if request.endpoint not in ("preferences", "stats", "mbox", "source"):
                return 404, {}, b"API Endpoint not found!", False
            body = getattr(self, f"_{request.endpoint}")(request.query, fault)
            if body is None:
                return 404, {}, b"Email not found", False
            return 200, {}, body if isinstance(body, bytes) else json.dumps(body).encode(), fault == "cut"
        finally:
            with self._lock:
                self._busy -= waited_for

    def _preferences(self, _query, _fault):
        lists = {}
        for address, mails in self._lists.items():
            name, domain = address.split("@")
            lists.setdefault(domain, {})[name] = sum(mail.epoch > time.time() - 90 * DAY for mail in mails)
        return {"login": {}, "versions": {}, "lists": lists}

    def _stats(self, query, _fault):
        if "list" not in query or "domain" not in query:
            return {}
        found = self._selected(query)
        if "since" in query and not any(mail.epoch > int(query["since"]) for mail in found):
            return {"changed": False}
        found = sorted(sorted(found, key=lambda mail: mail.permalink)[: self.cap + 1])
        return {
            "hits": len(found),
            "emails": [{"epoch": mail.epoch} if "quick" in query else _entry(mail) for mail in found],
            "active_months": Counter(mail.month for mail in self._of_list(query)),
            "unixtime": int(time.time()),
        }

    def _mbox(self, query, fault):
        found = sorted(self._selected(query))
        if fault == "holes":
            found = found[:1] + found[-1:]
        sources = (b"" if mail.permalink in self.withheld else mail.raw for mail in found)
        return b"".join(re.sub(rb"\n(>*From\s)", rb"\n>\1", raw) + b"\n" for raw in sources)

    def _source(self, query, _fault):
        mails = (mail for mails in self._lists.values() for mail in mails if mail.permalink == query["id"])
        return (
            None if query["id"] in self.withheld | self._hidden else next((mail.raw for mail in mails), None)
        )

    def _of_list(self, query):
        mails = self._lists.get(f"{query.get('list')}@{query.get('domain')}", [])
        sender = query.get("header_from")
        return [mail for mail in mails if sender in mail.sender] if sender else list(mails)

    def _selected(self, query):
        """A period that it does not understand is silently the last 30 days."""
        period, now = query.get("d", ""), time.time()
        shown = [mail for mail in self._of_list(query) if mail.permalink not in self._hidden]
        if month := re.fullmatch(r"(\d{4})-(\d{1,2})", period):
            wanted = f"{month[1]}-{month[2]:0>2}"
            return [mail for mail in shown if mail.month == wanted]
        if recent := re.fullmatch(r"lte=(\d+)d", period):
            return [mail for mail in shown if now - int(recent[1]) * DAY < mail.epoch]
        return [mail for mail in shown if now - 30 * DAY < mail.epoch < now + DAY]


def _entry(mail):
    """Of no use for parsing: the sender is masked and the body cut."""
    body = mail.raw.partition(b"\n\n")[2].decode(errors="replace")
    identity = {"id": mail.permalink, "mid": mail.permalink, "message-id": mail.message_id}
    return identity | {
        "epoch": mail.epoch,
        "subject": mail.subject,
        "from": "gi...@example.org",
        "body": body[:200] + "...",
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # Tests kill their clients.

    def do_GET(self):
        url = urlsplit(self.path)
        endpoint = re.sub(r"^/api/|\.(lua|json)$", "", url.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(endpoint, query, self.headers["User-Agent"], time.monotonic())
        status, headers, body, cut = self.server.archive.answer(request)
        self.send_response(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        if body := body[: len(body) // 2] if cut else body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(body), body))
        if cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
