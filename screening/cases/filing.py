"""Turning hits into cases, and keeping the cases with their works when those are corrected."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

import sqlalchemy as sa

from screening.cases import tables
from screening.cases.case import Case, naming, save, save_evidence, with_pair
from screening.cases.correction import Correction
from screening.cases.evidence import Found
from screening.cases.history import Kind
from screening.cases.precedents import precedents, registered
from screening.catalog.snapshot import Snapshot
from screening.search.decisions import Pair, lapse
from screening.search.succession import Kinship

SIDES = ("query", "work")


def file_hits(connection: sa.Connection, found: Sequence[Found], snapshot: Snapshot) -> list[Case]:
    """Each hit's case: the one that its pair has, that of the works which they correct, or a new one."""
    hits = [one.evidence.hit for one in found]
    held = registered(snapshot, (id for hit in hits for id in (hit.query_id, hit.work_id)))
    earlier = naming(connection, (hit.query_id for hit in hits), (hit.query.digest for hit in hits))
    related, unchanged = precedents(connection, earlier, snapshot), {case.number: case for case in earlier}
    filed = []
    for one, hit in zip(found, hits, strict=True):
        pair, stands, before = Pair.of(hit), True, with_pair(connection, Pair.of(hit))
        if before and before.pair.notes == pair.notes:
            case, precedent = before, related.closest(hit)
            stands = not (precedent and before.decision) or precedent.stands_for(hit)
            if not stands or before.evidence is None or (before.explained and not hit.explained):
                text = _filed(one, "again" if before.history.of_kind(Kind.FILED) else "")
                case = with_evidence(connection, before, one, held).noting(Kind.FILED, text)
        elif (precedent := related.closest(hit)) and precedent.case in unchanged:
            stands, before = precedent.stands_for(hit), unchanged[precedent.case]
            case = with_evidence(connection, before, one, held)
            if precedent.kinship(hit) == Kinship.SUCCESSOR:
                case = case.noting(Kind.CHANGED, _filed(one, f"again, with {_changes(before.pair, pair)},"))
                del unchanged[case.number]
            else:  # The earlier work is still there, so it keeps its case. This one starts with a copy of the history.
                text = _filed(one, f"from case {before.number}, with {_changes(before.pair, pair)},")
                case = replace(case, number=tables.next_number(connection, tables.cases)).noting(Kind.CHANGED, text)
                before = None
        else:
            before, case = None, new_case(connection, pair, held)
            case = with_evidence(connection, case, one, held).noting(Kind.FILED, _filed(one))
        if precedent and not stands:
            case = case.noting(Kind.LAPSED, lapse(case.decision, seen=precedent.seen is not None))
        filed.append(save(connection, case, before))
        if before and case.number in unchanged:
            unchanged[case.number] = filed[-1]
    return filed


def new_case(connection: sa.Connection, pair: Pair, held: dict[str, str]) -> Case:
    """A case without notes, given the digests of the registered works."""
    case = Case(tables.next_number(connection, tables.cases), *pair, date.today())
    ours, theirs = (held.get(id) == digest for id, digest in (pair[:2], pair[2:]))
    return replace(case, query_registered=ours, work_registered=theirs)


def follow(connection: sa.Connection, corrections: Iterable[Correction]) -> None:
    """Note in their cases what became of these works, and give them their new ids. Doing so twice changes nothing."""
    by_work = {(one.id, one.digest): one for one in corrections}
    for before in naming(connection, (id for id, _ in by_work)):
        case = before
        for side in SIDES:
            if one := by_work.get((getattr(case, f"{side}_id"), getattr(case, f"{side}_digest"))):
                title = getattr(case, f"{side}_title") if one.new_title is None else one.new_title
                case = case.after(**{f"{side}_id": one.new_id, f"{side}_title": title, f"{side}_registered": True})
                if all(event.text != one.text for event in case.history.of_kind(Kind.CHANGED)):
                    case = case.noting(Kind.CHANGED, one.text)
        taken = with_pair(connection, case.pair)
        if taken and taken.number != case.number and taken.pair.undirected() == case.pair.undirected():
            case = replace(case, query_id=before.query_id, work_id=before.work_id)  # The new ids have a case already.
        save(connection, case, before)


def with_evidence(connection: sa.Connection, case: Case, found: Found, held: dict[str, str]) -> Case:
    """The case with this hit as its evidence. What a sender declares later closes no case that is open."""
    hit, number = found.evidence.hit, save_evidence(connection, found.evidence)
    return case.after(
        **Pair.of(hit)._asdict(),
        query_title=hit.query.metadata.title,
        work_title=hit.work.metadata.title,
        query_registered=held.get(hit.query_id) == hit.query.digest,
        work_registered=held.get(hit.work_id) == hit.work.digest,
        evalue=None if hit.evalue is None else float(hit.evalue),
        score=float(hit.score),
        flagged=bool(hit.flagged),
        explained=hit.explained and (case.explained or case.evidence is None),
        relation="; ".join(hit.relations),
        day=date.fromisoformat(found.night.partition("_")[0]) if found.night else date.today(),
        night=found.night,
        sender=found.sender,
        evidence=number,
    )


def _filed(found: Found, how: str = "") -> str:
    version = found.evidence.catalog_version
    by = f"by the night {found.night}" if found.night else f"from version {version} of the catalog"
    return " ".join(filter(None, ["filed", how, by]))


def _changes(old: Pair, new: Pair) -> str:
    return "a new id" if old.notes == new.notes else "other notes"
