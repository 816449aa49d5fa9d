"""Bootstrap servers that are dead, frozen or misleading, and a coordinator that has just changed."""

import socket
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import GroupLoadInProgressError, NotCoordinatorForGroupError
from aiokafka.protocol.admin import DescribeGroupsRequest
from aiokafka.protocol.commit import OffsetFetchRequest

from revtide.kafka import connection
from revtide.kafka.progress import open_progress
from revtide.runners import open_reader, open_sink
from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from tests.support.broker import started_broker
from tests.support.processes import complete, dead_port
from tests.support.traffic import event


@pytest.fixture
def dead():
    with dead_port() as port:
        yield f"127.0.0.1:{port}"


@pytest.fixture
def frozen():
    """The system accepts connections for it, as for a stopped process."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def refusal(address):
    async def connect():
        async with open_reader(Settings(broker=address)):
            pass

    with pytest.raises(UnavailableError) as refused:
        complete(connect())
    return str(refused.value)


def test_the_one_bootstrap_server_that_answers_is_enough(kafka, dead, frozen):
    settings = kafka.settings(broker=f"{frozen},{dead},{kafka.address}")

    async def write_and_count():
        async with open_sink(settings) as sink, open_reader(settings) as reader:
            await sink.write([event("comment")])
            return (await reader.status()).events

    assert complete(write_and_count()) == 1


def test_when_none_answers_each_servers_own_cause_is_given(dead, frozen, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.1)
    monkeypatch.setattr(connection, "_PROBE_SECONDS", 1)

    assert refusal(f"{dead},{frozen}").endswith(f": At {dead}, connection refused. At {frozen}, no answer")


def test_a_broker_that_comes_back_just_after_the_first_contact_is_used_and_not_blamed(kafka, monkeypatch):
    start, failures = connection.Admin.start, [ConnectionRefusedError()]

    async def fail_once(admin):
        if failures:
            raise failures.pop()
        await start(admin)

    monkeypatch.setattr(connection.Admin, "start", fail_once)
    kafka.write([event("comment")])

    assert not failures
    assert kafka.topic("events") in kafka.topics()


@pytest.mark.kafka
@pytest.mark.own_server
def test_a_broker_that_advertises_an_address_where_it_is_not_is_told_so(tmp_path, dead):
    with started_broker(tmp_path, listeners={"LOST": "PLAINTEXT"}, advertised={"LOST": dead}) as broker:
        said = refusal(f"127.0.0.1:{broker.ports['LOST']}")

    assert f"sends clients on to {dead}" in said
    assert "sasl" not in said.lower()


@pytest.mark.parametrize("error", [NotCoordinatorForGroupError, GroupLoadInProgressError])
def test_an_answer_from_a_broker_that_is_not_yet_or_no_longer_the_coordinator_is_not_believed(kafka, error):
    kafka.write([event("comment")])
    evasions = {
        DescribeGroupsRequest: SimpleNamespace(groups=[(error.errno, kafka.prefix, "", "", "", [])]),
        OffsetFetchRequest: SimpleNamespace(topics=[], error_code=error.errno),
    }

    async def ask():
        async with open_progress(kafka.settings()) as progress:
            ends = await progress.ends(kafka.topic("events"))
            async with connection.open_consumer(kafka.settings(), kafka.prefix) as consumer:
                consumer.assign([TopicPartition(*source) for source in ends])
                await consumer.commit(ends)
            send = progress.admin._send_request

            async def evade_once(request, *node):
                return evasions.pop(type(request), None) or await send(request, *node)

            progress.admin._send_request = evade_once
            return await progress.group(), await progress.committed() == ends

    assert complete(ask()) == (("Empty", 0), True)
    assert not evasions
