"""The musicologist's tools, and a work's page."""

from typing import Annotated, Any

from fastapi import APIRouter, File, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from screening.cases.evidence import Evidence
from screening.catalog.snapshot import Snapshot
from screening.errors import InputError, UsageError
from screening.report.exhibit import MOST_BARS, OF_ARRANGEMENT, PAGE
from screening.report.found_csv import found_table
from screening.report.notation import engraving
from screening.report.notation.lead_sheet import LeadSheet
from screening.report.research_wording import found_summary
from screening.search.excerpts import Excerpt
from screening.search.found import Found
from screening.server import answers, asking, jobs
from screening.server.pages import ROWS, csv_download, download, page
from screening.server.routes import hits
from screening.server.service import Served, Service
from screening.works import Work

api, desk = APIRouter(), APIRouter()

ENGRAVED_NOTES = 400
"""Of a work's line, on its page."""
MUSICXML = "application/vnd.recordare.musicxml+xml"
Phrase = Annotated[asking.Find, Query()]
Explain = Annotated[asking.Explain, File()]


@api.get("/find", response_model=answers.Found)
async def find(service: Served, asked: Phrase) -> dict[str, Any]:
    """Every work that contains a phrase, the oldest first."""
    return await run_in_threadpool(_as_json, await _find(service, asked))


@api.get("/cases/{number}/prior-art/{passage}", response_model=answers.Found)
async def prior_art(service: Served, number: int, passage: int, asked: hits.Listing) -> dict[str, Any]:
    """The works behind the prior-art count of a case's passage. The strongest passage is 1."""
    return await run_in_threadpool(_as_json, (await hits.prior_art(service, str(number), passage, asked.limit))[1])


@api.post("/explain", response_model=answers.Explanation)
async def explain(service: Served, asked: Explain) -> dict[str, Any]:
    """Why a pair was, or was not, listed. The answer is that of `melscreen explain --json`."""
    return await service.workers.run(jobs.explain_as_json, *_pair(service, asked))


@api.post("/exhibit", response_class=HTMLResponse, responses={200: {"content": {MUSICXML: {}}}})
async def exhibit(service: Served, asked: Annotated[asking.Exhibit, File()]) -> Response:
    """An exhibit to print, or the bars of one of its works as MusicXML."""
    own: tuple[Work | None, ...] = None, None
    if asked.hit:
        own = (await run_in_threadpool(_to_exhibit, service, asked.hit)).works()
    given = (asked.file_a, asked.a, "`file_a` or `a`"), (asked.file_b, asked.b, "`file_b` or `b`")
    a, b = (work if work and not any(ways[:2]) else asking.either(*ways) for work, ways in zip(own, given, strict=True))
    content = await service.workers.run(jobs.exhibit, a, b, asked.part, asked.choices())
    return HTMLResponse(content) if asked.part == PAGE else download(content, asked.part, MUSICXML)


@desk.get("/find")
async def find_page(request: Request, service: Served, asked: Phrase) -> Response:
    try:
        found = await _find(service, asked) if request.query_params else None
    except (InputError, UsageError) as error:
        return page(request, "find", status=422, found=None, fault=str(error))
    return await run_in_threadpool(page, request, "find", found=found, fault="")


@desk.get("/found.csv")
async def found_csv(service: Served, asked: Phrase) -> Response:
    return await run_in_threadpool(csv_download, found_table(await _find(service, asked)), "found.csv")


@desk.get("/explain")
def explain_form(request: Request, service: Served) -> Response:
    return page(request, "explain", result=None, fault="", nights=service.nights())


@desk.post("/explain")
async def explain_page(request: Request, service: Served, asked: Explain) -> Response:
    values: dict[str, Any] = {"nights": service.nights(), "given": asked.model_dump(exclude_none=True)}
    try:
        result = await service.workers.run(jobs.explain, *_pair(service, asked))
    except (InputError, UsageError) as error:
        return page(request, "explain", status=422, result=None, fault=str(error), **values)
    return page(request, "explain", result=result, fault="", **values)


@desk.get("/exhibit")
def exhibit_form(request: Request, service: Served, hit: str = "") -> Response:
    return page(request, "exhibit", hit=_to_exhibit(service, hit).hit if hit else None)


@desk.get("/work")
def work_page(request: Request, service: Served, id: str, line: Annotated[int, Query(ge=1)] = 1) -> Response:
    with Snapshot.open(service.catalog) as snapshot:
        if not (work := snapshot.find([id]).get(id)):
            raise HTTPException(404, f"the catalog has no work with the id {id!r}")
    whole = Excerpt.of_bars(work, None, line - 1)
    notes, bars = whole.notes, work.timeline.bars(whole.notes.onset).start
    count = min(ENGRAVED_NOTES, int((bars <= bars[0] + MOST_BARS).sum()))
    shown = Excerpt.of_notes(work, line - 1, (0, count))
    drawings, glyphs = ([], {}) if work.recording else engraving.engrave_sheet(LeadSheet.of(shown, {}, ()))
    starts, ends = (work.timeline.seconds(at[:count]) for at in (notes.onset, notes.onset + notes.duration))
    sound = zip(range(count), notes.pitch.tolist(), starts.round(3).tolist(), (ends - starts).tolist(), strict=False)
    values: dict[str, Any] = {"drawings": drawings, "glyphs": glyphs, "width": engraving.WIDTH, "sound": list(sound)}
    cases = service.cases.of_work(work, ROWS)
    found = [evidence and evidence.hit for evidence in service.cases.evidence(cases.cases)]
    return page(request, "work", work=work, shown=shown, cases=cases, hits=found, **values)


def _to_exhibit(service: Service, name: str) -> Evidence:
    evidence, _ = hits.named_hit(service, name)
    if evidence.hit.arrangement:
        raise UsageError(f"{OF_ARRANGEMENT}: print the hit's own page")
    return evidence


async def _find(service: Service, asked: asking.Find) -> Found:
    return await service.workers.run(jobs.find, asked.work, asked.period(), asked.choices())


def _pair(service: Service, asked: asking.Explain) -> tuple[Any, ...]:
    return asked.piece(), asked.work, asked.settings(), service.night(asked.night), asked.track


def _as_json(found: Found) -> dict[str, Any]:
    facts = {name: getattr(found, name) for name in ("count", "capped", "catalog_version")}
    return facts | {"summary": " ".join(found_summary(found, hints=False)), "works": found_table(found).to_pylist()}
