"""``revtide rebuild``"""

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.running import run
from revtide.cli.terminal import say
from revtide.settings import Settings
from revtide.support.text import counted


@with_settings("reset", "as_of", *STORE, *RULES)
def rebuild(settings: Settings) -> None:
    """Compute the aggregates again from the stored events, under new rules.

    The store keeps its rules, and only those that you name change. On Kafka, stop the workers first.

    \b
    Examples:
      revtide rebuild --config revtide.toml
      revtide rebuild --reset extra_bots
      revtide rebuild --broker localhost:9092 --aliases jdoe-work=jdoe
    """
    run(_on_kafka(settings) if settings.broker else _embedded(settings))


async def _on_kafka(settings: Settings) -> None:
    from revtide.kafka.rebuild import rebuild

    events = counted(await rebuild(settings), "event")
    say(f"Now start the workers. They read {events} again, and publish what differs.")


async def _embedded(settings: Settings) -> None:
    from revtide.store.reader import status_of
    from revtide.store.sink import open_embedded_sink

    events = status_of(settings.db).events
    async with open_embedded_sink(settings) as sink:
        await sink.rebuild()
    say(f"The aggregates are rebuilt from {counted(events, 'event')}.")
