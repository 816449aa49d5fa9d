"""What both runners offer: a sink, a reader and a store. Only the runner that the settings name is loaded."""

from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, closing, contextmanager
from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from revtide.model.change import Change
from revtide.model.events import Event
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected, reassemble
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.settings import Settings
from revtide.stages.topology import TOPICS, Topic
from revtide.support.errors import RevtideError

if TYPE_CHECKING:
    from revtide.privacy.plan import Plan
    from revtide.store import Store
    from revtide.store.source import Source


LOGS = ("events", "rejected")
"""Any other topic holds rows, and may be a user's own."""


def no_topic(topic: Topic, own: Iterable[Topic] = ()) -> RevtideError:
    return RevtideError(f"there is no topic {topic!r}: choose from {', '.join([*TOPICS, *own])}")


def no_login(settings: Settings) -> RevtideError:
    advice = settings.command("init --drop-text")
    return RevtideError(f"name the login to forget; to erase all text instead, first run `{advice}`")


class Sink(Protocol):
    """Safe to share between tasks. Methods raise UnavailableError while the store or broker is down."""

    async def write(
        self,
        events: Sequence[Event | EventRecord],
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

    async def amend_rules(self, amended: Callable[[Rules], Rules]) -> None:
        """Store what a source has told of the rules, such as a rename. Unchanged rules cost nothing."""

    async def settle(self) -> None:
        """Return once the aggregates reflect everything written so far."""


class Batch(NamedTuple):
    changes: list[Change]
    current: bool
    """Whether everything that existed when reading began has now been given."""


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
    """For subscribers, and for the account of health. Questions go to the store."""

    def read(
        self, topics: Collection[Topic], *, follow: bool = False, group: str | None = None
    ) -> AsyncGenerator[Batch, None]:
        """The current value of each key, and with ``follow`` each change after that, for ever.

        The events and rejected topics give every record, repeats included. The last batch of
        what existed at the start has ``current`` set, even if it is empty, and so has each later one.
        A ``group`` resumes where it stopped: a batch counts as done when the next is asked for.
        """

    async def status(self) -> RunnerStatus:
        """Raises RevtideError if nothing was ever stored."""

    async def cursors(self, prefix: str) -> dict[str, str]:
        """What sinks last wrote under each name that starts so, by whole name."""


@contextmanager
def open_store(
    settings: Settings,
    needs: Collection[str] | None = None,
    scope: Scope | None = None,
    *,
    present: bool = False,
) -> Iterator["Store"]:
    """One snapshot of the results. It blocks, and needs no event loop.

    ``needs`` names the topics that will be asked about, where ``events`` stands for the facts too.
    A ``scope`` promises that no other repository will be. With ``present``, it answers for today
    while a feed follows the clock.
    """
    live = present and not settings.broker and settings.db.exists()
    with closing(_source(settings, needs, scope, live=live)) as source, source.snapshot() as store:
        yield store


def follow_store(
    settings: Settings, needs: Collection[str] | None = None
) -> AbstractContextManager["Source"]:
    """Snapshots that keep up with the results. A store that is not there yet is empty."""
    return closing(_source(settings, needs, None, live=True))


def _source(
    settings: Settings, needs: Collection[str] | None, scope: Scope | None, *, live: bool
) -> "Source":
    if settings.broker:
        from revtide.kafka.replica import ReplicaSource

        return ReplicaSource(settings, needs, scope, live=live)
    from revtide.store.source import FileSource

    return FileSource(settings, needs, scope, live=live)


def open_sink(
    settings: Settings, *, live: bool = False, create: bool = True
) -> AbstractAsyncContextManager[Sink]:
    """A live embedded sink publishes as mail arrives and days pass; any other does so when it closes."""
    if settings.broker:
        from revtide.kafka.sink import open_kafka_sink

        return open_kafka_sink(settings, create=create)
    from revtide.store.sink import open_embedded_sink

    return open_embedded_sink(settings, live=live, create=create)


def open_reader(settings: Settings, *, live: bool = False) -> AbstractAsyncContextManager[Reader]:
    """Unless told a day, a live embedded reader keeps to the day of a feed that follows the clock."""
    if settings.broker:
        from revtide.kafka.reader import open_kafka_reader

        return open_kafka_reader(settings)
    from revtide.store.reader import open_embedded_reader

    return open_embedded_reader(settings, live=live)


async def forget_person(settings: Settings, login: str, *, for_real: bool) -> Forgetting:
    """The login is in lower case, or empty for the text from before ``drop_text``.

    Unless it is ``for_real``, nothing is written.
    """
    if settings.broker:
        from revtide.kafka import forgetting as on_kafka

        return await on_kafka.forget(settings, login, for_real=for_real)
    from revtide.store import forgetting

    return await forgetting.forget(settings, login, for_real=for_real)


async def rejected_input(settings: Settings) -> list[Rejected]:
    """What is kept and has not been resolved. Nothing is written."""
    if settings.broker:
        from revtide.kafka.sink import kept_input

        return await kept_input(settings)
    async with open_reader(settings) as reader:
        changes = [change async for batch in reader.read(["rejected"]) for change in batch.changes]
    return list(reassemble(change.value for change in changes if change.value))
