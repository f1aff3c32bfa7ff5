"""Serving the app from a thread, which leaves the main one to the line and to signals."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from woodlens.core import UsageError
from woodlens.io import describe_os_error


@contextmanager
def serving(app: ASGIApp, host: str, port: int, certificate: Path | None = None) -> Iterator[str]:
    """Yield the address to open, once the station answers there."""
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
