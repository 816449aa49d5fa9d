"""What waits for one person: their rows of the queue topic, best first."""

import re
from collections.abc import Collection, Iterator
from datetime import date, datetime
from difflib import get_close_matches

from pydantic import BaseModel, Field

from revtide.advice.matching import suggested_to
from revtide.advice.ranking import read_standing, score_of
from revtide.advice.scope import Command, bare, doubt_about, mergers_in, where
from revtide.model.keys import key_of
from revtide.model.queue import QueueRow, Reason
from revtide.model.rows import Needs, PullRequest
from revtide.model.selection import Scope
from revtide.questions.lists import present_key
from revtide.questions.people import people
from revtide.stages.queue_turns import FADING_DAYS
from revtide.store import Query, Store
from revtide.support.errors import RevtideError
from revtide.support.text import counted, listed

TOPICS = ("queue", "pull-requests", "repositories", "reviewers")


class Waiting(BaseModel):
    repo: str
    number: int
    reason: Reason = Field(description="The first that fits.")
    why: str = Field(description="The reason as a phrase for people.")
    title: str | None
    url: str
    author: str | None
    needs: Needs | None
    rounds: int
    since: date | None = Field(description="The day on which it became theirs.")
    waiting_days: int | None

    @property
    def key(self) -> str:
        return key_of(self.repo, self.number)


class InboxItem(Waiting):
    """A row of the queue topic, which describes the fields that they share."""

    login: str
    by: str | None
    at: datetime | None
    turn: str
    link: str
    endorsements: int | None
    usual_endorsements: int | None
    dormant: bool
    older: bool = Field(description="It has stalled, or has been theirs for long. Such items come last.")


class Inbox(BaseModel):
    login: str
    as_of: date | None
    is_known: bool = Field(description="False if no row names this login, which is then likely a mistake.")
    nearest: list[str] = Field(description="For a login that is not known, those most like it.")
    doubt: str | None = Field(description="Why an empty queue is no all-clear, as a sentence.")
    items: list[InboxItem] = Field(description="What the person is most likely to take up comes first.")
    older: int = Field(description="How many of the items are `older`.")
    left_out: int = Field(description="Items of another reason or an earlier day than was asked for.")
    dormant: list[InboxItem] = Field(description="What would be an item, had it not gone silent.")
    unsure: list[Waiting] = Field(
        description="Recent questions on pull requests that no event shows to be open or closed."
    )

    def heading(self, scope: Scope | None = None) -> str:
        waiting = counted(len(self.items), "pull request waits", "pull requests wait")
        return f"{waiting} for {self.login}{where(scope)}"

    def notes(self, scope: Scope, command: Command = bare) -> Iterator[str]:
        """Sentences on what the items leave out."""
        if self.left_out:
            yield f"{counted(self.left_out, 'more is', 'more are')} left out by day or by reason."
        if self.dormant:
            dormant = counted(len(self.dormant), "dormant pull request is", "dormant pull requests are")
            yield f"{dormant} left out: `{command(f'inbox {self.login} --dormant{scope.flags}')}`"
        if keys := listed([item.key for item in self.unsure]):
            yield f"You were also asked on {keys}, which no event shows to be open or closed."


def inbox_of(
    store: Store,
    typed_login: str,
    scope: Scope,
    *,
    since: str | None = None,
    reasons: Collection[Reason] = (),
) -> Inbox:
    """With ``since``, which is a day or a window such as ``7d``, only what became theirs from then on."""
    if not (login := present_key(typed_login, store.rules)):  # As from a variable that is not set.
        raise RevtideError("the login is empty")
    scope, today = scope.renamed(store.rules.renamed_repos), store.as_of or date.min
    first_day = None if since is None else _first_day(since, today)
    every = _ranked(store, _entries(store, login, scope, today), today)
    wanted = [
        item
        for item in every
        if (not reasons or item.reason in reasons)
        and (not first_day or (item.since or date.min) >= first_day)
    ]
    items = [item for item in wanted if not item.dormant]
    is_known = bool(every) or _is_named(store, login, Scope())
    others = () if is_known else people(store, ())
    nearest = get_close_matches(login, [one.login for one in others if not one.is_bot])
    return Inbox(
        login=login,
        as_of=store.as_of,
        is_known=is_known,
        nearest=nearest,
        doubt=doubt_about(store, scope) or (None if every else _doubt(store, login, scope, nearest)),
        items=items,
        older=sum(item.older for item in items),
        left_out=sum(not item.dormant for item in every) - len(items),
        dormant=[item for item in wanted if item.dormant],
        unsure=list(_unsure(store, login, scope, today)),
    )


def _first_day(since: str, today: date) -> date:
    if window := re.fullmatch(r"([1-9][0-9]{0,4})d", since := since.strip().lower()):
        return date.fromordinal(max(today.toordinal() - int(window[1]) + 1, 1))
    try:
        return date.fromisoformat(since)
    except ValueError:
        problem = f"since: {since!r} is neither a day, as in 2024-06-24, nor days, as in 7d"
        raise RevtideError(problem) from None


def _entries(store: Store, login: str, scope: Scope, today: date) -> dict[str, QueueRow]:
    """By the pull request's key."""
    rows = store.select("queue", Query(scope, where={"login": login}))
    entries = [
        *suggested_to(login, store, scope, today),
        *(QueueRow.model_validate_json(row) for _, row in rows),
    ]
    return {key_of(entry.repo, entry.number): entry for entry in entries}


def _ranked(store: Store, entries: dict[str, QueueRow], today: date) -> list[InboxItem]:
    mergers, scored = mergers_in(store, {entry.repo for entry in entries.values()}), []
    for key, value in store.select("pull-requests", Query(keys=list(entries), where={"state": "open"})):
        entry, standing = entries[key], read_standing(value)
        waiting_days = (today - entry.since).days if entry.since else None
        older = (standing.idle_days or 0) > store.rules.stalled_days or (
            (waiting_days or 0) > FADING_DAYS and entry.reason not in ("merge", "suggested")
        )
        item = InboxItem(
            **vars(entry),
            needs=standing.needs,
            rounds=standing.rounds,
            waiting_days=waiting_days,
            older=older,
        )
        score = score_of(entry, standing, mergers.get(entry.repo, {}), today)
        scored.append(((older, -score, entry.repo, -entry.number), item))
    return [item for _, item in sorted(scored, key=lambda pair: pair[0])]


def _unsure(store: Store, login: str, scope: Scope, today: date) -> Iterator[Waiting]:
    """They are no rows of the topic, since most such pull requests have long been merged."""
    for row in store.models(PullRequest, Query(scope, where={"asked": login, "state": "unknown"})):
        day = row.asked_on.get(login)
        if not day or (today - day).days <= FADING_DAYS:
            fields = row.model_dump(include={"repo", "number", "title", "url", "author", "needs", "rounds"})
            waiting_days = (today - day).days if day else None
            yield Waiting(
                **fields, reason="asked", why="you were asked", since=day, waiting_days=waiting_days
            )


def _is_named(store: Store, login: str, scope: Scope) -> bool:
    fields = ("author", "reviewed_by", "ended_by", "asked", "requested")
    return any(
        store.values("pull-requests", ["key"], Query(scope, where={name: login}, limit=1)) for name in fields
    )


def _doubt(store: Store, login: str, scope: Scope, nearest: list[str]) -> str | None:
    if store.rules.is_bot(login):
        return f"{login} is counted as a bot. If it is a person, add it to the rule `people`."
    if not store.rules.is_person(login):
        return f"{login} stands for every deleted account, so nothing waits for it."
    if _is_named(store, login, scope):
        return None
    hint = f" Did you mean {listed(nearest, 'or')}?" if nearest else ""
    if not (hint or _is_named(store, login, Scope())):
        hint = " Give a GitHub login, not a name or an address."
    return f"There is nobody called {login!r}{where(scope)} up to {store.as_of}.{hint}"
