"""What waits in intake, and the claims to confirm."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.server import answers, asking, jobs
from screening.server.pages import ROWS, page
from screening.server.service import Operator, Served
from screening.workflows.claims import open_claims
from screening.workflows.nightly import waiting
from screening.workflows.nightly.waiting import Answer, Choice

api, desk = APIRouter(), APIRouter()

Offset = Annotated[int, Query(ge=0, le=asking.LAST_ROW)]


@api.get("/intake", response_model=answers.Intake)
def intake(service: Served) -> dict[str, Any]:
    """What the nightly job could not carry out, and the senders' claims."""
    with Snapshot.open(service.catalog) as snapshot:
        items, claims = waiting.unsettled(snapshot), open_claims(snapshot)
    rows = zip(waiting.shown([item for item, _ in items]).to_pylist(), items, strict=True)
    return {"waiting": [row | {"answer": answer.choice} for row, (_, answer) in rows], "claims": claims.to_pylist()}


@api.post("/waiting/{key}")
def settle(service: Served, user: Operator, key: str, asked: asking.Settle) -> answers.Done:
    """Answer one thing that waits. The next night carries the answer out. For operators."""
    if (asked.choice == Choice.REGISTER) != bool(id := asked.id.strip()):
        raise UsageError("give a new id to register it under, and none with another answer")
    with Snapshot.open(service.catalog) as snapshot:
        if all(item.key != key for item, _ in waiting.unsettled(snapshot)):
            raise HTTPException(404, "nothing is waiting under this key: it may have been settled")
    return answers.Done(detail=waiting.settle(service.catalog, [key], Answer(asked.choice, id), user.name)[key])


@api.post("/claims")
async def confirm(service: Served, _: Operator, asked: asking.Confirm) -> answers.Done:
    """Confirm what a work's sender claims, but for what is rejected. For operators."""
    facts = await service.workers.run(jobs.confirm, asked.id, not asked.reject_date, not asked.reject_public_domain)
    day, free = facts.registered or "on no known day", "" if facts.public_domain else "not "
    return answers.Done(detail=f"{asked.id} is registered {day}, and is {free}in the public domain")


@desk.get("/intake")
def intake_page(request: Request, service: Served, waiting_from: Offset = 0, claims_from: Offset = 0) -> Response:
    with Snapshot.open(service.catalog) as snapshot:
        items, claims = waiting.unsettled(snapshot), open_claims(snapshot)
        shown = items[waiting_from : waiting_from + ROWS]
        taken = snapshot.find(item.request.work.id for item, _ in shown)
    return page(
        request,
        "intake",
        waiting=[(item, answer, waiting.choices(item, item.request.work.id in taken)) for item, answer in shown],
        taken=taken,
        whose=waiting.about,
        claims=claims.slice(claims_from, ROWS).to_pylist(),
        totals=(len(items), len(claims)),
        offsets=(waiting_from, claims_from),
    )
