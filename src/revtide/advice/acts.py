"""A pull request as a list of acts, each with only what was known when it happened."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from typing import NamedTuple

from revtide.advice.fading import SECONDS_A_DAY
from revtide.model.events import Event
from revtide.model.keys import number_of
from revtide.model.rules import Rules
from revtide.stages.facts import COMMENTS, NO_TIME, VERDICTS, Fact
from revtide.stages.pull_request_state import PullRequestState

_EPOCH = date(1970, 1, 1).toordinal()
_MOST_CLUES = 30
_WORD = re.compile(r"\b[a-z][a-z0-9_]{2,}")
_FILE_STEM = re.compile(r"(?<![\w-])([\w-]++)\.[a-z]{1,5}\b")


class Description(NamedTuple):
    """What an opening's text names. Between two copies, the larger wins."""

    length: int = 0
    file_stems: tuple[str, ...] = ()
    links: tuple[int, ...] = ()


class Subject(NamedTuple):
    """What a pull request is, as far as its start tells."""

    author: str | None
    words: tuple[str, ...]
    file_stems: tuple[str, ...]
    links: tuple[int, ...]
    mentions: tuple[str, ...]


class Act(NamedTuple):
    """Acts sort by their first three fields."""

    time: int
    number: int
    position: int
    person: str | None
    """None for a bot."""
    subject: Subject
    starts: bool
    """Whether reviewers are ranked now: at the opening or, where that is missing, at the first event."""
    opens: bool
    reviews: bool
    """Whether it is this person's first review comment or verdict here."""
    file_stem: str | None
    """Of a file on which this person comments for the first time here."""


def last_second(day: int) -> int:
    """Of the day with this ordinal."""
    return (day - _EPOCH + 1) * SECONDS_A_DAY - 1


def describe(opening: Event) -> Description:
    text = f"{opening.title or ''}\n{opening.text or ''}".lower()
    links = re.findall(rf"(?:(?<![\w/&])#|{re.escape(opening.repo)}(?:/pull/|#))([0-9]{{1,9}})\b", text)
    numbers = sorted(set(map(int, links)) - {opening.number}, reverse=True)
    return Description(len(text), _first(_FILE_STEM.findall(text)), tuple(numbers[:_MOST_CLUES]))


def lives_of(key: str, copies: Collection[Fact], rules: Rules) -> list[PullRequestState]:
    """Each pull request that had this number, earliest first. Nearly always there is one."""
    lives = [PullRequestState(key, copies, date.max.toordinal(), rules)]
    while lives[0].number_reused:
        earlier = lives[0].all_events[: -len(lives[0].events)]
        lives.insert(0, PullRequestState(key, earlier, date.max.toordinal(), rules))
    return lives


def acts_of(life: PullRequestState, descriptions: Mapping[str, Description]) -> Iterator[Act]:
    """Undated events have no place in a replay. A removal comes later, so it hides nothing here."""
    number, is_bot = number_of(life.key), life.rules.is_bot
    opening = life.opening if life.opening and life.opening.day else None
    subject: Subject | None = None
    reviewers: set[str] = set()
    commented: set[tuple[str, str]] = set()
    for position, fact in enumerate(sorted((one for one in life.events if one.day), key=_time)):
        opens = fact is opening
        if subject is None or opens:
            subject = _subject(fact, descriptions.get(fact.name, Description()), life.rules, opens=opens)
        person = None if is_bot(fact.actor) else fact.actor
        speaks = fact.kind in COMMENTS or fact.kind in VERDICTS
        reviews = speaks and person not in (None, subject.author) and person not in reviewers
        if reviews:
            reviewers.add(fact.actor)
        stem = None
        if fact.path and fact.kind == "inline_comment" and (fact.actor, fact.path) not in commented:
            commented.add((fact.actor, fact.path))
            stem = fact.path.rpartition("/")[2].partition(".")[0].lower()
        starts = opens or not (opening or position)
        yield Act(_time(fact), number, position, person, subject, starts, opens, reviews, stem)


def _subject(fact: Fact, description: Description, rules: Rules, *, opens: bool) -> Subject:
    title = (fact.title or "").lower()
    stems = _first([*re.findall(r"\w+", title), *description.file_stems])
    mentions = fact.mentions if opens and not rules.is_bot(fact.actor) else ()
    author = fact.actor if opens else None
    return Subject(author, _first(_WORD.findall(title)), stems, description.links, mentions)


def _first(clues: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(clues))[:_MOST_CLUES]


def _time(fact: Fact) -> int:
    return fact.time if fact.time != NO_TIME else last_second(fact.day)
