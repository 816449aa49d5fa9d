"""What only Kafka brings: steps that are not one transaction, other writers, and the broker's own files."""

import json
import os
from contextlib import closing, suppress
from pathlib import Path

import pytest
from aiokafka.record import MemoryRecords

from revtide.kafka import forgetting
from revtide.kafka.connection import open_admin
from revtide.kafka.coordination import AGREED
from revtide.kafka.topic_settings import own_settings
from revtide.model.rejected import Rejected
from revtide.runners import forget_person, open_sink
from revtide.support.errors import UnavailableError
from tests.privacy.traces import renamed, rows_of, the_anonymous_login, traces, unordered
from tests.support.broker import produce, records, started_broker
from tests.support.processes import complete, eventually
from tests.support.released import killed_at
from tests.support.runners import KafkaRunner
from tests.support.stories import story
from tests.support.traffic import AS_OF

EVENTS = [one for n in range(1, 13) for one in story(n, "bob: opened", "Zelda: LGTM", "Zelda: merged")]


def events_settings(kafka):
    async def work():
        async with open_admin(kafka.settings()) as admin:
            return await own_settings(admin, [kafka.topic("events")])

    return complete(work())


@pytest.mark.usefixtures("no_waiting")
@pytest.mark.slow
def test_killed_between_copying_and_deleting_it_loses_nothing_and_counts_nothing_twice(kafka, cli):
    kafka.write(EVENTS)
    settings = events_settings(kafka)
    doomed = killed_at("revtide.kafka.forgetting:remove_records", 2)

    assert kafka.run("forget", "zelda", "--yes", program=doomed, check=False).returncode == -9

    assert "run it again" in kafka.status().unfinished
    assert kafka.status().events > len(EVENTS)
    rows = kafka.all_rows(AS_OF)
    wanted = renamed(rows_of(EVENTS, kafka.settings().rules()), "zelda", the_anonymous_login(rows))
    assert unordered(rows) == wanted

    cli("forget", "zelda", "--yes", "--wait", on=kafka)

    assert unordered(kafka.published()) == wanted
    assert traces(kafka, "zelda") == []
    status = kafka.status()
    assert (status.events, status.events_behind, status.unfinished) == (len(EVENTS), 0, None)
    assert events_settings(kafka) == settings


@pytest.mark.usefixtures("no_waiting")
def test_a_worker_that_ends_its_recomputation_just_then_does_not_undo_the_rebuild(kafka, cli, monkeypatch):
    kafka.write(EVENTS)
    kafka.catch_up(AS_OF)
    kafka.stop_workers()
    notes, clean = records(kafka.address, kafka.topic("private.notes")), forgetting._Job.clean
    done = [record.value for record in notes if record.key == AGREED.encode()][-1]

    async def overwritten(job, register):
        await job.write_notes({AGREED: done})
        return await clean(job, register)

    monkeypatch.setattr(forgetting._Job, "clean", overwritten)
    cli("forget", "zelda", "--yes", on=kafka)

    assert "rebuild is unfinished" in kafka.status().unfinished
    kafka.catch_up(AS_OF)
    assert traces(kafka, "zelda") == []


@pytest.mark.usefixtures("no_waiting")
def test_a_second_run_cleans_what_another_program_wrote_and_keeps_its_other_records(kafka, cli):
    kafka.write(EVENTS[:1])
    cli("forget", "zelda", "--yes", on=kafka)
    foreign = [
        (b"zelda", EVENTS[1].model_dump_json().encode(), 0),
        (None, b"Zelda was here", 0),
        (b"odd", b"no event", 0),
    ]
    produce(kafka.address, kafka.topic("events"), foreign)

    cli("forget", "zelda", "--yes", on=kafka)

    assert traces(kafka, "zelda") == []
    left = {record.key for record in records(kafka.address, kafka.topic("events"))}
    assert left == {b"odd", b"acme/widgets#1"}
    assert sorted(value["kind"] for _, value in kafka.read("events")) == ["comment", "opened"]


@pytest.mark.usefixtures("no_waiting")
def test_a_write_that_was_overtaken_by_forget_is_not_acknowledged(kafka):
    async def work():
        async with open_sink(kafka.settings()) as sink:
            send = sink.send

            async def late(outbox):
                await forget_person(kafka.settings(), "zelda", for_real=True)
                await send(outbox)

            sink.send = late
            await sink.write(EVENTS, cursors={"feed": json.dumps(1)})

    with pytest.raises(UnavailableError, match="run the same `revtide forget` again"):
        complete(work())
    assert kafka.ask(lambda reader: reader.cursors("feed")) == {}


@pytest.mark.usefixtures("no_waiting")
def test_this_machines_replica_is_wiped_and_the_others_are_named(kafka, cli):
    kafka.write(EVENTS)
    cli("export", "events", on=kafka)
    replicas = list(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.db"))
    (own,) = [path for path in replicas if b"zelda" in path.read_bytes() and kafka.prefix in str(path)]

    said = cli("forget", "zelda", "--yes", on=kafka).words

    assert not own.exists()
    assert "is wiped. Those of other users and other machines are beyond" in said


def on_disk(folder, kafka):
    """The topic and the record, for each one in the broker's files that holds the login."""
    found = []
    for file in folder.rglob(f"{kafka.prefix}.*/*.log*"):
        topic = file.parent.name.removeprefix(f"{kafka.prefix}.").partition(".v1")[0]
        with suppress(FileNotFoundError):  # The broker is deleting it.
            batches = MemoryRecords(file.read_bytes())
            while batches.has_next():
                found += [(topic, one) for one in batches.next_batch()]
    return [
        (topic, one)
        for topic, one in found
        if b"zelda" in repr((one.key, one.value, one.headers)).lower().encode()
    ]


@pytest.mark.kafka
@pytest.mark.usefixtures("no_waiting")
@pytest.mark.own_server
def test_the_person_leaves_the_brokers_files_of_every_topic_but_for_the_keys_of_deletions(tmp_path, cli):
    at_once = (
        *("log.retention.check.interval.ms", "log.segment.delete.delay.ms", "log.initial.task.delay.ms"),
        "log.cleaner.backoff.ms",
    )
    with (
        started_broker(tmp_path / "broker", properties=dict.fromkeys(at_once, 200)) as broker,
        closing(KafkaRunner(tmp_path / "kafka", broker.address, 2)) as kafka,
    ):

        async def write():
            async with open_sink(kafka.settings()) as sink:
                await sink.write(waiting, [Rejected(b"From Zelda", "a file", "odd")], {"feed": '"for zelda"'})

        def topics_with_values():
            return {
                topic for topic, record in on_disk(tmp_path / "broker", kafka) if record.value is not None
            }

        waiting = [
            *story(1, "Zelda: opened", "bob: Why?"),
            *story(2, "bob: opened", "Zelda: Why?", "bob: So"),
        ]
        kafka.configure(people="zelda", overloaded_awaiting=0)
        complete(write())
        kafka.catch_up(AS_OF)
        public = {
            "events",
            "rejected",
            "pull-requests",
            "reviewers",
            "repositories",
            "history",
            "alerts",
            "queue",
        }
        assert topics_with_values() > {*public, "private.notes", "private.reviewers-changelog"}

        cli("forget", "zelda", "--yes", "--wait", on=kafka)
        kafka.stop_workers()

        eventually(lambda: not topics_with_values())
        assert {topic for topic, _ in on_disk(tmp_path / "broker", kafka)} == {"reviewers", "alerts", "queue"}
        assert len(kafka.read("events")) == len(waiting)
        assert kafka.read("rejected") == []
