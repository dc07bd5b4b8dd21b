"""What every request must pass before a route sees it: its host, its origin, its token, and the limits."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from screening.cases.logins import User
from screening.errors import CatalogError
from screening.reading.limits import MAX_FILE_BYTES
from screening.server.pages import refusal
from screening.server.service import Service

HEALTH = "/api/health"
PUBLIC = (HEALTH, "/openapi.json", "/login", "/desk.js")
"""The paths that need no token. None shows anything of the catalog."""
MOST_UPLOAD_BYTES, MOST_BODY_BYTES, MOST_PUBLIC_BYTES = MAX_FILE_BYTES + (64 << 10), 512 << 10, 4 << 10
MOST_AT_ONCE = 64
"""The requests that one login may have under way."""
WINDOW_SECONDS = 3
"""A rate is counted over this time, so a short burst may be faster."""
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "media-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class Guard:
    """ASGI middleware. It reads no body, so a stranger's upload costs nothing."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._options = app, service, service.options
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rate = RateLimitItemPerSecond(service.options.rate * WINDOW_SECONDS, WINDOW_SECONDS)
        self._under_way = Counter[tuple[str, str]]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request, public = Request(scope), scope["path"] in PUBLIC
        request.state.user = None
        try:
            self._require_own_site(request)
            user = request.state.user = None if public else await self._user(request)
            with self._counted(("login", user.name) if user else ("address", (scope["client"] or [""])[0])):
                if not (user or public):
                    advice = "log in, or send a valid token as `Authorization: Bearer TOKEN`"
                    raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
                return await self._app(scope, self._bounded(request, receive), send_guarded)
        except HTTPException as error:
            await refusal(request, error.status_code, error.detail, error.headers)(scope, receive, send_guarded)

    def _require_own_site(self, request: Request) -> None:
        """Refuse what a page of another site makes a browser send. That site may be on another port of this host."""
        headers, host, name = request.headers, request.headers.get("host", ""), None
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname
        if name not in self._options.names and request.scope["path"] != HEALTH:  # Probes come by the pod's address.
            raise HTTPException(400, "the server does not answer to this host name: start it with that name in --url")
        own = (f"{request.scope['scheme']}://{host}".lower(), self._options.address.lower().removesuffix(":443"))
        reads, origin = request.method in ("GET", "HEAD"), headers.get("origin")
        link = reads and headers.get("sec-fetch-dest") == "document"
        if origin not in (None, *own) or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not link):
            raise HTTPException(403, "requests from the pages of other sites are refused")
        if not (reads or origin or "authorization" in headers) and self._service.cookie in request.cookies:
            raise HTTPException(403, "a change that is made with a cookie needs the header Origin")

    async def _user(self, request: Request) -> User | None:
        logins, (scheme, _, token) = self._service.logins, request.headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() == "bearer":
                return await run_in_threadpool(logins.with_token, token.strip())
            if cookie := request.cookies.get(self._service.cookie):
                return await run_in_threadpool(logins.with_cookie, cookie)
        except CatalogError as error:
            log.error("error: %s", error)
            raise HTTPException(503, "the logins cannot be read: the server's log says why") from error
        return None

    @contextmanager
    def _counted(self, caller: tuple[str, str]) -> Iterator[None]:
        """Strangers are counted apart from logins, so they cannot use up a login's share."""
        if not self._limiter.hit(self._rate, *caller) or self._under_way[caller] >= MOST_AT_ONCE:
            limit = f"the limit is {self._options.rate} requests a second, and {MOST_AT_ONCE} at once: try again soon"
            raise HTTPException(429, limit, {"Retry-After": str(WINDOW_SECONDS)})
        self._under_way[caller] += 1
        try:
            yield
        finally:
            self._under_way -= Counter([caller])

    def _bounded(self, request: Request, receive: Receive) -> Receive:
        """`receive`, with limits on the size of the body and on the time that it takes, however it is sent."""
        upload = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        most = MOST_PUBLIC_BYTES if not request.state.user else MOST_UPLOAD_BYTES if upload else MOST_BODY_BYTES
        limit = f"{most >> 20} MiB" if most >> 20 else f"{most >> 10} KiB"
        too_large = HTTPException(413, f"the request is over the limit of {limit}")
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        clock, size = asyncio.get_running_loop().time, 0
        deadline = clock() + self._options.body_seconds

        async def bounded() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout_at(min(clock() + self._options.silence_seconds, deadline)):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the request came too slowly", {"Connection": "close"}) from None
            if (size := size + len(message.get("body", b""))) > most:
                raise too_large
            return message

        return bounded
