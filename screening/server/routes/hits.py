"""A hit's page, and what opens from it.

A hit is named by its case, as `12`; by an event of that case, as `12.3`; or by a screening that is kept and its
place there, as `9f2c41d07a55e3b8-0`.
"""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from screening.cases.case import Case
from screening.cases.evidence import Evidence
from screening.catalog import versions
from screening.report import names
from screening.report.found_csv import found_table
from screening.report.pages import passages_shown
from screening.report.sound import Sound
from screening.search.decisions import Pair
from screening.search.found import Found
from screening.search.hits import Hit, Passage
from screening.server import asking, jobs
from screening.server.pages import csv_download, download, page
from screening.server.service import Served, Service

desk = APIRouter()

Listing = Annotated[asking.Listing, Query()]


def named_hit(service: Service, name: str) -> tuple[Evidence, Case | None]:
    evidence, case = None, None
    if kept := re.fullmatch(r"(\w+)-([0-9]{1,9})", name):
        screening = service.screening(kept[1])
        search = screening.catalog_version, screening.catalog_works, screening.method, screening.model
        evidence = next((Evidence(hit, *search) for hit in screening.hits[int(kept[2]) :]), None)
    elif filed := re.fullmatch(r"([0-9]{1,10})(?:\.([0-9]{1,9}))?", name):
        case = service.cases.get(int(filed[1]))
        then = map(service.cases.seen_at, case.history[int(filed[2]) :]) if filed[2] else None
        evidence = next(then, None) if then else service.cases.evidence([case])[0]
    if not evidence:
        raise HTTPException(404, "there is no such hit, or its notes are not stored")
    return evidence, case


def pair_values(evidence: Evidence, name: str) -> dict[str, Any]:
    """What the report's page of a pair needs."""
    hit = evidence.hit
    shown, glyphs, _ = passages_shown(hit, f"/hits/{name}/passage")
    lists = [f"/hits/{name}/prior-art/{number}" for number in range(1, len(hit.passages) + 1)]
    return {"hit": hit, "hit_name": name, "task": evidence, "shown": shown, "glyphs": glyphs, "commands": lists}


async def prior_art(service: Service, name: str, number: int, limit: int) -> tuple[Evidence, Found]:
    """The list is from the version that was screened against, if that is kept and was all that was searched."""
    evidence, case = await run_in_threadpool(named_hit, service, name)
    _passage(evidence.hit, number)
    repeatable = evidence.catalog_version in versions.retained(service.catalog) and not (case and case.night)
    version = evidence.catalog_version if repeatable else None
    return evidence, await service.workers.run(jobs.prior_art, evidence.hit, number - 1, version, limit)


@desk.get("/screenings/{screening}/pair-{key}.html")
def screened_pair(request: Request, service: Served, screening: str, key: str) -> Response:
    """It has the report's name for the page, by which the report's pictures link to it."""
    pages = ["", *map(names.pair_page, service.screening(screening).hits), ""]
    if (own := f"pair-{key}.html") not in pages:
        raise HTTPException(404, "this screening has no such hit")
    place = pages.index(own)
    evidence, _ = named_hit(service, name := f"{screening}-{place - 1}")
    case = service.cases.find([pair := Pair.of(evidence.hit)]).get(pair)
    around: dict[str, Any] = {"previous": pages[place - 1], "following": pages[place + 1], "screening_name": screening}
    return page(request, "hit", case=case, **around, **pair_values(evidence, name))


@desk.get("/hits/{name}")
def earlier_hit(request: Request, service: Served, name: str) -> Response:
    evidence, case = named_hit(service, name)
    if not case:
        raise HTTPException(404, "there is no such case")
    return page(request, "hit", case=case, screening_name="", **pair_values(evidence, name))


@desk.get("/hits/{name}/passage-{number}-{side}.mid")
def midi(service: Served, name: str, number: int, side: Literal["query", "work", "both"]) -> Response:
    hit = named_hit(service, name)[0].hit
    content = Sound.of(hit, _passage(hit, number)).midi_files()[side]
    return download(content, f"{names.excerpt(hit, number)} ({side}).mid", "audio/midi")


@desk.get("/hits/{name}/prior-art/{number}")
async def prior_art_page(request: Request, service: Served, name: str, number: int, asked: Listing) -> Response:
    evidence, found = await prior_art(service, name, number, asked.limit)
    return await run_in_threadpool(page, request, "prior_art", found=found, evidence=evidence, number=number)


@desk.get("/hits/{name}/prior-art/{number}/found.csv")
async def prior_art_csv(service: Served, name: str, number: int, asked: Listing) -> Response:
    _, found = await prior_art(service, name, number, asked.limit)
    return await run_in_threadpool(csv_download, found_table(found), "prior-art.csv")


def _passage(hit: Hit, number: int) -> Passage:
    if not 1 <= number <= len(hit.passages):
        raise HTTPException(404, "the hit has no passage with this number")
    return hit.passages[number - 1]
