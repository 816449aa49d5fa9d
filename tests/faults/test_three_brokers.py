"""One broker of three dies or freezes while it leads partitions and coordinates the workers."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from revtide.kafka.connection import open_admin
from tests.faults.cluster import Cluster
from tests.support.broker import three_brokers
from tests.support.processes import complete, eventually

pytestmark = pytest.mark.kafka


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    with three_brokers(tmp_path_factory.mktemp("three")) as nodes:
        yield nodes


def roles(cluster):
    """The node that coordinates the workers, and the partitions of all the prefix's topics."""

    async def ask():
        async with open_admin(cluster.settings()) as admin:
            topics = await admin.describe_topics()
            return await admin.find_coordinator(cluster.prefix), [
                partition
                for topic in topics
                if topic["topic"].startswith((cluster.prefix, "__consumer_offsets"))
                for partition in topic["partitions"]
            ]

    return complete(ask())


@pytest.mark.parametrize("blow", ["kill", pytest.param("pause", marks=pytest.mark.slow)])
def test_every_command_connects_the_workers_are_always_seen_and_the_rows_are_exact(
    brokers, tmp_path, seed, blow
):
    every = SimpleNamespace(address=",".join(node.address for node in brokers))
    with closing(Cluster(tmp_path, every, [None, None], seed)) as cluster:
        cluster.configure(session_seconds=45)
        cluster.begin()
        eventually(lambda: all(len(partition["isr"]) == 3 for partition in roles(cluster)[1]), interval=0.5)
        coordinator, partitions = roles(cluster)
        assert coordinator in {partition["leader"] for partition in partitions}
        victim = brokers[coordinator - 1]

        cluster.feed()
        getattr(victim, blow)()
        try:
            with ThreadPoolExecutor(7) as at_once:
                writing = at_once.submit(cluster.feed)
                seen = list(at_once.map(lambda _: cluster.status().workers, range(12)))
                writing.result()
            assert seen == [2] * 12
            cluster.feed()
            cluster.assert_exact()
            successor, partitions = roles(cluster)
            assert coordinator not in {successor, *(partition["leader"] for partition in partitions)}
        finally:
            victim.start() if blow == "kill" else victim.resume()

        cluster.feed()
        cluster.assert_exact()
