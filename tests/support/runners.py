"""The two runners behind one interface, so that a test is written once."""

import asyncio
import json
import uuid
from contextlib import aclosing
from datetime import date

from revtide.runners import open_reader, open_sink, open_store
from revtide.settings import Settings
from revtide.stages.topology import ROW_TOPICS
from tests.support.broker import administer
from tests.support.processes import PATIENCE, PROGRAM, Process, complete, eventually, require, revtide

__all__ = ["EmbeddedRunner", "KafkaRunner", "eventually", "require", "revtide"]


class Runner:
    """A store of its own. ``flags`` name it on a command line."""

    name = ""

    def __init__(self, folder, store):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.flags = [word for key, value in store.items() for word in (f"--{key}", str(value))]
        self.program = PROGRAM
        self.as_of = None
        self.processes = []
        self._store = store
        self._configured = {}

    def configure(self, **settings):
        """Settings for everything that this runner starts from now on, written as in a variable."""
        self._configured.update(settings)

    def settings(self, **overrides):
        return Settings(**self._store | self._configured | overrides)

    def run(self, command, *args, env=None, **options):
        """Run a command on this store to its end; the options are those of ``revtide``."""
        options = {"env": self._variables(env), "cwd": self.folder, "program": self.program} | options
        return revtide(command, *self.flags, *args, **options)

    def refusal(self, command, *args, **options):
        """The one line with which a command fails."""
        done = self.run(command, *args, check=False, **options)
        assert done.returncode != 0
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def spawn(self, command, *args, env=None, program=None, **options):
        """Start a command on this store. The Process has its output so far in ``out`` and ``err``."""
        process = Process(
            [*(program or self.program), command, *self.flags, *args],
            self.folder / f"{len(self.processes)}-{command}",
            env=self._variables(env),
            cwd=self.folder,
            **options,
        )
        self.processes.append(process)
        return process

    def write(self, events):
        async def work():
            async with open_sink(self.settings()) as sink:
                await sink.write(list(events))

        complete(work())

    def start(self, as_of):
        """Have the aggregates computed for this day from now on."""
        self.as_of = as_of

    def catch_up(self, as_of=None):
        """Return once a reader would see everything written so far, as of this day or the last one given."""
        self.start(as_of or self.as_of)

    def rows(self, topic, as_of=None):
        """Key to row, once caught up."""
        return self.all_rows(as_of, [topic])[topic]

    def all_rows(self, as_of=None, topics=ROW_TOPICS):
        self.catch_up(as_of)
        return self.published(topics)

    def published(self, topics=ROW_TOPICS):
        """Topic to key to row as they stand, waiting for nothing."""
        return complete(self._read(topics))

    def read(self, topic, group=None):
        """The key and value of what a subscriber gets that starts now, or that resumes as this group."""

        async def work():
            async with (
                open_reader(self.settings()) as reader,
                aclosing(reader.read([topic], group=group)) as batches,
            ):
                changes = [change async for batch in batches for change in batch.changes]
            return [(key, value and json.loads(value)) for _, key, value in changes]

        return complete(work())

    def ask(self, question):
        """The result of ``await question(reader)``."""

        async def work():
            async with open_reader(self.settings(), live=True) as reader:
                return await question(reader)

        return complete(work())

    def rules(self):
        """Those that the store owns."""
        with open_store(self.settings(), ()) as store:
            return store.stored_rules

    def status(self):
        return self.ask(lambda reader: reader.status())

    def ingest_with(self, program, as_of, *paths):
        """Have another release take in these files and aggregate them. On Kafka its worker stays on."""
        self.as_of = as_of
        if self.name == "kafka":
            self.add_worker(program=program)
        self.run("ingest", *paths, "--wait", *self.day_flags(), program=program)

    def stop_workers(self):
        """The embedded runner has none."""

    def show(self, topic, *args, as_of=None):
        """What ``revtide show`` prints as JSON lines, once caught up."""
        self.catch_up(as_of)
        shown = self.run("show", topic, "--format", "jsonl", *self.day_flags(), *args).stdout
        return [json.loads(line) for line in shown.splitlines()]

    def day_flags(self):
        """What a reader needs to be told of the day. On Kafka the workers decide it."""
        return []

    def close(self):
        for process in self.processes:
            process.end()
            if process.err:  # pytest shows this if the test failed.
                print(f"--- {process.stderr_path.name}, exit {process.returncode}\n{process.err[-4000:]}")

    def _variables(self, extra):
        return {f"REVTIDE_{key.upper()}": value for key, value in self._configured.items()} | (extra or {})

    def _reader_settings(self):
        return self.settings()

    async def _read(self, topics):
        rows = {topic: {} for topic in topics}
        async with (
            open_reader(self._reader_settings(), live=True) as reader,
            aclosing(reader.read(topics)) as batches,
        ):
            async for batch in batches:
                for topic, key, value in batch.changes:
                    if value is None:
                        rows[topic].pop(key, None)
                    else:
                        rows[topic][key] = json.loads(value)
        return rows


class EmbeddedRunner(Runner):
    name = "embedded"

    def __init__(self, folder):
        self.db = folder / "revtide.db"
        super().__init__(folder, {"db": self.db})

    def day_flags(self):
        return ["--as-of", str(self.as_of)] if self.as_of else []

    def _reader_settings(self):
        return self.settings(as_of=self.as_of)


class KafkaRunner(Runner):
    name = "kafka"

    def __init__(self, folder, address, partitions=2):
        self.address, self.prefix, self.partitions = address, f"test-{uuid.uuid4().hex[:12]}", partitions
        super().__init__(folder, {"broker": address, "prefix": self.prefix, "partitions": partitions})
        self.workers = []

    def topic(self, short_name):
        return f"{self.prefix}.{short_name}.v1"

    def use_partitions(self, count):
        self.partitions = self._store["partitions"] = count
        self.flags[self.flags.index("--partitions") + 1] = str(count)

    def topics(self):
        """Every topic of this prefix, the private ones too."""
        names = administer(self.address, lambda admin: admin.list_topics())
        return sorted(name for name in names if name.startswith(f"{self.prefix}."))

    def start(self, as_of):
        """Start a worker, unless one runs on this day. Those on another day are stopped first."""
        if self.workers and str(as_of) != str(self.as_of):
            self.stop_workers()
        self.as_of = as_of
        if not self.workers:
            self.add_worker()

    def add_worker(self, *args, **options):
        """One more worker, with an empty disk."""
        day = ["--as-of", self.as_of] if self.as_of else []
        disk = self.folder / f"worker-{len(self.processes)}"
        worker = self.spawn("worker", *day, "--data-dir", disk, "--port", 0, *args, **options)
        self.workers.append(worker)
        return worker

    def stop_workers(self):
        workers, self.workers = self.workers, []
        for worker in workers:
            worker.await_handler()
            worker.terminate()
        assert [worker.wait(PATIENCE) for worker in workers] == [0] * len(workers)

    def catch_up(self, as_of=None):
        super().catch_up(as_of)
        complete(self._settle_while_watching())

    def watch_workers(self):
        """Called again and again during a wait, which a dead worker would make pointless."""
        for worker in self.workers:
            assert worker.poll() is None, f"a worker exited {worker.returncode}:\n{worker.err[-4000:]}"

    async def _settle_while_watching(self):
        settling = asyncio.ensure_future(self._settle())
        try:
            while not (await asyncio.wait([settling], timeout=0.1))[0]:
                self.watch_workers()
            settling.result()
        finally:
            settling.cancel()

    async def _settle(self):
        # Until a restarted worker has joined, the sink knows only the day of the one before.
        if str(self.as_of)[0].isdigit():
            day = date.fromisoformat(str(self.as_of))
            async with open_sink(self.settings()), open_reader(self.settings()) as reader:
                while (await reader.status()).as_of != day:
                    await asyncio.sleep(0.1)
        async with open_sink(self.settings()) as sink:
            await sink.settle()
