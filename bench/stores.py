"""revtide's two runners, driven only through the command line and the public topics. Each starts empty."""

import json
import subprocess

import msgspec

from bench.cluster import PARTITIONS
from bench.corpus import CHECKED
from bench.programs import CURRENT, Program, cost_of
from bench.results import BenchError

_KEYS = {"pull-requests": "{repo}#{number}", "reviewers": "{login}", "repositories": "{repo}"}


class Store:
    seconds = peak_megabytes = None
    """Of the process that aggregated the last load, from its start to its last output."""

    def __init__(self, release, folder, *flags):
        self.release, self.folder, self.flags = release, folder, flags

    def start(self, *arguments, program=None):
        return Program(*(program or self.release.command), *arguments, *self.flags)

    def time(self, *arguments):
        with self.start(*arguments) as program:
            return program.finish()

    def cost(self, *arguments):
        return cost_of(*self.release.command, *arguments, *self.flags)

    def output(self, *arguments):
        command = list(map(str, (*self.release.command, *arguments, *self.flags)))
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode:
            raise BenchError(f"{' '.join(command)} exited {done.returncode}: {done.stderr.decode()[-3000:]}")
        return done.stdout

    def status(self):
        return json.loads(self.output("status", "--format", "jsonl"))

    async def check(self, corpus):
        corpus.check_totals(rows := await self.rows(corpus.as_of))
        if self.release is CURRENT:
            corpus.check_every_field(rows)
        return rows


class Embedded(Store):
    def __init__(self, release, folder):
        super().__init__(release, folder, "--db", folder / "revtide.db")

    async def load(self, corpus, source):
        with self.start("ingest", source, "--as-of", corpus.as_of) as ingest:
            self.seconds = ingest.finish()
        self.peak_megabytes = ingest.peak_megabytes
        await self.check(corpus)
        return self

    def worker(self, as_of, program=None):
        """What keeps an embedded store current: a feed, here of an empty mailbox."""
        (mailbox := self.folder / "empty.mbox").touch()
        return self.start("ingest", "--follow", mailbox, "--as-of", as_of, program=program)

    async def rows(self, as_of):
        """Topic to key to JSON."""
        shown = {
            topic: self.output("show", topic, "--bots", "--format", "jsonl", "--as-of", as_of).splitlines()
            for topic in CHECKED
        }
        return {
            topic: {_KEYS[topic].format_map(msgspec.json.decode(line)): line for line in lines}
            for topic, lines in shown.items()
        }

    async def bytes_on_disk(self):
        return sum(file.stat().st_size for file in self.folder.glob("revtide.db*"))


class Kafka(Store):
    producer_seconds = None

    def __init__(self, release, folder, cluster):
        self.cluster, self.prefix, self._workers = cluster, folder.name, 0
        flags = ("--broker", cluster.address, "--prefix", self.prefix, "--partitions", PARTITIONS)
        super().__init__(release, folder, *flags)

    def topic(self, short_name):
        return f"{self.prefix}.{short_name}.v1"

    async def load(self, corpus, source):
        await self.fill(source)
        await self.work(corpus.as_of)
        await self.check(corpus)
        return self

    async def fill(self, source):
        with self.start("ingest", source) as ingest:
            ingest.finish()
        self.producer_seconds = await self.cluster.last_append([self.topic("events")]) - ingest.started

    def worker(self, as_of, *flags, program=None):
        """Each has an empty disk. Under a long session, its records bear the time of their sending."""
        self._workers += 1
        disk = self.folder / f"worker-{self._workers}"
        return self.start(
            "worker",
            "--as-of",
            as_of,
            "--data-dir",
            disk,
            "--port",
            0,
            "--session-seconds",
            300,
            *flags,
            program=program,
        )

    async def work(self, as_of):
        with self.worker(as_of) as worker:
            await self.catch_up([worker])
            self.seconds = await self.cluster.last_append(await self.outputs()) - worker.started
        self.peak_megabytes = worker.peak_megabytes

    async def catch_up(self, workers):
        """Asking costs a process, so it is done only when the workers have gone quiet."""
        while True:
            await self.cluster.await_silence(self.prefix, workers, 1)
            if self.status()["caught_up"]:
                return

    async def outputs(self):
        """All that workers write, private topics too. The notes hold heartbeats, which never end."""
        topics = await self.cluster.topics(self.prefix)
        return [topic for topic in topics if topic != self.topic("events") and ".notes." not in topic]

    async def rows(self, _as_of=None):
        return await self.cluster.rows({topic: self.topic(topic) for topic in CHECKED})

    async def bytes_on_disk(self):
        return self.cluster.bytes_on_disk(self.prefix)

    async def largest_record(self):
        """Before compression, on public and private topics alike."""
        largest = 0
        async for record in self.cluster.records(await self.outputs()):
            headers = sum(len(name) + len(value or b"") for name, value in record.headers)
            largest = max(largest, len(record.key or b"") + len(record.value or b"") + headers)
        return largest
