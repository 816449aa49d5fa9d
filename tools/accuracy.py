"""Measures how far the figures can be trusted, on public histories. docs/accuracy.md explains each one."""

import argparse
import csv
import hashlib
import json
import statistics
import sys
from collections import Counter
from email.message import EmailMessage
from functools import cache
from pathlib import Path

from revtide.advice.bots import BotFinder
from revtide.advice.suggestion_backtest import result_of, trials
from revtide.model.events import Event
from revtide.model.rules import Rules
from revtide.producer.intake import Parsed, read_mail, read_path
from revtide.stages.pipeline import aggregate
from revtide.stages.prose import ProseReader
from tests.support.stores import store_of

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
TOLERANCE_SECONDS = 60


@cache
def events_of(data: Path, name: str) -> list[Event]:
    path = data / SOURCES[name]
    if name == "hadoop":
        bodies = (json.loads(line)["body"] for line in path.read_bytes().splitlines())
        outcomes = (outcome for body in bodies for outcome in read_mail(_in_envelope(body), name))
    else:
        outcomes = read_path(path)
    return [event for outcome in outcomes if isinstance(outcome, Parsed) for event in outcome.events]


def _in_envelope(body: str) -> bytes:
    message = EmailMessage()
    message["From"] = "someone@example.org"
    message.set_content(body)
    return message.as_bytes()


def compare(ours: int | None, theirs: int | None) -> str:
    if ours is None or theirs is None:
        return "agrees" if ours == theirs else "none seen" if ours is None else "GitHub has none"
    return "agrees" if abs(ours - theirs) <= TOLERANCE_SECONDS else "later" if ours > theirs else "earlier"


def first_response(data: Path) -> bool:
    events = events_of(data, "secp256k1")
    rows = aggregate(events, max(event.day for event in events), Rules())["pull-requests"]
    ours = {row.number: row.first_response_seconds for row in rows.values()}
    with (data / "histories/secp256k1-first-response.tsv").open() as lines:
        truth = {int(row["number"]): row["seconds"] for row in csv.DictReader(lines, delimiter="\t")}
    theirs = {number: int(seconds) if seconds else None for number, seconds in truth.items()}
    outcomes = Counter(compare(ours.get(number), seconds) for number, seconds in theirs.items())
    print(f"First response on {len(truth):,} pull requests of secp256k1, beside GitHub's record")
    for outcome, count in outcomes.most_common():
        print(f"  {outcome:16}{count:6,}{count / len(truth):8.1%}")
    medians = (statistics.median(s for s in side.values() if s is not None) / 3600 for side in (ours, theirs))
    print("  median hours: {:.1f}, and {:.1f} by GitHub".format(*medians))
    return outcomes["agrees"] >= LEAST_AGREEMENT * len(truth)


def login_digest(login: str) -> str:
    """The labels name nobody."""
    return hashlib.sha256(login.encode()).hexdigest()[:6]


def prose(data: Path) -> None:
    texts = {event.id: event.text for name in WITH_TEXT for event in events_of(data, name)}
    read, counts = ProseReader(Rules().endorsements).read, {}
    with LABELS.open() as lines:
        labels = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    for row in labels:
        endorses, mentions = read(texts[row["id"]])
        found = (
            set(map(login_digest, mentions))
            if row["reading"] == "mentions"
            else {"yes"}
            if endorses
            else set()
        )
        labelled = set(row["label"].split()) - {"no"}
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
            f"  {reading:9}{source:10}{count['comments']:4} comments, precision {precision}, recall {recall}"
        )


def bots(data: Path) -> bool:
    print("Bots found by behaviour, with no list of names")
    right = True
    for name in WITH_TEXT:
        finder = BotFinder(Rules(bot_logins=()))
        finder.add_events(events_of(data, name))
        habits = {login: habit for login in finder.logins if (habit := finder.habit(login))}
        people = [habit for login, habit in habits.items() if login not in REAL_BOTS[name]]
        print(
            f"  {name:10}{len(habits):4} logins judged, found {finder.suspects()}; among people at most "
            f"{max(one.repeated for one in people):.0%} repeated "
            f"and {max(one.form_letters for one in people):.0%} form letters"
        )
        right &= finder.suspects() == REAL_BOTS[name]
    return right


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
    data = parser.parse_args().data
    if missing := [source for source in SOURCES.values() if not (data / source).exists()]:
        sys.exit(f"{data} lacks {missing[0]}: docs/accuracy.md says what this needs")
    agrees = first_response(data)
    prose(data)
    bots_are_right = bots(data)
    suggestions(data)
    if not agrees:
        sys.exit(f"first responses agree for fewer than {LEAST_AGREEMENT:.0%} of pull requests")
    if not bots_are_right:
        sys.exit("a bot was missed, or a person was named")


if __name__ == "__main__":
    main()
