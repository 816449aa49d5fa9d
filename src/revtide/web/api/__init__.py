"""The routes under ``/api/v1``."""

from fastapi import APIRouter

from revtide.web.api import advice, live, rows, timelines
from revtide.web.api.parameters import Problem


def api_router() -> APIRouter:
    router = APIRouter(
        prefix="/api/v1",
        responses={
            422: {"model": Problem, "description": "A parameter is wrong."},
            503: {"model": Problem, "description": "Not loaded yet: ask again."},
        },
    )
    # A key may hold slashes, so the routes that end in /events must be tried before those that end in a key.
    for part in (timelines.router, advice.router, live.router, rows.router, rows.other_routes()):
        router.include_router(part)
    return router
