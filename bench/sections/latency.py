"""From LMTP hand-over to the reviewer's new row at a subscriber, beside a bare relay over three topics."""

import asyncio
import json
import math
import queue
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from aiokafka import AIOKafkaProducer

from bench import mails, peers, traffic
from bench.clients import deliver, lmtp_connection
from bench.programs import Program
from bench.results import BenchError, Figure
from tools.kafka_broker import HOST, free_port

RATE = 50
WARM_UP = 100
CONNECTIONS = 8
"""Enough that a slow reply does not hold up the next mail."""


async def measure(run, release):
    corpus = run.synthetic(traffic.ordinary, run.options.latency_events)
    store = await run.store(release, "kafka").load(corpus, corpus.jsonl)
    reviewers = map(json.loads, (await store.rows())["reviewers"].values())
    comments = _comments(
        reviewers, WARM_UP + run.options.latency_mails, run.options.seed, traffic.end_of(corpus.as_of)
    )
    ours = await _through_revtide(store, corpus.as_of, comments)
    for figure in figures(ours, await through_relay(run, comments)):
        yield figure


def figures(through_revtide, through_the_relay):
    delays = {"revtide": through_revtide, "relay": through_the_relay}
    for name, seconds in delays.items():
        own, slow = name == "revtide", seconds[math.ceil(0.99 * len(seconds)) - 1]
        yield Figure(f"{name}: median", 1000 * statistics.median(seconds), "ms", own=own)
        yield Figure(f"{name}: 99th percentile", 1000 * slow, "ms", own=own)
    ours, relay = map(statistics.median, delays.values())
    yield Figure("revtide's median against the relay's", ours / relay, "times", at_most=2.5)


def _comments(reviewers, count, seed, end):
    """The busiest reviewers take turns. Each mail comes with the total that its reviewer's row must reach."""
    busiest = sorted(reviewers, key=lambda row: (-row["review_comments"], row["login"]))[:RATE]
    world, comments = traffic.World(seed, 0), []
    threads = [world.opening(0, world.repos[0], 2**30 + number) for number in range(len(busiest))]
    for number in range(count):
        earlier, turn = divmod(number, len(busiest))
        row = busiest[turn]
        mail = mails.mail(world.remark(threads[turn], end - count + number, row["login"], inline=1))
        comments.append((row["login"], row["review_comments"] + earlier + 1, mail))
    return comments


async def _through_revtide(store, as_of, comments):
    port, idle = free_port(), queue.SimpleQueue()

    def send(mail):
        connection = idle.get()
        try:
            deliver(connection, mail)
        finally:
            idle.put(connection)

    with ExitStack() as stack:
        worker = stack.enter_context(store.worker(as_of))
        feed = stack.enter_context(store.start("ingest", f"lmtp://{HOST}:{port}"))
        for _ in range(CONNECTIONS):
            idle.put(stack.enter_context(lmtp_connection(port, feed)))
        threads, loop = stack.enter_context(ThreadPoolExecutor(CONNECTIONS)), asyncio.get_running_loop()
        return await delays_to(
            store.cluster,
            store.topic("reviewers"),
            comments,
            lambda _login, _total, mail: loop.run_in_executor(threads, send, mail),
            [worker, feed],
        )


async def through_relay(run, comments):
    cluster, name = run.cluster, run.folder().name
    topics = [f"{name}.{hop}" for hop in ("first", "second", "third")]
    await cluster.create(topics)
    async with AIOKafkaProducer(bootstrap_servers=cluster.address, enable_idempotence=True) as producer:

        def send(login, total, mail):
            value = json.dumps({"review_comments": total, "mail": mail.decode()}).encode()
            return producer.send_and_wait(topics[0], value, login.encode())

        with Program(*peers.relay(), cluster.address, *topics) as relay:
            return await delays_to(cluster, topics[-1], comments, send, [relay])


async def delays_to(cluster, topic, comments, send, programs):
    """Sorted seconds for the comments after the warm-up, which must have arrived before they are sent."""
    async with cluster.consumer([topic]) as consumer:
        for part in (comments[:WARM_UP], comments[WARM_UP:]):
            sent, seen = await asyncio.gather(_send_steadily(part, send), _watch(consumer, part, programs))
    return sorted(seen[login, total] - start for (login, total, _), start in zip(part, sent, strict=True))


async def _send_steadily(comments, send):
    """When each was handed over. The schedule does not wait for answers."""
    began, sent, answers = time.monotonic(), [], []
    for number, comment in enumerate(comments):
        await asyncio.sleep(began + number / RATE - time.monotonic())
        sent.append(time.perf_counter())
        answers.append(asyncio.ensure_future(send(*comment)))
    await asyncio.gather(*answers)
    return sent


async def _watch(consumer, comments, programs):
    """When a row first counted each comment. A row of the queue counts as one."""
    awaited, seen, news = {}, {}, time.perf_counter()
    for login, total, _ in comments:
        awaited.setdefault(login, []).append(total)
    while len(seen) < len(comments):
        fetched, now = await consumer.getmany(timeout_ms=500), time.perf_counter()
        for record in (record for records in fetched.values() for record in records if record.value):
            login, total, news = record.key.decode(), json.loads(record.value).get("review_comments", 1), now
            if (totals := awaited.get(login)) and total > totals[-1]:
                raise BenchError(f"{login} has {total} review comments, but was sent only {totals[-1]}")
            while totals and totals[0] <= total:
                seen[login, totals.pop(0)] = now
        for program in programs:
            program.require_running()
        if now - news > 120:
            raise BenchError(f"{len(comments) - len(seen)} comments never reached the subscriber")
    return seen
