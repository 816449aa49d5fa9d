"""Where ``ingest`` finds its summary."""

from revtide.cli import show
from revtide.settings import Settings


async def print_summary(settings: Settings) -> None:
    show.print_summary(settings)
