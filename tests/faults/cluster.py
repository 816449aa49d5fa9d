"""Two supervised workers on a broker that may be harmed, and the traffic that they are given."""

import itertools
import os
import random
import sys
import time

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from revtide.kafka.progress import open_progress
from revtide.support.errors import RevtideError
from tests.support.broker import administer
from tests.support.habits import finding_traffic
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import ROOT, complete, eventually
from tests.support.runners import KafkaRunner
from tests.support.traffic import AS_OF, shuffled, traffic

INSTALMENT = 400
LINGER_SECONDS = 1
"""How long a write stays in mid-air: time for its worker to fetch more, or to commit when it should not."""


class Cluster(KafkaRunner):
    def __init__(self, folder, broker, relays, seed):
        super().__init__(folder, broker.address, partitions=4)
        self.broker, self.relays, self.as_of = broker, relays, AS_OF
        self.configure(session_seconds=6, overloaded_awaiting=3)
        self.events, self.restarts = [], 0
        self.random = random.Random(seed)
        self._unsent = iter(
            shuffled(seed, traffic(seed, 4 * INSTALMENT) + finding_traffic(seed))
            + shuffled(seed, traffic(seed + 1000, 5 * INSTALMENT))
        )
        self._relay_of = {}
        if guard := os.environ.get("FAULT_WITHOUT"):
            self.program = (sys.executable, ROOT / "tests" / "faults" / "unguarded.py", guard)

    def begin(self):
        """Both workers have partitions, and something in their tables."""
        self.feed()
        self.start_workers()
        self.assert_exact()

    def start_workers(self):
        for relay in self.relays:
            self.join(relay)
        self.await_members(2)

    def join(self, relay=None):
        worker = self.add_worker(*(["--broker", relay.address] if relay else []))
        self._relay_of[worker] = relay
        return worker

    def dismiss(self, worker):
        """The supervisor will not start it again."""
        self.workers.remove(worker)

    def watch_workers(self):
        for worker in [one for one in self.workers if one.poll() is not None]:
            assert worker.returncode != 0, "a supervisor would not restart a worker that exits 0"
            self.dismiss(worker)
            self.join(self._relay_of.get(worker))
            self.restarts += 1

    def feed(self):
        instalment = list(itertools.islice(self._unsent, INSTALMENT))
        assert instalment
        self.write(instalment)
        self.events += instalment

    def catch_in_flight(self, *, stored=False, topic="pull-requests.v1"):
        """Feed until a worker has a write under way. Gives that worker, and the hold on its write."""
        worker = self.random.choice([one for one in self.workers if self._relay_of.get(one)])
        hold = self._relay_of[worker].hold(f"{self.prefix}.{topic}", stored=stored)
        self.feed()
        hold.wait()
        return worker, hold

    def catch_wide_batch(self):
        """The hold on a batch from all of one worker's partitions, which gathered behind an earlier one."""
        worker, earlier = self.catch_in_flight()
        self.feed()
        time.sleep(LINGER_SECONDS)
        hold = self._relay_of[worker].hold(self.topic("pull-requests"))
        earlier.release()
        hold.wait()
        return hold

    def status(self):
        return self._ask(lambda progress: progress.status())

    def is_done(self):
        status = self.status()
        return status.caught_up and status.as_of == self.as_of

    def records_written(self):
        async def count(progress):
            return {topic: sum((await progress.ends(topic)).values()) for topic in progress.layout.needs()}

        return self._ask(count)

    def await_members(self, count):
        def settled():
            self.watch_workers()
            status = self.status()
            return status.workers == count and not status.rebalancing

        eventually(settled, interval=0.5)

    def assert_exact(self):
        assert_same_rows(self.all_rows(), expected_rows(self.events, self.as_of, self.settings().rules()))

    def alter_topics(self, topics, changes):
        """These compacted topics get these settings, and lose any that they were given before."""
        settings = {"cleanup.policy": "compact"} | changes
        asked = [ConfigResource(ConfigResourceType.TOPIC, topic, settings) for topic in topics]
        for response in administer(self.address, lambda admin: admin.alter_configs(asked)):
            assert not any(code for code, *_ in response.resources), response

    def _ask(self, question):
        async def ask():
            async with open_progress(self.settings()) as progress:
                return await question(progress)

        try:
            return complete(ask())
        except RevtideError as error:  # No topics yet, or a broker that is coming back: a wait goes on.
            raise AssertionError(error) from error
