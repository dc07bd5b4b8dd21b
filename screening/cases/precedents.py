"""Cases in the form in which a hit is matched with them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import sqlalchemy as sa

from screening.cases.case import Case, read_evidence
from screening.catalog.snapshot import Snapshot
from screening.search.decisions import Decisions, Precedent
from screening.search.succession import Likeness, Party
from screening.works import Work


def registered(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, str]:
    """The digest of each of these works that the catalog has."""
    found = (shard.take_works(rows) for shard, rows, _ in snapshot.locate(pa.array(set(ids), pa.string())))
    return {row["id"]: row["digest"] for works in found for row in works.select(["id", "digest"]).to_pylist()}


def precedents(connection: sa.Connection, cases: Sequence[Case], snapshot: Snapshot) -> Decisions:
    held = registered(snapshot, (id for case in cases for id in (case.query_id, case.work_id)))
    decided_on = [case.history.ruling.evidence if case.history.ruling else None for case in cases]
    evidence = read_evidence(connection, [*decided_on, *(case.evidence for case in cases)])

    def party(id: str, digest: str, was_registered: bool, work: Work | None) -> Party:
        known = replace(Party.of(work), id=id, digest=digest) if work else Party(id, digest)
        is_held = held.get(id) == digest
        return replace(known, registered=was_registered or is_held, gone=was_registered and not is_held)

    def precedent(case: Case, decided_on: int | None) -> Precedent:
        now, then, history = evidence.get(case.evidence), evidence.get(decided_on), case.history
        parties = (
            party(case.query_id, case.query_digest, case.query_registered, now.hit.query if now else None),
            party(case.work_id, case.work_digest, case.work_registered, now.hit.work if now else None),
        )
        seen = Likeness.of(then.hit) if then else None
        return Precedent(case.number, parties, case.decision, history.comment, history.lines, history.revision, seen)

    return Decisions(tuple(map(precedent, cases, decided_on)))
