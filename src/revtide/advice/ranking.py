"""How likely a person is to take up an item of their queue: a weighted sum of a few plain signals.

The weights come from a logistic regression. docs/inbox.md gives its data and its results.
"""

from collections.abc import Mapping
from datetime import date
from math import log1p
from operator import mul
from typing import NamedTuple

import msgspec

from revtide.model.queue import QueueRow
from revtide.model.rows import Needs


class Standing(msgspec.Struct, gc=False):
    """The fields of a pull request's row that a queue needs, which are quick to read."""

    needs: Needs | None
    rounds: int
    first_day: date | None
    idle_days: int | None
    reviewers: dict[str, int]


class Signals(NamedTuple):
    """Days and comments count as the logarithm of one more than their number."""

    idle: float
    """Days since a person last acted on the pull request."""
    age: float
    waiting: float
    """Days since it became theirs."""
    away: float
    """Days since they themselves last acted on it."""
    stranger: float
    """They never did, and it is no suggestion either."""
    comments: float
    """Their review comments on it."""
    own: float
    called: float
    """They were asked or requested."""
    merging: float
    """Their share of the repository's merges, times how near its endorsements are to the usual number."""


WEIGHTS = Signals(
    idle=-0.4,
    age=-0.15,
    waiting=-0.15,
    away=-0.2,
    stranger=-0.9,
    comments=0.5,
    own=1.75,
    called=0.8,
    merging=1,
)
_MOST_NEARNESS = 1.5

read_standing = msgspec.json.Decoder(Standing).decode


def score_of(row: QueueRow, standing: Standing, mergers: Mapping[str, int], today: date) -> float:
    """Higher is likelier. ``mergers`` says who merged how often in its repository."""

    def days_since(day: date | None) -> float:
        return log1p(max((today - day).days, 0)) if day else 0

    nearness = min((row.endorsements or 0) / (row.usual_endorsements or 1), _MOST_NEARNESS)
    signals = Signals(
        idle=log1p(standing.idle_days or 0),
        age=days_since(standing.first_day),
        waiting=days_since(row.since),
        away=days_since(row.last_acted),
        stranger=row.last_acted is None and row.reason != "suggested",
        comments=log1p(standing.reviewers.get(row.login, 0)),
        own=row.author == row.login,
        called=row.reason in ("asked", "requested"),
        merging=nearness and nearness * mergers.get(row.login, 0) / (sum(mergers.values()) + 1),
    )
    return float(sum(map(mul, signals, WEIGHTS)))
