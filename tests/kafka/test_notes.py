"""Every command reads all of the notes, so the topic must stay small however long feeds write to it."""

import random
from types import SimpleNamespace

import pytest
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import PolicyViolationError

from revtide.kafka.topic_settings import Wanted, create_topics
from revtide.runners import open_sink
from tests.support.broker import administer, produce, records
from tests.support.processes import complete, eventually

AS_RELEASED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(128 * 2**20),
    "delete.retention.ms": "2592000000",
}


def settings_of(kafka, topic):
    asked = [ConfigResource(ConfigResourceType.TOPIC, topic)]
    (response,) = administer(kafka.address, lambda admin: admin.describe_configs(asked))
    return {name: value for name, value, *_ in response.resources[0][4]}


@pytest.mark.parametrize("made_by", ["this version", "a4e57e3"])
def test_cursors_that_are_written_again_and_again_do_not_pile_up(kafka, made_by):
    notes = kafka.topic("private.notes")
    cursors = [random.Random(number).randbytes(200_000).hex() for number in range(30)]
    if made_by == "a4e57e3":
        topic = NewTopic(notes, 1, 1, topic_configs=AS_RELEASED | {"max.message.bytes": "999999"})
        administer(kafka.address, lambda admin: admin.create_topics([topic]))
        produce(kafka.address, notes, [(b"cursor:busy", cursor.encode(), 0) for cursor in cursors])

    async def write(names):
        async with open_sink(kafka.settings()) as sink:
            for name, cursor in names:
                await sink.write([], [], {name: cursor})
            return await sink.cursor("quiet"), await sink.cursor("busy")

    complete(write([("quiet", "kept")] + [("busy", cursor) for cursor in cursors]))

    eventually(lambda: sum(len(one.value) for one in records(kafka.address, notes)) < 3 * 2**20, interval=0.3)
    assert complete(write([])) == ("kept", cursors[-1])
    if made_by == "a4e57e3":
        assert settings_of(kafka, notes)["max.message.bytes"] == "999999"


@pytest.mark.parametrize(("least", "chosen"), [(50 * 2**20, str(50 * 2**20)), (float("inf"), None)])
def test_a_service_that_forbids_small_segments_gets_the_next_best(least, chosen):
    made = {}

    async def create(requests):
        (request,) = requests
        if (
            int(request.topic_configs.get("segment.bytes", 0))
            and int(request.topic_configs["segment.bytes"]) < least
        ):
            return SimpleNamespace(topic_errors=[(request.name, PolicyViolationError.errno, "too small")])
        made.update(request.topic_configs)
        return SimpleNamespace(topic_errors=[(request.name, 0, None)])

    wanted = {"notes": Wanted(1, {"cleanup.policy": "compact"}, is_notes=True)}
    assert complete(create_topics(SimpleNamespace(create_topics=create), wanted, None)) == {"notes"}
    assert (made["cleanup.policy"], made.get("segment.bytes")) == ("compact", chosen)
