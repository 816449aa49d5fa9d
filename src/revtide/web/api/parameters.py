"""What the routes share: their common parameters, a snapshot of the store, and the shape of a page."""

import json
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from revtide.model.selection import Scope
from revtide.questions.lists import present_key, row_of, usual_window
from revtide.settings import Settings
from revtide.store import Store
from revtide.support.errors import RevtideError, UnavailableError
from revtide.web.following import Following

T = TypeVar("T")

LOAD_WAIT_SECONDS = 10
MOST_REPOS = 500

Order = Literal["asc", "desc"]
Login = Annotated[str | None, Query(max_length=100, description="A login.")]
Window = Annotated[str | None, Query(description="A window's name, such as `30d`.")]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The path and query of the next page; null on the last.")
    total: int | None = Field(description="Of all pages. Null for a person's events, which are not counted.")


class Problem(BaseModel):
    detail: str


NOT_FOUND: dict[int | str, dict[str, Any]] = {404: {"model": Problem, "description": "No such row."}}


@dataclass(frozen=True)
class _Paging:
    request: Request
    offset: int
    limit: int

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def next(self, has_more: bool) -> str | None:
        others = [pair for pair in self.request.query_params.multi_items() if pair[0] != "offset"]
        path = quote(self.request.scope["path"])
        return f"{path}?{urlencode([*others, ('offset', self.end)])}" if has_more else None

    def page(
        self, items: Iterable[bytes], total: int | None, *, has_more: bool = False, **more: object
    ) -> Response:
        """Items pass through untouched. ``more`` are further fields of the page."""
        rest = json.dumps({"next": self.next(has_more or self.end < (total or 0)), "total": total, **more})
        body = b'{"items":[%s],%s' % (b",".join(items), rest[1:].encode())
        return Response(body, media_type="application/json")

    def page_of(self, models: Sequence[BaseModel], **more: Any) -> Response:
        """``models`` are those of all pages."""
        items = (model.model_dump_json().encode() for model in models[self.offset : self.end])
        return self.page(items, len(models), **more)


async def _paging(
    request: Request,
    offset: Annotated[int, Query(ge=0, le=10**9, description="Items to skip.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000, description="Items in the page.")] = 100,
) -> _Paging:
    return _Paging(request, offset, limit)


async def _scope(
    request: Request,
    repo: Annotated[
        list[str] | None,
        Query(description="owner/repo, or a pattern such as `apache/maven-*`. Repeat it, or use commas."),
    ] = None,
    project: Annotated[str | None, Query(description="One of `/projects`. It adds to `repo`.")] = None,
) -> Scope:
    settings: Settings = request.app.state.settings
    if sum(typed.count(",") + 1 for typed in repo or ()) > MOST_REPOS:
        raise HTTPException(422, f"repo: name at most {MOST_REPOS}, or use a pattern")
    try:
        scope = Scope(repo)
    except RevtideError as error:
        raise HTTPException(422, f"repo: {error}") from None
    try:
        scope = settings.model_copy(update={"repo": scope.patterns, "project": project}).scope()
    except RevtideError as error:
        raise HTTPException(422, f"project: {error}") from None
    return scope.renamed((await _following(request)).outline.rules.renamed_repos)


async def _following(request: Request) -> Following:
    following: Following = request.app.state.following
    return following


Followed = Annotated[Following, Depends(_following)]


async def _loaded(following: Following, ready: Callable[[], bool], what: str) -> None:
    """Part of an answer would pass for the whole, so a request waits a little and is then refused."""
    await following.until(lambda: ready() or following.problem, LOAD_WAIT_SECONDS)
    if not ready():
        raise UnavailableError(following.problem or f"the {what} are still loading")


async def _turn(following: Followed) -> AsyncIterator[Following]:
    await _loaded(following, lambda: following.rows_loaded, "aggregates")
    async with following.turns:
        yield following


async def wait_for_events(following: Followed) -> None:
    await _loaded(following, lambda: following.events_loaded, "events")


def _snapshot(following: Annotated[Following, Depends(_turn, scope="function")]) -> Iterator[Store]:
    with following.source.snapshot() as store:
        if not set(store.loaded).issuperset(following.outline.loaded):
            raise UnavailableError("the aggregates are being loaded again")
        yield store


Stored = Annotated[Store, Depends(_snapshot, scope="function")]
WITH_EVENTS = [Depends(wait_for_events)]
"""The ``dependencies`` of a route that reads facts or events."""
InScope = Annotated[Scope, Depends(_scope)]
Paging = Annotated[_Paging, Depends(_paging)]


def one_of(parameter: str, value: str, choices: Collection[str]) -> str:
    """For choices that depend on the store's windows."""
    if value not in choices:
        raise HTTPException(422, f"{parameter}: {value!r} is not one of {', '.join(choices)}")
    return value


def window_of(store: Store, typed: str | None) -> str:
    return one_of("window", typed or usual_window(store.rules), store.rules.spans)


def find(store: Store, topic: str, typed: str) -> tuple[str, bytes]:
    """A row's present key, and its JSON."""
    key = present_key(typed, store.rules) or ""
    if (value := row_of(store, topic, key)) is None:
        raise HTTPException(404, f"there is no {key!r} among the {topic}")
    return key, value
