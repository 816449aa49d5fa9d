"""Stored results are brought up to date only when COMPUTATION_VERSION rises, so it must rise with them."""

import hashlib
from datetime import date
from pathlib import Path

from revtide.model.events import Event
from revtide.model.rules import Rules
from revtide.stages.recipe import COMPUTATION_VERSION
from tests.stages.running import Run

DIGESTS = {
    2: "bc101d4be9a5a530",
    3: "ac52b216c6d25b0b",
}
"""For each version, what it makes of the fixed history. Never change the line of a released version."""

FIXED_HISTORY = Path(__file__).with_name("fixed_history.jsonl")
"""Synthetic, and kept as a file so that no change to the tests' traffic can move a digest."""
RULES = Rules(aliases="ivan=alice", overloaded_awaiting=2, overloaded_share=0.3, overloaded_min_comments=5)


def test_the_same_version_gives_the_same_rows_stored_parts_and_default_rules():
    """Two releases that differed only in a default would each compute the other's results again."""
    run, digest = Run(RULES), hashlib.sha256(Rules().model_dump_json().encode())
    run.step(map(Event.model_validate_json, FIXED_HISTORY.read_bytes().splitlines()), date(2024, 6, 30))
    for topic in ("pull-requests", "reviewers", "repositories", "history", "alerts", "queue"):
        assert run.published[topic]
        digest.update(repr(sorted(run.published[topic].items())).encode())
    for stage in ("pull-requests", "findings", "repositories", "reviewers", "history", "queue"):
        digest.update(repr([part for part in run.parts if part[0] == stage]).encode())

    found = digest.hexdigest()[:16]
    assert DIGESTS.get(COMPUTATION_VERSION) == found, (
        "The rows, parts or default rules have changed. Raise COMPUTATION_VERSION in stages/recipe.py,"
        f' unless {COMPUTATION_VERSION} is still unreleased, and give that version the digest "{found}" here.'
    )
