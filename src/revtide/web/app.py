"""The web application: the API, the page, health and metrics."""

import logging
import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST

from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from revtide.web.access import Guard
from revtide.web.api import advice, live, rows, timelines
from revtide.web.api.parameters import InScope, Problem
from revtide.web.following import Following
from revtide.web.metrics import Metrics, Timing

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
_REFUSALS: dict[int | str, dict[str, Any]] = {
    422: {"model": Problem, "description": "A parameter is wrong."},
    503: {"model": Problem, "description": "Not loaded yet: ask again."},
}


def build_app(following: Following, settings: Settings) -> FastAPI:
    app = FastAPI(
        title="revtide",
        version=version("revtide"),
        summary="Rolling code-review aggregates, read-only.",
        docs_url=None,  # Both of FastAPI's viewers load from a CDN.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            RequestValidationError: _explain,
            UnavailableError: _put_off,
            Exception: _apologise,
        },
    )
    app.state.following, app.state.settings = following, settings
    app.state.metrics = metrics = Metrics(following)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Timing, metrics=metrics)
    # A key may hold slashes, so the routes that end in /events must be tried before those that end in a key.
    for routes in (timelines.router, advice.router, live.router, rows.router, rows.other_routes()):
        app.include_router(routes, prefix="/api/v1", responses=_REFUSALS)
    # Windows' registry can say text/plain, which no module may be.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=STATIC), name="static")

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", tags=["operating"], responses={503: {"description": "Loading, or unavailable."}})
    async def health() -> JSONResponse:
        """Needs no token, and so tells only `ok`, `loading` or `unavailable`."""
        return JSONResponse({"status": following.state}, 200 if following.state == "ok" else 503)

    @app.get("/metrics", tags=["operating"], response_class=Response)
    def prometheus_metrics(scope: InScope) -> Response:
        """`repo` and `project` choose the repositories whose review figures are given."""
        return Response(metrics.render(scope), media_type=CONTENT_TYPE_LATEST)

    return app


async def _explain(_request: Request, error: RequestValidationError) -> JSONResponse:
    problems = [f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()]
    return JSONResponse({"detail": "; ".join(problems)}, 422)


async def _put_off(_request: Request, error: UnavailableError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503, {"retry-after": "2"})


async def _apologise(request: Request, error: Exception) -> JSONResponse:
    log.error("could not answer %s", request.scope["path"], exc_info=error)
    return JSONResponse({"detail": "the server failed; its log says why"}, 500)
