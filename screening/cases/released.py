"""The decisions that a catalog kept in a side table before it had cases. They are read here, and never written."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from screening.cases.history import Event, History, Kind
from screening.catalog.snapshot import Snapshot
from screening.search.decisions import CHOICES, PAIR, Decisions, Pair, Precedent
from screening.search.succession import Likeness, Party
from screening.works import Work, column

RECORD_KIND = "decisions"
DECISIONS = pa.schema(
    [
        *PAIR,
        column("decision", pa.string(), f"One of {', '.join(CHOICES)}. Empty if the pair is open."),
        column("comment", pa.string(), "The reviewer's comment, or empty."),
        column("reviewer", pa.string(), "Who stored it."),
        column("time", pa.timestamp("ms", "UTC"), "When it was stored. A pair's last row is the one that stands."),
    ]
)


def table(snapshot: Snapshot) -> pa.Table:
    found = snapshot.records(RECORD_KIND)
    return DECISIONS.empty_table() if found is None else found


def decisions(snapshot: Snapshot, queries: Sequence[Work]) -> Decisions:
    """Those in the side table of this version of the catalog."""
    if not (rows := table(snapshot)).num_rows:
        return Decisions()
    import pyarrow.compute as pc

    ids = pa.array([query.id for query in queries], pa.string())
    rows = rows.filter(pc.or_(*(pc.is_in(rows[name], value_set=ids) for name in ("query_id", "work_id"))))
    decided, asked = histories(rows), {(query.id, query.digest) for query in queries}
    held = snapshot.find({id for pair in decided for id in (pair.query_id, pair.work_id)})
    unchanged = asked | {(id, held[id].digest) for id in held.keys() - {query.id for query in queries}}
    hits = {}
    if changed := [pair for pair in decided if not {pair[:2], pair[2:]} <= unchanged]:
        from screening.cases.rescoring import recovered

        hits = {pair: evidence.hit for pair, evidence in recovered(snapshot, changed).items()}

    def precedent(number: int, pair: Pair, own: History) -> Precedent:
        hit = hits.get(pair)
        parties = (Party.of(hit.query), Party.of(hit.work)) if hit else (Party(*pair[:2]), Party(*pair[2:]))
        seen = Likeness.of(hit) if hit else None
        return Precedent(number, parties, own.decision, own.comment, own.lines, own.revision, seen)

    numbered = enumerate(decided.items(), -rows.num_rows)  # No case has such a number.
    return Decisions(tuple(precedent(number, pair, own) for number, (pair, own) in numbered))


def histories(rows: pa.Table) -> dict[Pair, History]:
    """Each pair, as it was first stored, with its history."""
    by_pair: dict[Pair, list[dict[str, Any]]] = {}
    for row in rows.to_pylist():
        by_pair.setdefault(_pair(row).undirected(), []).append(row)
    return {_pair(own[0]): History(_events(own)) for own in by_pair.values()}


def _pair(row: dict[str, Any]) -> Pair:
    return Pair(*(row[name] for name in Pair._fields))


def _events(rows: Iterable[dict[str, Any]]) -> Iterable[Event]:
    """Each row holds all that stood after it, so its events are what differs from the row before."""
    decision = comment = ""
    for seen, row in enumerate(rows):
        event = partial(
            Event, who=row["reviewer"], time=row["time"], revision=seen + 1, seen=seen, request=f"released {seen}"
        )
        commented = row["comment"] not in ("", comment)
        if row["decision"] != decision or not commented:
            yield event(Kind.DECIDED, decision=row["decision"])
        if commented:
            yield event(Kind.COMMENTED, text=row["comment"])
        decision, comment = row["decision"], row["comment"]
