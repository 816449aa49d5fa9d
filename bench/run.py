"""What the sections of one run share: its options, a scratch folder, one broker, and what was measured."""

import os
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import traffic
from bench.cluster import Cluster
from bench.corpus import History, Synthetic
from bench.results import Timing
from bench.stores import Embedded, Kafka
from tools.kafka_broker import CACHE

FEW_EVENTS = 20


class Run(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.histories = [] if options.synthetic else sorted(options.histories.glob("*.mbox.xz"))
        self._numbers = count(1)
        self._corpora, self._measured = {}, {}
        (CACHE / "bench").mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which is often held in memory.
        self.scratch = Path(self.enter_context(TemporaryDirectory(prefix="run-", dir=CACHE / "bench")))
        os.environ["XDG_CACHE_HOME"] = str(self.scratch)  # Where readers keep their replicas.

    @cached_property
    def cluster(self):
        return self.enter_context(Cluster(self.folder()))

    def folder(self):
        """Its name is also fit for topics, and is part of no other's."""
        (folder := self.scratch / f"bench{next(self._numbers):04}").mkdir()
        return folder

    def history(self, events):
        """Real where the histories are at hand."""
        if not self.histories:
            return self.synthetic(traffic.ordinary, events)
        return self._shared(History(self.histories, events))

    def synthetic(self, shape, *sizes):
        return self._shared(Synthetic(shape, self.options.seed, *sizes))

    def store(self, release, runner):
        folder = self.folder()
        return Embedded(release, folder) if runner == "embedded" else Kafka(release, folder, self.cluster)

    async def best(self, name, corpus, measure, seconds=lambda result: result):
        """The quickest of ``--repeats`` calls, once in a run. Start-up gets one more, which warms caches."""
        if (key := (name, corpus.name)) not in self._measured:
            repeats = self.options.repeats + (corpus.events <= FEW_EVENTS)
            self._measured[key] = min([await measure(corpus) for _ in range(repeats)], key=seconds)
        return self._measured[key]

    async def timing(self, name, corpus, measure):
        """``measure(corpus)`` gives seconds."""
        start_up = await self.best(name, self.history(FEW_EVENTS), measure)
        return Timing(await self.best(name, corpus, measure), start_up)

    async def loaded(self, release, runner, corpus, form="mbox"):
        """A store that has taken in the corpus, and is right. Sections share it, so none may add to it."""

        def load(corpus):
            return self.store(release, runner).load(corpus, getattr(corpus, form))

        return await self.best((release, runner, form), corpus, load, lambda store: store.seconds)

    async def load_timing(self, release, runner, corpus, form="mbox", of="seconds"):
        few = await self.loaded(release, runner, self.history(FEW_EVENTS))
        return Timing(getattr(await self.loaded(release, runner, corpus, form), of), getattr(few, of))

    def _shared(self, corpus):
        return self._corpora.setdefault(corpus.name, corpus)
