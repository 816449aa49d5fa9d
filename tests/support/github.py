"""Synthetic pull requests, a stand-in for GitHub's REST API on loopback, and webhook deliveries."""

import hashlib
import hmac
import json
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

REPO = "acme/widgets"
START = datetime(2024, 3, 5, 12, tzinfo=UTC)
SECRET = "a shared secret"


def stamp(hours):
    return f"{START + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class PullRequest:
    """Each method makes something happen, so many hours after ``START``, and gives the pull request back."""

    _ids = count(1000)

    def __init__(self, number, at=0, author="alice", **fields):
        self.timeline, self.comments = [], []
        self.row = {
            "number": number,
            "state": "open",
            "title": f"Change {number}",
            "body": "It spins.",
            "user": user(author),
            "draft": False,
            "requested_reviewers": [],
            "created_at": stamp(at),
            "updated_at": stamp(at),
            "closed_at": None,
            "merged_at": None,
        } | fields

    def happen(self, event, at, actor="bob", **fields):
        entry = {"event": event, "id": next(self._ids), "actor": user(actor), "created_at": stamp(at)}
        self.timeline.append(entry | fields)
        self.row["updated_at"] = max(self.row["updated_at"], stamp(at))
        return self

    def comment(self, at, actor="bob", text="Why?"):
        return self.happen("commented", at, actor, user=user(actor), body=text, updated_at=stamp(at))

    def review(self, at, actor="bob", state="commented", text="", inline=0, written=None):
        """``written`` is when its inline comments were, if long before it was submitted."""
        self.happen("reviewed", at, user=user(actor), state=state, body=text, submitted_at=stamp(at))
        review, written = self.timeline[-1], stamp(at if written is None else written)
        del review["actor"], review["created_at"]
        for _ in range(inline):
            self.comments.append(
                {
                    "id": next(self._ids),
                    "user": user(actor),
                    "body": "Rename this.",
                    "path": "a.py",
                    "created_at": written,
                    "updated_at": written,
                    "pull_request_review_id": review["id"],
                    "pull_request_url": f"https://api.example.org/repos/{REPO}/pulls/{self.row['number']}",
                }
            )
        return self

    def merge(self, at, actor="carol"):
        self.row |= {"state": "closed", "closed_at": stamp(at), "merged_at": stamp(at)}
        return self.happen("merged", at, actor).happen("closed", at + 1 / 3600, actor)

    def delivery(self, action, sender="bob", **more):
        """The payload of a delivery about it as it stands."""
        about = {"action": action, "repository": {"full_name": REPO}, "sender": user(sender)}
        return about | {"pull_request": self.row, "issue": self.row | {"pull_request": {}}} | more


def signed(body, secret=SECRET):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


def post(port, event, payload, headers=None):
    """The status and text of the answer. Without ``headers``, it is signed as it should be."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(
            "POST", "/", body, {"X-GitHub-Event": event} | (signed(body) if headers is None else headers)
        )
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    finally:
        connection.close()


class GitHub:
    """``with GitHub() as github: github.add(PullRequest(1))``, then use ``github.url``.

    ``interfere(path)`` may give a status, headers and a message in place of the answer.
    """

    def __init__(self):
        self.repos, self.renamed, self.requests, self.tokens = {}, {}, [], set()
        self.token, self.page_size, self.longest_list = None, 100, 10**6
        self.limit, self.used, self.reset, self.refused = 10**6, 0, 0, 0
        self.interfere = lambda _path: None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github, self._server.handle_error = self, lambda *_: None
        self.url = self.links_to = f"http://127.0.0.1:{self._server.server_port}/api/v3"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, *pulls, repo=REPO):
        about = self.repos.setdefault(repo, {"id": len(self.repos) + 1, "pulls": {}})
        about["pulls"].update({pull.row["number"]: pull for pull in pulls})

    def rename(self, old, new):
        self.repos[new], self.renamed[old] = self.repos.pop(old), new

    def timelines_asked(self):
        return [int(found[1]) for path in self.requests if (found := re.search(r"/(\d+)/timeline", path))]

    def answer(self, target, headers):
        """The status, the headers and the JSON."""
        address = urlsplit(target)
        path, query = address.path.removeprefix("/api/v3"), dict(parse_qsl(address.query))
        token = headers.get("Authorization", "").partition(" ")[2] or None
        self.requests.append(path)
        self.tokens.add(token)
        if fault := self.interfere(path):
            return fault[0], fault[1], {"message": fault[2]}
        if self.token and token != self.token:
            return 401, {}, {"message": "Bad credentials"}
        status, own, value = self._content(path, query)
        own["ETag"] = f'"{hashlib.sha256(json.dumps(value).encode()).hexdigest()}"'
        with self._lock:
            if time.time() >= self.reset:
                self.used, self.reset = 0, int(time.time()) + 1
            if self.used >= self.limit:
                status, value, self.refused = 403, {"message": "API rate limit exceeded"}, self.refused + 1
            elif headers.get("If-None-Match") == own["ETag"]:
                status, value = 304, None
            self.used += status in (200, 404)
            rate = {"limit": self.limit, "remaining": self.limit - self.used, "reset": self.reset}
        return status, own | {f"X-RateLimit-{name}": number for name, number in rate.items()}, value

    def _content(self, path, query):
        if moved := next((old for old in self.renamed if f"{path}/".startswith(f"/repos/{old}/")), None):
            return (
                301,
                {"Location": f"{self.url}{path.replace(moved, self.renamed[moved])}?{urlencode(query)}"},
                {},
            )
        value = self._resource(path.strip("/").split("/"), query)
        if not isinstance(value, list):
            return (200, {}, value) if value else (404, {}, {"message": "Not Found"})
        page, last = int(query.get("page", 1)), -(-min(len(value), self.longest_list) // self.page_size)
        links = [
            f'<{self.links_to}{path}?{urlencode(query | {"page": to})}>; rel="{name}"'
            for name, to in {"next": page + 1, "last": last}.items()
        ]
        items = value[(page - 1) * self.page_size : page * self.page_size]
        return 200, {"Link": ", ".join(links)} if page < last else {}, items

    def _resource(self, steps, query):
        if steps[0] == "users":
            return [self._about(name) for name in self.repos if name.startswith(f"{steps[1]}/")] or None
        if (name := "/".join(steps[1:3])) not in self.repos:
            return None
        pulls = self.repos[name]["pulls"]
        match steps[3:]:
            case []:
                return self._about(name)
            case ["pulls"]:
                rows = [one.row for one in pulls.values() if query["state"] in ("all", one.row["state"])]
                rows.sort(key=lambda row: row["updated_at"], reverse=True)
                return [row | {"base": {"repo": self._about(name)}} for row in rows]
            case ["pulls", "comments"]:
                comments = (one for pull in pulls.values() for one in pull.comments)
                recent = (one for one in comments if one["updated_at"] >= query["since"])
                return sorted(recent, key=lambda one: one["updated_at"])
            case ["pulls", number]:
                return pulls[int(number)].row
            case ["pulls", number, "comments"]:
                return pulls[int(number)].comments
            case ["issues", number, "timeline"]:
                return pulls[int(number)].timeline

    def _about(self, name):
        return {"id": self.repos[name]["id"], "full_name": name}


class _Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def do_GET(self):
        status, headers, value = self.server.github.answer(self.path, self.headers)
        body = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        for name, text in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | headers
        ).items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
