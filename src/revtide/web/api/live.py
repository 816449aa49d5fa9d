"""The server's state, and changes as server-sent events.

A client is only a position in the store, so a slow one costs nothing.
"""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse

from revtide.model.change import Change
from revtide.model.selection import Selection
from revtide.questions.lists import present_key
from revtide.stages.topology import ROW_TOPICS
from revtide.support.errors import UnavailableError
from revtide.web.access import STILL_ALLOWED
from revtide.web.api.parameters import Followed, InScope, one_of
from revtide.web.api.warnings import WarningRoute
from revtide.web.following import Following, Status

router = APIRouter(tags=["live"], route_class=WarningRoute)

HEARTBEAT_SECONDS = 15
STATUS_HEARTBEAT_SECONDS = 4
WAKE_SECONDS = 2
"""How often a stream gives at least an empty frame, so that its caller can end it."""
STATUS_SECONDS = 0.25
"""The least time between two status events."""
_BATCH = 200


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/stream", response_class=EventStream)
async def stream_rows(
    request: Request,
    following: Followed,
    scope: InScope,
    topic: Annotated[
        list[str] | None, Query(description=f"Such as {', '.join(ROW_TOPICS)}. Default: all of them.")
    ] = None,
    key: Annotated[str | None, Query(max_length=300, description="Only this key.")] = None,
    last_event_id: Annotated[str | None, Header(description="Resume after this event.")] = None,
) -> EventStream:
    """The current value of each key, then each change. An event is named after its topic.

    A deletion is `{"key": ..., "deleted": true}`. An id that this run of the server did not give
    is answered with a `reset` event and then every current value.
    """
    names = [name.strip() for given in topic or () for name in given.split(",") if name.strip()]
    await following.until(lambda: following.rows_loaded or not names, WAKE_SECONDS)
    known = dict.fromkeys([*ROW_TOPICS, *following.outline.rows])
    topics = {one_of("topic", name, known) for name in names}
    return _respond(
        request,
        RowStream(
            following, topics, Selection(scope, present_key(key, following.outline.rules)), last_event_id
        ).frames(),
    )


@router.get("/status")
async def get_status(following: Followed) -> Status:
    """The as-of day, the windows, how complete the answers are, and the account of health."""
    return following.status()


@router.get("/status/stream", response_class=EventStream)
async def stream_status(request: Request, following: Followed) -> EventStream:
    """A `status` event now, after every change, and every few seconds."""

    async def frames() -> AsyncIterator[bytes]:
        while not following.closed:
            status = following.status()
            yield f"event: status\ndata: {status.model_dump_json()}\n\n".encode()
            await asyncio.sleep(STATUS_SECONDS)
            await following.change_from(status.revision, STATUS_HEARTBEAT_SECONDS)

    return _respond(request, frames())


def _respond(request: Request, frames: AsyncIterator[bytes]) -> EventStream:
    async def counted() -> AsyncIterator[bytes]:
        with request.app.state.metrics.streams.track_inprogress():
            async for frame in frames:
                if not request.scope[STILL_ALLOWED]():
                    return
                if frame:
                    yield frame

    return EventStream(counted(), headers={"x-accel-buffering": "no"})  # Or nginx would hold events back.


@dataclass
class RowStream:
    """The current value of each key, then each change; or, given an id of this run, what followed it."""

    following: Following
    topics: Collection[str]
    """With none, all."""
    selection: Selection
    last_id: str | None = None
    _run_id: str | None = None
    _position: int = 0
    _began_at: int = 0
    """A client that started from nothing needs no deletion from before this."""

    async def frames(self) -> AsyncIterator[bytes]:
        """Streams read one at a time, so that any number of them leaves other requests their share."""
        following, read_at, sent_at = self.following, None, time.monotonic()
        yield b": connected\n\n"
        while not following.closed:
            revision, frames = following.revision, b""
            if following.rows_loaded and revision != read_at:
                async with following.turn_to_stream:
                    try:
                        frames, has_more = await asyncio.to_thread(self._read)
                    except UnavailableError:
                        has_more = False
                read_at = None if has_more else revision
            if frames or time.monotonic() - sent_at >= HEARTBEAT_SECONDS:
                frames, sent_at = frames or b": idle\n\n", time.monotonic()
            yield frames
            if read_at or not following.rows_loaded:
                await following.change_from(revision, WAKE_SECONDS)

    def _read(self) -> tuple[bytes, bool]:
        """The next frames, and whether more are waiting."""
        with self.following.source.snapshot() as store:
            run_id, head, frames = self.following.run_id(store), store.head, []
            if run_id != self._run_id:
                resumed = re.fullmatch(run_id + r"-([0-9]{1,18})", self.last_id or "")
                goes_on = resumed and not self._run_id and int(resumed[1]) <= head
                if not goes_on and (self.last_id or self._run_id):
                    frames.append(f'event: reset\nid: {run_id}-0\ndata: {{"reset": true}}\n\n'.encode())
                self._position, self._began_at = (int(resumed[1]), 0) if resumed and goes_on else (0, head)
                self._run_id = run_id
            topics, key = self.topics or store.topics, self.selection.key or ""
            changes = store.changes_after(self._position, topics, _BATCH, key_part=key)
        has_more = len(changes) == _BATCH
        self._position = changes[-1][0] if has_more else head
        for at, change in changes:
            if (change.value is not None or at > self._began_at) and self.selection.matches(change):
                frames.append(_frame(f"{run_id}-{at}", change))
        return b"".join(frames), has_more


def _frame(frame_id: str, change: Change) -> bytes:
    value = change.value or json.dumps({"key": change.key, "deleted": True}).encode()
    # In JSON a line break can only be white space; here it would end the field.
    data = value.replace(b"\n", b" ").replace(b"\r", b" ")
    return b"event: %s\nid: %s\ndata: %s\n\n" % (change.topic.encode(), frame_id.encode(), data)
