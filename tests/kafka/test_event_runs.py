"""A worker's helper must read a run just as the worker would."""

import os

import pytest

from revtide.kafka.hooks.decoding import Run, _only_batch_in
from revtide.kafka.hooks.producing import ZSTD, filled_batch
from revtide.kafka.worker import event_runs
from revtide.kafka.worker.event_runs import EventRuns
from revtide.model.rules import Rules
from revtide.privacy.register import NOBODY
from revtide.support.batches import in_batches
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import eventually
from tests.support.released import with_eager_helper
from tests.support.traffic import AS_OF, traffic

RULES = Rules(aliases="bob=carol", extra_bots="carol", endorsements="fine")
REGISTER = NOBODY.with_person(["alice"], "anonymous_0123456789")
VALUES = [one.model_dump_json().encode() for one in traffic(1, 300)]
VALUES[5:5], VALUES[150:150], VALUES[250:250] = [b"before the start"], [b"no event"], [b"by alice"]


def run():
    """It starts within its first batch."""
    batches = []
    for number, some in enumerate(in_batches(VALUES, 100)):
        built = bytes(filled_batch(2**20, ZSTD, 0, [(b"", value, None) for value in some])._build())
        batches.append(_only_batch_in((100 * number).to_bytes(8) + built[8:]))
    return Run(("events", 2), 10, len(VALUES), batches)


@pytest.fixture
def runs(monkeypatch):
    """Its helper has loaded."""
    monkeypatch.setattr(event_runs, "LONG_RUN_RECORDS", 100)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _process: {0, 1}, raising=False)
    runs = EventRuns(RULES, REGISTER)
    eventually(lambda: runs.foresee(run()).ahead)
    with runs._helper:
        yield runs


def test_the_helper_applies_the_same_rules_forgets_the_same_people_and_rejects_the_same_records(runs):
    foreseen = runs.foresee(run())
    assert foreseen.ahead.result()
    facts = runs.facts(foreseen)
    assert facts == runs.facts(run()) != EventRuns(Rules(), REGISTER).facts(run())
    assert facts.parts != EventRuns(RULES, NOBODY).facts(run()).parts
    assert (facts.events, facts.strangers) == (len(VALUES) - 12, 2)
    assert [one.place for one in facts.rejected] == ["events, partition 2, offset 150"]


def test_the_run_of_a_helper_that_dies_is_read_by_the_worker(runs):
    runs._helper._process.kill()
    unanswered = run()._replace(ahead=runs._helper.give("a job"))
    assert runs.facts(unanswered) == runs.facts(run())
    runs._helper._process.wait()
    assert runs.foresee(run()).ahead is None


def test_the_helper_is_ended_once_the_backlog_is_over(runs, monkeypatch):
    process, short = runs._helper._process, run()._replace(start=len(VALUES) - 1)
    assert (runs.foresee(short).ahead, process.poll()) == (None, None)
    monkeypatch.setattr(event_runs, "IDLE_SECONDS", 0)
    runs.foresee(short)
    assert process.poll() is not None


def test_a_worker_that_never_reads_an_event_itself_publishes_the_right_rows(kafka):
    kafka.write(events := traffic(2, 600))
    kafka.as_of = AS_OF
    kafka.add_worker(program=with_eager_helper())
    assert_same_rows(kafka.all_rows(AS_OF), expected_rows(events, AS_OF, Rules()))
