"""One subscriber's view of a topic, for the command line and the Python API alike."""

import logging
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

import msgspec

from revtide.model.change import Change
from revtide.model.selection import Selection
from revtide.runners import LOGS, no_topic, open_reader
from revtide.settings import Settings
from revtide.stages.topology import TOPICS, Topic
from revtide.support.errors import RevtideError

logger = logging.getLogger(__name__)


class View:
    """Passes on what keeps a subscriber's copy of the selected rows right, and nothing else."""

    def __init__(self, selection: Selection, *, resumed: bool) -> None:
        self._selection = selection
        self._resumed = resumed
        self._held: set[str] = set()

    def admit(self, change: Change) -> Change | None:
        """A row that stops concerning the selected repository becomes a deletion."""
        selected = self._selection.matches(change)
        if change.topic in LOGS:
            return change if selected and change.value is not None else None
        if selected and change.value is not None:
            self._held.add(change.key)
            return change
        # A resumed subscriber holds rows from earlier runs, and only it knows which.
        if change.key in self._held or (selected and self._resumed):
            self._held.discard(change.key)
            return change._replace(value=None)
        return None


def topic_named(typed: str) -> Topic:
    """A name that is not revtide's may be that of a user's own stage, which only the store knows."""
    name = typed.strip().lower()
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,59}", name):
        raise no_topic(typed)
    return built_in if (built_in := name.replace("_", "-")) in TOPICS else name


async def batches(settings: Settings, topic: Topic) -> AsyncGenerator[list[Change], None]:
    """Every value is JSON. Under a group, a batch counts as done when the next is asked for."""
    if topic == "rejected" and settings.scope():
        raise RevtideError("rejected input belongs to no repository: leave out --repo")
    view = View(Selection(settings.scope(), settings.key), resumed=settings.group is not None)
    async with (
        open_reader(settings, live=not settings.once) as reader,
        aclosing(reader.read([topic], follow=not settings.once, group=settings.group)) as read,
    ):
        async for batch in read:
            if changes := [seen for one in batch.changes if _is_json(one) and (seen := view.admit(one))]:
                yield changes


def _is_json(change: Change) -> bool:
    """Anyone may write to a Kafka topic."""
    try:
        if change.value is not None:
            msgspec.json.decode(change.value)
    except (ValueError, msgspec.DecodeError, RecursionError):
        logger.warning("skipped a record on %s that is not JSON, with the key %r", change.topic, change.key)
        return False
    return True
