"""What happened over time: timelines, a window's activity, and the history of a group."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from revtide.model.events import Event, Witness
from revtide.model.rows import History, Unit
from revtide.questions.activity import Activity, activity
from revtide.questions.history import combined_history, hiding_merges
from revtide.questions.lists import present_key
from revtide.questions.timelines import as_json, timeline_of_person, timeline_of_pull_request
from revtide.stages.pull_request_state import Role
from revtide.web.api.parameters import (
    NOT_FOUND,
    WITH_EVENTS,
    InScope,
    Login,
    Order,
    Page,
    Paging,
    Stored,
    Window,
    find,
    window_of,
)
from revtide.web.api.warnings import WarningRoute

router = APIRouter(tags=["events"], route_class=WarningRoute, dependencies=WITH_EVENTS)

File = Annotated[str | None, Query(max_length=1000, description="Only comments on this file.")]


class TimelineItem(Event):
    """It describes the JSON for OpenAPI, and is never made."""

    counts_as: Role | None = Field(description="Null for anything but a comment that is counted.")
    witnesses: list[Witness] = Field(description="The kinds of source that reported it.")


class CombinedHistory(Page[History]):
    merges_unreported: list[str] = Field(description="The repositories whose mail hides merges.")


class BotWarning(BaseModel):
    warning: None = None
    suspects: list[str] = []


@router.get("/pull-requests/{key:path}/events", response_model=Page[TimelineItem], responses=NOT_FOUND)
def list_pull_request_events(
    store: Stored, paging: Paging, key: str, path: File = None, order: Order = "asc"
) -> Response:
    """Each event once, up to the as-of day, less removed comments."""
    key, _ = find(store, "pull-requests", key)
    found = timeline_of_pull_request(store, key, path or None, order == "desc")
    return paging.page(map(as_json, found[paging.offset : paging.end]), len(found))


@router.get("/reviewers/{login}/events", response_model=Page[TimelineItem], responses=NOT_FOUND)
def list_reviewer_events(
    store: Stored, scope: InScope, paging: Paging, login: str, path: File = None, order: Order = "desc"
) -> Response:
    """What they did on pull requests, newest first."""
    login, _ = find(store, "reviewers", login)
    found = timeline_of_person(store, scope, login, path or None, order == "desc", paging.end + 1)
    return paging.page(
        map(as_json, found[paging.offset : paging.end]), None, has_more=len(found) > paging.end
    )


@router.get("/activity")
def get_activity(store: Stored, scope: InScope, window: Window = None, reviewer: Login = None) -> Activity:
    """A window, by default 30d, and the one before it, in steps. `reviewer` narrows the comments."""
    return activity(store, scope, window_of(store, window), present_key(reviewer, store.rules))


@router.get("/combined-history", response_model=CombinedHistory)
def list_combined_history(store: Stored, scope: InScope, paging: Paging, unit: Unit = "month") -> Response:
    """One row for each period, over the pull requests of all the chosen repositories. Oldest first."""
    return paging.page_of(combined_history(store, scope, unit), merges_unreported=hiding_merges(store, scope))


@router.get("/bot-warning", deprecated=True)
async def get_bot_warning(_scope: InScope, window: Window = None) -> BotWarning:
    """Never a warning: a login that acts like a bot is counted as one. `/findings` lists them."""
    return BotWarning()
