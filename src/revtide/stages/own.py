"""A user's own stage: what its author writes, and how that becomes a stage like the others.

The classes here are public, as ``revtide.extend``.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

import msgspec
from pydantic import BaseModel

from revtide.model.keys import number_of
from revtide.model.kinds import COMMENTS
from revtide.model.rows import Needs, State
from revtide.model.rules import Rules
from revtide.stages.days import UNDATED, as_date, next_crossing, widening
from revtide.stages.pull_request_state import PullRequestState, Role
from revtide.stages.rollup import Tally, summed_by
from revtide.stages.signals import to_topic
from revtide.stages.stage import FIRST_STAGE, Contribution, RowTopic, Stage
from revtide.stages.statistics import bump
from revtide.stages.table import pack, to_json
from revtide.support.errors import RevtideError

MAX_KEY = 500
MAX_BYTES = 900_000
"""Of a row, and of one pull request's counts for one key. A Kafka record holds a megabyte."""


class Comment(NamedTuple):
    login: str
    """In lower case."""
    role: Role
    day: date | None
    path: str | None
    """The file, if it is on a line of code."""


class PullRequestView(NamedTuple):
    """A pull request on the as-of day. A field that its row also has means the same."""

    repo: str
    number: int
    title: str | None
    author: str | None
    state: State
    needs: Needs | None
    draft: bool
    opened_day: date | None
    closed_day: date | None
    ended_by: str | None
    first_response_seconds: int | None
    endorsed_by: tuple[str, ...]
    comments: tuple[Comment, ...]
    """Earliest first, each once, and without those that were removed."""


class Count(NamedTuple):
    """An amount that a pull request adds to one figure of the row with this key."""

    key: str
    figure: str
    day: date | None = None
    """Without one it is in the total, and in no window."""
    amount: int = 1


class Totals(NamedTuple):
    """The sums of all pull requests' counts for one key, by figure."""

    key: str
    total: Counter[str]
    windows: Mapping[str, Counter[str]]
    """Under the names that the setting ``windows`` gives."""


@dataclass(frozen=True, kw_only=True)
class OwnStage:
    """Both functions must depend on their argument alone."""

    version: int
    """Raise it with every change, and the stored rows are computed again."""
    model: type[BaseModel]
    counts: Callable[[PullRequestView], Iterable[Count]]
    row: Callable[[Totals], BaseModel | None]


def as_stage(name: str, own: OwnStage) -> Stage:
    return Stage(
        name=name,
        reads=(FIRST_STAGE,),
        keyed_by="Its own keys, as JSON strings",
        publishes=(RowTopic(name, own.model, "Chosen by the stage"),),
        processor=summed_by(partial(_OwnTally, name, own)),
        contributions=partial(_contributions, name, own),
        can_wait=True,
        own_version=own.version,
    )


def _view_of(pull_request: PullRequestState) -> PullRequestView:
    opening, ending = pull_request.opening, pull_request.ending
    return PullRequestView(
        repo=pull_request.repo,
        number=number_of(pull_request.key),
        title=pull_request.title,
        author=pull_request.author,
        state=pull_request.state,
        needs=pull_request.needs,
        draft=pull_request.draft,
        opened_day=as_date(opening.day) if opening else None,
        closed_day=as_date(ending.day) if ending else None,
        ended_by=ending.actor if ending else None,
        first_response_seconds=pull_request.first_response_seconds,
        endorsed_by=tuple(sorted(pull_request.turns.endorsements)),
        comments=tuple(
            Comment(fact.actor, pull_request.role_of(fact.actor), as_date(fact.day), fact.path)
            for fact in pull_request.events
            if fact.kind in COMMENTS and not pull_request.is_hidden(fact)
        ),
    )


_Part = list[tuple[tuple[int, str], int]]
"""A stored format: the amount of each day and figure."""
_unpack = msgspec.msgpack.Decoder(_Part).decode


def _contributions(name: str, own: OwnStage, pull_request: PullRequestState) -> list[Contribution]:
    """A key is quoted, so that no choice of it can be taken for one of the runners' own."""
    view, parts = _view_of(pull_request), dict[str, dict[tuple[int, str], int]]()
    with _blamed(name, pull_request.key):
        for count in own.counts(view) if pull_request.events else ():
            key, figure, day, amount = msgspec.convert(tuple(count), Count)
            if not (0 < len(key) <= MAX_KEY and key.isprintable()):
                raise ValueError(f"a key is 1 to {MAX_KEY} printable characters, and not {key[:MAX_KEY]!r}")
            bump(parts.setdefault(key, {}), (day.toordinal() if day else UNDATED, figure), amount)
        return [
            (json.dumps(key), pull_request.key, _bounded(pack(sorted(part.items()))))
            for key, part in parts.items()
            if part
        ]


class _OwnTally(Tally):
    """Its row is a signal, so it is sent only when it changes."""

    has_row = False

    def __init__(self, name: str, own: OwnStage, key: str, day: int, rules: Rules) -> None:
        super().__init__(json.loads(key), day, rules)
        self._name, self._own, self._parts = name, own, 0
        self._total: dict[str, int] = {}
        self._recent: dict[int, dict[str, int]] = {}

    def add(self, name: str, value: bytes, sign: int) -> None:
        self._parts += sign
        for (day, figure), amount in _unpack(value):
            bump(self._total, figure, sign * amount)
            if day > self.day - self.rules.horizon:
                bump(self._recent.setdefault(day, {}), figure, sign * amount)

    def due(self) -> int | None:
        return next_crossing(self._recent, self.day, self.rules.spans.values())

    def signals(self) -> tuple[Mapping[str, bytes], bool]:
        windows, sums = {}, Counter[str]()
        for window, days in widening(self._recent, self.day, self.rules.spans):
            for figures in days:
                sums.update(figures)
            windows[window] = _in_order(sums)
        with _blamed(self._name, f"the row {self.key!r}"):
            if (
                not self._parts
                or (row := self._own.row(Totals(self.key, _in_order(self._total), windows))) is None
            ):
                return {}, True
            if not isinstance(row, self._own.model):
                raise TypeError(f"a row must be a {self._own.model.__name__}, and not a {type(row).__name__}")
            fields = row.model_dump(mode="json", by_alias=True) | {"key": self.key}
            return {to_topic(self._name, self.key): _bounded(to_json(fields))}, True


def _in_order(figures: Mapping[str, int]) -> Counter[str]:
    """So that even a tie in ``most_common`` does not depend on the order of arrival."""
    return Counter({figure: amount for figure, amount in sorted(figures.items()) if amount})


def _bounded(value: bytes) -> bytes:
    if len(value) > MAX_BYTES:
        raise ValueError(f"it made {len(value):,} bytes, and the limit is {MAX_BYTES:,}")
    return value


@contextmanager
def _blamed(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RevtideError(
            f"the stage {name} failed on {what}: {error!r}. Nothing is lost: mend it, and run this again"
        ) from error
