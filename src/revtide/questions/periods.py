"""A figure of some days, and the pull requests or people behind it, each with what it adds."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Literal, NamedTuple

from revtide.model.selection import Scope
from revtide.stages.activity import Activity, Sums, activity_of, count
from revtide.stages.days import UNDATED, periods_of
from revtide.stages.facts import seconds_between
from revtide.stages.history import standing_on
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

_IN_A_ROW: dict[Figure | None, tuple[str, str]] = {
    None: ("1", "coalesce(opened_day, closed_day) NOT NULL OR review_comments + author_replies > 0"),
    "opened": ("1", "opened_day NOT NULL"),
    "merged": ("1", "state = 'merged'"),
    "closed": ("1", "state = 'closed'"),
    "backlog": ("1", "state = 'open'"),
    "review_comments": ("review_comments", "review_comments > 0"),
    "author_replies": ("author_replies", "author_replies > 0"),
    "first_response": ("first_response_seconds", "first_response_seconds NOT NULL"),
    "merge_time": (
        "strftime('%s', closed_at) - strftime('%s', opened_at)",
        "state = 'merged' AND closed_at >= opened_at",
    ),
    "merges": ("1", "state = 'merged' AND ended_by IS NOT author"),
}
"""Where the days hold all of a pull request's events, its row already says what it adds, and whether.

That spares a long period the reading of every pull request: on Kafka, of all their facts.
"""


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


def active_in(store: Store, scope: Scope, days: Days) -> list[str]:
    """The keys of the pull requests that can have had an event in these days."""
    return [key for key, first, last in store.spans(scope) if days.meet(first, last)]


def activities_of(
    store: Store, keys: Iterable[str], day: int, login: str | None = None
) -> Iterator[tuple[str, Activity, bool]]:
    """Each key, its activity as it stood on that day, and whether it was open. Later days may be in it too.

    It is what the history stage was given, where the store has that. ``login`` narrows the comments.
    """
    authored = set(store.column(TOPIC, "key", Query(where={"author": login}))) if login else ()
    unknown = []
    for key in keys:
        if (part := store.contribution("history", key)) and (found := standing_on(part, day)):
            whole, was_open = found
            if login:
                reviews = {login: whole.reviews[login]} if login in whole.reviews else {}
                whole = Activity(whole.milestones, reviews, whole.replies if key in authored else {})
            yield key, whole, was_open
        else:
            unknown.append(key)
    for state in store.states(unknown, day):
        activity = activity_of(state, [login] if login else state.speakers, milestones=True)
        yield state.key, activity, state.state == "open"


def sums_of(store: Store, scope: Scope, days: Days) -> Sums:
    """As the days stood on the last of them."""
    days, sums = days.until(store.as_of), Sums()
    for _, activity, _ in activities_of(store, active_in(store, scope, days), days.last):
        count(activity, 1, lambda day: (sums,) if days.hold(day) else ())
    return sums


class Behind(NamedTuple):
    """A figure of some days. No figure stands for any but the backlogs."""

    figure: Figure | None
    days: Days
    login: str | None = None
    """Only this person's part of it: their comments, merges or responses."""
    path: str | None = None
    """For ``file``."""
    read_on: date | None = None
    """The day as of which the pull requests are read, if that is later than the last of the days."""

    def pull_requests(self, store: Store, scope: Scope) -> dict[str, int]:
        """What each one adds, by key: comments, seconds, or else 1."""
        days = self.days.until(store.as_of)
        if not store.as_of or days.first > days.last:
            return {}
        today, is_backlog = store.as_of.toordinal(), self.figure in ("backlog", "backlog_at_start")
        day = (
            days.last
            if is_backlog or not self.read_on
            else max(days.last, min(self.read_on.toordinal(), today))
        )
        since, until = UNDATED if is_backlog else days.first, days.last if days.last < today else Days().last
        spans = [one for one in store.spans(scope) if one[2] >= since and one[1] <= days.last]
        keys = self._narrowed({key for key, _, _ in spans}, store, scope, days)
        found: dict[str, int | None] = {}
        if self._is_told_by_a_row():
            whole = keys.intersection([key for key, first, last in spans if first >= since and last <= until])
            found = {key: amount for key, amount in self._in_rows(store, scope) if key in whole}
            keys -= whole
        if self.figure in ("response", "file"):
            found = {state.key: self._in_state(state, days) for state in store.states(keys, day)}
        else:
            for key, activity, was_open in activities_of(store, keys, day, self.login):
                found[key] = self._in_activity(activity, was_open, days)
        return {key: amount for key, amount in found.items() if amount is not None}

    def _narrowed(self, keys: set[str], store: Store, scope: Scope, days: Days) -> set[str]:
        if self.login and self.figure in PERSONAL:
            keys &= {key for key, first, last in store.acted_on(self.login, scope) if days.meet(first, last)}
        if self.figure == "file":
            keys &= set(store.column(TOPIC, "key", Query(scope, where={"files": self.path})))
        return keys

    def _is_told_by_a_row(self) -> bool:
        """A row does not tell an undated opening from none, nor all that one person did."""
        if self.figure is None:
            return not self.login
        return self.figure in _IN_A_ROW and (self.figure, self.days.first) != ("opened", UNDATED)

    def _in_rows(self, store: Store, scope: Scope) -> Iterable[tuple[str, int | None]]:
        if self.login and self.figure == "review_comments":
            rows = store.values(TOPIC, ["key", "reviewers"], Query(scope, where={"reviewers": self.login}))
            return ((key, json.loads(counts)[self.login]) for key, counts in rows)
        whose = "author" if self.figure == "author_replies" else "ended_by"
        theirs = {whose: self.login} if self.login and self.figure in PERSONAL else {}
        amount, condition = _IN_A_ROW[self.figure]
        rows = store.values(TOPIC, ["key", amount, "ended_by"], Query(scope, where=theirs, sql=condition))
        return ((key, n) for key, n, ender in rows if self.figure != "merges" or store.rules.is_person(ender))

    def _in_activity(self, activity: Activity, was_open: bool, days: Days) -> int | None:
        opened, ended = (one.opened_day, one.ended_day) if (one := activity.milestones) else (None, UNDATED)
        if self.figure == "backlog":
            return 1 if was_open else None
        if self.figure == "backlog_at_start":
            return (
                1 if opened is not None and opened < days.first and (was_open or days.hold(ended)) else None
            )
        if self.figure == "opened":
            return 1 if opened is not None and days.hold(opened) else None
        sums = Sums()
        count(activity, 1, lambda day: (sums,) if days.hold(day) else ())
        amounts: dict[str, int | None] = {
            **sums.counts,
            "review_comments": sums.review_comments or None,
            "first_response": min(sums.response_times, default=None),
            "merge_time": min(sums.merge_times, default=None),
            "merges": (sums.mergers.get(self.login) if self.login else len(sums.mergers)) or None,
        }
        return amounts.get(self.figure) if self.figure else 1 if sums else None

    def _in_state(self, state: PullRequestState, days: Days) -> int | None:
        if self.figure == "response":
            speaker = state.speakers.get(self.login or "")
            first = speaker.first_comment if speaker and speaker.role != "author_reply" else None
            return seconds_between(state.opening, first) if first and days.hold(first.day) else None
        on_file = (one for one in state.events if one.kind == "inline_comment" and one.path == self.path)
        actors = [one.actor for one in on_file if days.hold(one.day) and not state.is_hidden(one)]
        return (
            actors.count(self.login) if self.login else sum(not state.rules.is_bot(one) for one in actors)
        ) or None


def reviewers_in(store: Store, scope: Scope, days: Days, *, only_new: bool = False) -> dict[str, int]:
    """Each person's review comments in these days. The new ones had written none before."""
    found, last = sums_of(store, scope, days).reviews, days.until(store.as_of).last

    def reviewed_before(login: str) -> bool:
        earlier = (key for key, first, _ in store.acted_on(login, scope) if first < days.first)
        return any(
            min(activity.reviews.get(login, ()), default=days.first) < days.first
            for key in earlier
            for _, activity, _ in activities_of(store, [key], last)
        )

    return {login: comments for login, comments in found.items() if not (only_new and reviewed_before(login))}


def without_opening(store: Store, scope: Scope) -> list[str]:
    """The keys of the pull requests in the repositories' count of that name."""
    undated = store.column(TOPIC, "key", Query(scope, where={"opened_day": None}))
    found = activities_of(store, undated, Days().until(store.as_of).last)
    return [
        key for key, activity, _ in found if activity.milestones and activity.milestones.opened_day is None
    ]
