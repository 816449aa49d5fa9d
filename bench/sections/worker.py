"""One worker on a filled topic, against the tutorial job on three peers and against the producer."""

from bench import peers, traffic
from bench.cluster import PARTITIONS
from bench.corpus import require_same
from bench.programs import Program
from bench.results import BenchError, Figure

PEERS = {
    "quix": ("Quix Streams", peers.quix_streams, 1.5),
    "streams": ("Kafka Streams", peers.kafka_streams, None),
    "faust": ("plain Faust", peers.plain_faust, None),
}


async def measure(run):
    corpus, store = run.corpus(traffic.ordinary, run.options.worker_events), run.store("kafka")
    producing = store.fill(corpus.mbox)
    ours = await store.work()
    corpus.check(ours.rows)
    yield Figure("events", corpus.events)
    yield Figure("revtide worker", ours.seconds, "s")
    yield Figure("revtide worker's rate", corpus.events / ours.seconds, "/s")
    yield Figure("revtide ingest --broker, from the mbox", producing, "s")
    yield Figure("the producer's speed against one worker's", ours.seconds / producing, "times", at_least=1)

    for peer in run.options.peers:
        name, _, target = PEERS[peer]
        if peer == "faust" and run.options.faust_events < corpus.events:
            seconds = await _projected(run, peer, corpus.events)
            yield Figure(f"{name}, projected from {run.options.faust_events:,} events", seconds, "s")
        else:
            seconds = sum(await _tutorial_job(run, peer, store, corpus))
            yield Figure(name, seconds, "s")
        yield Figure(f"revtide's speed against {name}", seconds / ours.seconds, "times", at_least=target)


async def _projected(run, peer, events):
    """Its start-up once, and the rest in proportion."""
    sample, store = run.corpus(traffic.ordinary, run.options.faust_events), run.store("kafka")
    store.fill(sample.jsonl)
    starting, working = await _tutorial_job(run, peer, store, sample)
    return starting + working * events / sample.events


async def _tutorial_job(run, peer, store, corpus):
    """Seconds from the start of the process to its first output, and from that to its last."""
    name, command, _ = PEERS[peer]
    folder, cluster = run.folder(), run.cluster
    topics = {topic: f"{folder.name}.{topic}" for topic in ("pull-requests", "reviewers")}
    await cluster.create(topics.values())
    arguments = (cluster.address, store.topic("events"), folder.name, folder, traffic.AS_OF, PARTITIONS)
    if peer == "quix":  # It sleeps a second for each topic that it creates, and revtide's exist already.
        with Program(*command(), *arguments, "--only-topics") as preparation:
            preparation.finish()
    with Program(*command(), *arguments) as job:
        for silence in (3, 10, 30):  # A pause can look like the end. Waiting is not part of the time.
            await cluster.await_silence(topics.values(), job, silence)
            rows, first, last = await cluster.outputs(topics)
            try:
                require_same(name, rows, corpus.totals["tutorial"])
                return first - job.started, last - first
            except BenchError as error:
                wrong = error
    raise wrong
