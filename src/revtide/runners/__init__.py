"""Opens the runner that the settings name, importing only that one."""

from contextlib import AbstractAsyncContextManager

from revtide.runners.ports import Forgetting, Reader, Sink
from revtide.settings import Settings


def open_sink(settings: Settings, *, live: bool = False) -> AbstractAsyncContextManager[Sink]:
    """A live embedded sink publishes as mail arrives and days pass; any other does so when it closes."""
    if settings.broker:
        from revtide.kafka.sink import open_kafka_sink

        return open_kafka_sink(settings)
    from revtide.store.sink import open_embedded_sink

    return open_embedded_sink(settings, live=live)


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
