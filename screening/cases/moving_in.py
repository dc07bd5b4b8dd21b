"""Moves the decisions of the catalog's side table into cases, each with its reviewer and time."""

from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from screening.cases import released, tables
from screening.cases.case import save, with_pair
from screening.cases.database import transaction
from screening.cases.evidence import Found
from screening.cases.filing import new_case, with_evidence
from screening.cases.precedents import registered
from screening.cases.rescoring import recovered
from screening.catalog.snapshot import Snapshot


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
        hits = recovered(snapshot, list(histories))  # This is slow, so other writers are not kept waiting for it.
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
