"""What a section reports."""

from dataclasses import dataclass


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

    @property
    def met(self):
        if self.value is None or (self.at_least is None and self.at_most is None):
            return None
        return self.value >= self.at_least if self.at_most is None else self.value <= self.at_most

    def __str__(self):
        if self.value is None:
            return f"  {self.name:<70} {'too small to tell':>17}"
        number = (
            f"{self.value:,.0f}" if isinstance(self.value, int) or self.value >= 1000 else f"{self.value:.2f}"
        )
        line = f"  {self.name:<70} {number:>10} {self.unit:<6}"
        if self.met is None:
            return line.rstrip()
        target = f">= {self.at_least:,}" if self.at_most is None else f"<= {self.at_most:,}"
        return f"{line} {'met' if self.met else 'MISSED'} ({target})"


def ratio(first, second):
    return None if first is None or second is None else first / second


def microseconds_per_event(seconds, start_up, events):
    """Without start-up, which would flatten any ratio. None if what is left is lost in its noise."""
    return (seconds - start_up) / events * 1e6 if seconds > 1.2 * start_up else None
