"""A bulk ingest reads its events as it stores them. That must never show in the rows."""

import pytest

from revtide.model.rules import Rules
from revtide.runners import open_sink
from revtide.store import publisher
from revtide.store.log import Log
from revtide.support.batches import in_batches
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import complete
from tests.support.traffic import AS_OF, traffic

EVENTS = traffic(3, 400)
BATCHES = list(in_batches(EVENTS, 100))


@pytest.fixture
def read_back(monkeypatch):
    """The events that were read from the store in order to aggregate them."""
    values, batches_after = [], Log.batches_after

    def watched(log, seq):
        for batch in batches_after(log, seq):
            values.extend(batch)
            yield batch

    monkeypatch.setattr(Log, "batches_after", watched)
    return values


def assert_right(embedded):
    assert_same_rows(embedded.all_rows(AS_OF), expected_rows(EVENTS, AS_OF, Rules()))


@pytest.mark.parametrize(("most", "is_read_back"), [(1000, False), (150, True)])
def test_only_what_is_past_the_limit_is_read_back(embedded, monkeypatch, read_back, most, is_read_back):
    monkeypatch.setattr(publisher, "MOST_READ_AHEAD", most)

    async def ingest(batches):
        async with open_sink(embedded.settings(as_of=AS_OF)) as sink:
            for batch in batches:
                await sink.write(batch)

    complete(ingest(BATCHES[:1]))
    complete(ingest(BATCHES))
    assert bool(read_back) == is_read_back
    assert_right(embedded)


@pytest.mark.parametrize("other_settles", [False, True])
@pytest.mark.parametrize("other_writes", [0, 2])
def test_the_events_of_another_writer_count_too(embedded, other_writes, other_settles):
    async def ingest():
        settings = embedded.settings(as_of=AS_OF)
        async with open_sink(settings) as other, open_sink(settings) as sink:
            for number, batch in enumerate(BATCHES):
                await (other if number == other_writes else sink).write(batch)
                if other_settles and number == other_writes:
                    await other.settle()

    complete(ingest())
    assert_right(embedded)
