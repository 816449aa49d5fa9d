"""Every pull request in turn, for a reader that sums them up itself and cannot afford to read every event."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from typing import Protocol

from revtide.model.rules import Rules
from revtide.settings import Settings
from revtide.stages.facts import Fact


class Archive(Protocol):
    """Keys are those of the published rows, so a renamed repository has its present name."""

    @property
    def rules(self) -> Rules: ...

    @property
    def as_of(self) -> date | None:
        """The day of the published rows. The facts go beyond it."""

    def facts(self, of_repository: Callable[[str], bool]) -> Iterator[tuple[str, list[Fact]]]:
        """Each pull request's key, with every copy of its facts."""

    def events_of(self, keys: Iterable[str]) -> Iterator[list[bytes]]:
        """For each key, the JSON of its events as they were parsed."""


def open_archive(settings: Settings) -> AbstractContextManager[Archive | None]:
    """None unless the store has the facts at hand: those of all its events, under the reader's rules."""
    if settings.broker:
        return nullcontext()
    from revtide.store.archive import open_embedded_archive

    return open_embedded_archive(settings)
