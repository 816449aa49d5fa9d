"""``revtide init``"""

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.running import run
from revtide.cli.terminal import say
from revtide.runners import open_sink
from revtide.settings import Settings


@with_settings("drop_text", *STORE, *RULES)
def init(settings: Settings) -> None:
    """Make an empty store or the topics, for `revtide deliver`. One that exists keeps its mail.

    \b
    Examples:
      revtide init --db /var/lib/revtide/revtide.db
      revtide init --broker localhost:9092 --config revtide.toml
    """
    run(_init(settings))
    say(f"Ready for mail: {settings.command('deliver', anywhere=True)}")


async def _init(settings: Settings) -> None:
    async with open_sink(settings):
        pass
