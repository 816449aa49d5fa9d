"""Whose turn an open pull request is, and which event made it so. docs/metrics.md defines each reason."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from revtide.model.keys import key_of, number_of
from revtide.model.kinds import ACTS, SPEECH
from revtide.model.queue import Reason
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


class Conversation:
    """Goes through people's latest acts, and keeps for each person what has happened since their own last."""

    def __init__(self, pull_request: PullRequestState) -> None:
        self._pull_request = pull_request
        self.last_acts: dict[str, Fact] = {}
        self._asked: dict[str, Fact] = {}
        self._passed_over: set[Fact] = set()
        """The questions after which somebody else has spoken in the same place, without answering."""
        self._outstanding: dict[str, set[str | None]] = {}
        """The reviewers whom the author has yet to answer, with the files that they commented on."""
        self._endorsers: set[str] = set()
        """Those whose endorsement the author's next change would make stale."""
        self._replied: dict[str, tuple[Fact, str]] = {}
        self._to_author: Fact | None = None
        self._followers: set[str] = set()
        """Those with a real part in it."""
        self._up_to_date: set[str] = set()
        self._news: dict[str, Fact] = {}
        """For the other followers, the first thing that anyone has said since their own last act."""
        acts = (
            fact
            for fact in reversed(pull_request.events)
            if fact.kind in ACTS
            and not pull_request.rules.is_bot(fact.actor)
            and not pull_request.is_hidden(fact)
        )
        for fact in reversed(list(islice(acts, LATEST_ACTS))):
            self._hear(fact)

    def turns(self) -> dict[str, list[Turn]]:
        """Each person's, in the order of the reasons."""
        turns: dict[str, list[Turn]] = {}
        for login, reason, cause, why in self._reasons():
            if self._pull_request.rules.is_person(login):
                turns.setdefault(login, []).append(turn_from(self._pull_request, reason, cause, why))
        return turns

    def _reasons(self) -> Iterator[tuple[str, Reason, Fact, str]]:
        pull_request, author = self._pull_request, self._pull_request.author
        for login, question in self._asked.items():
            yield login, "asked", question, "{} asked you"
        if not pull_request.draft:
            for login, request in sorted((pull_request.requested or {}).items())[:MOST_REQUESTED]:
                yield login, "requested", request, "{} requested your review"
            for login, (answer, why) in self._replied.items():
                yield login, "replied", answer, why
        cause = self._to_author or pull_request.turns.unanswered or pull_request.opening
        if author and cause and pull_request.needs == "author":
            why = "it is your draft" if cause.actor == author else "it is yours, and {} awaits your answer"
            yield author, "yours", cause, why
        if not (pull_request.draft or pull_request.dormant):
            for login, news in self._news.items():
                deed = (
                    "endorsed it" if _endorses(news) else "pushed" if news.kind == "pushed" else "added to it"
                )
                yield login, "followed", news, f"you took part, and {{}} has since {deed}"

    def _hear(self, fact: Fact) -> None:
        actor, pull_request = fact.actor, self._pull_request
        self.last_acts[actor] = fact
        for waiting in (self._asked, self._replied, self._news):
            waiting.pop(actor, None)
        passes_turn = pull_request.passes_turn(fact)
        endorses = _endorses(fact)
        if actor == pull_request.author or fact.kind == "ready_for_review":
            self._followers.add(actor)
            if passes_turn:
                self._hear_answer(fact)
                self._replied.pop(actor, None)
        elif passes_turn:
            self._followers.add(actor)
            self._outstanding.setdefault(actor, set()).add(fact.path)
            self._to_author = self._to_author or fact
        elif endorses:
            self._followers.add(actor)
            self._outstanding.pop(actor, None)
            self._endorsers.add(actor)
        if fact.kind in SPEECH and self._asked:
            self._settle_questions(fact)
        if endorses or (passes_turn and fact.tone != "remark"):
            self._news.update(dict.fromkeys(self._up_to_date - {actor}, fact))
            self._up_to_date.clear()
        if actor in self._followers:
            self._up_to_date.add(actor)
        self._asked.update((login, fact) for login in fact.asks if login != actor)

    def _hear_answer(self, answer: Fact) -> None:
        """On a file it answers those who commented there; elsewhere those whom it names, or else all."""
        self._to_author = None
        is_change = answer.reports_change or answer.kind == "pushed"
        is_to_all = not answer.path and (is_change or not answer.mentions)
        for login, paths in list(self._outstanding.items()):
            if is_to_all or login in answer.mentions or (answer.path and answer.path in paths):
                del self._outstanding[login]
                self._replied[login] = answer, "{} answered your review"
        while is_change and self._endorsers:
            self._replied.setdefault(self._endorsers.pop(), (answer, "{} changed it after you endorsed it"))

    def _settle_questions(self, speech: Fact) -> None:
        """Another answers one if they were asked too, name who asked, or are next to state something."""
        is_statement = (
            speech.text_length and speech.tone in ("plain", "objects") and not speech.reports_change
        )
        here = {one for one in self._asked.values() if one.path == speech.path and one.actor != speech.actor}
        answered = {
            question
            for question in here
            if speech.actor in question.asks
            or question.actor in speech.mentions
            or (is_statement and question not in self._passed_over)
        }
        self._passed_over |= here
        self._asked = {login: question for login, question in self._asked.items() if question not in answered}


def _endorses(fact: Fact) -> bool:
    return fact.kind == "approved" or fact.tone == "endorses"
