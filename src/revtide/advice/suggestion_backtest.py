"""How well the suggestions would have done, beside asking whoever is most active."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from revtide.advice.acts import SECONDS_A_DAY, Act, acts_of, descriptions_in, in_order, lives_of
from revtide.advice.replay import Replay
from revtide.model.selection import Scope
from revtide.store import Store

BASELINE_DAYS = 90
WARM_UP = 200
PLACES = (1, 3, 5)
_RUN = 100


class Trial(BaseModel):
    """One pull request: who was ranked at its opening, and who then reviewed it."""

    repo: str
    number: int
    suggested: list[str]
    most_active: list[str]
    reviewers: list[str]


class Score(NamedTuple):
    hits: tuple[float, ...]
    """For each of ``PLACES``, the share of pull requests with a real reviewer among that many."""
    busiest: float
    """The share of first places that went to one person, averaged over runs of 100 pull requests."""


class Result(NamedTuple):
    pull_requests: int
    suggested: Score
    most_active: Score


def trials(store: Store, repo: str) -> tuple[list[Trial], int]:
    """Each pull request with a dated opening, in order, and the number of descriptions that were dropped."""
    assert store.as_of
    described = {key: descriptions_in(values) for key, values in store.events(Scope(repo))}
    stories = [
        list(acts_of(life, described.get(life.key, {})))
        for latest in store.states(Scope(repo), store.as_of.toordinal())
        for life in lives_of(latest)
    ]
    reviewers = {
        opening: {act.person or "" for act in story if act.reviews and act.time >= opening.time}
        for story in stories
        for opening in story
        if opening.opens
    }
    acts, replay = in_order(act for story in stories for act in story), Replay()
    replay.advance(acts)
    tried = [
        Trial(
            repo=repo,
            number=opening.number,
            suggested=replay.rankings[opening],
            most_active=most_active,
            reviewers=sorted(reviewers[opening] - {opening.subject.author}),
        )
        for opening, most_active in _most_active(acts)
    ]
    return tried, sum(any(one.was_dropped for one in some.values()) for some in described.values())


def _most_active(acts: list[Act]) -> Iterator[tuple[Act, list[str]]]:
    """At each opening, who else reviewed most in the days before."""
    coming = deque(act for act in acts if act.reviews)
    recent: deque[Act] = deque()
    reviews: Counter[str] = Counter()
    for opening in (act for act in acts if act.opens):
        while coming and coming[0].time < opening.time:
            recent.append(coming.popleft())
            reviews[recent[-1].person or ""] += 1
        while recent and recent[0].time < opening.time - BASELINE_DAYS * SECONDS_A_DAY:
            gone = recent.popleft().person or ""
            reviews[gone] -= 1
            if not reviews[gone]:
                del reviews[gone]
        others = reviews.keys() - {opening.subject.author}
        yield opening, sorted(others, key=lambda login: (-reviews[login], login))[: max(PLACES)]


def judged(of_one_repository: Sequence[Trial]) -> list[Trial]:
    """Those that were reviewed, once there was a past to learn from."""
    warm_up = min(WARM_UP, len(of_one_repository) // 2)
    return [trial for trial in of_one_repository[warm_up:] if trial.reviewers]


def result_of(by_repository: Sequence[Sequence[Trial]]) -> Result | None:
    """None if no pull request can be judged."""
    groups = [group for group in map(judged, by_repository) if group]
    if not groups:
        return None
    return Result(
        sum(map(len, groups)),
        _score([[(trial.suggested, trial.reviewers) for trial in group] for group in groups]),
        _score([[(trial.most_active, trial.reviewers) for trial in group] for group in groups]),
    )


def _score(groups: list[list[tuple[list[str], list[str]]]]) -> Score:
    every = [pair for group in groups for pair in group]
    hits = tuple(
        fmean(not set(real).isdisjoint(ranked[:places]) for ranked, real in every) for places in PLACES
    )
    runs = [
        group[start : start + _RUN]
        for group in groups
        for start in range(0, max(len(group) - _RUN, 0) + 1, _RUN)
    ]
    most = (max(Counter(ranked[0] for ranked, _ in run if ranked).values(), default=0) for run in runs)
    return Score(hits, sum(most) / sum(map(len, runs)))
