"""Whom to ask for a review: as of today while a pull request is open, and else as at its opening."""

from functools import cached_property
from threading import Lock
from typing import NamedTuple

from revtide.advice.acts import acts_of, descriptions_in, in_order, last_second, lives_of, subject_of, time_of
from revtide.advice.replay import LOAD_SECONDS, Replay, Suggestion
from revtide.model.keys import number_of, repo_of
from revtide.model.selection import Scope
from revtide.store import Store

WITHOUT_TEXT = "so the files and pull requests named there count for nothing."

_REPOSITORIES_KEPT = 4


class Suggestions(NamedTuple):
    people: list[Suggestion]
    """Best first."""
    moment: str
    """When they are judged, as a phrase."""
    reviewed: list[str]
    """Those of them who have reviewed it."""
    caveats: list[str]


class _History:
    """One repository's acts, up to the store's day."""

    def __init__(self, store: Store, repo: str, day: int) -> None:
        self.day, self.rules, self.read_at = day, store.rules, (store.generation, store.events_head)
        lives = (life for latest in store.states(Scope(repo), day) for life in lives_of(latest))
        self._acts = in_order(act for life in lives for act in acts_of(life, {}))

    @cached_property
    def today(self) -> Replay:
        return self.before(last_second(self.day) + 1)

    def before(self, time: int) -> Replay:
        replay = Replay()
        replay.advance((act for act in self._acts if act.time < time), ranks_from=time - LOAD_SECONDS)
        return replay


class Suggester:
    """Keeps the histories that it last read, for as long as they hold. Threads may share one."""

    def __init__(self) -> None:
        self._histories: dict[str, _History] = {}
        self._lock = Lock()

    def suggest(self, store: Store, key: str) -> Suggestions:
        """The store must have a row for that pull request."""
        assert store.as_of
        day, rules = store.as_of.toordinal(), store.rules
        [pull_request] = store.states([key], day)
        descriptions = descriptions_in(value for _, values in store.events([key]) for value in values)
        opening = pull_request.opening
        start = next((one for one in (opening, *pull_request.events) if one and one.day), None)
        with self._lock:
            history = self._history(store, repo_of(key), day)
            if pull_request.ending and start:
                title, time, moment = start.title, time_of(start), "as at its opening"
                replay = history.before(time)
            else:
                title, time, moment = pull_request.title, last_second(day), f"as of {store.as_of}"
                replay = history.today
        ranked = replay.rank(number_of(key), subject_of(title, opening, descriptions, rules), time)
        people = [one for one in ranked if opening or one.login not in pull_request.speakers]
        caveats = []
        if not opening:
            caveats.append("Its opening is missing, so whoever commented is left out as a possible author.")
        if any(description.was_dropped for description in descriptions.values()):
            caveats.append(f"Its description was not stored, {WITHOUT_TEXT}")
        reviewed = [one.login for one in people if one.login in pull_request.speakers]
        return Suggestions(people, moment, reviewed, caveats)

    def _history(self, store: Store, repo: str, day: int) -> _History:
        history = self._histories.pop(repo, None)
        if history is None or not _still_holds(history, store, repo, day):
            history = _History(store, repo, day)
        self._histories[repo] = history
        if len(self._histories) > _REPOSITORIES_KEPT:
            del self._histories[next(iter(self._histories))]
        return history


def _still_holds(history: _History, store: Store, repo: str, day: int) -> bool:
    generation, head = history.read_at
    if (history.day, history.rules, generation) != (day, store.rules, store.generation):
        return False
    return head <= store.events_head and repo not in map(repo_of, store.touched_after(head))
