"""Keeps what a case says of its works' dates, writers and other metadata as the catalog has it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from screening.cases.case import Case, naming, read_evidence, save, save_evidence
from screening.cases.evidence import Evidence
from screening.cases.history import Kind
from screening.catalog.snapshot import Snapshot
from screening.search.decisions import ABOUT_OWNERS, lapse
from screening.search.relations import has_no_other_writers, relate
from screening.works import Metadata, Work

LABELS = {
    "iswc": "ISWC",
    "derived_from": "derived from",
    "public_domain": "public domain",
    "claimed_date": "claimed date",
    "claimed_public_domain": "claims public domain",
}


def restate(connection: sa.Connection, snapshot: Snapshot, ids: Iterable[str]) -> None:
    """Give the cases of these works the catalog's metadata, and note what changed. A second time changes nothing."""
    cases = naming(connection, ids)
    held = snapshot.find({id for case in cases for id in (case.query_id, case.work_id)})
    for case in cases:
        if evidence := read_evidence(connection, [case.evidence]).get(case.evidence):
            save(connection, _restated(connection, case, evidence, held), case)


def _restated(connection: sa.Connection, case: Case, evidence: Evidence, held: dict[str, Work]) -> Case:
    hit, pair = evidence.hit, case.pair
    was = replace(hit.query, id=case.query_id), replace(hit.work, id=case.work_id)
    ours, theirs = (
        held[id] if id in held and held[id].digest == digest else None for id, digest in (pair[:2], pair[2:])
    )
    ours = None if ours is theirs else ours  # The query is then somebody else's claim to the work's id and notes.
    now = [replace(one, metadata=(own or one).metadata) for one, own in zip(was, (ours, theirs), strict=True)]
    changed = [(old, new) for old, new in zip(was, now, strict=True) if old.metadata != new.metadata]
    if not changed:
        return case
    hit = relate(replace(hit, query=now[0], work=now[1]), ours)
    case = case.after(
        query_title=hit.query.metadata.title,
        work_title=hit.work.metadata.title,
        relation="; ".join(hit.relations),
        explained=case.explained and hit.explained,
        evidence=save_evidence(connection, msgspec.structs.replace(evidence, hit=hit)),
    )
    for old, new in changed:
        case = case.noting(Kind.CHANGED, f"{new.id} changed: {'; '.join(_differences(old.metadata, new.metadata))}")
    other_writers = any(not has_no_other_writers(old.metadata, new.metadata) for old, new in changed)
    return case.noting(Kind.LAPSED, lapse(case.decision)) if other_writers and case.decision in ABOUT_OWNERS else case


def _differences(old: Metadata, new: Metadata) -> Iterator[str]:
    for name, value in vars(new).items():
        if value != (before := getattr(old, name)):
            yield f"{LABELS.get(name, name)} {_in_words(value)} (was {_in_words(before)})"


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"
