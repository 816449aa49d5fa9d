"""What the later stages share: a key's outputs are the sum of the parts that were handed to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from revtide.model.change import Change
from revtide.model.rules import Rules
from revtide.stages import signals
from revtide.stages.stage import Outputs, Processor, Stage
from revtide.stages.table import Parts, Table, to_json


class Tally(ABC):
    """Running sums for one key. It is never stored: the parts can always give it again."""

    has_row = True
    """If so, ``row`` goes under the tally's key to the topic that bears the stage's name."""

    def __init__(self, key: str, day: int, rules: Rules) -> None:
        """These rules lack the findings: only a pull request knows who is a bot, and says so in its parts."""
        self.key, self.day, self.rules = key, day, rules

    @abstractmethod
    def add(self, name: str, value: bytes, sign: int) -> None:
        """Put a part in, or with a sign of -1 take it out again."""

    def move_to(self, day: int) -> None:
        self.day = day

    def row(self) -> dict[str, Any] | None:
        """The fields of the topic's model, or None if there is no row."""
        return None

    def signals(self) -> tuple[Mapping[str, bytes | None], bool]:
        """Values by address, and whether these are all of them or only those that may have changed."""
        return {}, False

    def due(self) -> int | None:
        """The next day on which time alone changes an output."""
        return None


NewTally = Callable[[str, int, Rules], Tally]


class Rollup:
    """The latest value of each part wins, so a runner must keep each part's handoffs in order."""

    def __init__(self, tally: NewTally, stage: Stage, table: Table, rules: Rules) -> None:
        self._new_tally, self._table, self._rules = tally, table, rules
        self._topic = stage.name if any(topic.name == stage.name for topic in stage.publishes) else None
        self._tallies: dict[str, Tally] = {}

    def absorb(self, key: str, parts: Parts) -> Collection[str]:
        """Costs as much as these parts, however many the key has."""
        if (tally := self._tallies.get(key)) is not None:
            changed = {}
            for name, value in parts.items():
                if (held := self._table.part(key, name)) != value:
                    changed[name] = value
                    if held is not None:
                        tally.add(name, held, -1)
                    if value is not None:
                        tally.add(name, value, 1)
            parts = changed
        if parts:
            self._table.write(key, parts)
        return (key,)

    def publish(self, keys: Iterable[str], day: int, since: int | None = None) -> Outputs:
        outputs = Outputs()
        for key in keys:
            tally = self._tally(key, day)
            if self._topic and tally.has_row:
                row = tally.row()
                outputs.rows.append(Change(self._topic, key, to_json(row) if row else None))
            values, whole = tally.signals()
            outputs.signals += signals.compare(self._table, key, values, whole=whole)
            outputs.due[key] = tally.due()
        return outputs

    def due(self, key: str, day: int) -> int | None:
        return self._tally(key, day).due()

    def forget(self) -> None:
        self._tallies.clear()

    def _tally(self, key: str, day: int) -> Tally:
        if (tally := self._tallies.get(key)) is None:
            tally = self._tallies[key] = self._new_tally(key, day, self._rules)
            for name, value in self._table.parts(key).items():
                tally.add(name, value, 1)
        if tally.day != day:
            tally.move_to(day)
        return tally


def summed_by(tally: NewTally) -> Callable[[Stage, Table, Rules, Sequence[Stage]], Processor]:
    """The processor of a stage that keeps this tally for each key."""
    return lambda stage, table, rules, _readers: Rollup(tally, stage, table, rules)
