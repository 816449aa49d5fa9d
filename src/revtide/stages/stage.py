"""What a stage is: its declaration, and what a runner asks of it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from revtide.model.change import Change
from revtide.model.rules import Rules
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.table import Parts, Table

EVENTS = "events"
"""What the first stage reads."""
FIRST_STAGE = "pull-requests"
EVERYWHERE = "!*"
"""The key of parts that go to every partition of a stage."""

Contribution = tuple[str, str, bytes | None]
"""For which key of the receiving stage, the name of the part, and its whole new value or None."""
Handoff = tuple[str, str, str, bytes | None]
"""A contribution, after the name of the receiving stage."""


class Signal(NamedTuple):
    """An output that is sent only when it changes, and with None withdrawn. See ``signals``."""

    owner: str
    address: str
    value: bytes | None


@dataclass(slots=True)
class Outputs:
    rows: list[Change] = field(default_factory=list)
    handoffs: list[Handoff] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    due: dict[str, int | None] = field(default_factory=dict)
    """For each key that was looked at, the next day on which time alone changes its outputs."""


class Processor(Protocol):
    """A stage at work on one table. Days are ordinals, and never go back."""

    def absorb(self, key: str, parts: Parts) -> Collection[str]:
        """Store what was handed to this key. Gives the keys to publish afterwards, even on a repeat."""

    def publish(self, keys: Iterable[str], day: int, since: int | None = None) -> Outputs:
        """``since`` is a day for which the keys were published, if only time has passed since then."""

    def due(self, key: str, day: int) -> int | None: ...

    def forget(self) -> None:
        """Drop what is held in memory. The table can always give it again."""


@dataclass(frozen=True)
class RowTopic:
    """A public, compacted topic."""

    name: str
    model: type[Any]
    keyed_by: str


@dataclass(frozen=True)
class Stage:
    name: str
    """Also names its table and, on Kafka, its agent and its private topics."""
    reads: tuple[str, ...]
    """The events, or earlier stages."""
    keyed_by: str
    publishes: tuple[RowTopic, ...]
    processor: Callable[["Stage", Table, Rules, Sequence["Stage"]], Processor]
    """Made from this stage, its table, the rules, and the stages that read it."""
    contributions: Callable[[PullRequestState], Iterable[Contribution]] = lambda _pull_request: ()
    """What it takes from a pull request.

    Name every part that the pull request's facts could ever have filled, with None for those that are
    empty now. That list must follow from the facts alone, since a crash can lose the memory of what was
    sent. Time may change a part only by bringing a postponed event, or by making the pull request dormant.
    """
    can_wait: bool = False
    """Whether its handoffs may gather for a moment on Kafka. That suits rows which every event touches."""
    own_version: int | None = None
    """Of a user's own stage. Its contributions go as signals, so they need not name empty parts."""
