"""What to do next: a person's inbox, a project's attention list, whom to ask, and who may be a bot."""

from collections.abc import Collection
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, Field

from revtide.advice.attention import Attention, attention_of
from revtide.advice.inbox import Inbox, inbox_of, main_login, to_suggest
from revtide.advice.suggestions import Suggestion
from revtide.model.keys import repo_of
from revtide.model.selection import Scope
from revtide.settings import Settings
from revtide.stages.topics import RowTopic
from revtide.web.api import parameters
from revtide.web.api.parameters import NOT_FOUND, InScope, Page, Paging, WithRows, archive_of, entries_in
from revtide.web.api.timelines import Window
from revtide.web.api.warnings import WarningRoute
from revtide.web.catalog.ordering import Query
from revtide.web.mirror import Mirror
from revtide.web.recounts.advice import Habits, Suggestions

router = APIRouter(tags=["advice"], route_class=WarningRoute)

TOP_REVIEWERS = 10


class AttentionPage(Attention):
    next: str | None = Field(description="The path and query of the next page of items; null on the last.")
    total: int = Field(description="Items on all pages.")


class PersonalInbox(Inbox):
    is_known: bool = Field(description="False if no row names this login, which is then likely a mistake.")


class BotWarning(BaseModel):
    warning: str | None = Field(description="A sentence, while a top reviewer acts like a bot.")
    suspects: list[str]


class Projects(BaseModel):
    projects: dict[str, list[str]] = Field(description="Each project's repositories and patterns.")


@router.get("/attention")
async def get_attention(mirror: WithRows, scope: InScope, paging: Paging) -> AttentionPage:
    """One item for each pull request with an alert. What can still be saved comes first."""
    table = mirror.catalog["pull-requests"]
    found = attention_of(
        _models(mirror, "alerts", mirror.catalog["alerts"].rows, scope),
        _models(mirror, "pull-requests", table.having("state", "open"), scope),
        _models(mirror, "repositories", mirror.catalog["repositories"].rows, scope),
    )
    items, total = found.items[paging.offset : paging.end], len(found.items)
    return AttentionPage(**dict(found) | {"items": items}, total=total, next=paging.next(paging.end < total))


@router.get("/inbox/{login}")
async def get_inbox(
    mirror: WithRows, scope: InScope, login: Annotated[str, Path(max_length=100)]
) -> PersonalInbox:
    """What waits for this person, each pull request once, the most pressing first."""
    suggestions = (await archive_of(mirror)).recount(Suggestions)
    catalog, rules, table = mirror.catalog, suggestions.archive.rules, mirror.catalog["pull-requests"]
    login = main_login(login, rules)
    names = {*table.having("state", "open", "unknown"), *table.having("ended_by", login)}
    rows = _models(mirror, "pull-requests", names, scope)
    repositories = _models(mirror, "repositories", catalog["repositories"].rows, scope)
    person = catalog["reviewers"].rows.get(login)
    theirs = {row.repo for row in rows if person and row.repo in person.row.repos and to_suggest(login, row)}
    inbox = await suggestions.answer(
        table.entries(table.having("repo", *theirs)),
        lambda: inbox_of(
            login, rows, repositories, rules,
            lambda who, key: repo_of(key) in theirs and suggestions.suggester.is_match(who, key),
        ),
    )  # fmt: skip
    is_known = person or any(table.having(field, login) for field in ("author", "asked", "ended_by"))
    return PersonalInbox(**dict(inbox), is_known=bool(is_known))


@router.get("/pull-requests/{key:path}/suggestions", response_model=Page[Suggestion], responses=NOT_FOUND)
async def list_suggestions(mirror: WithRows, paging: Paging, key: str) -> Response:
    """Whom to ask for a review, best first, as at the pull request's opening."""
    suggestions = (await archive_of(mirror)).recount(Suggestions)
    entry = parameters.find(mirror, "pull-requests", key)
    siblings = entries_in(mirror, "pull-requests", Scope(entry.row.repo))
    ranked = await suggestions.answer(siblings, lambda: suggestions.suggester.suggest(entry.key))
    return paging.page_of(ranked or [])


@router.get("/bot-warning")
async def get_bot_warning(mirror: WithRows, scope: InScope, window: Window = None) -> BotWarning:
    """Whether one of the window's ten busiest reviewers acts like a bot but is counted as a person."""
    habits, name = (await archive_of(mirror)).recount(Habits), parameters.window_of(mirror, window)
    people = (("is_bot", False),)
    query = Query(f"windows.{name}.review_comments", True, scope.patterns, people, narrow=bool(scope))
    top = [entry.key for entry in mirror.catalog.ordered("reviewers", query).page(0, TOP_REVIEWERS)]
    table, finder = mirror.catalog["pull-requests"], habits.finder
    return await habits.answer(
        table.entries({*table.having("reviewed_by", *top), *table.having("author", *top)}),
        lambda: BotWarning(warning=finder.warning(top), suspects=finder.suspects(top)),
    )


@router.get("/projects", tags=["lists"])
async def get_projects(request: Request) -> Projects:
    """The groups of repositories that this server's settings name."""
    settings: Settings = request.app.state.settings
    return Projects(projects={name: list(repos) for name, repos in settings.projects.items() if repos})


def _models(mirror: Mirror, topic: RowTopic, names: Collection[str], scope: Scope) -> list[Any]:
    table = mirror.catalog[topic]
    return [table.model_of(entry) for entry in table.entries(names, scope)]
