"""How often people took up the first items of their queues, beside their newest notifications."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from heapq import nlargest
from math import ceil
from operator import attrgetter

from pydantic import BaseModel

from revtide.advice.inbox import TOPICS, inbox_of
from revtide.model.kinds import ACTS, SPEECH
from revtide.model.selection import Scope
from revtide.questions.lists import present_key
from revtide.stages.facts import Fact
from revtide.stages.statistics import largest
from revtide.store import Query, Store
from revtide.support.progress import progress

FIRST = 5
WITHIN_DAYS = 7
MOST_MORNINGS = 50
PEOPLE = 10
ACTIVE_DAYS = 90
"""The people of a morning are those with the most acts in so many days before it."""

_TAKES_UP = SPEECH | {"pushed", "merged", "closed"}
_DAY = attrgetter("day")


class Morning(BaseModel):
    """One person's lists, as they stood at the end of one day."""

    day: date
    login: str
    queue: list[str]
    baseline: list[str]
    taken_up: int
    baseline_taken_up: int


def mornings(store: Store, scope: Scope, typed_login: str | None = None) -> Iterator[Morning]:
    """Of the most active people, or of one. Those with an empty baseline are left out."""
    rules, today = store.rules, (store.as_of or date.min).toordinal()
    scope, chosen = scope.renamed(rules.renamed_repos), present_key(typed_login, rules)
    acts = {
        one.key: [
            fact for fact in one.all_events if fact.day and fact.kind in ACTS and not rules.is_bot(fact.actor)
        ]
        for one in store.states(scope, today)
    }
    actors: dict[int, list[str]] = defaultdict(list)
    for fact in (fact for some in acts.values() for fact in some if rules.is_person(fact.actor)):
        actors[fact.day].append(fact.actor)
    days = _days(min(actors), max(actors)) if actors else []
    # A repository may have had another name then, and the scope may name only the later one.
    former = [old for old, new in rules.renamed_repos.items() if scope and scope.covers(new)]
    scope = Scope([*scope.patterns, *former])
    with progress("Replaying past days", len(days)) as done:
        for day, then in zip(days, store.on_days(map(date.fromordinal, days), TOPICS), strict=True):
            open_keys = then.column("pull-requests", "key", Query(scope, where={"state": "open"}))
            threads = {key: acts.get(key, []) for key in map(rules.renamed_id, open_keys)}
            past = {key: some[: bisect_right(some, day, key=_DAY)] for key, some in threads.items()}
            active = Counter(login for ago in range(ACTIVE_DAYS) for login in actors.get(day - ago, ()))
            for login in [chosen] if chosen else largest(active, PEOPLE):
                if baseline := _newest_notifications(login, past):
                    items = inbox_of(then, login, scope).items[: len(baseline)]
                    queue = [rules.renamed_id(item.key) for item in items]
                    yield Morning(
                        day=date.fromordinal(day),
                        login=login,
                        queue=queue,
                        baseline=baseline,
                        taken_up=sum(_takes_up(login, threads[key], day) for key in queue),
                        baseline_taken_up=sum(_takes_up(login, threads[key], day) for key in baseline),
                    )
            done(1)


def _days(first: int, last: int) -> list[int]:
    """Evenly spread, at least a week apart, and each with a whole week after it."""
    end = last - WITHIN_DAYS
    return sorted(range(end, first - 1, -max(WITHIN_DAYS, ceil((end - first + 1) / MOST_MORNINGS))))


def _newest_notifications(login: str, threads: dict[str, list[Fact]]) -> list[str]:
    theirs = [
        key
        for key, acts in threads.items()
        if any(act.actor == login for act in acts) and acts[-1].actor != login
    ]
    return nlargest(FIRST, theirs, key=lambda key: (threads[key][-1].day, threads[key][-1].time, key))


def _takes_up(login: str, acts: list[Fact], day: int) -> bool:
    return any(
        act.actor == login and act.kind in _TAKES_UP and day < act.day <= day + WITHIN_DAYS for act in acts
    )
