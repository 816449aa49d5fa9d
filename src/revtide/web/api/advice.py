"""What to do next: a person's inbox, a project's attention list, and whom to ask."""

from collections.abc import Sequence
from typing import Annotated, Any, get_args

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import Field

from revtide.advice.attention import Attention, Order, attention_of
from revtide.advice.inbox import Inbox, inbox_of
from revtide.advice.replay import Suggestion
from revtide.advice.suggestions import Suggester
from revtide.model.queue import Reason
from revtide.model.rows import Needs
from revtide.settings.advice import choices_in
from revtide.support.errors import RevtideError
from revtide.support.text import counted
from revtide.web.api.parameters import (
    NOT_FOUND,
    WITH_EVENTS,
    InScope,
    Page,
    Paging,
    Stored,
    find,
    one_of,
)
from revtide.web.api.warnings import WarningRoute

router = APIRouter(tags=["advice"], route_class=WarningRoute)
_suggester = Suggester()


class AttentionPage(Attention):
    next: str | None = Field(description="The path and query of the next page of items; null on the last.")
    total: int = Field(description="Items on all pages.")


@router.get("/attention")
def get_attention(
    store: Stored,
    scope: InScope,
    paging: Paging,
    needs: Annotated[
        list[str] | None, Query(description=f"Only these: {', '.join(get_args(Needs))}.")
    ] = None,
    sort: Annotated[Order, Query(description="`wait` puts the longest wait first.")] = "newest",
) -> AttentionPage:
    """One item for each pull request with an alert."""
    found = attention_of(store, scope, needs=_chosen("needs", needs, get_args(Needs)), sort=sort)
    items, total = found.items[paging.offset : paging.end], len(found.items)
    doubt = (
        f"This page is past the end: the list has {counted(total, 'item')}."
        if total and not items
        else found.doubt
    )
    page = dict(found) | {"items": items, "doubt": doubt}
    return AttentionPage(**page, total=total, next=paging.next(paging.end < total))


@router.get("/inbox/{login}")
def get_inbox(
    store: Stored,
    scope: InScope,
    login: Annotated[str, Path(max_length=100)],
    since: Annotated[
        str | None, Query(description="Only what became theirs since this day, or in `7d`.")
    ] = None,
    reason: Annotated[
        list[str] | None, Query(description=f"Only these: {', '.join(get_args(Reason))}.")
    ] = None,
) -> Inbox:
    """What waits for this person, each pull request once, by how likely they are to take it up."""
    reasons = _chosen("reason", reason, get_args(Reason))
    try:
        return inbox_of(store, login, scope, since=since, reasons=reasons)
    except RevtideError as error:
        raise HTTPException(422, str(error)) from None


@router.get(
    "/pull-requests/{key:path}/suggestions",
    response_model=Page[Suggestion],
    responses=NOT_FOUND,
    dependencies=WITH_EVENTS,
)
def list_suggestions(store: Stored, paging: Paging, key: str) -> Response:
    """Whom to ask for a review, best first: as of today while it is open, and else as at its opening."""
    key, _ = find(store, "pull-requests", key)
    return paging.page_of(_suggester.suggest(store, key).people)


def _chosen(parameter: str, typed: list[str] | None, choices: Sequence[str]) -> list[Any]:
    return [one_of(parameter, word, choices) for word in choices_in(typed or [])]
