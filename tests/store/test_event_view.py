"""The quick listing of a plain pull request says what the stages' code says."""

import random
from collections import defaultdict

import pytest
from msgspec.structs import replace

from revtide.model.records import EventRecord, ProvenanceRecord
from revtide.model.rules import Rules
from revtide.stages.decoding import FactReader
from revtide.stages.event_rows import event_rows
from revtide.stages.timelines import Timeline
from revtide.store.event_view import plain_rows
from tests.support.traffic import AS_OF, traffic


@pytest.mark.parametrize("seed", range(4))
def test_where_the_quick_listing_answers_it_equals_the_whole_one(seed):
    rng, threads, rules = random.Random(seed), defaultdict(list), Rules(extra_bots="grace")
    for event in map(EventRecord.of, traffic(seed, 1500)):
        if rng.random() < 0.95:  # Most come through one list, as real mail does.
            event = replace(
                event, provenance=ProvenanceRecord(format="gitbox", list="dev", message_id=event.id)
            )
        threads[event.key].append(event)
    answers = []
    for key, events in threads.items():
        for some in (rng.sample(events, rng.randint(1, len(events))) for _ in range(12)):
            answers.append(rows := plain_rows(key, some, rules, AS_OF))
            if rows:
                timeline = Timeline(key, some, FactReader(rules))
                assert rows == list(event_rows(timeline, timeline.state(AS_OF)))
    assert answers.count(None) > 100
    assert sum(len(rows) > 2 for rows in answers if rows) > 20
