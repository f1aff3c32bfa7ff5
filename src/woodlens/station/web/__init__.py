"""The web app: its routes, how each kind of error is answered, and the server that runs it."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qsl, urlencode

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from woodlens.core import UsageError, WoodlensError
from woodlens.io import describe_os_error
from woodlens.station.review import ConflictError
from woodlens.station.store import StoreUnavailableError
from woodlens.station.store.search import NotFoundError
from woodlens.station.web import api, pages, uploads
from woodlens.station.web.api import Station
from woodlens.station.web.guard import Access, Guard
from woodlens.station.web.pages import render

_STATUSES: dict[type, int] = {NotFoundError: 404, ConflictError: 409, StoreUnavailableError: 503}


def create_app(station: Station, access: Access) -> FastAPI:
    # FastAPI's own pages about the API load their scripts from the internet, so they are replaced by /api.
    app = FastAPI(title="woodlens station", version=version("woodlens"), docs_url=None, redoc_url=None)
    app.state.station = station
    for router in (uploads.router, api.router, pages.router):
        app.include_router(router)
    app.mount("/static", _Static(directory=Path(__file__).with_name("static")))
    for error in (WoodlensError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, _answer_error)
    app.add_middleware(_without_blank_fields)
    app.add_middleware(Guard, access=access)
    return app


@contextmanager
def serving(app: ASGIApp, host: str, port: int, certificate: Path | None = None) -> Iterator[str]:
    """Serve from a thread, and yield the address once it answers. The main thread stays free for the line."""
    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", ssl_certfile=certificate, timeout_graceful_shutdown=5
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise UsageError(f"{certificate}: give one PEM file that holds the private key and the certificate") from error
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = describe_os_error(error).partition(" (")[0]
        raise UsageError(f"{host}, port {port}: {cause}: choose another --port or --host") from error
    # asyncio does this only for sockets of its own. Without it, each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), name="woodlens-web")
    with listener:
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
            yield f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        """Windows may have scripts registered as plain text, which a browser then refuses to run."""
        response = await super().get_response(path, scope)
        if path.endswith(".js"):
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def _without_blank_fields(app: ASGIApp) -> ASGIApp:
    """Remove the empty fields from a query, since a search form sends those too."""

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
