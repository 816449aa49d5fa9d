"""Whom to ask for a review. A ranking is that of the opening: it rests on earlier events alone."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace
from pydantic import BaseModel, Field, ValidationError

from revtide.advice.acts import Act, Description, acts_of, describe, lives_of
from revtide.advice.bots import EarlySuspects
from revtide.advice.published import read_events
from revtide.advice.replay import Ranked, Replay
from revtide.model.events import Event
from revtide.model.keys import repo_of
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.runners.ports import Reader
from revtide.stages.decoding import FactReader
from revtide.stages.facts import Fact
from revtide.stages.pull_request_state import PullRequestState

GOOD_MATCHES = 3


class Suggestion(BaseModel):
    """A person to ask for a review."""

    login: str
    score: float = Field(description="Higher is better. It compares people on one pull request only.")
    reasons: list[str] = Field(description="In plain words, the weightiest first.")


class Story(NamedTuple):
    """One pull request, as the replay sees it."""

    acts: list[Act]
    start: Act | None
    """None if no event of it has a date."""
    possible_authors: frozenset[str]


class RepositoryHistory:
    """The replay goes only as far as it was asked to, and starts again if its past changes."""

    def __init__(self, repo: str, rules: Rules, suspects: EarlySuspects) -> None:
        self._repo, self._rules, self._suspects = repo, rules, suspects
        self._facts: dict[str, set[Fact]] = defaultdict(set)
        self._descriptions: dict[str, dict[str, Description]] = defaultdict(dict)
        self._stories: dict[str, list[Story]] = {}
        self._changed: set[str] = set()
        self._replay = Replay()

    def add_facts(self, key: str, facts: Iterable[Fact]) -> None:
        self._facts[key].update(replace(fact, title=fact.title and sys.intern(fact.title)) for fact in facts)
        self._changed.add(key)

    def add_opening(self, opening: Event) -> None:
        known, name = self._descriptions[opening.key], opening.id.removeprefix(opening.key)
        known[name] = max(known.get(name, Description()), describe(opening))

    def stories(self) -> dict[str, list[Story]]:
        """By key. A number that was used again has several."""
        while self._changed:
            key = self._changed.pop()
            new = list(map(self._story, lives_of(key, self._facts[key], self._rules)))
            for pair in zip_longest(_acts(self._stories.get(key, [])), _acts(new)):
                if pair[0] != pair[1] and any(act and act.time <= self._replay.time for act in pair):
                    self._replay = Replay()
            self._stories[key] = new
        return self._stories

    def acts(self, after: int, until: int) -> list[Act]:
        every = (act for stories in self.stories().values() for act in _acts(stories))
        return sorted((act for act in every if after < act.time <= until), key=lambda act: act[:3])

    def ranking(self, story: Story) -> list[Ranked]:
        if (start := story.start) is None:
            return []
        if start.time > self._replay.time:
            self._replay.advance(self.acts(self._replay.time, start.time))
        ranking = self._replay.rankings[start.number, start.time]
        return [one for one in ranking if self.may_review(one.login, story, start.time)]

    def may_review(self, login: str, story: Story, time: int) -> bool:
        """Asking someone who only sends form letters is of no use, even while they count as a person."""
        return not (
            login in story.possible_authors or self._suspects.looked_like_a_bot(self._repo, login, time)
        )

    def _story(self, life: PullRequestState) -> Story:
        acts = list(acts_of(life, self._descriptions.get(life.key, {})))
        start = next((act for act in acts if act.starts), None)
        return Story(acts, start, frozenset([life.author] if life.author else life.speakers))


class Suggester:
    """Takes events in any order, with repeats, at any time. It is not safe to share between threads."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self._reader, self._suspects = rules, FactReader(rules), EarlySuspects(rules)
        self.repositories: dict[str, RepositoryHistory] = {}
        self.undescribed: set[str] = set()
        """The pull requests whose description was dropped."""

    def add(self, values: Iterable[bytes]) -> None:
        """Events as published, in JSON. Whatever is no event is skipped."""
        values = list(values)
        self._suspects.add(values)
        for key, facts in self._reader.decode(values, lambda _position, _error: None).items():
            self._history(repo_of(key)).add_facts(key, facts)
        for value in values:
            if b'"opened"' in value:
                with suppress(ValidationError):
                    event = self.rules.apply(Event.model_validate_json(value))
                    if event and event.kind == "opened" and event.target == "pull_request":
                        self._history(event.repo).add_opening(event)
                        if event.reading and not event.text:
                            self.undescribed.add(event.key)

    def suggest(self, key: str) -> list[Suggestion] | None:
        """Best first. None if no event of this pull request is known."""
        history = self.repositories.get(repo_of(key))
        if history is None or not (stories := history.stories().get(key)):
            return None
        return [
            Suggestion(login=login, score=float(f"{score:.4g}"), reasons=list(reasons))
            for login, score, reasons in history.ranking(stories[-1])
        ]

    def is_match(self, login: str, key: str) -> bool:
        """Whether this person, in lower case, is among the first few to ask."""
        return any(one.login == login for one in (self.suggest(key) or [])[:GOOD_MATCHES])

    def _history(self, repo: str) -> RepositoryHistory:
        if repo not in self.repositories:
            self.repositories[repo] = RepositoryHistory(repo, self.rules, self._suspects)
        return self.repositories[repo]


async def read_suggester(reader: Reader, rules: Rules, repos: Collection[str] | None = None) -> Suggester:
    """With the events of these repositories, or of all."""
    suggester = Suggester(rules)
    if repos is None or repos:
        await read_events(reader, rules, Scope(repos), suggester.add)
    return suggester


def _acts(stories: list[Story]) -> Iterator[Act]:
    return (act for story in stories for act in story.acts)
