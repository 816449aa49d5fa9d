"""What to do next: a person's inbox, a project's attention list, and whom to ask."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import Field

from revtide.advice.attention import Attention, attention_of
from revtide.advice.inbox import Inbox, inbox_of, main_login, to_suggest
from revtide.advice.suggestions import Suggester, Suggestion
from revtide.model.keys import repo_of
from revtide.model.rows import Alert, PullRequest, Repository
from revtide.model.selection import Scope
from revtide.store import Query, Store
from revtide.web.api.parameters import NOT_FOUND, WITH_EVENTS, InScope, Page, Paging, Stored, find, key_of
from revtide.web.api.warnings import WarningRoute

router = APIRouter(tags=["advice"], route_class=WarningRoute)


class AttentionPage(Attention):
    next: str | None = Field(description="The path and query of the next page of items; null on the last.")
    total: int = Field(description="Items on all pages.")


class PersonalInbox(Inbox):
    is_known: bool = Field(description="False if no row names this login, which is then likely a mistake.")


@router.get("/attention")
def get_attention(store: Stored, scope: InScope, paging: Paging) -> AttentionPage:
    """One item for each pull request with an alert. What can still be saved comes first."""
    found = attention_of(
        store.models(Alert, Query(scope)),
        list(store.models(PullRequest, Query(scope, where={"state": "open"}))),
        list(store.models(Repository, Query(scope))),
    )
    items, total = found.items[paging.offset : paging.end], len(found.items)
    return AttentionPage(**dict(found) | {"items": items}, total=total, next=paging.next(paging.end < total))


@router.get("/inbox/{login}", dependencies=WITH_EVENTS)
def get_inbox(store: Stored, scope: InScope, login: Annotated[str, Path(max_length=100)]) -> PersonalInbox:
    """What waits for this person, each pull request once, the most pressing first."""
    login = main_login(login, store.rules)
    matters = Query(scope, sql="state IN ('open', 'unknown') OR ended_by = ?", parameters=[login])
    rows, acted = list(store.models(PullRequest, matters)), {repo_of(one[0]) for one in store.acted_on(login)}
    suggester = _suggester(store, {row.repo for row in rows if to_suggest(login, row)} & acted)
    inbox = inbox_of(
        login, rows, list(store.models(Repository, Query(scope))), store.rules, suggester.is_match
    )
    is_known = acted or store.count("pull-requests", Query(where={"asked": login}))
    return PersonalInbox(**dict(inbox), is_known=bool(is_known))


@router.get(
    "/pull-requests/{key:path}/suggestions",
    response_model=Page[Suggestion],
    responses=NOT_FOUND,
    dependencies=WITH_EVENTS,
)
def list_suggestions(store: Stored, paging: Paging, key: str) -> Response:
    """Whom to ask for a review, best first, as at the pull request's opening."""
    find(store, "pull-requests", key)
    key = key_of(key) or ""
    return paging.page_of(_suggester(store, [repo_of(key)]).suggest(key) or [])


def _suggester(store: Store, repos: Iterable[str]) -> Suggester:
    suggester = Suggester(store.rules)
    for repo in repos:
        suggester.add(value for _, values in store.events(Scope(repo)) for value in values)
    return suggester
