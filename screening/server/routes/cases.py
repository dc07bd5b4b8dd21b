"""The queue, and reading and deciding a case."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse

from screening.cases.case import Case
from screening.cases.logins import SHARED, User
from screening.cases.opinions import Entry
from screening.cases.precedents import registered
from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.report.cases_csv import cases_table
from screening.report.hits_csv import hits_table
from screening.report.review_key import parse_review_key, review_key
from screening.server import answers, asking
from screening.server.pages import csv_download, page
from screening.server.routes.hits import pair_values
from screening.server.service import Caller, Served

api, desk = APIRouter(), APIRouter()

MOST_EXPORTED = 20_000
CONFLICT: dict[int | str, dict[str, Any]] = {409: {"model": answers.Conflict, "description": "Somebody was quicker."}}
Filters = Annotated[asking.Queue, Query()]


@api.get("/cases", response_model=answers.Queue)
def list_cases(service: Served, asked: Filters) -> dict[str, Any]:
    """A stretch of the ranked queue. The filters combine."""
    found = service.cases.queue(offset=asked.offset, limit=asked.limit, **asked.filters())
    return {"total": found.total, "counts": found.counts, "cases": _as_json(found.cases)}


@api.get("/cases/{number}", response_model=answers.CaseWithHit)
def get_case(service: Served, number: int) -> dict[str, Any]:
    """One case, with its history and its hit."""
    (evidence,) = service.cases.evidence([case := service.cases.get(number)])
    return _as_json([case])[0] | {"hit": evidence and hits_table(evidence.screening()).to_pylist()[0]}


@api.post("/cases/{number}/decision", response_model=answers.Case, responses=CONFLICT)
def decide(service: Served, user: Caller, number: int, asked: asking.Decide) -> Any:
    """Decide a case, comment on it, or both. It is on the disk when the answer comes, and a retry changes nothing."""
    service.cases.get(number)
    view = parse_review_key(asked.review_key)
    if not (view and [case.number for case in service.cases.find([view.pair]).values()] == [number]):
        raise UsageError(f"this review_key is not that of case {number}")
    if not (asked.decision or asked.comment.strip()):
        raise UsageError("give a decision, a comment or both")
    entry = Entry(view, _signature(user, asked), asked.decision.lower(), asked.comment, overrules_own=False)
    (stored,) = service.cases.record([entry])
    if stored.conflict:
        return _conflict(stored.case, f"{stored.conflict.summary}. It is kept in the history, with any comment")
    return _as_json([stored.case])[0]


@api.post("/cases/{number}/claim", response_model=answers.Case, responses=CONFLICT)
def claim(service: Served, user: Caller, number: int, asked: asking.Signed | None = None) -> Any:
    """Take a case, unless somebody has it."""
    return _assigned(service.cases.claim(number, name := _signature(user, asked or asking.Signed())), name)


@api.post("/cases/{number}/assignee", response_model=answers.Case, responses=CONFLICT)
def assign(service: Served, user: Caller, number: int, asked: asking.Assign) -> Any:
    """Give a case to somebody, or to nobody."""
    seen = "" if asked.seen == asking.NOBODY else asked.seen
    return _assigned(
        service.cases.assign(number, asked.assignee, by=_signature(user, asked), seen=seen), asked.assignee
    )


@desk.get("/")
def queue(request: Request, service: Served, asked: Filters) -> Response:
    found = service.cases.queue(offset=asked.offset, limit=asked.limit, **asked.filters())
    hits = [evidence and evidence.hit for evidence in service.cases.evidence(found.cases)]
    team = [user.name for user in service.logins.all()]
    return page(request, "queue", found=found, hits=hits, asked=asked, team=team)


@desk.get("/queue.csv")
def queue_csv(service: Served, asked: Filters) -> Response:
    found = service.cases.queue(limit=MOST_EXPORTED, **asked.filters())
    if found.total > MOST_EXPORTED:
        raise HTTPException(422, f"up to {MOST_EXPORTED:,} cases can be downloaded: filter, or use `melscreen cases`")
    return csv_download(cases_table(found.cases), "queue.csv")


@desk.get("/cases/{number}")
def case_page(request: Request, service: Served, number: int, asked: Filters) -> Response:
    (evidence,) = service.cases.evidence([case := service.cases.get(number)])
    previous, following = service.cases.neighbours(case, **asked.filters())
    with Snapshot.open(service.catalog) as snapshot:
        held = registered(snapshot, (case.query_id, case.work_id))
    values: dict[str, Any] = {
        "case": case,
        "key": review_key(case.view),
        "previous": previous,
        "following": following,
        "held": held,
    }
    values["team"] = [user.name for user in service.logins.all()]
    if not evidence:
        return page(request, "bare_case", **values)
    return page(request, "case", **values, **pair_values(evidence, str(number)))


def _signature(user: User, asked: asking.Signed) -> str:
    return User.sharing(asked.reviewer).name if user.name == SHARED else user.name


def _as_json(cases: list[Case]) -> list[dict[str, Any]]:
    names = answers.Event.model_fields
    return [
        row | {"events": [{name: getattr(event, name) for name in names} for event in case.history]}
        for case, row in zip(cases, cases_table(cases).to_pylist(), strict=True)
    ]


def _assigned(case: Case, wanted: str) -> Any:
    if case.assignee == wanted:
        return _as_json([case])[0]
    return _conflict(case, f"{case.assignee or 'nobody'} has this case by now, so nothing was changed")


def _conflict(case: Case, reason: str) -> Response:
    return JSONResponse(jsonable_encoder({"detail": reason, "case": _as_json([case])[0]}), 409)
