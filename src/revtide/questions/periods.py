"""A figure of some days, and the pull requests or people behind it, each with what it adds."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Literal, NamedTuple

import msgspec

from revtide.model.selection import Scope
from revtide.stages.activity import Activity, Sums, activity_of, count
from revtide.stages.days import UNDATED
from revtide.stages.facts import seconds_between
from revtide.stages.periods import periods_of
from revtide.stages.pull_request_state import PullRequestState
from revtide.store import Query, Store
from revtide.support.errors import RevtideError

Figure = Literal[
    "opened", "merged", "closed", "backlog", "backlog_at_start", "review_comments", "author_replies",
    "first_response", "merge_time", "merges", "response", "file",
]  # fmt: skip
TIMES = ("first_response", "merge_time", "response")
"""Their amounts are seconds, and make a median. Those of the other figures add up."""
PERSONAL = ("review_comments", "author_replies", "merges", "response", "file")
"""The figures in which one person has a part of their own."""
TOPIC = "pull-requests"

_IN_A_ROW: dict[Figure | None, str] = {
    None: "nullif(author NOT NULL OR closed_day NOT NULL OR review_comments + author_replies > 0, 0)",
    "opened": "nullif(author NOT NULL, 0)",
    "merged": "nullif(state = 'merged', 0)",
    "closed": "nullif(state = 'closed', 0)",
    "backlog": "nullif(state = 'open', 0)",
    "review_comments": "nullif(review_comments, 0)",
    "author_replies": "nullif(author_replies, 0)",
    "first_response": "first_response_seconds",
    "merge_time": "iif(state = 'merged' AND closed_at >= opened_at,"
    " strftime('%s', closed_at) - strftime('%s', opened_at), NULL)",
    "merges": "nullif(state = 'merged' AND ended_by IS NOT author, 0)",
}
"""Where the days hold all of a pull request's events, its row already says what it adds, or null."""


class _Reviewed(msgspec.Struct, gc=False):
    reviewers: dict[str, int]


_reviewers_in = msgspec.json.Decoder(_Reviewed).decode


class Days(NamedTuple):
    """The first and the last, as ordinals. Only all time holds undated events."""

    first: int = UNDATED
    last: int = date.max.toordinal()

    def hold(self, day: int) -> bool:
        return self.first <= day <= self.last

    def meet(self, first: int, last: int) -> bool:
        return max(first, self.first) <= min(last, self.last)

    def until(self, as_of: date | None) -> "Days":
        return Days(self.first, min(self.last, as_of.toordinal() if as_of else -1))

    def before(self, times: int = 1) -> "Days":
        """As many days, that many times their length earlier."""
        shift = times * (self.last - self.first + 1)
        return Days(self.first - shift, self.last - shift)


def days_of(period: str) -> Days:
    """Of a month, an ISO week or two days."""
    with suppress(ValueError, OverflowError):
        if match := re.fullmatch(r"[0-9]{4}-(W?)[0-9]{2}", period.upper()):
            day = date.fromisoformat(match[0] + ("-1" if match[1] else "-01"))
            found = periods_of(day.toordinal())[bool(match[1])]
            return Days(found.first, found.last)
        first, last = map(date.fromisoformat, period.split(".."))
        if first <= last:
            return Days(first.toordinal(), last.toordinal())
    raise RevtideError(f"write {period!r} as in 2024-06, 2024-W23 or 2024-06-01..2024-06-30")


def last_days(as_of: date, days: int) -> Days:
    return Days(as_of.toordinal() - days + 1, as_of.toordinal())


def states_of(store: Store, which: Scope | Iterable[str], day: int) -> Iterator[PullRequestState]:
    for key, facts in store.facts(which):
        yield PullRequestState(key, facts, day, store.rules)


def active_in(store: Store, scope: Scope, days: Days) -> list[str]:
    """The keys of the pull requests that can have had an event in these days."""
    return [key for key, first, last in store.spans(scope) if days.meet(first, last)]


def activity_by(state: PullRequestState, login: str | None) -> Activity:
    """With only this person's comments, if one is named."""
    return activity_of(state, [login] if login else state.speakers, milestones=True)


def response_seconds(state: PullRequestState, login: str, days: Days) -> int | None:
    """How long this reviewer took to their first comment, if they wrote it in these days."""
    speaker = state.speakers.get(login)
    first = speaker.first_comment if speaker and speaker.role != "author_reply" else None
    return seconds_between(state.opening, first) if first and days.hold(first.day) else None


class Behind(NamedTuple):
    """A figure of some days, as they stood on the last of them. No figure is any but the backlogs."""

    figure: Figure | None
    days: Days
    login: str | None = None
    """Only this person's part of it: their comments, merges or responses."""
    path: str | None = None
    """For ``file``."""

    def pull_requests(self, store: Store, scope: Scope) -> dict[str, int]:
        """By key: comments, seconds, or else 1. Only those that reach beyond the days are read again."""
        days = self.days.until(store.as_of)
        since = UNDATED if self.figure in ("backlog", "backlog_at_start") else days.first
        is_today = not store.as_of or days.last == store.as_of.toordinal()
        is_whole = {
            key: first >= since and (is_today or last <= days.last)
            for key, first, last in store.spans(scope)
            if last >= since and first <= days.last >= days.first
        }
        keys = set(is_whole)
        if self.login and self.figure in PERSONAL:
            keys &= {key for key, first, last in store.acted_on(self.login, scope) if days.meet(first, last)}
        if self.figure == "file":
            keys &= {key for (key,) in store.values(TOPIC, ["key"], Query(scope, where={"files": self.path}))}
        has_shortcut = self.figure in _IN_A_ROW and (self.figure or not self.login)
        whole = {key for key in keys if is_whole[key]} if has_shortcut else set()
        found = dict(self._in_rows(store, whole)) if whole else {}
        found |= {
            state.key: self._in_state(state, days) for state in states_of(store, keys - whole, days.last)
        }
        return {key: amount for key, amount in found.items() if amount is not None}

    def _in_rows(self, store: Store, keys: set[str]) -> Iterator[tuple[str, int | None]]:
        if self.login and self.figure == "review_comments":
            for key, value in store.select(TOPIC, Query(keys=keys)):
                yield key, _reviewers_in(value).reviewers.get(self.login)
            return
        whose = "author" if self.figure == "author_replies" else "ended_by"
        theirs = {whose: self.login} if self.login and self.figure in PERSONAL else {}
        columns = ["key", _IN_A_ROW[self.figure], "ended_by"]
        for key, amount, ender in store.values(TOPIC, columns, Query(keys=keys, where=theirs)):
            if amount is not None and (self.figure != "merges" or store.rules.is_person(ender)):
                yield key, amount

    def _in_state(self, state: PullRequestState, days: Days) -> int | None:
        login, opening, ending = self.login, state.opening, state.ending
        match self.figure:
            case "backlog":
                return 1 if state.state == "open" else None
            case "backlog_at_start":
                was_open = opening and opening.day < days.first and (not ending or days.hold(ending.day))
                return 1 if was_open else None
            case "response":
                return response_seconds(state, login or "", days)
            case "file":
                on_it = (fact for fact in state.events if fact.path == self.path and days.hold(fact.day))
                counted = (
                    fact for fact in on_it if fact.kind == "inline_comment" and not state.is_hidden(fact)
                )
                return (
                    sum(one.actor == login if login else not state.rules.is_bot(one.actor) for one in counted)
                    or None
                )
        sums = Sums()
        count(activity_by(state, login), 1, lambda day: (sums,) if day and days.hold(day) else ())
        amounts: dict[str | None, int | None] = {
            **sums.counts,
            "review_comments": sums.review_comments or None,
            "first_response": min(sums.response_times, default=None),
            "merge_time": min(sums.merge_times, default=None),
            "merges": (sums.mergers.get(login) if login else len(sums.mergers)) or None,
            None: 1 if sums else None,
        }
        return amounts.get(self.figure)


def reviewers_in(store: Store, scope: Scope, days: Days, *, only_new: bool = False) -> dict[str, int]:
    """Each person's review comments in these days. The new ones had written none before."""
    days, sums = days.until(store.as_of), Sums()
    for state in states_of(store, active_in(store, scope, days), days.last):
        count(
            activity_of(state, state.speakers, milestones=False),
            1,
            lambda day: (sums,) if days.hold(day) else (),
        )

    def reviewed_before(login: str) -> bool:
        earlier = (key for key, first, _ in store.acted_on(login, scope) if first < days.first)
        return any(
            min(activity_by(state, login).reviews.get(login, ()), default=days.first) < days.first
            for key in earlier
            for state in states_of(store, [key], days.last)
        )

    return {
        login: comments
        for login, comments in sums.reviews.items()
        if not (only_new and reviewed_before(login))
    }
