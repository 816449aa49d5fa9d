"""What a section reports."""

from dataclasses import dataclass
from typing import NamedTuple

COSTS = ("s", "ms", "µs", "MB", "bytes")
"""The units of which less is better."""
MOST_LOSS = 1.15


class BenchError(Exception):
    """A program failed or gave a wrong result, so its time means nothing."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None
    """None where the run was too small to tell."""
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    own: bool = True
    """False for a peer's figure, or the traffic's, which is the same for every release."""

    @property
    def met(self):
        if self.value is None or (self.at_least is None and self.at_most is None):
            return None
        return self.value >= self.at_least if self.at_most is None else self.value <= self.at_most

    def __str__(self):
        if self.value is None:
            return f"  {self.name:<78} {'too small to tell':>17}"
        number = (
            f"{self.value:,.0f}" if isinstance(self.value, int) or self.value >= 1000 else f"{self.value:.2f}"
        )
        line = f"  {self.name:<78} {number:>10} {self.unit:<6}"
        if self.met is None:
            return line.rstrip()
        target = f">= {self.at_least:,}" if self.at_most is None else f"<= {self.at_most:,}"
        return f"{line} {'met' if self.met else 'MISSED'} ({target})"


class Timing(NamedTuple):
    """Seconds from a program's start to its last output, and the same on next to no input."""

    whole: float
    start_up: float

    @property
    def net(self):
        """None if what is left is lost in the noise of start-up."""
        return self.whole - self.start_up if self.whole > 1.2 * self.start_up else None

    def share_of(self, other):
        """Without start-up. Where that is all that there is, the share is zero."""
        return ratio(max(self.whole - self.start_up, 0), other.net)

    def figures(self, name, *, own=True):
        yield Figure(f"{name}: start-up", self.start_up, "s", own=own)
        yield Figure(f"{name}: without start-up", self.net, "s", own=own)


def ratio(first, second):
    return first / second if first is not None and second else None


def beside(figures, earlier, release):
    """An earlier release's figures, and each cost of this one as a multiple of that."""
    values = {figure.name: figure.value for figure in figures}
    for old in (figure for figure in earlier if figure.own):
        yield Figure(f"{release}: {old.name}", old.value, old.unit)
        if old.unit in COSTS:
            share = ratio(values.get(old.name), old.value)
            yield Figure(f"now against {release}: {old.name}", share, "times", at_most=MOST_LOSS)
