"""Time, memory and disk as the events grow, and how long a fresh worker takes to recover."""

import json

import msgspec

from bench import mails, traffic
from bench.results import BenchError, Figure, Timing, ratio
from bench.run import FEW_EVENTS

MEGABYTES = {"embedded": 300, "kafka": 600}
"""For a million events. The embedded store's is for any number."""


async def measure(run, release):
    sizes = run.options.scale_small, run.options.scale_large
    for runner in run.options.runners:
        costs, few = [], await run.loaded(release, runner, run.history(FEW_EVENTS))
        for size in sizes:
            corpus, label = run.history(size), f"{runner}, {size:,} events"
            store = await run.store(release, runner).load(corpus, corpus.jsonl)
            limit = MEGABYTES[runner] * (max(size // 10**6, 1) if runner == "kafka" else 1)
            costs.append(ratio(Timing(store.seconds, few.seconds).net, corpus.events / 1e6))
            yield Figure(f"{label}: in all", store.seconds, "s")
            yield Figure(f"{label}: per event, without start-up", costs[-1], "µs")
            yield Figure(f"{label}: peak memory", store.peak_megabytes, "MB", at_most=limit)
            yield Figure(f"{label}: on disk", await store.bytes_on_disk() / 1e6, "MB")
            if runner == "kafka" and size == sizes[-1]:
                await _recover(store, corpus)
                yield Figure(f"{label}: recovery", store.seconds, "s")
                yield Figure(f"{label}: its peak memory", store.peak_megabytes, "MB", at_most=limit)
        growth = ratio(costs[1], costs[0])
        yield Figure(f"{runner}: growth of the time per event", growth, "times", at_most=1.5)


async def _recover(store, corpus):
    """A worker with an empty disk finds one new comment, by someone whose total it must have recovered."""
    login, before = max(corpus.totals["revtide"]["reviewers"].items(), key=lambda item: item[1])
    when = traffic.end_of(corpus.as_of) - 1
    comment = traffic.Happening(when, "comment", "acme/project-0", 2**30, login, "Late", 1)
    (source := store.folder / "one-more.jsonl").write_bytes(msgspec.json.encode(mails.event(comment)) + b"\n")
    await store.fill(source)
    await store.work(corpus.as_of)
    rows = await store.cluster.rows({"reviewers": store.topic("reviewers")})
    row = json.loads(rows["reviewers"][login])
    if (after := row["review_comments"] + row["author_replies"]) != before + 1:
        raise BenchError(f"after recovery {login} has {after} comments, and had {before}")
