"""Whatever makes a runner compute everything again, its subscribers get only the differences."""

import json
import signal

import pytest
from aiokafka.admin import NewPartitions

from revtide.model.events import Event
from revtide.model.rules import Rules
from revtide.stages.topology import ROW_TOPICS, TOPICS
from tests.support.broker import administer, records
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import PATIENCE, eventually
from tests.support.publications import Publications
from tests.support.released import RELEASES, killed_at, later_release, release, with_default
from tests.support.traffic import AS_OF, traffic, write_events


def carry_on(runner, path):
    """Start as an operator starts revtide on any day."""
    if runner.name == "embedded":
        runner.run("ingest", path, "--as-of", AS_OF)
    return runner.all_rows(AS_OF)


def test_a_longer_list_of_bots_is_applied_unasked_and_a_later_release_is_left_alone(runner, tmp_path):
    path = write_events(tmp_path / "events.jsonl", events := traffic(23, 500))
    shorter = tuple(login for login in Rules().bot_logins if login != "sparkqa")
    runner.ingest_with(with_default("bot_logins", shorter), AS_OF, path)
    runner.stop_workers()
    before = Publications(runner)
    assert not before.rows["reviewers", "sparkqa"]["is_bot"]
    assert "unfinished" in runner.status().unfinished

    rows = carry_on(runner, path)
    assert_same_rows(rows, expected_rows(events, AS_OF, Rules()))
    assert 0 < before.assert_only_differences_since()["pull-requests"] < len(rows["pull-requests"]) / 2

    runner.stop_workers()
    before = Publications(runner)
    runner.ingest_with(later_release(), AS_OF, path)
    runner.stop_workers()
    writer = ("worker", "--port", 0) if runner.name == "kafka" else ("ingest", path)
    for command in (writer, ("rebuild",)):
        refusal = runner.refusal(*command, "--as-of", AS_OF)
        assert "from a later revtide" in refusal
        assert "upgrade this installation" in refusal
    assert runner.name == "kafka" or before.since() == []


def test_a_rebuild_that_is_killed_says_so_and_goes_on_at_the_next_start(runner, tmp_path):
    runner.configure(session_seconds=6)
    path = write_events(tmp_path / "events.jsonl", events := traffic(24, 500))
    runner.ingest_with(runner.program, AS_OF, path)
    runner.stop_workers()
    before = Publications(runner)

    runner.configure(aliases="heidi=ivan")
    if runner.name == "kafka":
        runner.run("rebuild")
    command = ("worker", "--port", 0) if runner.name == "kafka" else ("rebuild",)
    midway = killed_at("revtide.stages.pipeline:Pipeline._pass_on", 3)
    assert runner.spawn(*command, "--as-of", AS_OF, program=midway).wait(PATIENCE) == -signal.SIGKILL
    assert "rebuild is unfinished" in runner.status().unfinished
    assert not runner.status().caught_up

    rows = carry_on(runner, path)
    assert_same_rows(rows, expected_rows(events, AS_OF, Rules(aliases="heidi=ivan")))
    assert runner.status().caught_up
    assert ("reviewers", "heidi", None) in before.since()
    assert 0 < before.assert_only_differences_since()["pull-requests"] < len(rows["pull-requests"]) / 2


def add_partitions(kafka, topics):
    wider = {topic: NewPartitions(5) for topic in topics}
    administer(kafka.address, lambda admin: admin.create_partitions(wider))
    kafka.use_partitions(5)
    eventually(lambda: kafka.status().partitions == 5)


def test_added_partitions_leave_one_current_value_for_each_key(kafka):
    events = traffic(25, 500)
    kafka.write(events[:400])
    kafka.catch_up(AS_OF)
    kafka.read("pull-requests", group="bot")
    kafka.stop_workers()
    before = Publications(kafka)

    add_partitions(kafka, map(kafka.topic, TOPICS))
    kafka.catch_up()
    sent = before.since()
    assert all(row == before.rows.get((topic, key)) for topic, key, row in sent)
    assert {(topic, key) for topic, key, row in sent if row} == before.rows.keys()

    kafka.write(events[400:])
    rows = kafka.all_rows()
    assert_same_rows(rows, expected_rows(events, AS_OF, Rules()))
    assert {key: row for key, row in kafka.read("pull-requests", group="bot") if row} == rows["pull-requests"]
    assert_one_place_for_each_key(kafka, rows)


@pytest.mark.slow
def test_an_upgrade_mends_the_rows_that_a4e57e3_left_in_two_partitions(kafka, tmp_path):
    path = write_events(tmp_path / "events.jsonl", traffic(26, 400))
    kafka.ingest_with(release(RELEASES[0]), AS_OF, path)
    kafka.stop_workers()
    add_partitions(kafka, [topic for topic in kafka.topics() if ".notes." not in topic])
    kafka.run("rebuild", program=release(RELEASES[0]))
    kafka.ingest_with(release(RELEASES[0]), AS_OF, path)
    kafka.stop_workers()
    held = records(kafka.address, kafka.topic("pull-requests"))
    assert len({(one.key, one.partition) for one in held}) > len({one.key for one in held})

    rows, events = kafka.all_rows(), [Event.model_validate(value) for _, value in kafka.read("events")]
    assert_same_rows(rows, expected_rows(events, AS_OF, Rules()))
    assert_one_place_for_each_key(kafka, rows)


def assert_one_place_for_each_key(kafka, rows):
    """So a plain consumer gets the same rows in whatever order it takes the partitions."""
    for topic in ROW_TOPICS:
        held = records(kafka.address, kafka.topic(topic))
        assert len({(one.key, one.partition) for one in held}) == len({one.key for one in held})
        latest = {one.key.decode(): one.value for one in held}
        assert {key: json.loads(value) for key, value in latest.items() if value} == rows[topic]
