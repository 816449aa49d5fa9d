"""A bot on very many pull requests, and very long threads, against ordinary traffic."""

from bench import traffic
from bench.results import Figure, microseconds_per_event, ratio

THREADS = 5
"""One would be over too soon to be told from start-up."""
KAFKA_RECORD_BYTES = 1024 * 1024


async def measure(run):
    count = run.options.hot_pull_requests
    cases = {
        "ordinary": run.corpus(traffic.ordinary, count),
        "a bot amid traffic": run.corpus(traffic.one_bot_throughout, count),
        "one bot": run.corpus(traffic.one_comment_each, count, 1),
        "many bots": run.corpus(traffic.one_comment_each, count, 1000),
        "long threads": run.corpus(traffic.long_threads, THREADS, run.options.hot_comments),
    }
    for runner in run.options.runners:
        costs, start_up = {}, await run.start_up(runner)
        yield Figure(f"{runner}: start-up, left out below", start_up, "s")
        for case, corpus in cases.items():
            store = run.store(runner)
            load = await store.load(corpus.jsonl)
            corpus.check(load.rows)
            costs[case] = microseconds_per_event(load.seconds, start_up, corpus.events)
            yield Figure(f"{runner}: {case}, per event", costs[case], "µs")
            if case == "a bot amid traffic":
                reach = load.rows["reviewers"]["checker[bot]"]["pull_requests"]
                yield Figure(f"{runner}: {case} is on", reach, "pull requests")
            if runner == "kafka" and case in ("one bot", "long threads"):
                largest = await store.largest_record()
                yield Figure(
                    f"{runner}: {case}, largest record", largest, "bytes", at_most=KAFKA_RECORD_BYTES
                )
        for case, other, target in (
            ("a bot amid traffic", "ordinary", 2),
            ("one bot", "ordinary", 2),
            ("one bot", "many bots", None),
            ("long threads", "ordinary", 2),
        ):
            yield Figure(
                f"{runner}: {case} against {other}", ratio(costs[case], costs[other]), "times", at_most=target
            )
