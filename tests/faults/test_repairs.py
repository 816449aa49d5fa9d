"""What happens to an installation by accident is mended from the events, with no command."""

from datetime import timedelta

from revtide.kafka.coordination import DAY, time_note
from revtide.kafka.layout import Layout
from revtide.kafka.sink import write_notes
from revtide.model.rules import Rules
from tests.support.broker import administer
from tests.support.false_clock import Calendar
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import complete, eventually
from tests.support.traffic import AS_OF, shuffled, traffic


def delete(kafka, name):
    topic = f"{kafka.prefix}.private.{name}.v1"
    administer(kafka.address, lambda admin: admin.delete_topics([topic]))
    return topic


def test_a_deleted_changelog_is_restored_whether_the_worker_was_stopped_or_running(kafka):
    events = shuffled(3, traffic(3, 600))
    kafka.write(events[:200])
    kafka.catch_up(AS_OF)
    kafka.stop_workers()

    topic = delete(kafka, "reviewers-changelog")
    kafka.write(events[200:400])
    assert_same_rows(kafka.all_rows(), expected_rows(events[:400], AS_OF, Rules()))
    (worker,) = kafka.workers
    assert f"{topic} has lost records" in worker.err

    topic = delete(kafka, "pull-requests-changelog")
    eventually(lambda: f"{topic} has lost records" in worker.err)
    kafka.write(events[400:])
    assert_same_rows(kafka.all_rows(), expected_rows(events, AS_OF, Rules()))


def test_a_worker_follows_a_clock_that_jumps_ahead_and_back(kafka, tmp_path):
    kafka.write(events := traffic(4, 300))
    calendar = Calendar(tmp_path, AS_OF + timedelta(400))
    worker = kafka.add_worker(program=calendar.program)

    kafka.as_of = AS_OF + timedelta(400)
    assert_same_rows(kafka.all_rows(), expected_rows(events, kafka.as_of, Rules()))

    # Meanwhile a worker whose clock is right has passed midnight, and noted its own day.
    complete(write_notes(kafka.settings(), Layout(kafka.prefix, kafka.partitions), {DAY: time_note(AS_OF)}))
    calendar.turn_to(AS_OF)
    eventually(lambda: f"the clock says {AS_OF}" in worker.err or worker.err.count("starting again") > 1)
    assert f"the clock says {AS_OF}" in worker.err
    kafka.as_of = AS_OF
    assert_same_rows(kafka.all_rows(), expected_rows(events, AS_OF, Rules()))
