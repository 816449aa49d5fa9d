"""Measures revtide beside its peers, and checks everyone's results. docs/performance.md has the method."""

import argparse
import json
import logging
import os
import platform
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import psutil
import uvloop

from bench.programs import CURRENT, last_release
from bench.results import BenchError, beside
from bench.run import Run
from tools.kafka_broker import CACHE, BrokerError

SECTIONS = (
    "worker", "embedded", "asking", "export", "streams", "past", "thread", "hot", "latency", "disk", "scale",
    "github", "webhook",
)  # fmt: skip
WITHOUT_A_RELEASE = ("github", "webhook")
"""The last release has no such sources."""
RUNNERS = ("embedded", "kafka")
HISTORIES = CACHE.parent.parent / "shared" / "data" / "histories"
SIZES = {
    "events": (300_000, "events for worker, past and disk"),
    "embedded-events": (54_000, "events for embedded, export and streams, and a tenth of those for asking"),
    "hot-pull-requests": (50_000, "pull requests that one bot comments on"),
    "hot-comments": (10_000, "comments on a long thread"),
    "live-comments": (100, "comments timed on each kind of thread"),
    "scale-small": (100_000, "events in the smaller load"),
    "scale-large": (1_000_000, "events in the larger load"),
    "latency-events": (10_000, "events stored beforehand"),
    "latency-mails": (750, "mails timed, at 50 a second"),
    "repeats": (1, "runs of each load and peer, of which the quickest counts"),
}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"default: {', '.join(SECTIONS)}")
    parser.add_argument("--released", action="store_true", help="run the last release too, and compare")
    parser.add_argument("--runners", nargs="+", choices=RUNNERS, default=RUNNERS, help="where both apply")
    parser.add_argument(
        "--histories",
        type=Path,
        default=os.environ.get("BENCH_HISTORIES"),
        metavar="FOLDER",
        help="real history as *.mbox.xz; default: $BENCH_HISTORIES, or ../shared/data/histories",
    )
    parser.add_argument("--synthetic", action="store_true", help="use no real history")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, default=CACHE / "bench" / "results.json", metavar="FILE")
    for name, (default, meaning) in SIZES.items():
        parser.add_argument(
            f"--{name}", type=size, default=default, metavar="N", help=f"{meaning} ({default:,})"
        )
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    if options.histories and not any(options.histories.glob("*.mbox.xz")):
        parser.error(f"{options.histories} holds no *.mbox.xz")
    options.histories = options.histories or HISTORIES
    return options


def size(text):
    if (number := int(text.replace(",", ""))) < 1:
        raise ValueError(text)
    return number


def machine():
    return {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "load_at_start": os.getloadavg()[0],
        "python": platform.python_version(),
    }


async def measure(name, run):
    """A section that fails keeps the figures it has, and the others still run."""
    section = import_module(f"bench.sections.{name}")
    print(f"{name}: {section.__doc__.splitlines()[0].replace('``', '')}", flush=True)
    figures, error, began = [], None, time.monotonic()

    def note(figure):
        print(figure, flush=True)
        figures.append(figure)

    try:
        async for figure in section.measure(run, CURRENT):
            note(figure)
        if run.options.released and name not in WITHOUT_A_RELEASE:
            release = last_release()
            earlier = [figure async for figure in section.measure(run, release)]
            for figure in beside(figures, earlier, release.name):
                note(figure)
    except (BenchError, BrokerError, subprocess.CalledProcessError, OSError) as failure:
        print(f"  FAILED: {(error := str(failure))}", flush=True)
    print(f"  ({(seconds := round(time.monotonic() - began))} s)\n", flush=True)
    return {
        "figures": [asdict(one) | {"met": one.met} for one in figures],
        "error": error,
        "seconds": seconds,
    }


def main():
    options = read_options()
    for name in [name for name in os.environ if name.upper().startswith("REVTIDE_")]:
        del os.environ[name]  # They could point at a real store, or change the rules.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # It reports each retry on a new topic.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Run(options) as run:
        histories = [file.name for file in run.histories]
        print(f"Real history: {', '.join(histories) or 'none, so all traffic is synthetic'}.\n")
        report = {"version": 2, "machine": machine(), "options": vars(options), "histories": histories}
        results = report["sections"] = {}
        for name in options.sections or SECTIONS:
            results[name] = uvloop.run(measure(name, run))
            options.json.write_text(json.dumps(report, indent=2, default=str) + "\n")
    verdicts = [figure["met"] for result in results.values() for figure in result["figures"]]
    failed = sum(bool(result["error"]) for result in results.values())
    print(f"Targets met: {verdicts.count(True)}, missed: {verdicts.count(False)}. Sections failed: {failed}.")
    print(f"The figures are in {options.json}.")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
