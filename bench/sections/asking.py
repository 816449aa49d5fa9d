"""What a question costs at ten times the events, and on Kafka. Start-up is included."""

import json
import shutil
import time
from functools import partial
from urllib.parse import quote

from bench.clients import get, serving
from bench.programs import CURRENT, Cost, cost_of
from bench.results import Figure

TURNS = 5
"""The machine's speed drifts, so what is compared takes turns, and the quickest of each counts."""


async def measure(run, release):
    few, many = (run.history(run.options.embedded_events * times) for times in (1, 10))
    small, large = [await run.loaded(release, "embedded", corpus) for corpus in (few, many)]
    pulls, people = few.totals["revtide"]["pull-requests"], few.totals["revtide"]["reviewers"]
    bots = {
        login
        for login, row in (await small.rows(few.as_of))["reviewers"].items()
        if json.loads(row)["is_bot"]
    }
    login = max(people.keys() - bots, key=people.get)
    pull = max(pulls, key=pulls.get)
    repo = pull.partition("#")[0]
    questions = {
        "inbox": ("inbox", login),
        "suggest": ("suggest", pull),
        "report": ("report", "--repo", repo, "--quarter", _quarter_of(few, small, pull)),
    }
    for name, arguments in questions.items():
        for figure in _growth(name, *_in_turns(_asker(small, arguments), _asker(large, arguments))):
            yield figure
    inbox, version = _in_turns(
        _asker(large, questions["inbox"]), partial(cost_of, *release.command, "--version")
    )
    yield Figure("inbox against --version", inbox.seconds / version.seconds, "times", at_most=2)

    routes = _routes(login, pull, repo)
    turns = [(_first_answers(small, few, routes), _first_answers(large, many, routes)) for _ in range(TURNS)]
    before, after = (
        {route: min(costs[route] for costs in starts) for route in (*routes, None)}
        for starts in zip(*turns, strict=True)
    )
    for route in routes:
        yield Figure(
            f"serve {route[:50]}: growth", after[route].seconds / before[route].seconds, "times", at_most=1.5
        )
    for figure in _growth("serve, every route", before[None], after[None]):
        yield figure

    if "kafka" in run.options.runners and release is CURRENT:
        kafka = await run.loaded(release, "kafka", many)
        there, here = _in_turns(_asker(kafka, ["status"]), _asker(large, ["status"]))
        connecting = max(there.seconds - here.seconds, 0)
        worker = await run.load_timing(release, "kafka", many)
        yield Figure("kafka: connecting", connecting, "s")
        for copied, name in (("rows", "inbox"), ("rows and events", "report")):
            shutil.rmtree(run.scratch / "revtide", ignore_errors=True)
            first, again = (kafka.cost(*questions[name]).seconds for _ in range(2))
            label = f"kafka: filling the replica with {copied}"
            yield Figure(label, first - again, "s")
            yield Figure(f"{label}, against one worker", (first - again) / worker.net, "times", at_most=0.5)
        for name, arguments in questions.items():
            there, here = _in_turns(_asker(kafka, arguments), _asker(large, arguments))
            share = (there.seconds - connecting) / here.seconds
            yield Figure(f"kafka: {name} against embedded, without connecting", share, "times", at_most=1.5)


def _asker(store, arguments):
    return partial(store.cost, *arguments)


def _in_turns(first, second):
    return map(min, zip(*[(first(), second()) for _ in range(TURNS)], strict=True))


def _quarter_of(corpus, store, pull):
    shown = store.output("show", "pull-requests", pull, "--format", "jsonl", "--as-of", corpus.as_of)
    year, month, _ = json.loads(shown)["first_day"].split("-")
    return f"{year}Q{(int(month) + 2) // 3}"


def _growth(name, small, large):
    yield Figure(f"{name}: time", large.seconds, "s")
    yield Figure(f"{name}: memory", large.megabytes, "MB")
    yield Figure(f"{name}: growth of the time", large.seconds / small.seconds, "times", at_most=1.5)
    yield Figure(f"{name}: growth of the memory", large.megabytes / small.megabytes, "times", at_most=1.5)


def _routes(login, pull, repo):
    """Those that the page asks for."""
    key = quote(pull)
    return [
        "activity", "activity?window=90d", "pull-requests?period=2014-01-01..2023-12-31&figure=merged",
        "combined-history", "repositories", "reviewers", "pull-requests",
        "attention", f"inbox/{login}", f"reviewers/{login}", f"reviewers/{login}/events",
        f"pull-requests/{key}/events", f"pull-requests/{key}/suggestions", f"activity?repo={repo}",
        "pull-requests?q=wallet",
    ]  # fmt: skip


def _first_answers(store, corpus, routes):
    """The server's start-up plus each route's first answer, and under None all of them together."""
    with serving(store, corpus.as_of, len(corpus.totals["revtide"]["pull-requests"])) as (server, connection):
        start_up, costs = time.time() - server.started, {}
        for route in routes:
            began = time.time()
            get(connection, route)
            costs[route] = Cost(start_up + time.time() - began, None)
        seconds = time.time() - server.started
        time.sleep(0.3)  # For one more look at its memory.
        return costs | {None: Cost(seconds, server.peak_megabytes)}
