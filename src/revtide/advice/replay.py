"""Learns who reviews what from one repository's acts, and ranks the people to ask about a pull request."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest, nsmallest
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from pydantic import BaseModel, Field

from revtide.advice.acts import EMPTY_WORDS, SECONDS_A_DAY, Act, Subject

MOST_SUGGESTED = 10
LOAD_SECONDS = 180 * SECONDS_A_DAY
"""First places from longer ago have faded too far to be worth ranking again."""


class Signal(NamedTuple):
    weight: float
    half_life_days: int
    reason: str
    """``{clue}`` is what the pull request shares with the person's past, ``{share}`` their part in that."""


REVIEWS = Signal(0.5, 30, "did {share} of recent reviews")
ACTIVITY = Signal(0.5, 3, "was active in the days before")
PEERS = Signal(1, 60, "did {share} of recent reviews for {clue}")
REVIEWED_AUTHOR = Signal(1.5, 180, "has reviewed {clue} before")
LATELY_REVIEWED_AUTHOR = REVIEWED_AUTHOR._replace(weight=0.3, half_life_days=14)
REVIEWED_BY_AUTHOR = Signal(0.3, 180, "has been reviewed by {clue}")
LATELY_REVIEWED_BY_AUTHOR = REVIEWED_BY_AUTHOR._replace(half_life_days=14)
REVIEWED_WORD = Signal(2, 180, 'has reviewed pull requests with "{clue}" in the title')
AUTHORED_WORD = Signal(1, 180, 'has opened pull requests with "{clue}" in the title')
FILE = Signal(0.7, 180, 'has commented on files named "{clue}"')
MENTIONED = Signal(1, 0, "is mentioned in the opening")
REVIEWED_LINK = Signal(0.5, 0, "reviewed {clue}, which the opening names")
AUTHORED_LINK = Signal(0.3, 0, "opened {clue}, which the opening names")
_CITE_WORDS = (REVIEWED_WORD, AUTHORED_WORD, FILE)

_LOAD_PENALTY, _LOAD_HALF_LIFE_DAYS, _NOTABLE_LOAD = 1.5, 30, 0.25
_ABSENCE_THAT_HALVES = 30 * SECONDS_A_DAY
_NEWCOMER_OPENINGS = 3
_NEWCOMERS, _REGULARS = "newcomers", "regular authors"
_MOST_REASONS, _LEAST_PART = 3, 0.1
_MOST_PEOPLE, _HALF_LIVES_IN_SCALE = 100, 20


class FadingCounts:
    """How often each person did one thing. Old counts stay as they are, and new ones are made larger.

    Reading changes nothing, so a result never depends on what was asked before.
    """

    __slots__ = ("_half_life", "_since", "_total", "counts")

    def __init__(self, half_life_days: int, time: int) -> None:
        self._half_life, self._since, self._total = half_life_days * SECONDS_A_DAY, time, 0.0
        self.counts: dict[str, float] = {}

    def add(self, login: str, time: int) -> None:
        """Times must not go back."""
        if time - self._since > _HALF_LIVES_IN_SCALE * self._half_life:
            faded = self._faded(time)
            self.counts = {person: count * faded for person, count in self.counts.items()}
            self._since, self._total = time, self._total * faded
        amount = self.amount(time)
        self.counts[login] = self.counts.get(login, 0) + amount
        self._total += amount
        if len(self.counts) > 2 * _MOST_PEOPLE:
            self.counts = dict(nlargest(_MOST_PEOPLE, self.counts.items(), key=itemgetter(1)))

    def amount(self, time: int) -> float:
        """What one more at that time adds to a count."""
        return 1 / self._faded(time)

    def scale(self, time: int) -> float:
        """What turns a count into a share. One is added to the total, so little evidence weighs little."""
        faded = self._faded(time)
        return faded / (self._total * faded + 1)

    def _faded(self, time: int) -> float:
        return float(0.5 ** ((time - self._since) / self._half_life))


class Suggestion(BaseModel):
    """A person to ask for a review."""

    login: str
    score: float = Field(description="Higher is better. It compares people on one pull request only.")
    reasons: list[str] = Field(description="In plain words, the weightiest first.")


class _Evidence(NamedTuple):
    signal: Signal
    clue: str
    counts: Mapping[str, float]
    scale: float
    """Turns a count into a share."""
    weight: float


class _Past(NamedTuple):
    """An earlier pull request."""

    author: str | None
    peers: str
    reviewers: dict[str, float]


class Replay:
    def __init__(self) -> None:
        self.time = -1
        """Every act up to this second has been taken in."""
        self.rankings: dict[Act, list[str]] = {}
        """Of the openings that were ranked along the way."""
        self._tallies: dict[Signal, dict[str, FadingCounts]] = defaultdict(dict)
        self._first_places = FadingCounts(_LOAD_HALF_LIFE_DAYS, 0)
        self._last_seen: dict[str, int] = {}
        self._openings: Counter[str | None] = Counter()
        self._past: dict[int, _Past] = {}

    def advance(self, acts: Iterable[Act], ranks_from: int = 0) -> None:
        """The acts are in order and later than ``time``. A ranking sees nothing of its own second."""
        for self.time, same_second in groupby(acts, attrgetter("time")):
            together = list(same_second)
            for act in together:
                if act.opens and act.time >= ranks_from:
                    evidence = list(self._evidence(act.subject, act.time))
                    best = self._best(act.subject, evidence, act.time, self._first_places.counts)
                    self.rankings[act] = [person for _, person, _ in best]
            for act in together:
                self._learn(act)

    def rank(self, number: int, subject: Subject, time: int) -> list[Suggestion]:
        """At a time no earlier than the last act. Its own first place at its opening is nobody's load."""
        first_places = dict(self._first_places.counts)
        for opening, ranking in self.rankings.items():
            if opening.number == number and ranking and ranking[0] in first_places:
                first_places[ranking[0]] -= self._first_places.amount(opening.time)
        evidence = list(self._evidence(subject, time))
        return [
            Suggestion(login=person, score=float(f"{-score:.4g}"), reasons=_reasons(person, evidence, load))
            for score, person, load in self._best(subject, evidence, time, first_places)
        ]

    def _learn(self, act: Act) -> None:
        person, subject = act.person, act.subject
        if act.opens:
            self._past[act.number] = _Past(person, self._peers(subject.author), {})
            self._openings[subject.author] += 1
            if ranking := self.rankings.get(act):
                self._first_places.add(ranking[0], act.time)
        if person is None:
            return
        self._last_seen[person] = act.time
        self._count(ACTIVITY, [""], person)
        if act.opens:
            self._count(AUTHORED_WORD, subject.words, person)
        if act.file_stem:
            self._count(FILE, [act.file_stem], person)
        if act.reviews:
            past = self._past.setdefault(act.number, _Past(None, _REGULARS, {}))
            past.reviewers[person] = 1
            self._count(REVIEWS, [""], person)
            self._count(PEERS, [past.peers], person)
            self._count(REVIEWED_WORD, subject.words, person)
            if subject.author:
                self._count(REVIEWED_AUTHOR, [subject.author], person)
                self._count(LATELY_REVIEWED_AUTHOR, [subject.author], person)
            if past.author:
                self._count(REVIEWED_BY_AUTHOR, [person], past.author)
                self._count(LATELY_REVIEWED_BY_AUTHOR, [person], past.author)

    def _count(self, signal: Signal, clues: Iterable[str], person: str) -> None:
        tallies = self._tallies[signal]
        for clue in clues:
            if clue not in tallies:
                tallies[clue] = FadingCounts(signal.half_life_days, self.time)
            tallies[clue].add(person, self.time)

    def _peers(self, author: str | None) -> str:
        return _NEWCOMERS if author and self._openings[author] < _NEWCOMER_OPENINGS else _REGULARS

    def _best(
        self, subject: Subject, evidence: list[_Evidence], time: int, first_places: Mapping[str, float]
    ) -> list[tuple[float, str, float]]:
        """The negated score, the login and the load of each."""
        sums: dict[str, float] = defaultdict(float)
        for _, _, counts, scale, weight in evidence:
            factor = scale * weight
            for person, count in counts.items():
                sums[person] += count * factor
        sums.pop(subject.author or "", None)
        load_scale = self._first_places.scale(time)
        scored = []
        for person, total in sums.items():
            load = first_places.get(person, 0) * load_scale
            absence = (time - self._last_seen[person]) / _ABSENCE_THAT_HALVES
            if score := total / (1 + _LOAD_PENALTY * load) / (1 + absence):
                scored.append((-score, person, load))
        return nsmallest(MOST_SUGGESTED, scored)

    def _evidence(self, subject: Subject, time: int) -> Iterator[_Evidence]:
        """Where a signal has several clues, it is their average."""
        author = [subject.author] if subject.author else []
        clues: Sequence[str]
        for signal, clues in (
            (REVIEWS, [""]),
            (ACTIVITY, [""]),
            (PEERS, [self._peers(subject.author)]),
            (REVIEWED_AUTHOR, author),
            (LATELY_REVIEWED_AUTHOR, author),
            (REVIEWED_BY_AUTHOR, author),
            (LATELY_REVIEWED_BY_AUTHOR, author),
            (REVIEWED_WORD, subject.words),
            (AUTHORED_WORD, subject.words),
            (FILE, [stem for stem in subject.file_stems if stem in self._tallies[FILE]]),
        ):
            for clue in clues:
                if tally := self._tallies[signal].get(clue):
                    scale = tally.scale(time)
                    yield _Evidence(signal, clue, tally.counts, scale, signal.weight / len(clues))
        # A name that never acted here may be an annotation, or a bot's short name.
        mentioned = {login: 1.0 for login in subject.mentions if login in self._last_seen}
        yield _Evidence(MENTIONED, "", mentioned, 1, MENTIONED.weight)
        links = {f"#{number}": self._past[number] for number in subject.links if number in self._past}
        for link, past in links.items():
            scale = 1 / (len(past.reviewers) + 1)
            yield _Evidence(REVIEWED_LINK, link, past.reviewers, scale, REVIEWED_LINK.weight / len(links))
            if past.author:
                yield _Evidence(AUTHORED_LINK, link, {past.author: 1}, 1, AUTHORED_LINK.weight / len(links))


def _reasons(person: str, evidence: list[_Evidence], load: float) -> list[str]:
    """The signals that add most to the score, each with its strongest clue."""
    parts: dict[str, float] = defaultdict(float)
    strongest: dict[str, tuple[float, str]] = {}
    for signal, clue, counts, scale, weight in evidence:
        if person in counts and not (signal in _CITE_WORDS and clue in EMPTY_WORDS):
            share = counts[person] * scale
            parts[signal.reason] += share * weight
            strongest[signal.reason] = max(strongest.get(signal.reason, (0, "")), (share, clue))
    reasons: list[str] = []
    for reason in sorted(parts, key=lambda one: -parts[one])[:_MOST_REASONS]:
        if not reasons or parts[reason] >= _LEAST_PART * sum(parts.values()):
            share, clue = strongest[reason]
            reasons.append(reason.format(clue=clue, share=f"{share:.0%}" if share >= 0.01 else "under 1%"))
    if load >= _NOTABLE_LOAD:
        reasons.append("scored lower to spread the load, since often suggested first")
    return reasons
