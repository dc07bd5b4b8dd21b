"""Screening an uploaded file, or a work of the catalog."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, Response
from fastapi.responses import RedirectResponse

from screening.report.hits_csv import write_hits
from screening.search.decisions import Pair
from screening.server import answers, asking, jobs
from screening.server.pages import csv_download, page
from screening.server.service import Served

api, desk = APIRouter(), APIRouter()

Asked = Annotated[asking.Screen, File()]


@api.post("/screen", response_model=answers.Screening)
async def screen(service: Served, asked: Asked) -> dict[str, Any]:
    """Find the catalog's works that a piece resembles. Nothing is stored."""
    return await service.workers.run(jobs.screen_as_json, asked.piece(), asked.settings(), asked.track)


@desk.get("/screen")
def form(request: Request) -> Response:
    return page(request, "screen")


@desk.post("/screen")
async def screen_for_pages(service: Served, asked: Asked) -> Response:
    screening = await service.workers.run(jobs.screen, asked.piece(), asked.settings(), asked.track)
    return RedirectResponse(f"/screenings/{service.keep(screening)}/", 303)


@desk.get("/screenings/{name}/")
def hits(request: Request, service: Served, name: str) -> Response:
    screening = service.screening(name)
    filed = service.cases.find(map(Pair.of, screening.hits))
    cases = {hit: filed.get(Pair.of(hit)) for hit in screening.hits}
    return page(request, "screening", screening=screening, cases=cases, screening_name=name)


@desk.get("/screenings/{name}/hits.csv")
def hits_csv(service: Served, name: str) -> Response:
    return csv_download(partial(write_hits, service.screening(name)), "hits.csv")


@desk.post("/screenings/{name}/cases")
def file_cases(service: Served, name: str) -> answers.Done:
    return answers.Done(detail=f"the hits are in {len(service.cases.file(service.screening(name)))} cases")
