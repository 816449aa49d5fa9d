"""Holds revtide to GitHub's own record of a project, on both runners. docs/accuracy.md explains each line.

What the record says is worked out here from GitHub's JSON, with none of revtide's code.
"""

import importlib.util
import json
import random
import subprocess
import sys
import uuid
from collections import Counter
from contextlib import contextmanager, nullcontext
from datetime import date, datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from revtide.model.rules import Rules
from revtide.producer.intake import Ignored, Parsed
from revtide.producer.intake.github import read_answers, read_delivery
from revtide.stages.decoding import FactReader
from revtide.stages.pull_request_state import PullRequestState
from tools.kafka_broker import Broker

RECORD, LATE_MAIL = "github/secp256k1.jsonl.xz", "github/secp256k1-late.mbox.xz"
REPLAY = "../peers/github_replay.py"
TOLERANCE_SECONDS = 60
DAYS_APART = 30
WORDS = ("commented", "approved", "changes_requested", "dismissed")
COUNTS = ("state", "comments", "review_comments", "author_replies")
FIGURES = (*COUNTS, "first_response_seconds", "opened_at", "closed_at", "draft", "requested", "needs")


def login_of(user):
    return (user or {}).get("login", "ghost").lower()


def is_bot(user):
    return (user or {}).get("type") == "Bot" or login_of(user).endswith("[bot]")


def deeds_of(record, replay):
    """The time, place within that second, login and kind of each thing that a person did, in order."""
    deeds = [(at, 0, one["user"], "commented") for at, one in replay.published(record)]
    for entry in record["events"]:
        what = entry["state"] if entry["event"] == "reviewed" else entry["event"]
        user = entry.get("user") if entry["event"] in ("reviewed", "commented") else entry.get("actor")
        deeds.append((replay.when(entry), 1 + (entry["event"] == "reviewed"), user, what))
    return sorted((at, place, login_of(user), what) for at, place, user, what in deeds if not is_bot(user))


def truth_of(record, replay):
    pull, author = record["pull"], login_of(record["pull"]["user"])
    responses = [
        datetime.fromisoformat(at) - datetime.fromisoformat(pull["created_at"])
        for at, _, login, what in deeds_of(record, replay)
        if login != author and what in (*WORDS, "closed", "merged") and at <= (pull["closed_at"] or at)
    ]
    return {
        "state": "merged" if pull["merged_at"] else pull["state"],
        "comments": len(record["comments"]) + sum(one["event"] == "commented" for one in record["events"]),
        "first_response_seconds": responses[0].total_seconds() if responses else None,
        "draft": pull["draft"],
        "requested": sorted(map(login_of, pull["requested_reviewers"])),
    }


def is_near(ours, theirs):
    return ours == theirs if None in (ours, theirs) else abs(ours - theirs) <= TOLERANCE_SECONDS


def contradicts(record, needs, replay):
    """Whether the record of an open pull request shows that it does not need that."""
    author, deeds = login_of(record["pull"]["user"]), deeds_of(record, replay)
    if record["pull"]["draft"]:
        return needs != "author"
    reviews = [what for *_, login, what in deeds if login != author and what in WORDS]
    if not reviews or needs == "first_review":
        return bool(reviews) == (needs == "first_review")
    *_, login, last = [
        deed
        for deed in deeds
        if deed[3] in WORDS
        or (deed[2] == author and deed[3] in ("head_ref_force_pushed", "ready_for_review"))
    ][-1]
    if login == author or (last == "approved" and "changes_requested" not in reviews):
        return needs == "author"
    return last == "changes_requested" and needs != "author"


class Checks:
    def __init__(self):
        self.failed = []

    def share(self, what, good, of, least=1.0):
        print(f"  {what:58}{good:7,} of {of:,} = {good / max(of, 1):.2%}")
        if not of or good < least * of:
            self.failed.append(what)

    def same(self, what, rows, others, fields, least=1.0):
        alike = [
            key in others and all(row[name] == others[key][name] for name in fields)
            for key, row in rows.items()
        ]
        self.share(what, sum(alike), len(rows.keys() | others.keys()), least)


class Store:
    """One runner's store, used through the command line alone."""

    def __init__(self, folder, day, broker):
        self.folder, self.broker, name = folder, broker, f"accuracy-{uuid.uuid4().hex[:8]}"
        self.place = ["--broker", broker, "--prefix", name] if broker else ["--db", f"{name}.db"]
        self.day = ["--as-of", str(day)]

    @contextmanager
    def running(self):
        command = [sys.executable, "-m", "revtide", "worker", *self.place, *self.day]
        worker = self.broker and subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)
        try:
            yield self
        finally:
            if worker:
                worker.terminate()
                worker.wait()

    def rows_after(self, *sources):
        """Each pull request's row by its number, once these are taken in."""
        self._run("ingest", *sources, "--wait")
        lines = self._run("show", "pull-requests", "--format", "jsonl").splitlines()
        return {row["number"]: row for row in map(json.loads, lines)}

    def _run(self, *words):
        command = [sys.executable, "-m", "revtide", *words, *self.place, *([] if self.broker else self.day)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"revtide {words[0]} failed: {done.stderr}")
        return done.stdout


def check_runner(checks, new_store, records, replay, polling, late_mail, deliveries):
    truth = {record["pull"]["number"]: truth_of(record, replay) for record in records}
    with new_store().running() as store:
        rows = store.rows_after(*polling)
        checks.same("state and comments equal the record's", truth, rows, ("state", "comments"))
        name = "first_response_seconds"
        near = sum(number in rows and is_near(rows[number][name], its[name]) for number, its in truth.items())
        checks.share("the first response agrees within a minute", near, len(truth), 0.99)
        still_open = [
            {number: side[number] for number in side if side[number]["state"] == "open"}
            for side in (truth, rows)
        ]
        checks.same(
            "draft and requested of the open ones equal GitHub's", *still_open, ("draft", "requested")
        )
        checks.same(
            "late mail on top changes no figure or time", rows, store.rows_after(late_mail), FIGURES, 0.995
        )
    with new_store().running() as store:
        checks.same(
            "shuffled, repeated deliveries give the same counts", rows, store.rows_after(deliveries), COUNTS
        )
        checks.same("polling on top of them counts nothing twice", rows, store.rows_after(*polling), COUNTS)


def check_past_days(checks, records, replay, last_day):
    reader, outcomes = FactReader(Rules()), Counter()
    for record in records:
        ((key, facts),) = reader.gather(events_in(record)).items()
        first, last = (
            date.fromisoformat(at[:10]).toordinal()
            for at in (record["pull"]["created_at"], record["pull"]["closed_at"] or str(last_day))
        )
        for day in range(first + -first % DAYS_APART, last + 1, DAYS_APART):
            then = replay.as_of(record, f"{date.fromordinal(day)}T23:59:59Z")
            if then["pull"]["state"] == "open":
                needs = PullRequestState(key, facts, day, reader.rules).needs
                outcomes[needs is not None and not contradicts(then, needs, replay)] += 1
    checks.share(
        f"on every {DAYS_APART}th past day, the record allows `needs`", outcomes[True], outcomes.total(), 0.99
    )


def check_examples(checks, folder):
    outcomes = [
        read_delivery(path.name.split(".")[0], path.read_bytes(), path.name) for path in folder.glob("*.json")
    ]
    fine = sum(all(isinstance(one, Parsed | Ignored) for one in its) for its in outcomes)
    checks.share("GitHub's example deliveries are read or ignored", fine, len(outcomes))


def records_in(outcomes):
    return [event for outcome in outcomes if isinstance(outcome, Parsed) for event in outcome.records]


@cache
def load(data):
    """The program that replays a record, and the record."""
    module = importlib.util.spec_from_file_location("github_replay", data / REPLAY)
    module.loader.exec_module(replay := importlib.util.module_from_spec(module))
    return replay, replay.load(data / RECORD)


def repo_of(record):
    return record["pull"]["base"]["repo"]["full_name"]


def events_in(record):
    parts = {"pull": record["pull"], "timeline": record["events"], "comments": record["comments"]}
    return records_in(read_answers("record", repo_of(record), **parts))


def events_in_record(data):
    return [event for record in load(data)[1] for event in events_in(record)]


def write_deliveries(path, records, replay):
    """The events that a hook would store, if it got the deliveries in any order and a third of them twice."""
    delivered = [
        records_in(read_delivery(name, json.dumps(payload).encode(), "delivery"))
        for record in records
        for _, name, payload in replay.deliveries(record)
    ]
    rng = random.Random(1)
    delivered += rng.sample(delivered, len(delivered) // 3)
    rng.shuffle(delivered)
    path.write_bytes(b"".join(event.json() + b"\n" for events in delivered for event in events))
    return path


def beside_github(data: Path, broker: str | None, runners=("embedded", "Kafka")) -> list[str]:
    """Prints the results, and returns what fell short. Without a ``broker`` it starts one."""
    (replay, records), checks = load(data), Checks()
    repo = repo_of(records[0])
    day = date.fromisoformat(max(record["pull"]["updated_at"] for record in records)[:10])
    print(f"{repo} beside GitHub's record, with GitHub as a source")
    check_past_days(checks, records, replay, day)
    check_examples(checks, data / "github/webhooks")
    with TemporaryDirectory() as name, replay.GitHub(records) as github:
        folder, polling = Path(name), (f"github:{repo}", "--github-url", github.url)
        sources = (
            polling,
            (data / LATE_MAIL).resolve(),
            write_deliveries(folder / "hook.jsonl", records, replay),
        )
        for runner in runners:
            print(f" on the {runner} runner")
            with Broker(folder / "broker") if runner == "Kafka" and not broker else nullcontext() as own:
                address = (own.address if own else broker) if runner == "Kafka" else None
                check_runner(checks, partial(Store, folder, day, address), records, replay, *sources)
        github.shutdown()
    return checks.failed
