"""Workers die, freeze, come and go, each with a write in flight, and every row is still exact."""

import signal
import time
from contextlib import suppress
from datetime import timedelta

import pytest

from revtide.settings import Settings
from revtide.stages.topology import STAGES
from tests.faults.cluster import LINGER_SECONDS
from tests.support.broker import records
from tests.support.processes import PATIENCE, eventually

pytestmark = pytest.mark.kafka


def test_kill_9_before_a_write_arrives_and_by_default_another_takes_over_in_30_seconds(cluster):
    cluster.configure(session_seconds=Settings().session_seconds)
    cluster.begin()
    victim, hold = cluster.catch_in_flight()
    time.sleep(LINGER_SECONDS)

    cluster.dismiss(victim)
    victim.end()
    hold.lose()

    eventually(cluster.is_done, timeout=30, interval=0.5)
    cluster.assert_exact()


def test_kill_9_between_a_write_and_its_acknowledgement(cluster):
    cluster.begin()
    topic = cluster.random.choice(["pull-requests.v1", "reviewers.v1", "alerts.v1"])
    victim, hold = cluster.catch_in_flight(stored=True, topic=topic)

    victim.end()
    hold.lose()
    cluster.feed()

    cluster.assert_exact()
    assert cluster.restarts


def test_sigterm_exits_0_within_10_seconds_even_if_the_write_in_hand_is_never_answered(cluster):
    cluster.begin()
    victim, hold = cluster.catch_in_flight()

    cluster.dismiss(victim)
    victim.terminate()

    assert victim.wait(10) == 0
    hold.lose()
    cluster.assert_exact()


def test_workers_join_and_leave(cluster):
    cluster.begin()
    hold = cluster.catch_wide_batch()
    for _ in range(2):  # With a worker for each partition, the one that is held must give one up.
        cluster.join()
    eventually(lambda: cluster.status().workers == 4, interval=0.5)
    cluster.feed()
    with suppress(AssertionError):  # The group should wait for the held write. If not, let it run ahead.
        eventually(cluster.is_done, timeout=5, interval=0.5)
    hold.release()
    cluster.assert_exact()

    for _ in cluster.relays:
        leaver, hold = cluster.catch_in_flight(stored=True)
        cluster.dismiss(leaver)
        leaver.terminate()
        cluster.feed()
        hold.release()
        assert leaver.wait(10) == 0
        cluster.assert_exact()


def test_a_worker_frozen_past_its_session_wakes_after_its_successor_has_caught_up(cluster):
    cluster.begin()
    sleeper, hold = cluster.catch_in_flight(stored=True)
    cluster.feed()  # It fetches this too, and will wake with stale work in hand.
    time.sleep(LINGER_SECONDS)
    cluster.dismiss(sleeper)
    sleeper.send_signal(signal.SIGSTOP)
    hold.release()
    cluster.feed()
    cluster.assert_exact()
    written = cluster.records_written()

    sleeper.send_signal(signal.SIGCONT)

    eventually(lambda: sleeper.poll() or cluster.status().workers == 2, interval=0.5)
    cluster.assert_exact()
    stale = sum(cluster.records_written().values()) - sum(written.values())
    assert not stale, f"{stale} stale records were written"
    assert sleeper.wait(PATIENCE) != 0


@pytest.mark.parametrize("topic", ["pull-requests.v1", "private.reviewers-handoffs.v1"])
def test_a_write_that_the_network_holds_until_the_successor_has_caught_up_changes_nothing(cluster, topic):
    cluster.begin()
    victim, hold = cluster.catch_in_flight(topic=topic)
    cluster.dismiss(victim)
    victim.end()
    cluster.feed()
    cluster.assert_exact()
    written = cluster.records_written()

    hold.release()

    time.sleep(LINGER_SECONDS)
    cluster.assert_exact()
    stale = sum(cluster.records_written().values()) - sum(written.values())
    assert not stale, f"{stale} stale records were written"


def test_new_workers_with_empty_disks_recover_from_compacted_changelogs(cluster):
    cluster.configure(session_seconds=15)  # A shorter one dates records back, which keeps segments open.
    cluster.begin()
    private = [topic for topic in cluster.topics() if ".private." in topic]
    eager = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    cluster.alter_topics(private, eager)

    def compacted(topic):
        kept = records(cluster.address, topic)
        ends = {record.partition: record.offset + 1 for record in kept}
        return len(kept) < sum(ends.values())

    for _ in range(4):
        cluster.feed()
        cluster.catch_up()
    changelogs = [topic for topic in private if "changelog" in topic]
    assert len(changelogs) == len(STAGES)
    eventually(lambda: all(map(compacted, changelogs)), interval=0.5)
    cluster.stop_workers()

    cluster.as_of += timedelta(days=8)
    cluster.feed()
    cluster.start_workers()

    cluster.assert_exact()
