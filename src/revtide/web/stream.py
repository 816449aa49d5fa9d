"""Server-sent events. A client is only a position in the store, so a slow one costs nothing."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Collection

from revtide.model.change import Change
from revtide.model.selection import Selection
from revtide.support.errors import UnavailableError
from revtide.web.following import Following

HEARTBEAT_SECONDS = 15
STATUS_HEARTBEAT_SECONDS = 4
"""Short, since a page takes three missed ones for a server that hangs."""
WAKE_SECONDS = 2
"""How often a stream gives at least an empty frame, so that its caller can end it."""
STATUS_SECONDS = 0.25
"""The least time between two status events."""
_BATCH = 200


async def row_events(
    following: Following, topics: Collection[str], selection: Selection, last_id: str | None
) -> AsyncIterator[bytes]:
    """The current value of each key, then each change; or, given an id of this run, what followed it.

    With no topics named, those of all topics.
    """
    yield b": connected\n\n"
    while not await following.until(lambda: following.rows_loaded, WAKE_SECONDS):
        if following.closed:
            return
        yield b": loading\n\n"
    run_id, head = await asyncio.to_thread(_beginning, following)
    resumed = _position(last_id, run_id, head)
    if last_id and resumed is None:
        yield _reset(run_id)
    position, deleted_before = (0, head) if resumed is None else (resumed, 0)
    clock = asyncio.get_running_loop().time
    last_sent = clock()
    while not following.closed:
        revision = following.revision
        try:
            now, head, changes = await asyncio.to_thread(_changes_after, following, position, topics)
        except UnavailableError:
            now, changes = run_id, []
        if now != run_id:
            run_id, position, deleted_before = now, 0, head
            yield _reset(run_id)
            continue
        position = changes[-1][0] if changes else position
        frames = b"".join(
            _frame(f"{run_id}-{at}", change)
            for at, change in changes
            if (change.value is not None or at > deleted_before) and selection.matches(change)
        )
        if frames or clock() - last_sent >= HEARTBEAT_SECONDS:
            frames, last_sent = frames or b": idle\n\n", clock()
        yield frames
        if len(changes) < _BATCH:
            await following.change_from(revision, WAKE_SECONDS)
        else:
            await asyncio.sleep(0)


async def status_events(following: Following) -> AsyncIterator[bytes]:
    """The status now, after each change and as a heartbeat: all that a page needs to know when to ask."""
    while not following.closed:
        status = following.status()
        yield f"event: status\ndata: {status.model_dump_json()}\n\n".encode()
        await asyncio.sleep(STATUS_SECONDS)
        await following.change_from(status.revision, STATUS_HEARTBEAT_SECONDS)


def _beginning(following: Following) -> tuple[str, int]:
    with following.source.snapshot() as store:
        return following.run_id(store), store.head


def _changes_after(
    following: Following, position: int, topics: Collection[str]
) -> tuple[str, int, list[tuple[int, Change]]]:
    with following.source.snapshot() as store:
        return (
            following.run_id(store),
            store.head,
            store.changes_after(position, topics or store.topics, _BATCH),
        )


def _reset(run_id: str) -> bytes:
    return f'event: reset\nid: {run_id}-0\ndata: {{"reset": true}}\n\n'.encode()


def _position(last_id: str | None, run_id: str, head: int) -> int | None:
    match = re.fullmatch(run_id + r"-([0-9]{1,18})", last_id or "")
    return int(match[1]) if match and int(match[1]) <= head else None


def _frame(frame_id: str, change: Change) -> bytes:
    value = change.value or json.dumps({"key": change.key, "deleted": True}).encode()
    # In JSON a line break can only be white space; here it would end the field.
    data = value.replace(b"\n", b" ").replace(b"\r", b" ")
    return b"event: %s\nid: %s\ndata: %s\n\n" % (change.topic.encode(), frame_id.encode(), data)
