"""What the author of a stage may rely on. docs/extending.md shows how to write one."""

import json
import random
from collections.abc import Iterable
from datetime import date
from typing import Any

from revtide.model.events import Event
from revtide.model.rules import Rules
from revtide.stages.decoding import FactReader
from revtide.stages.own import Comment, Count, OwnStage, PullRequestView, Totals, as_stage
from revtide.stages.pipeline import InMemory
from revtide.stages.topology import STAGES

__all__ = ["Comment", "Count", "OwnStage", "PullRequestView", "Totals", "check_stage"]

_TOPIC = "checked"
_ORDERS = 5
_PIECES = 8


def check_stage(
    stage: OwnStage, events: Iterable[Event], as_of: date | None = None, **rules: Any
) -> dict[str, dict[str, Any]]:
    """The stage's rows by key, as subscribers get them. The day is by default that of the latest event.

    Raises AssertionError unless they are the same when the events come shuffled, repeated and in pieces,
    over several days and with restarts.
    """
    events, chosen = list(events), Rules(**rules)
    last = (as_of or max((event.day for event in events if event.day), default=date.min)).toordinal()

    def rows_after(pieces: list[list[Event]]) -> dict[str, dict[str, Any]]:
        run = InMemory(chosen, [_TOPIC], (*STAGES, as_stage(_TOPIC, stage)))
        for days_left, piece in zip(reversed(range(len(pieces))), pieces, strict=True):
            run.step(FactReader(chosen).gather(piece), max(last - days_left**2, 1))
            if days_left % 3 == 0:
                run.restart()
        return {key: json.loads(value) for key, value in sorted(run.published[_TOPIC].items())}

    expected = rows_after([events])
    for seed in range(_ORDERS):
        chance = random.Random(seed)
        mixed = events + chance.sample(events, len(events) // 2)
        chance.shuffle(mixed)
        found = rows_after([mixed[start::_PIECES] for start in range(_PIECES)])
        if differing := [key for key in {**expected, **found} if found.get(key) != expected.get(key)]:
            key = differing[0]
            raise AssertionError(
                f"the row {key!r} depends on how the events arrive: {expected.get(key)} or {found.get(key)}"
            )
    return expected
