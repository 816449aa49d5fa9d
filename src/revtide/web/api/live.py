"""Changes as they happen, and the server's own state."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse

from revtide.model.selection import Selection
from revtide.stages.topics import ROW_TOPICS
from revtide.web.access import STILL_ALLOWED
from revtide.web.api import parameters
from revtide.web.api.parameters import Followed, InScope
from revtide.web.api.warnings import WarningRoute
from revtide.web.following import Status
from revtide.web.stream import row_events, status_events

router = APIRouter(tags=["live"], route_class=WarningRoute)


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _respond(request: Request, frames: AsyncIterator[bytes]) -> EventStream:
    async def counted() -> AsyncIterator[bytes]:
        with request.app.state.metrics.streams.track_inprogress():
            async for frame in frames:
                if not request.scope[STILL_ALLOWED]():
                    return
                if frame:
                    yield frame

    return EventStream(counted(), headers={"x-accel-buffering": "no"})  # Or nginx would hold events back.


@router.get("/stream", response_class=EventStream)
async def stream_rows(
    request: Request,
    following: Followed,
    scope: InScope,
    topic: Annotated[
        list[str] | None, Query(description=f"Of {', '.join(ROW_TOPICS)}. Default: all of them.")
    ] = None,
    key: Annotated[str | None, Query(max_length=300, description="Only this key.")] = None,
    last_event_id: Annotated[str | None, Header(description="Resume after this event.")] = None,
) -> EventStream:
    """The current value of each key, then each change. An event is named after its topic.

    A deletion is `{"key": ..., "deleted": true}`. An id that this run of the server did not give
    is answered with a `reset` event and then every current value.
    """
    names = [name.strip() for given in topic or () for name in given.split(",") if name.strip()]
    known = list(following.outline.rows) if following.rows_loaded else ROW_TOPICS
    topics = {parameters.one_of("topic", name, known) for name in names}
    selection = Selection(scope, parameters.key_of(key))
    return _respond(request, row_events(following, topics, selection, last_event_id))


@router.get("/status")
async def get_status(following: Followed) -> Status:
    """The as-of day, the windows, how complete the answers are, and the account of health."""
    return following.status()


@router.get("/status/stream", response_class=EventStream)
async def stream_status(request: Request, following: Followed) -> EventStream:
    """A `status` event now, after every change, and every few seconds."""
    return _respond(request, status_events(following))
