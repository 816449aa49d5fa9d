"""Time, memory and disk as the events grow, and how long a fresh worker takes to recover."""

import msgspec

from bench import mails, traffic
from bench.results import BenchError, Figure, microseconds_per_event, ratio

MEGABYTES = {"embedded": 300, "kafka": 1000}


async def measure(run):
    sizes = run.options.scale_small, run.options.scale_large
    corpora = [run.corpus(traffic.ordinary, size) for size in sizes]
    for runner in run.options.runners:
        costs, start_up = [], await run.start_up(runner)
        for corpus in corpora:
            store = run.store(runner)
            load = await store.load(corpus.jsonl)
            corpus.check(load.rows)
            label = f"{runner}, {corpus.events:,} events"
            costs.append(microseconds_per_event(load.seconds, start_up, corpus.events))
            widest = max(row["pull_requests"] for row in load.rows["reviewers"].values() if row["is_bot"])
            yield Figure(f"{label}: its busiest bot is on", widest, "pull requests")
            yield Figure(f"{label}: in all", load.seconds, "s")
            yield Figure(f"{label}: per event, less start-up", costs[-1], "µs")
            yield Figure(f"{label}: peak memory", load.peak_megabytes, "MB", at_most=MEGABYTES[runner])
            for name, size in (await store.bytes_on_disk()).items():
                yield Figure(f"{label}: {name} on disk", size / 1e6, "MB")
            if runner == "kafka":
                recovery = await _recover(store)
                yield Figure(f"{label}: recovery", recovery.seconds, "s")
                yield Figure(
                    f"{label}: its peak memory", recovery.peak_megabytes, "MB", at_most=MEGABYTES[runner]
                )
        yield Figure(
            f"{runner}: growth of the time per event", ratio(costs[1], costs[0]), "times", at_most=1.5
        )


async def _recover(store):
    """A worker with an empty disk finds one new comment, by someone whose total it must have recovered."""
    rows = await store.rows()
    login, before = max(rows["reviewers"].items(), key=lambda item: item[1]["review_comments"])
    comment = traffic.Happening(traffic.END - 1, "comment", "acme/project-0", 2**30, login, "Late", 1)
    (source := store.folder / "one-more.jsonl").write_bytes(msgspec.json.encode(mails.event(comment)) + b"\n")
    recovery = await store.load(source)
    if (after := recovery.rows["reviewers"][login]["review_comments"]) != before["review_comments"] + 1:
        raise BenchError(f"after recovery {login} has {after} comments, and had {before['review_comments']}")
    return recovery
