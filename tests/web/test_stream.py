"""Server-sent events: filters, resuming, and clients that do not keep up."""

import asyncio
import json
import socket
from contextlib import ExitStack
from datetime import timedelta
from itertools import islice

import pytest

from revtide.model.selection import Selection
from revtide.runners import follow_store
from revtide.web.admission import Admission
from revtide.web.api.live import RowStream
from revtide.web.following import Following, Outline
from tests.support.processes import complete, eventually
from tests.support.traffic import NOON, event
from tests.web.serving import serving


@pytest.fixture
def api(embedded):
    embedded.write([event("comment", actor="bob", comment_id=1), event("comment", actor="eve", comment_id=2)])
    with serving(embedded.settings()) as client:
        # Two servers must not build their routes at once: FastAPI hides a warning then, for all threads.
        client.get("reviewers")
        yield client


def test_resumed_stream_gives_only_what_was_missed_deletions_included(api, embedded):
    with api.stream("topic=reviewers") as frames:
        last = list(islice(frames, 2))[-1]
    embedded.write([event("comment_removed", comment_id=2), event("comment", actor="zed", comment_id=3)])
    eventually(lambda: [row["login"] for row in api.items("reviewers")] == ["bob", "zed"])
    with api.stream("topic=reviewers", last.id) as frames:
        missed = [frame.data for frame in islice(frames, 2)]
    assert sorted(missed, key=len) == [{"key": "eve", "deleted": True}, api.get("reviewers/zed")]
    with api.stream("topic=reviewers") as frames:
        assert [frame.data["login"] for frame in islice(frames, 2)] == ["bob", "zed"]


def test_id_from_another_run_leads_to_a_reset_and_every_row(api, embedded):
    with serving(embedded.settings()) as earlier, earlier.stream() as frames:
        foreign = list(islice(frames, 4))[-1].id
    for last_id in (foreign, "17", "nonsense"):
        with api.stream("topic=reviewers", last_id) as frames:
            assert [frame.event for frame in islice(frames, 3)] == ["reset", "reviewers", "reviewers"]


def test_stream_is_narrowed_by_topic_repository_and_key(api, embedded):
    with api.stream("topic=pull-requests,alerts&repo=acme/gears") as gears, api.stream("key=Eve") as eve:
        assert next(eve).data["login"] == "eve"
        embedded.write([event("opened", repo="acme/gears", time=NOON - timedelta(8))])
        assert sorted(frame.event for frame in islice(gears, 2)) == ["alerts", "pull-requests"]


def test_closed_stream_is_let_go(api):
    with api.stream() as frames:
        next(frames)
        assert "revtide_http_streams 1.0" in api.ask("/metrics").text
    eventually(lambda: "revtide_http_streams 0.0" in api.ask("/metrics").text)


def test_client_that_stops_reading_holds_up_nobody_and_then_gets_only_the_latest_value(embedded):
    def counts(frames):
        lines = [line for line in frames.decode().splitlines() if line.startswith("data: ")]
        return [json.loads(line[6:])["review_comments"] for line in lines]

    async def scenario(following):
        slow, quick = (RowStream(following, ["reviewers"], Selection()).frames() for _ in range(2))
        await asyncio.gather(anext(slow), anext(quick))
        assert counts(await anext(slow)) == counts(await anext(quick)) == [1]
        for count in range(2, 5):
            await asyncio.to_thread(embedded.write, [event("comment", comment_id=count)])
            following.announce()
            assert counts(await anext(quick)) == [count]
        assert counts(await anext(slow)) == [4]

    embedded.write([event("comment", comment_id=1)])
    with follow_store(embedded.settings()) as source, source.snapshot() as store:
        following = Following(source, None)
        following.outline = Outline.of(store)
        complete(scenario(following))


def test_probe_is_let_in_ahead_of_a_crowd_and_a_silent_client_holds_up_nobody():
    heard = []

    class Listening(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            heard.append(data)
            self.transport.close()

    async def scenario(listener):
        admitting = asyncio.create_task(Admission(listener, Listening).run())
        while len(heard) < 21:
            await asyncio.sleep(0.01)
        admitting.cancel()
        await asyncio.wait([admitting])

    requests = [b"GET /api/v1/stream?key=%d" % n for n in range(20)]
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as clients:
        for request in (b"", *requests, b"GET /healthz"):
            clients.enter_context(socket.create_connection(listener.getsockname())).sendall(request)
        complete(scenario(listener))
    assert heard == [b"GET /healthz", *requests]
