"""For each topic a list, and one row by its key. They are the published rows, byte for byte."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from revtide.model.rows import Alert, History, Needs, Party, PullRequest, Reviewer, Rule, State, Unit
from revtide.questions import periods
from revtide.questions.lists import (
    AMOUNT,
    Wanted,
    awaiting_of,
    never_reviewed,
    order_by,
    present_key,
    rows_of,
    search_terms,
    sorts_of,
)
from revtide.questions.people import Person, narrowed, people
from revtide.questions.periods import PERSONAL, TIMES, Behind, Days, Figure, days_of, last_days, reviewers_in
from revtide.settings import Settings
from revtide.stages.topology import KEYED_BY, ROW_MODELS
from revtide.support.clock import today
from revtide.support.errors import RevtideError
from revtide.web.api.parameters import (
    NOT_FOUND,
    Followed,
    InScope,
    Login,
    Order,
    Page,
    Paging,
    Stored,
    Window,
    find,
    one_of,
    wait_for_events,
    window_of,
)
from revtide.web.api.warnings import WarningRoute

router = APIRouter(tags=["rows"], route_class=WarningRoute)

_NAMES = {"pull-requests": "pull_request", "repositories": "repository", "alerts": "alert"}
"""As they stand in operation ids and in the labels of metrics."""

Narrow = Annotated[bool, Query(description="Give the figures of the chosen repositories alone.")]
Period = Annotated[str | None, Query(description="`2024-06`, `2024-W23` or `2024-06-01..2024-06-30`.")]
Search = Annotated[
    str, Query(max_length=200, description="Words or a quoted phrase; a number, a login or a URL.")
]


class Projects(BaseModel):
    projects: dict[str, list[str]] = Field(description="Each project's repositories and patterns.")


@dataclass(frozen=True)
class _Browsing:
    """What every list is asked alike."""

    store: Stored
    scope: InScope
    paging: Paging
    q: Search = ""
    key: Annotated[str | None, Query(max_length=300, description="A key, or either half of one.")] = None
    sort: Annotated[
        str | None, Query(description="A field, such as `last_day` or `windows.30d.review_comments`.")
    ] = None
    order: Annotated[Order | None, Query(description="Default: names from A, figures from the top.")] = None

    def page(
        self, topic: str, wanted: Wanted | None = None, *, adds_up: bool = True, **fields: object
    ) -> Response:
        """``fields`` are filters, and None is no filter."""
        wanted = wanted or Wanted()
        sorts = sorts_of(self.store, topic) + [AMOUNT] * (wanted.amounts is not None)
        sort = one_of("sort", self.sort or sorts[0], sorts)
        wanted = replace(
            wanted,
            scope=self.scope,
            where={name: value for name, value in fields.items() if value is not None},
            key=present_key(self.key, self.store.rules),
            search=self.q,
            order=order_by(topic, sort, self.order == "desc" if self.order else None),
            named_first=not self.sort,
            offset=self.paging.offset,
            limit=self.paging.limit,
        )
        found = rows_of(self.store, topic, wanted)
        rows, more = dict(found.rows), dict[str, Any]()
        if (amounts := wanted.amounts) is not None:
            more = {
                "amounts": {key: amounts[key] for key in rows},
                "amount": found.amount if adds_up else None,
            }
        return self.paging.page(rows.values(), found.total, **more)

    def days(self, period: str | None, window: str | None) -> Days:
        """Without either, all time."""
        if window and not period:
            return last_days(
                self.store.as_of or today(), self.store.rules.spans[window_of(self.store, window)]
            )
        try:
            return days_of(period) if period else Days()
        except RevtideError as error:
            raise HTTPException(422, f"period: {error}") from None


Browsing = Annotated[_Browsing, Depends()]


async def _events_for_a_figure(request: Request, following: Followed) -> None:
    if any(map(request.query_params.get, ("period", "window", "figure", "without_opening"))):
        await wait_for_events(following)


@router.get("/reviewers", response_model=Page[Reviewer], dependencies=[Depends(_events_for_a_figure)])
def list_reviewers(
    browsing: Browsing,
    bots: bool = False,
    narrow: Narrow = False,
    period: Period = None,
    window: Window = None,
    figure: Annotated[
        Literal["review_comments", "new_reviewers"] | None,
        Query(description="Only the active, or the new, reviewers of the period."),
    ] = None,
) -> Response:
    """Most review comments first. `repo` picks the people; without `narrow`, their figures stay whole."""
    amounts = None
    if period or window or figure:
        days = browsing.days(period, window)
        amounts = reviewers_in(browsing.store, browsing.scope, days, only_new=figure == "new_reviewers")
    return browsing.page("reviewers", Wanted(amounts=amounts, narrow=narrow), is_bot=None if bots else False)


@router.get("/pull-requests", response_model=Page[PullRequest], dependencies=[Depends(_events_for_a_figure)])
def list_pull_requests(
    browsing: Browsing,
    state: State | None = None,
    waiting_on: Party | None = None,
    needs: Needs | None = None,
    dormant: bool | None = None,
    draft: bool | None = None,
    unanswered: Annotated[bool, Query(description="Only open ones that were never reviewed.")] = False,
    without_opening: Annotated[bool, Query(description="Only those whose opening was not seen.")] = False,
    author: Login = None,
    reviewer: Annotated[
        str | None, Query(max_length=100, description="Who reviewed it; or whose part of `figure` counts.")
    ] = None,
    awaiting: Annotated[
        str | None, Query(max_length=100, description="Those in this person's `awaiting`.")
    ] = None,
    requested: Login = None,
    ended_by: Login = None,
    path: Annotated[str | None, Query(max_length=1000, description="A file with inline comments.")] = None,
    period: Period = None,
    window: Window = None,
    figure: Annotated[
        Figure | None, Query(description="Only those behind this figure of the period.")
    ] = None,
    as_it_stood: Annotated[date | None, Query(description="Read the period as of this later day.")] = None,
) -> Response:
    """Most recently active first."""
    store, scope = browsing.store, browsing.scope
    login = present_key(reviewer, store.rules)
    if (figure == "file" and not path) or (figure == "response" and not login):
        raise HTTPException(422, f"figure: {figure!r} needs {'path' if figure == 'file' else 'reviewer'}")
    among = [never_reviewed(store, scope)] if unanswered else []
    among += [awaiting_of(store, scope, present_key(awaiting, store.rules) or "")] if awaiting else []
    among += [periods.without_opening(store, scope)] if without_opening else []
    wanted = Wanted(among=among)
    if period or window or figure:
        behind = Behind(figure, browsing.days(period, window), login, path, as_it_stood)
        wanted = replace(wanted, amounts=behind.pull_requests(store, scope))
    logins = {"author": author, "requested": requested, "ended_by": ended_by}
    logins["reviewed_by"] = None if figure in PERSONAL else reviewer
    return browsing.page(
        "pull-requests", wanted, adds_up=figure not in TIMES, state=state, waiting_on=waiting_on, needs=needs,
        dormant=dormant, draft=draft, files=path or None,
        **{name: present_key(typed, store.rules) for name, typed in logins.items()},
    )  # fmt: skip


@router.get("/history", response_model=Page[History])
def list_history(browsing: Browsing, unit: Unit | None = None, every: Unit | None = None) -> Response:
    """Each repository's months and weeks, oldest first. `every` is another name for `unit`."""
    return browsing.page("history", unit=unit or every)


@router.get("/alerts", response_model=Page[Alert])
def list_alerts(
    browsing: Browsing,
    rule: Rule | None = None,
    subject: Annotated[str | None, Query(max_length=300, description="A PR's key, or a login.")] = None,
) -> Response:
    """Longest wait first."""
    return browsing.page("alerts", rule=rule, subject=present_key(subject, browsing.store.rules))


@router.get("/people", response_model=Page[Person])
def list_people(store: Stored, paging: Paging, q: Search = "") -> Response:
    """Reviewers, and authors who never reviewed. An exact match comes first, then the busiest."""
    return paging.page_of(people(store, search_terms(present_key(q, store.rules) or "")))


@router.get("/projects")
async def get_projects(request: Request) -> Projects:
    """The groups of repositories that this server's settings name."""
    settings: Settings = request.app.state.settings
    return Projects(projects={name: list(repos) for name, repos in settings.projects.items() if repos})


@router.get("/reviewers/{login}", response_model=Reviewer, responses=NOT_FOUND)
def get_reviewer(store: Stored, scope: InScope, login: str, narrow: Narrow = False) -> Response:
    """A person or a bot. Someone who has only opened pull requests has zeros."""
    _, value = find(store, "reviewers", login)
    if narrow:
        whole = Reviewer.model_validate_json(value)
        if (row := narrowed(whole, scope)) is None:
            raise HTTPException(404, f"{whole.login} has no part in {scope}")
        value = row.model_dump_json().encode()
    return Response(value, media_type="application/json")


def list_rows(browsing: Browsing, topic: str) -> Response:
    """The rows of a stage of your own."""
    return browsing.page(_known(browsing.store, topic))


def get_row(store: Stored, topic: str, key: str) -> Response:
    """One row of a stage of your own."""
    return Response(find(store, _known(store, topic), key)[1], media_type="application/json")


def other_routes() -> APIRouter:
    """Those that every topic has alike. They match any path, so they must be tried last."""
    others = APIRouter(tags=["rows"], route_class=WarningRoute, responses=NOT_FOUND)
    taken = {getattr(route, "path", None) for route in router.routes}
    for topic, model in ROW_MODELS.items():
        list_these, get_one = _of_topic(topic)
        if f"/{topic}" not in taken:
            page = Page[model]  # type: ignore[valid-type]
            others.get(f"/{topic}", response_model=page, name=f"list_{topic}")(list_these)
        if topic != "reviewers":
            name, about = f"get_{_NAMES.get(topic, topic)}", f"The key is {KEYED_BY[topic]}, URL-encoded."
            others.get(f"/{topic}/{{key:path}}", response_model=model, name=name, description=about)(get_one)
    others.get("/{topic}", response_model=Page[dict[str, Any]])(list_rows)
    others.get("/{topic}/{key:path}", response_model=dict[str, Any])(get_row)
    return others


def _of_topic(topic: str) -> tuple[Callable[..., Response], Callable[..., Response]]:
    def list_these(browsing: Browsing) -> Response:
        return list_rows(browsing, topic)

    def get_one(store: Stored, key: str) -> Response:
        return get_row(store, topic, key)

    return list_these, get_one


def _known(store: Stored, topic: str) -> str:
    if topic not in store.topics:
        raise HTTPException(404, f"there is no list {topic!r}: the store has {', '.join(store.topics)}")
    return topic
