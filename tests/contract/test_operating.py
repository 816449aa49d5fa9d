"""What an operator sees: status, waiting, health, and refusals that name their cause."""

import json
import socket

import pytest
from aiokafka.admin import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from revtide.model.rules import Rules
from tests.support.broker import administer, free_port, produce
from tests.support.mail_traffic import write_mbox
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import PATIENCE, dead_port, eventually, fetch
from tests.support.runners import KafkaRunner
from tests.support.traffic import AS_OF, traffic


def test_ingest_with_wait_returns_once_the_aggregates_have_caught_up(runner, tmp_path):
    events = write_mbox(path := tmp_path / "list.mbox", 9, 300)
    ingest = runner.spawn("ingest", path, "--wait", *(["--as-of", AS_OF] * (runner.name == "embedded")))

    if runner.name == "kafka":
        eventually(lambda: f"{len(events)} events" in runner.run("status", check=False).stdout)
        status = json.loads(runner.run("status", "--format", "jsonl").stdout)
        assert (status["workers"], status["events_behind"], status["caught_up"]) == (0, len(events), False)
        assert ingest.poll() is None
    runner.start(AS_OF)

    assert ingest.wait(PATIENCE) == 0
    assert_same_rows(runner.published(), expected_rows(events, AS_OF, Rules()))
    told = runner.run("status").stdout
    assert "caught up" in told
    assert str(AS_OF) in told
    assert ("1 running" in told) == (runner.name == "kafka")


def test_a_workers_port_serves_health_and_metrics_and_nothing_else(kafka):
    kafka.write(traffic(10, 200))
    produce(kafka.address, kafka.topic("events"), [(b"key", b"junk", 0)])
    kafka.as_of, port = AS_OF, free_port()
    worker = kafka.add_worker("--port", port)
    kafka.catch_up()

    assert [fetch(port, path)[0] for path in ("/healthz", "/readyz")] == [200, 200]
    assert {fetch(port, path)[0] for path in ("/", "/table/", "/table/reviewers/", "/router/")} == {404}
    families = text_string_to_metric_families(fetch(port, "/metrics")[1])
    metrics = {sample.name: sample.value for family in families for sample in family.samples}
    assert metrics["revtide_events_total"] == 200
    assert metrics["revtide_rejected_total"] == 1
    assert metrics["revtide_lag_records"] == 0
    assert metrics["revtide_batch_seconds_count"] > 0
    assert metrics["revtide_newest_event_age_seconds"] > 0
    assert worker.stop() == 0
    assert (worker.out, worker.err) == ("", "")


def test_an_unreachable_broker_gets_one_line_from_every_command(tmp_path):
    """One port has nobody on it, and the other somebody who never answers."""
    write_mbox(path := tmp_path / "list.mbox", 11, 20)
    commands = [("ingest", path), ("worker",), ("show", "reviewers"), ("subscribe", "alerts"), ("status",)]
    with socket.create_server(("127.0.0.1", 0)) as mute, dead_port() as nobody:
        silent = KafkaRunner(tmp_path / "silent", f"127.0.0.1:{mute.getsockname()[1]}")
        absent = KafkaRunner(tmp_path / "absent", f"127.0.0.1:{nobody}")
        waiting = silent.spawn("ingest", path)
        try:
            for command in commands:
                assert absent.address in absent.refusal(*command, timeout=15)
            assert waiting.wait(15) != 0
        finally:
            silent.close()
    (complaint,) = waiting.err.splitlines()
    assert silent.address in complaint


@pytest.mark.parametrize(
    ("short_name", "partitions", "config", "named"),
    [
        ("events", 3, {"retention.ms": "-1"}, "3 partitions"),
        ("events", 2, {"retention.ms": "604800000"}, "retention.ms"),
        ("reviewers", 2, {"cleanup.policy": "delete"}, "cleanup.policy"),
    ],
)
def test_a_topic_that_does_not_fit_is_refused_and_nothing_is_made(
    kafka, tmp_path, short_name, partitions, config, named
):
    write_mbox(path := tmp_path / "list.mbox", 12, 20)
    topic = NewTopic(kafka.topic(short_name), partitions, 1, topic_configs=config)
    administer(kafka.address, lambda admin: admin.create_topics([topic]))
    eventually(kafka.topics)

    for command in (("ingest", path), ("worker",)):
        refusal = kafka.refusal(*command)
        assert topic.name in refusal
        assert named in refusal
    assert kafka.topics() == [topic.name]


def test_more_replicas_than_brokers_is_refused(kafka):
    assert "replication" in kafka.refusal("worker", "--replication", 3).lower()
