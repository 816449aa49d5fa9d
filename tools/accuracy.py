"""Measures how far the figures can be trusted, on public histories. docs/accuracy.md explains each one."""

import argparse
import csv
import hashlib
import json
import statistics
import sys
from collections import Counter
from datetime import date
from email.message import EmailMessage
from functools import cache
from pathlib import Path

from revtide.advice.inbox_backtest import mornings
from revtide.advice.suggestion_backtest import result_of, trials
from revtide.model.records import EventRecord
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.producer.intake import read_mail, read_path
from revtide.stages.decoding import FactReader
from revtide.stages.pipeline import InMemory
from tests.support.in_memory import aggregate
from tests.support.stores import store_of
from tools.accuracy_github import (
    LATE_MAIL,
    RECORD,
    REPLAY,
    beside_github,
    events_in_record,
    is_near,
    records_in,
)

LABELS = Path(__file__).with_name("accuracy_labels.tsv")
SOURCES = {
    "django": "histories/django.jsonl.gz",
    "scala": "histories/scala.jsonl.gz",
    "secp256k1": "histories/secp256k1.mbox.xz",
    "bitcoin": "histories/bitcoin-since-2022.mbox.xz",
    "maven": "maven-dev-2017-11/mboxvm.mbox",
    "hadoop": "hadoop-bodies.jsonl",
}
WITH_TEXT = ("secp256k1", "bitcoin", "maven", "hadoop")
REAL_BOTS = {"secp256k1": [], "bitcoin": ["drahtbot"], "maven": [], "hadoop": ["hadoop-yetus"]}
"""Of those with enough comments to judge. Copilot's nineteen on secp256k1 are too few."""
LEAST_AGREEMENT = 0.8
LEAST_PRECISION, LEAST_RECALL = 0.95, 0.9


@cache
def events_of(data: Path, name: str) -> list[EventRecord]:
    if name == "github":
        return events_in_record(data)
    path = data / SOURCES[name]
    if name == "hadoop":
        bodies = (json.loads(line)["body"] for line in path.read_bytes().splitlines())
        outcomes = (outcome for body in bodies for outcome in read_mail(_in_envelope(body), name))
    else:
        outcomes = read_path(path)
    return records_in(outcomes)


def _in_envelope(body: str) -> bytes:
    message = EmailMessage()
    message["From"] = "someone@example.org"
    message.set_content(body)
    return message.as_bytes()


def compare(ours: int | None, theirs: int | None) -> str:
    if ours is None or theirs is None:
        return "agrees" if ours == theirs else "none seen" if ours is None else "GitHub has none"
    return "agrees" if is_near(ours, theirs) else "later" if ours > theirs else "earlier"


def first_response(data: Path) -> bool:
    events = events_of(data, "secp256k1")
    rows = aggregate(events, max(event.day for event in events), Rules())["pull-requests"]
    ours = {row.number: row.first_response_seconds for row in rows.values()}
    with (data / "histories/secp256k1-first-response.tsv").open() as lines:
        truth = {int(row["number"]): row["seconds"] for row in csv.DictReader(lines, delimiter="\t")}
    theirs = {number: int(seconds) if seconds else None for number, seconds in truth.items()}
    outcomes = Counter(compare(ours.get(number), seconds) for number, seconds in theirs.items())
    print(
        f"First response on {len(truth):,} pull requests of secp256k1 from mail alone, beside GitHub's record"
    )
    for outcome, count in outcomes.most_common():
        print(f"  {outcome:16}{count:6,}{count / len(truth):8.1%}")
    medians = (statistics.median(s for s in side.values() if s is not None) / 3600 for side in (ours, theirs))
    print("  median hours: {:.1f}, and {:.1f} by GitHub".format(*medians))
    return outcomes["agrees"] >= LEAST_AGREEMENT * len(truth)


def login_digest(login: str) -> str:
    """The labels name nobody."""
    return hashlib.sha256(login.encode()).hexdigest()[:6]


def found_in(reading, question: str) -> set[str]:
    if question.startswith("endorses"):
        return {"yes"} if reading.endorses else set()
    logins = reading.asks if question == "asks" and reading.asks is not None else reading.mentions
    return set(map(login_digest, logins))


def prose(data: Path) -> bool:
    events = {event.id: event for name in WITH_TEXT for event in events_of(data, name)}
    read, counts = FactReader(Rules()).reading_of, {}
    with LABELS.open() as lines:
        labels = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    for row in labels:
        found, labelled = (
            found_in(read(events[row["id"]]), row["reading"]),
            set(row["label"].split()) - {"no"},
        )
        for source in (row["source"], "all"):
            counts.setdefault((row["reading"], source == "all", source), Counter()).update(
                comments=1, found=len(found), labelled=len(labelled), both=len(found & labelled)
            )
    print("Readings of prose, beside model-labelled comments")
    for (reading, _, source), count in sorted(counts.items()):
        precision, recall = (
            f"{count['both']}/{count[whole]} = {count['both'] / max(count[whole], 1):.1%}"
            for whole in ("found", "labelled")
        )
        print(
            f"  {reading:19}{source:10}{count['comments']:4} comments, precision {precision}, recall {recall}"
        )
    fresh = counts["endorses", True, "all"]
    return fresh["both"] >= max(LEAST_PRECISION * fresh["found"], LEAST_RECALL * fresh["labelled"])


def bots(data: Path) -> bool:
    print("Bots found by behaviour, with no list of names")
    right, rules = True, Rules(bot_logins=())
    for name in WITH_TEXT:
        run, copies = InMemory(rules, ["findings"]), FactReader(rules).gather(events_of(data, name))
        run.step(copies, date.max.toordinal())
        written = Counter(fact.actor for facts in copies.values() for fact in facts if fact.form)
        found = sorted(key.removeprefix("bot:") for key in run.published["findings"])
        print(f"  {name:10}{sum(count >= 20 for count in written.values()):4} logins judged, found {found}")
        right &= found == REAL_BOTS[name]
    return right


def queues(data: Path) -> None:
    print("Items taken up among the first five of a queue, and of the newest notifications")
    for name in ("secp256k1", "bitcoin", "github"):
        with store_of(events_of(data, name)) as store:
            tried = list(mornings(store, Scope()))
        ours, baseline = sum(one.taken_up for one in tried), sum(one.baseline_taken_up for one in tried)
        print(
            f"  {name:10}{len(tried):4} mornings, {ours:,} against {baseline:,} = {ours / baseline:.2f} times"
        )


def suggestions(data: Path) -> None:
    print("Suggestions in per cent, with the most active in brackets: top 1, top 3, top 5, busiest")
    for name in ("django", "scala", "secp256k1", "bitcoin"):
        with store_of(events_of(data, name)) as store:
            result = result_of([trials(store, repo)[0] for (repo,) in store.values("repositories", ["repo"])])
        ours, baseline = ((*score.hits, score.busiest) for score in (result.suggested, result.most_active))
        figures = (f"{100 * one:.1f} ({100 * other:.1f})" for one, other in zip(ours, baseline, strict=True))
        print(f"  {name:10}{result.pull_requests:6,} pull requests", *figures, sep="  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data that docs/accuracy.md describes")
    parser.add_argument("--broker", metavar="HOST:PORT", help="use this Kafka broker, and start none")
    data, broker = vars(parser.parse_args()).values()
    if missing := [
        one for one in (*SOURCES.values(), RECORD, LATE_MAIL, REPLAY) if not (data / one).exists()
    ]:
        sys.exit(f"{data} lacks {missing[0]}: docs/accuracy.md says what this needs")
    checks = {
        "first responses from mail agree too seldom": first_response(data),
        "endorsements are read too poorly": prose(data),
        "a bot was missed, or a person was named": bots(data),
    }
    suggestions(data)
    queues(data)
    failed = [problem for problem, holds in checks.items() if not holds]
    failed += [f"not so: {what}" for what in beside_github(data, broker)]
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    main()
