"""Starts the server."""

import socket
import ssl
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import uvicorn

from screening.errors import MelscreenError, UsageError
from screening.server.app import make_app
from screening.server.options import Options
from screening.server.service import Service

GRACE_SECONDS = 10
"""How long the requests under way may take once the server is told to stop."""


def serve(catalog: Path, options: Options, listening: Callable[[Service], None]) -> None:
    """Serve until a signal comes. `listening` is called once the port is open."""
    with _listen(options) as listener:
        service = Service(catalog, replace(options, port=listener.getsockname()[1]))
        config = uvicorn.Config(
            make_app(service),
            ssl_certfile=options.tls_cert,
            ssl_keyfile=options.tls_key,
            log_level="warning",
            access_log=False,  # Addresses hold what people search for, and a token if a client misplaces it.
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        try:
            config.load()
        except ssl.SSLError as error:
            raise UsageError(
                f"{options.tls_cert} and {options.tls_key} are not a PEM certificate and its key"
            ) from error
        listening(service)
        uvicorn.Server(config).run([listener])


def _listen(options: Options) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise MelscreenError(f"cannot listen: {error.strerror}. Choose another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer waits 40 ms after its headers.
    return listener
