"""Workers that start at the same time, and a prefix that has lost topics."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from revtide.kafka.rebuild import rebuild
from revtide.kafka.worker import admission
from revtide.model.rules import Rules
from tests.support.broker import administer
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import complete, eventually
from tests.support.traffic import AS_OF, traffic


def delete(kafka, topics):
    administer(kafka.address, lambda admin: admin.delete_topics(topics))
    eventually(lambda: set(topics).isdisjoint(kafka.topics()))


def admit(kafka):
    return complete(admission.admit(kafka.settings(as_of=AS_OF)))


def rebuilt_from(kafka, events):
    kafka.write(events)
    complete(rebuild(kafka.settings()))


@pytest.mark.parametrize("new_events_topic", [False, True])
def test_a_worker_that_was_overtaken_does_not_undo_the_others_work(kafka, monkeypatch, new_events_topic):
    rebuilt_from(kafka, traffic(1, 20))
    lock_group, recompute, recomputed = admission.lock_group, admission.recompute, []

    def overtake():
        if new_events_topic:
            delete(kafka, [kafka.topic("events")])
        admit(kafka)

    @asynccontextmanager
    async def late_lock(*args):
        monkeypatch.setattr(admission, "lock_group", lock_group)
        await asyncio.to_thread(overtake)
        async with lock_group(*args) as lock:
            yield lock

    monkeypatch.setattr(admission, "lock_group", late_lock)
    monkeypatch.setattr(admission, "recompute", lambda *args: recomputed.append(args) or recompute(*args))
    admit(kafka)
    assert len(recomputed) == 1


@pytest.mark.parametrize("lost", [".private.", ".history."])
def test_everything_is_computed_again_when_all_private_topics_or_a_row_topic_were_deleted(kafka, lost):
    events = traffic(2, 100)
    rebuilt_from(kafka, events[:50])
    admit(kafka)
    delete(kafka, [topic for topic in kafka.topics() if lost in topic])
    kafka.write(events[50:])

    admit(kafka)
    assert_same_rows(kafka.published(), expected_rows(events, AS_OF, Rules()))
