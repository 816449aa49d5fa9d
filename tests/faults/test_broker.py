"""The broker stalls, dies or refuses, or the producer dies, and every row is still exact."""

import time
from datetime import timedelta

import pytest

from tests.support.mail_traffic import write_mbox
from tests.support.processes import eventually

pytestmark = pytest.mark.kafka


def test_the_broker_pauses_briefly_and_then_for_longer_than_a_session(cluster):
    cluster.begin()
    _, hold = cluster.catch_in_flight()
    cluster.broker.pause()
    hold.release()
    time.sleep(1.5)
    cluster.broker.resume()
    cluster.assert_exact()

    _, hold = cluster.catch_in_flight()
    cluster.broker.pause()
    hold.release()
    eventually(lambda: all(worker.poll() for worker in cluster.workers), timeout=90)
    assert all("broker" in worker.err and "Traceback" not in worker.err for worker in cluster.workers)
    cluster.broker.resume()
    cluster.await_members(2)
    cluster.assert_exact()


def test_the_broker_is_killed_and_restarted(cluster):
    cluster.configure(session_seconds=30)  # Long enough for the workers to ride it out, on a quiet machine.
    cluster.begin()
    _, hold = cluster.catch_in_flight(stored=True)

    cluster.broker.kill()
    hold.lose()
    cluster.broker.start()
    cluster.feed()

    cluster.assert_exact()


def test_a_connection_breaks_before_a_write_arrives_and_before_another_is_acknowledged(cluster):
    cluster.begin()

    for stored in (False, True):
        _, hold = cluster.catch_in_flight(stored=stored)
        hold.lose()
        cluster.assert_exact()


@pytest.mark.parametrize(
    ("refusing", "days"),
    [
        (["pull-requests.v1", "private.reviewers-handoffs.v1"], 0),
        (["private.repositories-handoffs.v1"], 0),
        (["alerts.v1", "history.v1"], 0),
        (["private.pull-requests-changelog.v1"], 0),
        (["pull-requests.v1"], 8),
    ],
    ids=["rows-and-handoffs", "handoffs-beside-the-changelog", "alerts", "changelog", "new-day"],
)
def test_the_broker_refuses_writes_to_some_topics_and_takes_the_rest(cluster, refusing, days):
    topics = [f"{cluster.prefix}.{name}" for name in refusing]
    cluster.begin()
    cluster.alter_topics(topics, {"max.message.bytes": "1"})

    if days:
        cluster.stop_workers()
        cluster.as_of += timedelta(days)
        for relay in cluster.relays:
            cluster.join(relay)
    else:
        cluster.feed()

    eventually(lambda: any(worker.poll() for worker in cluster.workers) or cluster.is_done(), interval=0.5)
    cluster.alter_topics(topics, {})
    cluster.assert_exact()
    cluster.feed()  # Only now does it show whether the tables kept everything.
    cluster.assert_exact()
    assert any("refused" in worker.err for worker in cluster.processes)


def test_kill_9_of_the_producer_and_a_rerun(cluster, seed, tmp_path):
    cluster.events += write_mbox(path := tmp_path / "list.mbox", seed, 6000)
    cluster.start_workers()
    relay = cluster.relays[0]
    hold = relay.hold(cluster.topic("events"), skip=1)
    producer = cluster.spawn("ingest", path, "--broker", relay.address)

    hold.wait()
    producer.end()
    hold.lose()

    assert 0 < cluster.status().events < len(cluster.events)
    cluster.run("ingest", path)
    cluster.assert_exact()
