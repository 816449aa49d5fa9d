"""Opens the runner that the settings name, importing only that one."""

from contextlib import AbstractAsyncContextManager

from revtide.model.rejected import Rejected, reassemble
from revtide.runners.ports import Forgetting, Reader, Sink
from revtide.settings import Settings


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
