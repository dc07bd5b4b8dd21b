"""Moves the decisions of the catalog's side table into cases, each with its reviewer and time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from screening.cases import released, tables
from screening.cases.case import save, with_pair
from screening.cases.database import transaction
from screening.cases.evidence import Evidence, Found, evidence_of
from screening.cases.filing import new_case, with_evidence
from screening.cases.precedents import registered
from screening.catalog.snapshot import Snapshot
from screening.search.decisions import Pair
from screening.search.hits import Screening
from screening.search.settings import Settings
from screening.works import Work


def rescored(snapshot: Snapshot, pairs: Sequence[Pair], others: Sequence[Work] = ()) -> dict[Pair, Evidence]:
    """The hits of those pairs whose notes are in the catalog, or among some other works."""
    stored = snapshot.find({id for pair in pairs for id in (pair.query_id, pair.work_id)}).values()
    works = {(work.id, work.digest): work for work in (*stored, *others)}
    both = [(works[pair[:2]], works[pair[2:]]) for pair in pairs if pair[:2] in works and pair[2:] in works]
    if not both:
        return {}
    from screening.search.engine import screen_pairs

    settings = Settings()
    found = tuple(screen_pairs(snapshot, both, settings))
    screening = Screening(found, (), settings.method, snapshot.version, snapshot.works)
    return {Pair.of(evidence.hit): evidence for evidence in evidence_of(screening)}


def moved_in(connection: sa.Connection) -> int:
    """How many of the side table's rows are in the cases."""
    return int(connection.execute(sa.select(tables.store.c.released)).scalar_one())


def move_in(catalog: Path) -> None:
    """Move in what has not been. The table stays in the catalog as it is."""
    with Snapshot.open(catalog) as snapshot:
        rows = released.table(snapshot)
        with transaction(catalog) as connection:
            if moved_in(connection) >= rows.num_rows:
                return
        histories = released.histories(rows)
        hits = rescored(snapshot, list(histories))  # This is slow, so other writers are not kept waiting for it.
        held = registered(snapshot, (id for pair in histories for id in (pair.query_id, pair.work_id)))
    with transaction(catalog, write=True) as connection:
        for pair, history in histories.items():
            before = with_pair(connection, pair)
            case = before or new_case(connection, pair, held)
            if not before and pair in hits:
                case = with_evidence(connection, case, Found(hits[pair]), held)
            stored, known = case.history.revision, {event.request for event in case.history}
            events = [replace(event, evidence=case.evidence) for event in history if event.request not in known]
            later = max(stored + 1 - events[0].revision, 0) if events else 0
            events = [replace(event, revision=event.revision + later) for event in events]
            save(connection, case.after(*events, day=before.day if before else history[0].time.date()), before)
        connection.execute(tables.store.update().values(released=rows.num_rows))
