"""FAULT_ROUNDS and FAULT_SEED say how many seeds each fault is tried with, and from which."""

import os
from contextlib import closing

import pytest

from tests.faults.cluster import Cluster
from tests.faults.relay import Relay
from tests.support.broker import started_broker

FIRST_SEED = int(os.environ.get("FAULT_SEED") or 1)
ROUNDS = int(os.environ.get("FAULT_ROUNDS") or 1)


@pytest.fixture(params=range(FIRST_SEED, FIRST_SEED + ROUNDS), ids="seed{}".format)
def seed(request):
    return request.param


@pytest.fixture(scope="package")
def relayed_broker(tmp_path_factory):
    """A broker of this suite's own, with a relay for each of two workers."""
    relays = {"FIRST": Relay(), "SECOND": Relay()}
    broker = started_broker(
        tmp_path_factory.mktemp("fault-broker"),
        listeners=dict.fromkeys(relays, "PLAINTEXT"),
        advertised={name: relay.address for name, relay in relays.items()},
        properties={"log.cleaner.backoff.ms": 200},
    )
    for name, relay in relays.items():
        relay.broker_port = broker.ports[name]
    with broker, closing(relays["FIRST"]), closing(relays["SECOND"]):
        yield broker, list(relays.values())


@pytest.fixture
def cluster(tmp_path, relayed_broker, seed):
    broker, relays = relayed_broker
    with closing(Cluster(tmp_path, broker, relays, seed)) as cluster:
        yield cluster
    broker.resume()
    for relay in relays:
        relay.clear()
