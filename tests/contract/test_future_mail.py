"""A mail with a date far ahead is postponed, and changes nothing."""

import json
from datetime import UTC, datetime

from tests.support.traffic import AS_OF, NOON, event


def test_it_moves_neither_the_latest_day_nor_the_newest_event(runner):
    runner.write([event("opened"), event("comment", actor="bob", time=datetime(2999, 1, 1, tzinfo=UTC))])
    runner.catch_up(AS_OF)
    row = json.loads(runner.run("show", "pull-requests", "--as-of", "latest", "--format", "jsonl").stdout)
    assert (row["as_of"], row["comments"], row["dormant"]) == (str(AS_OF), 0, False)
    assert runner.status().newest_event == NOON
