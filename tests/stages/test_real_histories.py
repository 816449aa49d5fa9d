"""The stages against the oracle on whole projects, whose words no generator thinks of."""

import pytest

from revtide.model.rules import Rules
from revtide.producer.intake import Parsed, read_path
from tests.support.in_memory import aggregate
from tests.support.oracle import assert_same_rows, expected_rows


@pytest.mark.slow
@pytest.mark.parametrize("name", ["secp256k1", "bitcoin-since-2022"])
def test_every_row_but_the_historys_is_the_oracles(shared_data, name):
    outcomes = read_path(shared_data / f"histories/{name}.mbox.xz")
    events = [event for one in outcomes if isinstance(one, Parsed) for event in one.events]
    day = max(event.day for event in events)
    rows = aggregate(events, day, Rules())
    del rows["history"]
    assert_same_rows(rows, expected_rows(events, day, Rules(), with_history=False))
