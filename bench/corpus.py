"""Traffic as files, kept between runs, with the results that it must give."""

import hashlib
import json
import lzma
import re
import subprocess
from collections import Counter, defaultdict
from datetime import date
from functools import cached_property
from pathlib import Path

import msgspec

from bench import mails, traffic
from bench.programs import CURRENT
from bench.results import BenchError
from revtide.model.events import Event
from revtide.model.rules import Rules
from tests.support.oracle import differences, expected_rows
from tools.kafka_broker import CACHE

COMMENTS = ("comment", "inline_comment")
WINDOWS = {"1d": 1, "7d": 7, "30d": 30, "90d": 90}
"""Those of the tutorial job."""
CHECKED = {
    "pull-requests": lambda row: [row["comments"], row["state"] == "merged"],
    "reviewers": lambda row: row["review_comments"] + row["author_replies"],
    "repositories": lambda row: row["pull_requests"],
}
"""The topics that every release has, and what is counted independently of each row."""


class Corpus:
    """Each file is written when it is first needed."""

    oracle_events = 60_000
    """Above this the oracle takes much longer than what it checks."""

    def __init__(self, name, *inputs):
        code = b"".join(Path(file).read_bytes() for file in (__file__, mails.__file__, traffic.__file__))
        version = hashlib.sha256(code + repr(inputs).encode()).hexdigest()[:8]
        self.name, self._folder = name, CACHE / "bench" / "traffic" / f"{name}-{version}"
        self._recomputed = {}

    @cached_property
    def mbox(self):
        """Alone in its folder, since Perceval reads folders."""
        return self._file("mail/dev.mbox", self._mail)

    @cached_property
    def jsonl(self):
        return self._file("events.jsonl", self._lines)

    @cached_property
    def totals(self):
        return json.loads(
            self._file("totals.json", lambda: [msgspec.json.encode(self._count())]).read_bytes()
        )

    @property
    def events(self):
        return self.totals["events"]

    @property
    def as_of(self):
        """The last event's day."""
        return date.fromisoformat(max(self.totals["days"]))

    def check_totals(self, rows):
        """``rows`` is topic to key to JSON."""
        found = {
            topic: {key: figures(msgspec.json.decode(row)) for key, row in rows[topic].items()}
            for topic, figures in CHECKED.items()
        }
        require_same("revtide", found, self.totals["revtide"])

    def check_every_field(self, rows, as_of=None):
        """Against the tests' oracle, if there is time. It has this release's definitions."""
        if self.events > self.oracle_events:
            return
        if (as_of := as_of or self.as_of) not in self._recomputed:
            with self.jsonl.open("rb") as lines:
                expected = expected_rows(list(map(Event.model_validate_json, lines)), as_of, Rules())
            self._recomputed[as_of] = {topic: expected[topic] for topic in CHECKED}
        found = {topic: {key: json.loads(row) for key, row in rows[topic].items()} for topic in CHECKED}
        if wrong := differences(found, self._recomputed[as_of]):
            raise BenchError(f"revtide differs from the oracle in {len(wrong):,} values: {wrong[:3]}")

    def _file(self, name, pieces):
        if not (path := self._folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with (partial := self._folder / f"{path.name}.partial").open("wb") as file:
                file.writelines(pieces())
            partial.rename(path)
        return path

    def _count(self):
        """No event comes twice, so counting is enough."""
        pulls, days = defaultdict(lambda: [0, False]), Counter()
        comments = {"pull-requests": Counter(), "reviewers": Counter()}
        with self.jsonl.open("rb") as lines:
            for one in map(msgspec.json.Decoder(_Counted).decode, lines):
                pull = pulls[key := f"{one.repo}#{one.number}"]
                days[one.day] += 1
                pull[1] |= one.kind == "merged"
                if one.kind in COMMENTS:
                    pull[0] += 1
                    comments["pull-requests"][key, one.day] += 1
                    comments["reviewers"][one.actor.lower(), one.day] += 1
        tutorial = {topic: _windows(by_day, max(days)) for topic, by_day in comments.items()}
        return {
            "events": days.total(),
            "days": days,
            "tutorial": tutorial,
            "revtide": {
                "pull-requests": pulls,
                "reviewers": {login: row["comments"] for login, row in tutorial["reviewers"].items()},
                "repositories": Counter(key.partition("#")[0] for key in pulls),
            },
        }


class Synthetic(Corpus):
    """What ``shape(*arguments)`` generates."""

    oracle_events = 20_000
    """The oracle is slow on the hot shapes."""

    def __init__(self, shape, *arguments):
        super().__init__("-".join(map(str, (shape.__name__, *arguments))))
        self._generate = lambda: shape(*arguments)

    def _mail(self):
        return map(mails.mbox_entry, mails.batches(self._generate()))

    def _lines(self):
        return (msgspec.json.encode(mails.event(one)) + b"\n" for one in self._generate())


class History(Corpus):
    """The mails of these files, again and again under other owners' names, up to ``count`` mails."""

    def __init__(self, files, count):
        super().__init__(f"history-{count}", [(file.name, file.stat().st_size) for file in files])
        self._files, self._mails = files, count

    def _mail(self):
        whole, copies, rest = self._original()
        for copy, text in enumerate([whole] * copies + [rest]):
            yield _renamed(text, copy, b"\nURL: https://github.com/")

    def _lines(self):
        whole, copies, rest = self._original()
        for copy, text in enumerate([_parsed(whole if copies else b"")] * copies + [_parsed(rest)]):
            yield _renamed(text, copy, b'{"id":"', b',"repo":"', b',"url":"https://github.com/')

    def _original(self):
        """All the mail, how often it fits, and the start of it that fills the rest."""
        whole = b"".join(lzma.decompress(file.read_bytes()) for file in self._files)
        starts = [0, *(found.start() + 1 for found in re.finditer(rb"\nFrom ", whole))]
        copies, rest = divmod(self._mails, len(starts))
        return whole, copies, whole[: starts[rest]]


def mails_in(mbox):
    with mbox.open("rb") as lines:
        return sum(line.startswith(b"From ") for line in lines)


def require_same(who, found, expected):
    """Both are topic to key to figures. A person who never commented has a row or none."""
    for topic, rows in expected.items():
        for key in sorted(rows.keys() | found[topic].keys()) if rows != found[topic] else ():
            if (got := found[topic].get(key, 0)) != rows.get(key, 0):
                raise BenchError(f"{who} is wrong on {topic} {key}: {got}, expected {rows.get(key)}")


class _Counted(msgspec.Struct):
    kind: str
    repo: str
    number: int
    actor: str
    day: date


def _windows(comments_by_day, as_of):
    rows = defaultdict(lambda: dict.fromkeys(["comments", *WINDOWS], 0))
    for (key, day), count in comments_by_day.items():
        row, age = rows[key], (as_of - day).days
        row["comments"] += count
        for name, span in WINDOWS.items():
            row[name] += count * (age < span)
    return rows


def _renamed(text, copy, *leads):
    for lead in leads if copy else ():
        text = text.replace(lead, b"%scopy%d-" % (lead, copy))
    return text


def _parsed(mbox):
    parse = [*CURRENT.command, "parse", "-"]
    return subprocess.run(parse, input=mbox, capture_output=True, check=True).stdout if mbox else b""
