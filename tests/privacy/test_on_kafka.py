"""What only Kafka brings: steps that are not one transaction, other writers, and the broker's own files."""

import json
from contextlib import closing

import pytest

from revtide.kafka import forgetting, screen
from revtide.kafka.connection import open_admin
from revtide.kafka.coordination import TERMS
from revtide.kafka.topic_settings import own_settings
from revtide.model.events import pack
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
    done = [record.value for record in notes if record.key == TERMS.encode()][-1]

    async def overwritten(job, register):
        await job.write_notes({TERMS: done})
        await clean(job, register)

    monkeypatch.setattr(forgetting._Job, "clean", overwritten)
    cli("forget", "zelda", "--yes", on=kafka)

    assert "rebuild is unfinished" in kafka.status().unfinished
    kafka.catch_up(AS_OF)
    assert traces(kafka, "zelda") == []


@pytest.mark.usefixtures("no_waiting")
def test_a_second_run_cleans_what_another_program_wrote_and_keeps_its_other_records(kafka, cli):
    kafka.write(EVENTS[:1])
    cli("forget", "zelda", "--yes", on=kafka)
    foreign = [(b"zelda", pack(EVENTS[1])[4], 0), (None, b"Zelda was here", 0), (b"odd", b"no event", 0)]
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


@pytest.mark.kafka
def test_the_old_events_leave_the_brokers_disk(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(screen, "TRUSTED_SECONDS", 1.2)
    at_once = ("log.retention.check.interval.ms", "log.segment.delete.delay.ms", "log.initial.task.delay.ms")
    with (
        started_broker(tmp_path / "broker", properties=dict.fromkeys(at_once, 200)) as broker,
        closing(KafkaRunner(tmp_path / "kafka", broker.address, 1)) as kafka,
    ):

        def on_disk():
            files = (tmp_path / "broker").rglob(f"{kafka.topic('events')}-0/*.log*")
            try:
                return b"".join(file.read_bytes() for file in files)
            except FileNotFoundError:  # The broker is deleting it.
                return on_disk()

        kafka.write(EVENTS[:1])
        produce(kafka.address, kafka.topic("events"), [(None, pack(EVENTS[1])[4], 0)])  # Not compressed.
        assert b"Zelda" in on_disk()
        cli("forget", "zelda", "--yes", on=kafka)
        eventually(lambda: b"Zelda" not in on_disk())
        assert len(kafka.read("events")) == 2
