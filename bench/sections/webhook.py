"""From a webhook delivery to its row on ``queue`` at a subscriber, beside a bare relay over three topics."""

import asyncio
import json
from datetime import UTC, datetime

import aiohttp

from bench import traffic
from bench.sections.latency import RATE, WARM_UP, delays_to, figures, through_relay
from tests.support.github import REPO, SECRET, PullRequest, signed, user
from tools.kafka_broker import HOST, free_port


async def measure(run, release):
    corpus = run.synthetic(traffic.ordinary, run.options.latency_events)
    store = await run.store(release, "kafka").load(corpus, corpus.jsonl)
    count, end = WARM_UP + run.options.latency_mails, traffic.end_of(corpus.as_of)
    requests = [_request(number, end - number) for number in range(count, 0, -1)]
    ours = await _through_revtide(store, corpus.as_of, requests)
    for figure in figures(ours, await through_relay(run, requests)):
        yield figure


def _request(number, time):
    """Each delivery asks for a review of another pull request, and so makes a row of its own."""
    reviewer, stamp = user(f"reviewer-{number % RATE}"), datetime.fromtimestamp(time, UTC).isoformat()
    pull = PullRequest(number, created_at=stamp, updated_at=stamp, requested_reviewers=[reviewer])
    delivery = pull.delivery("review_requested", "alice", requested_reviewer=reviewer)
    return f"{reviewer['login']}:{REPO}#{number}", 1, json.dumps(delivery).encode()


async def _through_revtide(store, as_of, requests):
    (secret := store.folder / "secret").write_text(SECRET)
    address = f"{HOST}:{free_port()}"

    async def send(_key, _total, body):
        headers = {"X-GitHub-Event": "pull_request", **signed(body)}
        (
            await session.post(f"http://{address}/", data=body, headers=headers, raise_for_status=True)
        ).release()

    with (
        store.worker(as_of) as worker,
        store.start("ingest", f"webhook://{address}", "--webhook-secret-file", secret) as feed,
    ):
        async with aiohttp.ClientSession() as session:
            while not await _answers(session, address):
                feed.require_running()
                await asyncio.sleep(0.1)
            return await delays_to(store.cluster, store.topic("queue"), requests, send, [worker, feed])


async def _answers(session, address):
    try:
        (await session.get(f"http://{address}/")).release()
    except aiohttp.ClientConnectionError:
        return False
    return True
