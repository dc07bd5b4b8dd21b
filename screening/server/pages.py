"""Answers in the desk's frame."""

import io
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from http import HTTPStatus
from typing import TextIO
from urllib.parse import quote, urlencode

import pyarrow as pa
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from screening.report.csv_file import write_csv
from screening.report.templating import render

ROWS = 50
"""On one page of a list."""


def page(request: Request, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
    given = dict(request.query_params)

    def here(path: str = request.url.path, **changes: object) -> str:
        """An address with this page's parameters, but for some changes."""
        return address(path, **given | changes)

    frame = {"user": request.state.user, "path": request.url.path, "given": given, "today": date.today()}
    links = {"here": here, "address": address, "work_page": work_page, "rows": ROWS}
    return HTMLResponse(render(f"server/templates/{template}.html", **frame | links | values), status)


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def work_page(id: str) -> str:
    """An id may hold any character, and be `..`, so it cannot be part of a path."""
    return address("/work", id=id)


def refusal(request: Request, status: int, reason: str, headers: Mapping[str, str] | None = None) -> Response:
    """A page for a browser, and JSON for a program."""
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": reason}, status, headers)
    template = "login" if status == HTTPStatus.UNAUTHORIZED else "refusal"
    heading = "That cannot be done" if status == HTTPStatus.UNPROCESSABLE_ENTITY else HTTPStatus(status).phrase
    answer = page(request, template, status=status, reason=reason, heading=heading)
    answer.headers.update(headers or {})
    return answer


def download(content: str | bytes, name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def csv_download(rows: pa.Table | Callable[[TextIO], object], name: str) -> Response:
    """`rows` is a table, or a function that writes the CSV."""
    write = rows if callable(rows) else partial(write_csv, rows)
    write(text := io.StringIO())
    return download(text.getvalue().encode("utf-8-sig"), name, "text/csv")
