"""The size of the embedded file, for each event, and for repositories in which nothing happens."""

from bench import traffic
from bench.results import Figure

MOST_BYTES = 650
QUIET_REPOSITORIES = 300


async def measure(run, release):
    corpus = run.history(run.options.events)
    size = await (await run.loaded(release, "embedded", corpus)).bytes_on_disk()
    yield Figure("an event's JSON", corpus.jsonl.stat().st_size // corpus.events, "bytes", own=False)
    yield Figure("the file, for each event", size // corpus.events, "bytes", at_most=MOST_BYTES)
    quiet = await run.loaded(release, "embedded", run.synthetic(traffic.long_quiet, QUIET_REPOSITORIES))
    yield Figure("repositories quiet since 2014", await quiet.bytes_on_disk() / 1e6, "MB", at_most=5)
