"""A repository's history as a list of acts, each with only what was known when it happened."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import NamedTuple

from revtide.model.keys import number_of
from revtide.model.kinds import SPEECH
from revtide.model.records import decode_event
from revtide.model.rules import Rules
from revtide.stages.facts import NO_TIME, Fact
from revtide.stages.pull_request_state import PullRequestState

SECONDS_A_DAY = 86400
_EMPTY = """
    about above after again against all also among and another any are around back because been before being
    below between both but can cannot could did does doesn don down during each either else even ever every
    for from had has have here how instead into isn its just least less like many may might more most much
    must need needs new non nor not now off once one only onto other our out over own per same several
    should since some still such than that the their them then there these they this those through too two
    under unless until upon very via was were what when where whether which while who why will with within
    without would yet you your
    add added adding adds allow avoid change changes fix fixed fixes fixing get improve make makes minor move
    remove removed removes set update updated updates use used uses using wip
"""
EMPTY_WORDS = frozenset(_EMPTY.split())
"""They tell a reader nothing of what a pull request is about."""

_EPOCH = date(1970, 1, 1).toordinal()
_MOST_CLUES = 30
_WORD = re.compile(r"\b[a-z][a-z0-9_]{2,}")
_FILE_STEM = re.compile(r"(?<![\w-])([\w-]++)\.[a-z]{1,5}\b")


class Description(NamedTuple):
    """What an opening's text names. Between two copies, the larger wins."""

    length: int = 0
    file_stems: tuple[str, ...] = ()
    links: tuple[int, ...] = ()
    was_dropped: bool = False


class Subject(NamedTuple):
    """What a pull request is about."""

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
    """None for a bot or a deleted account."""
    subject: Subject
    opens: bool
    reviews: bool
    """Whether it is this person's first review comment or verdict here."""
    file_stem: str | None
    """Of a file on which this person comments for the first time here."""


def last_second(day: int) -> int:
    """Of the day with this ordinal."""
    return (day - _EPOCH + 1) * SECONDS_A_DAY - 1


def time_of(fact: Fact) -> int:
    return fact.time if fact.time != NO_TIME else last_second(fact.day)


def descriptions_in(events: Iterable[bytes]) -> dict[str, Description]:
    """Of the openings among one pull request's events, by the name of their fact."""
    found: dict[str, Description] = {}
    for opening in (decode_event(value) for value in events if b'"opened"' in value):
        if opening.kind == "opened":
            text = f"{opening.title or ''}\n{opening.text or ''}".lower()
            links = re.findall(
                rf"(?:(?<![\w/&])#|{re.escape(opening.repo)}(?:/pull/|#))([0-9]{{1,9}})\b", text
            )
            numbers = tuple(sorted(set(map(int, links)) - {opening.number}, reverse=True)[:_MOST_CLUES])
            was_dropped = bool(opening.reading and not opening.text)
            description = Description(len(text), _first(_FILE_STEM.findall(text)), numbers, was_dropped)
            name = opening.id.removeprefix(opening.key)
            found[name] = max(found.get(name, description), description)
    return found


def lives_of(latest: PullRequestState) -> list[PullRequestState]:
    """Each pull request that had this number by its day, earliest first. Nearly always there is one."""
    lives = [latest]
    while lives[0].number_reused:
        earlier = lives[0].all_events[: -len(lives[0].events)]
        lives.insert(0, PullRequestState(latest.key, earlier, latest.day, latest.rules))
    return lives


def acts_of(life: PullRequestState, descriptions: Mapping[str, Description]) -> Iterator[Act]:
    """Undated events have no place in a replay. A removal comes later, so it hides nothing here."""
    number, is_person = number_of(life.key), life.rules.is_person
    subject: Subject | None = None
    reviewers: set[str] = set()
    commented: set[tuple[str, str]] = set()
    for position, fact in enumerate(sorted((one for one in life.events if one.day), key=time_of)):
        opens = fact is life.opening
        if subject is None or opens:
            subject = subject_of(fact.title, fact if opens else None, descriptions, life.rules)
        person = fact.actor if is_person(fact.actor) else None
        reviews = fact.kind in SPEECH and person not in (None, subject.author) and person not in reviewers
        if reviews:
            reviewers.add(fact.actor)
        stem = None
        if fact.path and fact.kind == "inline_comment" and (fact.actor, fact.path) not in commented:
            commented.add((fact.actor, fact.path))
            stem = fact.path.rpartition("/")[2].partition(".")[0].lower()
        if person or opens:
            yield Act(time_of(fact), number, position, person, subject, opens, reviews, stem)


def in_order(acts: Iterable[Act]) -> list[Act]:
    return sorted(acts, key=lambda act: act[:3])


def subject_of(
    title: str | None, opening: Fact | None, descriptions: Mapping[str, Description], rules: Rules
) -> Subject:
    description = descriptions.get(opening.name if opening else "", Description())
    stems = _first([*re.findall(r"\w+", (title or "").lower()), *description.file_stems])
    mentions = opening.mentions if opening and not rules.is_bot(opening.actor) else ()
    return Subject(opening.actor if opening else None, words_of(title), stems, description.links, mentions)


def words_of(title: str | None) -> tuple[str, ...]:
    return _first(_WORD.findall((title or "").lower()))


def _first(clues: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(clues))[:_MOST_CLUES]
