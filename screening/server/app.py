"""Puts the routes behind the guard, and turns errors into answers."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from screening import __version__
from screening.cases.store import NoSuchCase
from screening.errors import InputError, MelscreenError, UsageError
from screening.server.answers import Refusal
from screening.server.guard import Guard
from screening.server.pages import refusal
from screening.server.routes import cases, entrance, hits, intake, research, screenings
from screening.server.service import Service

ABOUT = "Screen pieces, find phrases, and read and decide cases. Send a token as `Authorization: Bearer TOKEN`."

log = logging.getLogger(__name__)


def make_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(service.workers.keep_warm())
        yield
        warming.cancel()

    app = FastAPI(
        title="melscreen",
        version=__version__,
        description=ABOUT,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from other sites.
        redoc_url=None,
        redirect_slashes=False,
        form_limits={"max_files": 2, "max_fields": 30},
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Refusal, "description": "The request was refused."}},
    )
    app.state.service = service
    app.add_middleware(Guard, service=service)
    app.include_router(entrance.public)
    bearer = Depends(HTTPBearer(auto_error=False))  # For the description: the guard has checked the token by then.
    for topic in (screenings, cases, research, intake):
        app.include_router(topic.api, prefix="/api", dependencies=[bearer])
    for topic in (entrance, screenings, cases, hits, research, intake):
        app.include_router(topic.desk, include_in_schema=False)
    for kind in (HTTPException, RequestValidationError, MelscreenError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(request, error.status_code, error.detail, error.headers)
        case RequestValidationError():
            faults = (f"{(fault['loc'] or ['the request'])[-1]}: {fault['msg']}" for fault in error.errors()[:5])
            return refusal(request, 422, "; ".join(faults))
        case NoSuchCase():
            return refusal(request, 404, "there is no case with this number")
        case UsageError() | InputError():
            return refusal(request, 422, str(error))
    log.error("error: %s", error)
    return refusal(request, 503, str(error))
