from types import SimpleNamespace

import pytest
from faust.types import TP

from revtide.kafka.hooks.decoding import Run
from revtide.kafka.layout import Layout
from revtide.kafka.lease import Lease
from revtide.kafka.outbox import Envelopes, Outbox
from revtide.kafka.worker import faust_table
from revtide.kafka.worker.intake import Intake
from revtide.kafka.worker.shard import Schedule
from revtide.support.batches import in_batches

SOURCE = TP("topic", 0)


def run(start, *offsets):
    records = [SimpleNamespace(offset=n, key=b"owner\npart", value=b"%d" % n) for n in offsets]
    batches = [SimpleNamespace(records=lambda some=some: some) for some in in_batches(records, 3)]
    return Run(SOURCE, start, offsets[-1] + 1, batches)


def taken(intake, *runs):
    offsets, intake.has_gap = [], False
    for one in runs:
        if fresh := intake.next_part_of(one):
            offsets += [record.offset for record in fresh.records()]
            intake.absorbed[SOURCE] = fresh.end
    return offsets, intake.has_gap


@pytest.mark.parametrize(
    ("key", "partition"), [("21", 1173551340), ("foobar", 1357151166), ("abc", 479470107)]
)
def test_keys_hash_as_in_the_java_client(key, partition):
    assert Layout("p", 2**31).partition_of(key) == partition


def test_records_that_faust_dropped_are_noticed_and_compacted_ones_are_not():
    intake = Intake()
    intake.open({SOURCE: 5})
    assert taken(intake, run(5, 8, 9), run(12, 12, 13)) == ([8, 9], True)
    assert taken(intake, run(5, 8, 9, 10, 11), run(12, 12, 13)) == ([10, 11, 12, 13], False)


def test_a_run_from_a_partition_that_went_to_another_worker_is_passed_over():
    intake = Intake()
    intake.open({TP("topic", 1): 0})
    assert taken(intake, run(0, 0)) == ([], False)


def test_the_intake_is_full_until_what_was_absorbed_has_been_published(monkeypatch):
    monkeypatch.setattr("revtide.kafka.worker.intake.MOST_IN_HAND", 3)
    intake = Intake()
    intake.open({SOURCE: 5})
    assert not intake.is_ample
    taken(intake, run(5, 5))
    assert (intake.is_ample, intake.is_full) == (True, False)
    taken(intake, run(5, 5, 6, 7))
    assert (intake.is_full, intake.in_hand(["topic"]), intake.in_hand(["other"])) == (True, {SOURCE: 8}, {})
    intake.computed.update(intake.in_hand(["topic"]))
    assert (intake.is_full, intake.in_hand(["topic"])) == (True, {})
    intake.done.update(intake.computed)
    assert (intake.is_full, intake.in_hand(["topic"])) == (False, {})


def test_recovery_that_skips_records_ends_the_worker(monkeypatch):
    monkeypatch.setattr(faust_table, "halt", pytest.fail)
    table = faust_table.TablePartition(SOURCE, Outbox(Envelopes(Layout("p", 1))))
    table.restore(run(0, 3, 7))
    table.restore(run(0, 3))
    assert table.parts("owner") == {"part": b"7"}
    with pytest.raises(pytest.fail.Exception, match="recovery skipped"):
        table.restore(run(9, 9))


def test_a_lease_runs_out_before_the_session_and_a_late_heartbeat_does_not_revive_it():
    time, ended = [0], []
    lease = Lease(10, lambda: time[0], ended.append)
    lease.joining(False)
    time[0] = 8
    lease.vouched(7)
    time[0] = 15.9
    lease.check_before_sending()
    assert not ended
    time[0] = 16.1
    lease.vouched(16)
    assert "may have lost its partitions" in ended[0]


def test_a_slow_rebalance_is_waited_for_but_nothing_may_be_sent_in_it():
    time, ended = [0], []
    lease = Lease(10, lambda: time[0], ended.append)
    time[0] = 40
    lease.watch()
    assert not ended
    lease.check_before_sending()
    assert ended


def test_the_schedule_gives_each_due_key_once_at_its_latest_day():
    schedule = Schedule()
    schedule.update({"a": 3, "b": 3, "c": 4, "d": 9})
    schedule.update({"a": 8, "b": None})
    assert (schedule.take(5), schedule.take(5), sorted(schedule.take(9))) == (["c"], [], ["a", "d"])
