"""The app: its routes, and how each kind of error is answered."""

from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from woodlens.core import WoodlensError
from woodlens.io import describe_os_error
from woodlens.station.store.database import StoreUnavailableError
from woodlens.station.store.revisions import ConflictError, NotFoundError
from woodlens.station.web import api, identifying, inspecting, pages
from woodlens.station.web.context import Station
from woodlens.station.web.guard import Access, Guard
from woodlens.station.web.rendering import render

_STATUSES: dict[type, int] = {NotFoundError: 404, ConflictError: 409, StoreUnavailableError: 503}


class _Static(StaticFiles):
    def file_response(self, *arguments: object, **options: object) -> Response:
        """Windows may have scripts registered as plain text, which a browser then refuses to run."""
        response = super().file_response(*arguments, **options)  # type: ignore[arg-type]
        if str(arguments[0]).endswith(".js"):
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def create_app(station: Station, access: Access) -> FastAPI:
    # FastAPI's own pages about the API load their scripts from the internet, so /api is ours.
    app = FastAPI(title="woodlens station", version=version("woodlens"), docs_url=None, redoc_url=None)
    app.state.station = station
    for router in (inspecting.router, api.router, identifying.router, pages.router):
        app.include_router(router)
    app.mount("/static", _Static(directory=Path(__file__).with_name("static")))
    for error in (WoodlensError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, _answer_error)
    app.add_middleware(_without_blank_fields)
    app.add_middleware(Guard, access=access)
    return app


def _without_blank_fields(app: ASGIApp) -> ASGIApp:
    """A search form sends the fields that were left empty too."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if query := scope.get("query_string"):
            scope["query_string"] = urlencode(parse_qsl(query.decode("latin-1"))).encode()
        await app(scope, receive, send)

    return call


def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        status, message = 422, f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg'].lower()}"
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, OSError) and not isinstance(error, WoodlensError):
        status, message = 507, f"the station cannot use its disk: {describe_os_error(error)}"
    else:
        status, message = _STATUSES.get(type(error), 422), str(error)
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "error.html", status_code=status, message=message)
    return JSONResponse({"error": message}, status)
