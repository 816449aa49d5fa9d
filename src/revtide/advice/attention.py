"""What needs attention in a project. docs/metrics.md defines it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from revtide.advice.scope import Command, bare, doubt_about, mergers_in, where
from revtide.model.events import GHOST
from revtide.model.keys import key_of
from revtide.model.rows import Alert, Needs, PullRequest, Rule
from revtide.model.selection import Scope, Selection
from revtide.stages.alerts import overload
from revtide.store import Query, Store
from revtide.support.text import counted, listed

TOPICS = ("pull-requests", "repositories", "alerts")
MAX_PEOPLE = 3
NEEDS_IN_WORDS: dict[Needs, str] = {
    "first_review": "a first review",
    "author": "an answer",
    "review": "another look",
    "merge": "a merge",
}
Order = Literal["newest", "wait"]


class AttentionItem(BaseModel):
    repo: str
    number: int
    title: str | None
    url: str
    author: str | None
    rules: list[Rule] = Field(description="Those of its alerts.")
    needs: Needs
    needed_from: list[str] = Field(description="Up to three logins; empty if it could be anyone.")
    why: str = Field(description="What it needs and from whom, as a phrase for people.")
    since: date | None = Field(description="The day on which its wait began.")
    waiting_days: int | None

    @property
    def key(self) -> str:
        return key_of(self.repo, self.number)


class Attention(BaseModel):
    as_of: date | None
    doubt: str | None = Field(description="Why an empty list is no all-clear, as a sentence.")
    items: list[AttentionItem] = Field(description="By default, what can still be saved comes first.")
    left_out: int = Field(description="Items that need something other than what was asked for.")
    overloaded: list[Alert] = Field(description="The alerts about people; who has most awaiting comes first.")
    dormant: int = Field(description="Open pull requests that are too long silent to raise an alert.")
    backlog_is_lower_bound: bool = Field(description="The events begin after some pull requests did.")

    def heading(self, scope: Scope | None = None) -> str:
        return (
            f"{counted(len(self.items), 'pull request needs', 'pull requests need')} attention{where(scope)}"
        )

    def notes(self, most_people: int, scope: Scope, command: Command = bare) -> Iterator[str]:
        """Sentences on what the items leave out, so that an empty list is never a false all-clear."""
        if self.left_out:
            yield f"{counted(self.left_out, 'more needs', 'more need')} something else."
        yield from (alert.message for alert in self.overloaded[:most_people])
        if others := len(self.overloaded[most_people:]):
            yield f"{counted(others, 'more person is', 'more people are')} overloaded."
        if self.dormant:
            dormant = counted(self.dormant, "dormant pull request is", "dormant pull requests are")
            yield f"{dormant} left out: `{command(f'show pull-requests --dormant{scope.flags}')}`"
        if self.backlog_is_lower_bound:
            yield "Pull requests that were opened before the events begin are missing."


def attention_of(
    store: Store,
    scope: Scope,
    *,
    needs: Collection[Needs] = (),
    sort: Order = "newest",
    key: str | None = None,
) -> Attention:
    """``key`` chooses among the alerts, as people type one."""
    scope, chosen = scope.renamed(store.rules.renamed_repos), Selection(key=key)

    alerts = defaultdict(list)
    for alert in store.models(Alert, Query(scope, sql="rule != 'overloaded'")):
        if chosen.has_key(alert.key):
            alerts[alert.subject].append(alert)
    rows = list(store.models(PullRequest, Query(keys=list(alerts))))
    mergers = mergers_in(store, {row.repo for row in rows if row.needs == "merge"})
    every = [
        _item(row, row.needs, alerts[row.key], list(mergers.get(row.repo, ()))) for row in rows if row.needs
    ]
    items = [item for item in every if not needs or item.needs in needs]
    sign = -1 if sort == "wait" else 1
    items.sort(
        key=lambda one: (one.since is None, sign * (one.waiting_days or 0), one.repo, -sign * one.number)
    )
    backlogs = store.values("repositories", ["dormant", "backlog_is_lower_bound"], Query(scope))
    return Attention(
        as_of=store.as_of,
        doubt=doubt_about(store, scope),
        items=items,
        left_out=len(every) - len(items),
        overloaded=[alert for alert in _overloaded(store, scope) if chosen.has_key(alert.key)],
        dormant=sum(dormant for dormant, _ in backlogs),
        backlog_is_lower_bound=any(is_lower_bound for _, is_lower_bound in backlogs),
    )


def _overloaded(store: Store, scope: Scope) -> list[Alert]:
    """The alerts about people, as they would be if there were no other repositories. The busiest first."""
    found = []
    for alert in store.models(Alert, Query(where={"rule": "overloaded"})):
        awaits = Query(scope, where={"waiting_on": "reviewer", "state": "open", "reviewed_by": alert.subject})
        waiting = store.values("pull-requests", ["repo", "dormant"], awaits)
        active = Counter(repo for repo, is_dormant in waiting if not is_dormant)
        dominated = list(filter(scope.covers, alert.dominates))
        if here := overload(alert.subject, active, len(waiting) - active.total(), dominated, store.rules):
            found.append((-len(waiting), here))
    return [alert for _, alert in sorted(found, key=lambda pair: pair[0])]


def _item(row: PullRequest, needs: Needs, alerts: list[Alert], mergers: list[str]) -> AttentionItem:
    asked = [login for login in row.asked if login != row.author]
    asked.sort(key=lambda login: row.asked_on.get(login) or date.min, reverse=True)
    called = [*(row.requested or ()), *asked]
    reviewers = sorted(row.reviewed_by, key=lambda login: -row.reviewers.get(login, 0))
    candidates = {
        "first_review": called,
        "author": [row.author] if row.author else [],
        "review": called + reviewers,
        "merge": mergers,
    }[needs]
    people = [login for login in dict.fromkeys(candidates) if login != GHOST][:MAX_PEOPLE]
    since = min((alert.since for alert in alerts if alert.since), default=None)
    return AttentionItem(
        **row.model_dump(include={"repo", "number", "title", "url", "author"}),
        rules=[alert.rule for alert in alerts],
        needs=needs,
        needed_from=people,
        why=f"needs {NEEDS_IN_WORDS[needs]}" + (f" from {listed(people, 'or')}" if people else ""),
        since=since,
        waiting_days=(row.as_of - since).days if since else None,
    )
