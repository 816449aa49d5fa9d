"""Whose turn an open pull request is, and which event made it so. docs/metrics.md defines each reason."""

from collections.abc import Iterator
from itertools import dropwhile, islice

import msgspec

from revtide.model.keys import key_of, number_of
from revtide.model.kinds import ACTS, SPEECH
from revtide.model.queue import Reason
from revtide.stages.days import UNDATED
from revtide.stages.facts import Fact
from revtide.stages.pull_request_state import PullRequestState

LATEST_ACTS = 200
"""Earlier ones make nobody's turn, so that a long thread costs no more than a short one."""
MOST_REQUESTED = 100
FADING_DAYS = 30
"""How long a question stands."""


class Turn(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A stored format."""

    reason: Reason
    why: str
    event: str
    by: str | None
    day: int
    time: int
    until: int
    """The last day on which it holds, or 0 if it does not fade."""


def turn_from(pull_request: PullRequestState, reason: Reason, cause: Fact, why: str = "") -> Turn:
    """The event keeps the id under which it was stored, so that a rename is nobody's new turn."""
    stored_key = key_of(cause.stored_repo or pull_request.repo, number_of(pull_request.key))
    by = cause.actor if cause.kind in ACTS else None
    until = cause.day + FADING_DAYS if reason == "asked" and cause.day else 0
    return Turn(
        reason, why.format(by or "somebody"), stored_key + cause.name, by, cause.day, cause.time, until
    )


def latest_acts(pull_request: PullRequestState) -> list[Fact]:
    """Those that no bot made, in order."""
    is_bot, is_hidden = pull_request.rules.is_bot, pull_request.is_hidden
    acts = (
        fact
        for fact in reversed(pull_request.events)
        if fact.kind in ACTS and not is_bot(fact.actor) and not is_hidden(fact)
    )
    return list(islice(acts, LATEST_ACTS))[::-1]


def turns_of(pull_request: PullRequestState, acts: list[Fact]) -> dict[str, list[Turn]]:
    """Each person's, in the order of the reasons. Only a repository can tell whose turn a merge is."""
    turns: dict[str, list[Turn]] = {}
    for login, reason, cause, why in _reasons(pull_request, acts):
        if pull_request.rules.is_person(login):
            turns.setdefault(login, []).append(turn_from(pull_request, reason, cause, why))
    return turns


def _reasons(pull_request: PullRequestState, acts: list[Fact]) -> Iterator[tuple[str, Reason, Fact, str]]:
    author, is_draft = pull_request.author, pull_request.draft
    for login, question in _open_questions(acts, pull_request.day - FADING_DAYS).items():
        yield login, "asked", question, "{} asked you"
    if not is_draft:
        for login, request in sorted((pull_request.requested or {}).items())[:MOST_REQUESTED]:
            yield login, "requested", request, "{} requested your review"
        for login, (answer, why) in _replies(pull_request, acts).items():
            yield login, "replied", answer, why
    if author and pull_request.needs == "author" and (cause := _first_unanswered(pull_request, acts)):
        why = "it is your draft" if cause.actor == author else "it is yours, and you have not answered {}"
        yield author, "yours", cause, why
    if not (is_draft or pull_request.dormant):
        for login, news in _news(pull_request, acts):
            deed = "endorsed it" if _endorses(news) else "pushed" if news.kind == "pushed" else "added to it"
            yield login, "followed", news, f"you took part, and {{}} has since {deed}"


def _open_questions(acts: list[Fact], first_day: int) -> dict[str, Fact]:
    """Another answers one if they were asked too, name who asked, or are next to state something there."""
    asked: dict[str, Fact] = {}
    passed_over: set[Fact] = set()
    for act in dropwhile(lambda one: not one.asks or UNDATED < one.day < first_day, acts):
        asked.pop(act.actor, None)
        if asked and act.kind in SPEECH:
            states = act.text_length and act.tone in ("plain", "objects") and not act.reports_change
            for question in {
                one for one in asked.values() if one.path == act.path and one.actor != act.actor
            }:
                is_involved = act.actor in question.asks or question.actor in act.mentions
                if is_involved or (states and question not in passed_over):
                    asked = {login: one for login, one in asked.items() if one is not question}
                passed_over.add(question)
        if act.asks:
            asked.update((login, act) for login in act.asks if login != act.actor)
    return asked


def _replies(pull_request: PullRequestState, acts: list[Fact]) -> dict[str, tuple[Fact, str]]:
    """An answer on a file goes to those who commented there, and any other to those it names, or to all."""
    replies: dict[str, tuple[Fact, str]] = {}
    outstanding: dict[str, set[str | None]] = {}
    endorsers: list[str] = []
    for act in acts:
        if _is_by_author(pull_request, act):
            if (outstanding or endorsers) and pull_request.passes_turn(act):
                is_change = act.reports_change or act.kind == "pushed"
                is_to_all = not act.path and (is_change or not act.mentions)
                for login, paths in list(outstanding.items()):
                    if is_to_all or login in act.mentions or (act.path and act.path in paths):
                        del outstanding[login]
                        replies.setdefault(login, (act, "{} answered your review"))
                while is_change and endorsers:
                    replies.setdefault(endorsers.pop(), (act, "{} changed it after you endorsed it"))
        elif act.name in pull_request.turns.passes:
            outstanding.setdefault(act.actor, set()).add(act.path)
        elif _endorses(act):
            outstanding.pop(act.actor, None)
            endorsers.append(act.actor)
        replies.pop(act.actor, None)
    return replies


def _first_unanswered(pull_request: PullRequestState, acts: list[Fact]) -> Fact | None:
    turns = pull_request.turns
    waiting = (act for act in acts if act.name in turns.passes and not (turns.answer and act < turns.answer))
    return next(waiting, turns.unanswered or pull_request.opening)


def _news(pull_request: PullRequestState, acts: list[Fact]) -> Iterator[tuple[str, Fact]]:
    """For each person with a real part, the first thing of substance since their own last act."""
    followers, following, news = {pull_request.author}, dict[str, Fact | None](), None
    for act in reversed(acts):
        following.setdefault(act.actor, news)
        if _endorses(act) or pull_request.passes_turn(act):
            followers.add(act.actor)
            if _endorses(act) or act.tone != "remark":
                news = act
    return ((login, first) for login, first in following.items() if first and login in followers)


def _is_by_author(pull_request: PullRequestState, act: Fact) -> bool:
    """Whoever marks it ready speaks for the author."""
    return act.actor == pull_request.author or act.kind == "ready_for_review"


def _endorses(fact: Fact) -> bool:
    return fact.kind == "approved" or fact.tone == "endorses"
