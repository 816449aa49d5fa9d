"""What the sections of one run share: its options, a scratch folder and one broker."""

from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import traffic
from bench.cluster import Cluster
from bench.corpus import Corpus
from bench.stores import Embedded, Kafka
from tools.kafka_broker import CACHE


class Run(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self._numbers = count(1)
        self._start_ups = {}
        (CACHE / "bench").mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which is often held in memory.
        self._scratch = Path(self.enter_context(TemporaryDirectory(prefix="run-", dir=CACHE / "bench")))

    @cached_property
    def cluster(self):
        return self.enter_context(Cluster(self.folder()))

    def folder(self):
        """Its name is also fit for topics, and is the start of no other's."""
        (folder := self._scratch / f"bench{next(self._numbers):04}").mkdir()
        return folder

    def corpus(self, shape, *sizes):
        return Corpus(shape, self.options.seed, *sizes)

    def store(self, runner):
        return Embedded(self.folder()) if runner == "embedded" else Kafka(self.folder(), self.cluster)

    async def start_up(self, runner):
        """Seconds that a load of next to nothing takes: the lesser of two, as the first warms caches."""
        if runner not in self._start_ups:
            source = self.corpus(traffic.ordinary, 20).jsonl
            self._start_ups[runner] = min([(await self.store(runner).load(source)).seconds for _ in range(2)])
        return self._start_ups[runner]
