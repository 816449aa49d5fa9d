"""A backfill from a replay of GitHub, against a client that only downloads and decodes the same pages."""

import json
import runpy

from bench import peers
from bench.programs import Program
from bench.results import BenchError, Figure
from revtide.producer.feeds.github_api import AT_ONCE

REPO = "bitcoin-core/secp256k1"


async def measure(run, release):
    data = run.options.histories.parent
    script, record = data.parent / "peers" / "github_replay.py", data / "github" / "secp256k1.jsonl.xz"
    if not record.exists():
        yield Figure(f"no record of GitHub's answers at {record}", None)
        return
    replay, asked = runpy.run_path(str(script)), []
    records = replay["load"](record)
    replay["Handler"].log_request = lambda handler, *_: asked.append(handler.path)
    replay["Handler"].disable_nagle_algorithm = True  # Or both clients would mostly wait for the kernel.
    store = run.store(release, "embedded")
    with replay["GitHub"](records) as server:
        ours = store.time("ingest", f"github:{REPO}", "--github-url", server.url)
        (pages := store.folder / "pages.txt").write_text("\n".join(asked))
        requests = len(asked)
        with Program(*peers.downloader(), server.url, pages, AT_ONCE) as client:
            theirs = client.finish()
        server.shutdown()
    rows = map(json.loads, store.output("show", "pull-requests", "--format", "jsonl").splitlines())
    if {row["number"]: row["state"] for row in rows} != {
        one["pull"]["number"]: _state(one["pull"]) for one in records
    }:
        raise BenchError("the pull requests' states are not those of the record")
    yield Figure("requests for each pull request", requests / len(records), at_most=1.25)
    yield Figure("ingest, to stored aggregates", ours, "s")
    yield Figure("downloading and decoding", theirs, "s", own=False)
    yield Figure("the ingest against that", ours / theirs, "times", at_most=3)


def _state(pull):
    return "merged" if pull.get("merged_at") else pull["state"]
