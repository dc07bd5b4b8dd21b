"""The queue as a CSV, one row a case. `melscreen review` takes it back."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from screening.cases.history import Status
from screening.report.csv_file import Target, write_csv
from screening.report.hits_csv import HITS, history_cell, keep_reviewed
from screening.report.review_key import review_key
from screening.search.decisions import Opinion
from screening.works import column

if TYPE_CHECKING:
    from screening.cases.case import Case


def _as_in_hits(names: str) -> list[pa.Field]:
    return [HITS.field(name) for name in names.split()]


CASES = pa.schema(
    [
        column("status", pa.string(), f"{', '.join(Status)}: the order in which they come."),
        column("case", pa.int64(), "The case's number."),
        *_as_in_hits("query_id query_title work_id work_title evalue flagged"),
        HITS.field("score").with_nullable(True),
        *_as_in_hits("decision comment history relation"),
        column("assignee", pa.string(), "Who has the case, or empty."),
        column("day", pa.date32(), "When it was filed, or last filed again with other evidence."),
        column("night", pa.string(), "The dated folder of the night that filed it, or empty."),
        column("sender", pa.string(), "The inbox's folder that the query came from, or empty."),
        *_as_in_hits("query_digest work_digest review_key"),
    ]
)


def cases_table(cases: Sequence["Case"]) -> pa.Table:
    """Cases with the schema `CASES`."""
    return pa.Table.from_pylist(list(map(_row, cases)), CASES)


def write_cases(cases: Sequence["Case"], target: Target) -> Path | None:
    """As `write_hits` does for hits."""
    kept = keep_reviewed(target, {case.pair: Opinion(case.decision, case.history.comment) for case in cases})
    write_csv(cases_table(cases), target)
    return kept


def _row(case: "Case") -> dict[str, Any]:
    return vars(case) | {
        "status": str(case.status),
        "case": case.number,
        "decision": case.decision,
        "comment": case.history.comment,
        "history": history_cell(case.history.lines),
        "review_key": review_key(case.view),
    }
