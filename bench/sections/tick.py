"""What the passing of a day costs for each row that it changes, with and without years of finished work."""

import asyncio
import time
from datetime import timedelta

from bench import traffic
from bench.results import Figure, ratio
from tests.support.false_clock import Calendar

IDLE_SECONDS = 3


async def measure(run):
    count = run.options.tick_events
    corpora = run.corpus(traffic.ordinary, count), run.corpus(traffic.with_history, count, 9 * count)
    for runner in run.options.runners:
        costs = []
        for corpus in corpora:
            seconds, changed, held = await _pass_days(run.store(runner), corpus, run.options.tick_days)
            costs.append(seconds / changed * 1e6 if seconds >= 0.05 and changed else None)
            label = f"{runner}, {held:,} rows"
            yield Figure(f"{label}: changed by a day", changed // run.options.tick_days, "rows")
            yield Figure(f"{label}: CPU for each", costs[-1], "µs")
        yield Figure(
            f"{runner}: growth of the cost per changed row", ratio(costs[1], costs[0]), "times", at_most=2
        )


async def _pass_days(store, corpus, days):
    """Processor time, since the clock is only polled: wall time would be mostly waiting."""
    rows = (await store.load(corpus.jsonl)).rows
    calendar, seconds, changed = Calendar(store.folder, traffic.AS_OF), 0, 0
    with store.worker(calendar.program, "now") as worker:
        for passed in range(days + 2):
            day = traffic.AS_OF + timedelta(days=passed)
            began, used = time.monotonic(), worker.cpu_seconds
            calendar.turn_to(day)
            await store.catch_up(worker, day)
            waited, used = time.monotonic() - began, worker.cpu_seconds - used
            before, rows = rows, await store.rows(day)
            if passed == 1:  # Only now is it certainly past its start-up and recovery.
                idling = await _idle_share(worker)
            elif passed > 1:
                seconds += used - idling * waited
                changed += _changed_rows(before, rows)
    corpus.check(rows, day)
    return seconds, changed, sum(map(len, rows.values()))


async def _idle_share(worker):
    used = worker.cpu_seconds
    await asyncio.sleep(IDLE_SECONDS)
    return (worker.cpu_seconds - used) / IDLE_SECONDS


def _changed_rows(before, after):
    """A row whose only news is its as-of day need not have been sent."""
    undated = {"as_of": None}
    return sum(
        before[topic].get(key, {}) | undated != after[topic].get(key, {}) | undated
        for topic in after
        for key in before[topic].keys() | after[topic].keys()
    )
