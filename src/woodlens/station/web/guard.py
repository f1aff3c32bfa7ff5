"""Who may reach the station: the login, and the checks that keep other sites in the user's browser out."""

import asyncio
import base64
import ipaddress
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from woodlens.core import UsageError

SHORTEST_PASSWORD = 8
_WRONG_LOGIN_S = 0.5
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Access:
    # The address that the station listens on.
    host: str = "127.0.0.1"
    password: str | None = None
    # Names other than the machine's own, as behind a proxy.
    names: tuple[str, ...] = ()
    max_upload_mb: int = 200

    def __post_init__(self) -> None:
        if (self.password or self.names or not self.is_private) and len(self.password or "") < SHORTEST_PASSWORD:
            raise UsageError(
                f"a station that other machines can reach needs a login: set WOODLENS_PASSWORD, "
                f"to at least {SHORTEST_PASSWORD} characters"
            )

    @property
    def is_private(self) -> bool:
        address = _address(self.host)
        return address.is_loopback if address else self.host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        own = () if access.is_private else (access.host, socket.gethostname(), f"{socket.gethostname()}.local")
        self._names = {name.casefold() for name in ("localhost", *own, *access.names)}
        self._guessing: dict[str, asyncio.Lock] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_site(scope["method"], headers)
            scope["user"] = await self._log_in(headers, (scope.get("client") or [""])[0])
            self._check_size(int(headers.get("content-length", 0)))
        except HTTPException as refusal:
            answer = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, send_marked)
        size = 0

        async def receive_counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return await self._app(scope, receive_counted, send_marked)

    def _check_site(self, method: str, headers: Headers) -> None:
        host = headers.get("host", "").casefold()
        try:
            name, origin = urlsplit(f"//{host}").hostname or "", urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError:
            name = origin = ""
        # This stops DNS rebinding. Another site can point its own name at this machine, but cannot use an IP address.
        address = _address(name)
        if not (name in self._names or (address and (address.is_loopback or not self._access.is_private))):
            raise HTTPException(400, "the station does not go by this name: add it with --allow-host")
        is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin.casefold() != host:
            raise HTTPException(403, "other sites may not use the station")

    async def _log_in(self, headers: Headers, client: str) -> str:
        """Check the password, and return the user's name. Any name is accepted, and is stored with reviews."""
        if not self._access.password:
            return ""
        scheme, _, encoded = headers.get("authorization", "").partition(" ")
        if scheme.casefold() == "basic":
            try:
                user, _, password = base64.b64decode(encoded).partition(b":")
            except ValueError:
                user = password = b""
            # One machine's logins are checked one at a time, so that more connections do not speed up guessing.
            async with self._guessing.setdefault(client, asyncio.Lock()):
                if secrets.compare_digest(password, self._access.password.encode()):
                    return user.decode(errors="replace")[:100]
                await asyncio.sleep(_WRONG_LOGIN_S)
        challenge = {"WWW-Authenticate": 'Basic realm="woodlens", charset="UTF-8"'}
        raise HTTPException(401, "log in with your name and the station's password", challenge)

    def _check_size(self, size: int) -> None:
        if size > self._access.max_upload_mb * 1_000_000:
            limit = self._access.max_upload_mb
            raise HTTPException(413, f"the upload is over {limit} MB: send less at once, or raise --max-upload-mb")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
