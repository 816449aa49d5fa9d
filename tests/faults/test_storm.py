"""Blows at chance moments, for what the aimed ones do not think of."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.traffic import shuffled, traffic

pytestmark = pytest.mark.kafka

BLOWS = ("join", "sigterm", "kill")


def test_workers_come_go_and_die_under_steady_traffic(cluster, seed):
    cluster.begin()
    events, calm = shuffled(seed, traffic(seed + 1000, 6000)), threading.Event()

    def hand_over():
        """Until the storm is over and no longer, since later events would mend what it had broken."""
        for start in range(0, len(events), 60):
            cluster.write(events[start : start + 60])
            cluster.events += events[start : start + 60]
            if calm.wait(0.1):
                return

    with ThreadPoolExecutor(1) as thread:
        pouring = thread.submit(hand_over)
        try:
            for blow in cluster.random.sample(BLOWS, len(BLOWS)):
                time.sleep(cluster.random.uniform(1, 4))
                victim = cluster.random.choice(cluster.workers)
                if blow != "join":
                    cluster.dismiss(victim)
                    victim.terminate() if blow == "sigterm" else victim.kill()
                cluster.join()
            cluster.await_members(3)
        finally:
            calm.set()
        pouring.result()

    cluster.assert_exact()
