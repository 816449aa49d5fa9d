"""Opens the runner that the settings name, importing only that one."""

from collections.abc import Collection, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, closing, contextmanager
from pathlib import Path

from revtide.model.rejected import Rejected, reassemble
from revtide.model.selection import Scope
from revtide.runners.ports import Forgetting, Reader, Sink
from revtide.settings import Settings
from revtide.store import Store
from revtide.store.source import FileSource, Source


@contextmanager
def open_store(
    settings: Settings,
    needs: Collection[str] | None = None,
    scope: Scope | None = None,
    *,
    present: bool = False,
) -> Iterator[Store]:
    """One snapshot of the results. It blocks, and needs no event loop.

    ``needs`` names the topics that will be asked about, where ``events`` stands for the facts too.
    A ``scope`` promises that no other repository will be. With ``present``, it answers for today
    while a feed follows the clock.
    """
    live = present and not settings.broker and settings.db.exists()
    with closing(_source(settings, needs, scope, live=live)) as source, source.snapshot() as store:
        yield store


def follow_store(settings: Settings, needs: Collection[str] | None = None) -> AbstractContextManager[Source]:
    """Snapshots that keep up with the results. A store that is not there yet is empty."""
    return closing(_source(settings, needs, None, live=True))


def _source(settings: Settings, needs: Collection[str] | None, scope: Scope | None, *, live: bool) -> Source:
    if settings.broker:
        from revtide.kafka.replica import ReplicaSource

        return ReplicaSource(settings, needs, scope, live=live)
    return FileSource(settings, needs, scope, live=live)


def wipe_replica(settings: Settings) -> Path | None:
    """This user's copies of the prefix's topics. Gives their folder, if there were any."""
    from revtide.store.replica import wipe_replicas

    return wipe_replicas(settings)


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
    """The login is in lower case. Unless it is ``for_real``, nothing is written."""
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
