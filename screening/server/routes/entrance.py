"""Logging in and out, the health check, the desk's script, and the page that describes the API."""

import logging

from fastapi import APIRouter, HTTPException, Request, Response

from screening.cases.database import transaction
from screening.cases.location import has_database
from screening.cases.logins import SESSION_LIFE
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError
from screening.report.templating import render
from screening.server import answers, asking
from screening.server.guard import HEALTH
from screening.server.pages import page
from screening.server.service import Served

public, desk = APIRouter(), APIRouter()

log = logging.getLogger(__name__)


@public.get(HEALTH)
def health(service: Served) -> answers.Health:
    """Whether the catalog and its cases can be read. It needs no token."""
    try:
        with Snapshot.open(service.catalog):
            if has_database(service.catalog):
                with transaction(service.catalog):
                    pass
    except (CatalogError, OSError) as error:
        log.error("error: %s", error)
        raise HTTPException(503, "the catalog or its cases cannot be read: the server's log says why") from error
    return answers.Health(status="ok")


@desk.post("/login")
def log_in(request: Request, response: Response, service: Served, asked: asking.LogIn) -> answers.Done:
    try:
        cookie = service.logins.log_in(asked.token.strip(), asked.name)
    except CatalogError as error:
        log.error("error: %s", error)
        raise HTTPException(503, "a login cannot be stored: the server's log says why") from error
    if not cookie:
        raise HTTPException(401, "this token is wrong, or has been revoked")
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(service.cookie, cookie, int(SESSION_LIFE.total_seconds()), secure=secure, httponly=True)
    return answers.Done(detail="logged in")


@desk.post("/logout")
def log_out(request: Request, response: Response, service: Served) -> answers.Done:
    service.logins.log_out(request.cookies.get(service.cookie, ""))
    response.delete_cookie(service.cookie)
    return answers.Done(detail="logged out")


@desk.get("/login")
def login_page(request: Request) -> Response:
    return page(request, "login")


@desk.get("/desk.js")
def script() -> Response:
    return Response(render("server/templates/desk.js"), media_type="text/javascript")


@desk.get("/docs")
def description(request: Request) -> Response:
    return page(request, "api", api=request.app.openapi())
