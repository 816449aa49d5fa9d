"""One worker on a filled topic, against the tutorial job on Kafka Streams."""

import json
from functools import partial

from bench import peers
from bench.cluster import PARTITIONS
from bench.corpus import require_same
from bench.programs import CURRENT, Program
from bench.results import BenchError, Figure, ratio

PEER = "Kafka Streams"


async def measure(run, release):
    corpus = run.history(run.options.events)
    producer = await run.load_timing(release, "kafka", corpus, of="producer_seconds")
    ours = await run.load_timing(release, "kafka", corpus)
    theirs = await run.timing(PEER, corpus, partial(_tutorial_job, run))
    yield Figure("events", corpus.events, own=False)
    for figure in (*producer.figures("producer"), *ours.figures("worker"), *theirs.figures(PEER, own=False)):
        yield figure
    yield Figure(f"speed against {PEER}, without start-up", ratio(theirs.net, ours.net), "times", at_least=2)
    yield Figure(f"speed against {PEER}, with start-up", theirs.whole / ours.whole, "times")


async def _tutorial_job(run, corpus):
    """Seconds from the start of the process to its last output on any of its topics."""
    source = (await run.loaded(CURRENT, "kafka", corpus)).topic("events")
    folder, cluster = run.folder(), run.cluster
    topics = {topic: f"{folder.name}.{topic}" for topic in ("pull-requests", "reviewers")}
    await cluster.create(topics.values())
    arguments = (cluster.address, source, folder.name, folder, corpus.as_of, PARTITIONS)
    with Program(*peers.kafka_streams(), *arguments) as job:
        for silence in (2, 10, 30):  # A pause can look like the end. Waiting is not part of the time.
            await cluster.await_silence(folder.name, [job], silence)
            rows = await cluster.rows(topics)
            found = {topic: {key: json.loads(row) for key, row in rows[topic].items()} for topic in rows}
            try:
                require_same(PEER, found, corpus.totals["tutorial"])
            except BenchError as error:
                wrong = error
                continue
            return await cluster.last_append(await cluster.topics(folder.name)) - job.started
    raise wrong
