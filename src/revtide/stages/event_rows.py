"""A thread's events as flat rows, for the export and the SQL view. docs/reports.md defines each column."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.timelines import Timeline

EVENT_COLUMNS: list[tuple[str, type]] = [
    ("id", str), ("kind", str), ("repo", str), ("number", int), ("target", str), ("position", int),
    ("actor", str), ("is_bot", bool), ("author", str), ("role", str), ("hidden", bool), ("time", datetime),
    ("day", date), ("title", str), ("title_cut", bool), ("url", str), ("path", str), ("text", str),
    ("list", str), ("message_id", str), ("format", str), ("life", int), ("reviewer", str),
    ("witnesses", list),
]  # fmt: skip


def event_rows(timeline: Timeline, state: PullRequestState) -> Iterator[tuple[Any, ...]]:
    """What had happened by the day of that state of the timeline's, in order."""
    lives, life, is_bot = _lives(state), 1, state.rules.is_bot
    new_openings = {one.opening.name for one in lives[1:] if one.opening}
    happenings = (one for one in timeline.happenings(state) if one.fact.kind != "status")
    for position, happening in enumerate(happenings, 1):
        event, fact, role, hidden = happening
        life += fact.name in new_openings
        told = event.provenance
        yield (
            event.id, event.kind, event.repo, event.number, event.target, position,
            fact.actor, is_bot(fact.actor), lives[life - 1].author, role, hidden, event.time,
            event.day, event.title, event.title_cut, event.url, event.path, event.text,
            told and told.list, told and told.message_id, told and told.format, life, fact.reviewer,
            happening.witnesses,
        )  # fmt: skip


def _lives(pull_request: PullRequestState) -> list[PullRequestState]:
    """Each pull request that has had this number, earliest first."""
    lives = [pull_request]
    while lives[0].number_reused and (opening := lives[0].opening):
        lives.insert(0, pull_request.as_it_stood(opening.day - 1))
    return lives
