"""What every runner offers: a sink for producers and a reader for everyone else."""

from collections.abc import AsyncGenerator, Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from revtide.model.change import Change
from revtide.model.events import Event, Packed
from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.stages.topics import TOPICS, Topic
from revtide.support.errors import RevtideError

if TYPE_CHECKING:
    from revtide.privacy.plan import Plan


LOGS = ("events", "rejected")
"""Any other topic holds rows, and may be a user's own."""


def no_topic(topic: Topic, own: Iterable[Topic] = ()) -> RevtideError:
    return RevtideError(f"there is no topic {topic!r}: choose from {', '.join([*TOPICS, *own])}")


class Sink(Protocol):
    """Safe to share between tasks. Methods raise UnavailableError while the store or broker is down."""

    async def write(
        self,
        events: Sequence[Event | Packed],
        rejected: Sequence[Rejected] = (),
        cursors: Mapping[str, str] | None = None,
    ) -> None:
        """Return once everything is durable. Cursors are saved only if the rest was.

        Whatever names a forgotten person is cleaned first.
        After a failure any part may have been kept; writing it again does no harm.
        """

    async def cursor(self, name: str) -> str | None:
        """The text last written under this name, which must be under 512 kB."""

    async def kept(self) -> list[Rejected]:
        """Each distinct rejected input that has not been resolved."""

    async def resolve(self, ids: Collection[str]) -> None:
        """Take rejected input off that list, once what it held has been written."""

    async def rename(self, old: str, new: str) -> None:
        """Count a repository's events under its new name from now on. It does nothing if that is known."""

    async def settle(self) -> None:
        """Return once the aggregates reflect everything written so far."""


class Batch(NamedTuple):
    changes: list[Change]
    current: bool
    """Whether everything that existed when reading began has now been given."""


class Published(NamedTuple):
    as_of: date | None
    """The day that the aggregates have reached; None until there are any."""
    rules: Rules
    """What they were computed with. Events are published as parsed: ``rules.apply`` names them alike."""


class RunnerStatus(NamedTuple):
    """How far the aggregates have got. The embedded store has no workers, partitions or handoffs."""

    as_of: date | None
    events: int
    events_behind: int
    caught_up: bool
    rejected: int
    newest_event: datetime | None = None
    """The time of the newest event, or the end of its day where only that is known. Never in the future."""
    unfinished: str | None = None
    """A sentence, while an upgrade or a rebuild has yet to run to its end."""
    workers: int | None = None
    rebalancing: bool | None = None
    partitions: int | None = None
    handoffs_behind: int | None = None


class Forgetting(NamedTuple):
    plan: "Plan"
    afterwards: tuple[str, ...] = ()
    """Sentences on what has yet to happen."""


class Reader(Protocol):
    def read(
        self, topics: Collection[Topic], *, follow: bool = False, group: str | None = None
    ) -> AsyncGenerator[Batch, None]:
        """The current value of each key, and with ``follow`` each change after that, for ever.

        The events and rejected topics give every record, repeats included. The last batch of
        what existed at the start has ``current`` set, even if it is empty, and so has each later one.
        A ``group`` resumes where it stopped: a batch counts as done when the next is asked for.
        """

    async def published(self) -> Published: ...

    async def status(self) -> RunnerStatus:
        """Raises RevtideError if nothing was ever stored."""

    async def cursors(self, prefix: str) -> dict[str, str]:
        """What sinks last wrote under each name that starts so, by whole name."""
