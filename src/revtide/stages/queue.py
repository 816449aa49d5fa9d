"""The queue stage: a row for each person and pull request that waits for them.

It is keyed by repository, because only a repository knows who merges there.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from heapq import nlargest
from statistics import median_low
from typing import NamedTuple

import msgspec

from revtide.model.keys import number_of, pull_request_url
from revtide.model.kinds import REVIEWS
from revtide.model.queue import QueueRow
from revtide.model.rules import Rules
from revtide.stages.days import UNDATED, as_date
from revtide.stages.facts import NO_TIME
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.queue_turns import Turn, latest_acts, turn_from, turns_of
from revtide.stages.repositories import RARE_MERGES
from revtide.stages.rollup import Tally, summed_by
from revtide.stages.signals import to_topic
from revtide.stages.stage import Contribution, RowTopic, Stage
from revtide.stages.statistics import largest
from revtide.stages.table import pack, to_json
from revtide.support.text import listed

QUEUE = RowTopic("queue", QueueRow, "login:owner/repo#N")
HABIT_DAYS = 365
"""How far back a repository's merges tell anything."""
MERGER_DAYS = 90
"""Someone merges there now if they did so within this many days of its latest merge."""
MOST_MERGERS = 20
MOST_ENDORSERS = 100

_ANCHORS = {"comment": "issuecomment-", "inline_comment": "discussion_r"}


class _Open(msgspec.Struct, array_like=True, tag=0, gc=False):
    """A stored format, as is ``_Ended``."""

    title: str | None
    author: str | None
    dormant: bool
    turns: dict[str, list[Turn]]
    last_acted: dict[str, int]
    merge: list[Turn]
    """If it needs a merge, the two latest endorsements, latest first."""
    endorsers: list[str]


class _Ended(msgspec.Struct, array_like=True, tag=1, gc=False):
    day: int
    merged: bool
    person: str | None
    is_own: bool
    endorsements: int


class _Habits(NamedTuple):
    """How a repository merges."""

    mergers: frozenset[str] = frozenset()
    own_mergers: frozenset[str] = frozenset()
    """Those who merge at least their own."""
    usual_endorsements: int | None = None


_unpack = msgspec.msgpack.Decoder(_Open | _Ended).decode


def _contributions(pull_request: PullRequestState) -> Iterator[Contribution]:
    ending, part = pull_request.ending, None
    if pull_request.state == "open":
        part = _open_part(pull_request)
    elif ending and ending.day > pull_request.day - HABIT_DAYS:
        person = ending.actor if pull_request.rules.is_person(ending.actor) else None
        merged, is_own = pull_request.state == "merged", ending.actor == pull_request.author
        part = pack(_Ended(ending.day, merged, person, is_own, len(pull_request.turns.fresh_endorsements)))
    yield pull_request.repo, pull_request.key, part


def _open_part(pull_request: PullRequestState) -> bytes | None:
    acts, merge, endorsers = latest_acts(pull_request), [], []
    if pull_request.needs == "merge":
        endorsements = pull_request.turns.fresh_endorsements
        merge = [turn_from(pull_request, "merge", one) for one in nlargest(2, endorsements.values())]
        endorsers = sorted(endorsements)[:MOST_ENDORSERS]
    turns = turns_of(pull_request, acts)
    if not (turns or merge):
        return None
    last_acted = {act.actor: act.day for act in acts if merge or act.actor in turns}
    title, author = pull_request.title, pull_request.author
    return pack(_Open(title, author, pull_request.dormant, turns, last_acted, merge, endorsers))


class QueueTally(Tally):
    """Its rows are signals, and hold days instead of ages, so a row is sent only when it has changed."""

    has_row = False

    def __init__(self, key: str, day: int, rules: Rules) -> None:
        super().__init__(key, day, rules)
        self._open: dict[str, _Open] = {}
        self._ended: dict[str, _Ended] = {}
        self._habits: _Habits | None = None
        """None while they have to be worked out again."""
        self._touched: set[str] = set()
        self._told: dict[str, list[str]] | None = None
        """The addresses of each pull request's rows, once all have been given."""
        self._told_habits = _Habits()

    def add(self, name: str, value: bytes, sign: int) -> None:
        if sign < 0:
            self._open.pop(name, None)
            if self._ended.pop(name, None):
                self._habits = None
        elif isinstance(part := _unpack(value), _Open):
            self._open[name] = part
        else:
            self._ended[name], self._habits = part, None
        self._touched.add(name)

    def move_to(self, day: int) -> None:
        self.day, self._habits = day, None
        self._ended = {name: end for name, end in self._ended.items() if end.day > day - HABIT_DAYS}
        self._touched.update(self._open)

    def due(self) -> int | None:
        return self.day + 1 if self._open else None

    def signals(self) -> tuple[Mapping[str, bytes | None], bool]:
        is_first, told = self._told is None, self._told or {}
        habits = self._habits = self._habits or self._find_habits()
        if habits != self._told_habits:
            self._touched.update(name for name, part in self._open.items() if part.merge)
        rows: dict[str, bytes | None] = {}
        for name in sorted(self._touched):
            rows.update(dict.fromkeys(told.pop(name, ())))
            if name in self._open and (present := dict(self._rows(name, self._open[name], habits))):
                rows.update(present)
                told[name] = list(present)
        self._told, self._told_habits, self._touched = told, habits, set()
        return rows, is_first

    def _find_habits(self) -> _Habits:
        ends = [end for end in self._ended.values() if end.day > self.day - HABIT_DAYS]
        merges = [end for end in ends if end.merged]
        if len(merges) < RARE_MERGES * len(ends):  # A script merges, and mail reports that as a close.
            merges += [end for end in ends if not (end.merged or end.is_own)]
        latest = max((end.day for end in merges), default=UNDATED)
        present = [
            (end.person, end.is_own) for end in merges if end.person and end.day > latest - MERGER_DAYS
        ]
        usual = self.rules.merge_endorsements
        if usual is None and merges:
            usual = median_low(end.endorsements for end in merges)
        mergers = largest(Counter(person for person, is_own in present if not is_own), MOST_MERGERS)
        return _Habits(frozenset(mergers), frozenset(person for person, _ in present), usual)

    def _rows(self, name: str, part: _Open, habits: _Habits) -> Iterator[tuple[str, bytes]]:
        turns = {
            login: turn
            for login, some in part.turns.items()
            for turn in [one for one in some if not one.until or self.day <= one.until][:1]
        }
        if part.merge:
            for login in habits.mergers | (habits.own_mergers & {part.author}):
                # Their own endorsement is no news to them, and makes it theirs only where one is enough.
                own = part.merge if (habits.usual_endorsements or 0) <= 1 else []
                causes = [turn for turn in part.merge if turn.by != login] or own
                if causes and (login not in turns or turns[login].reason == "followed"):
                    turns[login] = causes[0]
        url = pull_request_url(name, self.rules.github_site)
        for login, turn in sorted(turns.items()):
            is_merge, key = turn.reason == "merge", f"{login}:{name}"
            row = {
                "login": login,
                "repo": self.key,
                "number": number_of(name),
                "reason": turn.reason,
                "why": self._endorsed(part.endorsers, habits.usual_endorsements) if is_merge else turn.why,
                "by": turn.by,
                "since": as_date(turn.day),
                "at": None if turn.time == NO_TIME else datetime.fromtimestamp(turn.time, UTC),
                "turn": turn.event,
                "link": _link(url, turn.event),
                "url": url,
                "title": part.title,
                "author": part.author,
                "dormant": part.dormant,
                "last_acted": as_date(part.last_acted.get(login, UNDATED)),
                "endorsements": len(part.endorsers) if is_merge else None,
                "usual_endorsements": habits.usual_endorsements if is_merge else None,
                "key": key,
            }
            yield to_topic(QUEUE.name, key), to_json(row)

    def _endorsed(self, endorsers: list[str], usual: int | None) -> str:
        standard = "usually have" if self.rules.merge_endorsements is None else "take"
        count = "" if usual is None else f" ({len(endorsers)}; merges here {standard} {usual})"
        return f"endorsed by {listed(endorsers)}{count}"


def _link(url: str, event_id: str) -> str:
    """The later comments of one mail have no number of their own, and lead to its first."""
    kind, _, token = event_id.partition("#")[2].partition("/")[2].partition("/")
    anchor = "pullrequestreview-" if kind in REVIEWS or token.startswith("review-") else _ANCHORS.get(kind)
    number = token.removeprefix("review-").partition(".")[0]
    return url + (f"#{anchor}{number}" if anchor and number.isdecimal() else "")


STAGE = Stage(
    name="queue",
    reads=("pull-requests",),
    keyed_by="owner/repo",
    publishes=(QUEUE,),
    processor=summed_by(QueueTally),
    contributions=_contributions,
)
