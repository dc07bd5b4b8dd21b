"""Keeps the queue true when works get other notes outside the nightly job, which files its own hits."""

from pathlib import Path

import sqlalchemy as sa

from screening.cases import tables
from screening.cases.database import transaction
from screening.cases.evidence import Found, evidence_of
from screening.cases.precedents import registered
from screening.cases.store import Cases
from screening.catalog.snapshot import Snapshot
from screening.search.engine import screen_pairs
from screening.search.hits import Screening
from screening.search.settings import Settings


def refile(catalog: Path) -> None:
    """Score again each pair of which the catalog has a work with other notes, and file it if it is still a hit."""
    cases, settings, found = Cases.open(catalog), Settings(), list[Found]()
    names = "number query_id query_digest query_registered work_id work_digest work_registered".split()  # noqa: SIM905
    with transaction(cases.catalog) as connection:
        rows = connection.execute(sa.select(*(tables.cases.c[name] for name in names))).all()
    sides = [(row.number, *side) for row in rows for side in (row[1:4], row[4:])]
    with Snapshot.open(catalog) as snapshot:
        held = registered(snapshot, (id for _, id, _, was_registered in sides if was_registered))
        changed: dict[int, set[str]] = {}
        for number, id, digest, was_registered in sides:
            if was_registered and held.get(id, digest) != digest:
                changed.setdefault(number, set()).add(id)
        stale = [cases.get(number) for number in changed]
        now = snapshot.find(id for ids in changed.values() for id in ids)
        for case, evidence in zip(stale, cases.evidence(stale), strict=True):
            if not evidence:
                continue
            query, work = (now[one.id] if one.id in changed[case.number] else one for one in evidence.works())
            screened = tuple(screen_pairs(snapshot, [(query, work)], settings))
            again = evidence_of(Screening(screened, (), settings.method, snapshot.version, snapshot.works))
            found += [Found(one, sender=case.sender) for one in again if (one.hit.evalue or 0) <= settings.max_evalue]
    cases.file_found(found)
