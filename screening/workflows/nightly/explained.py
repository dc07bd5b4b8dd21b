"""The hits that metadata explained. The catalog keeps them, so that one opens if that metadata is corrected."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from screening.catalog.snapshot import Snapshot
from screening.errors import InputError
from screening.report.hits_csv import read_hits
from screening.search.decisions import PAIR, Pair
from screening.search.hits import Screening
from screening.search.relations import explanations
from screening.workflows.nightly.lookup import describe_works
from screening.workflows.results import HITS_FILE
from screening.works import Work

RECORD_KIND = "explained"
EXPLAINED = PAIR


def to_table(pairs: Iterable[Pair]) -> pa.Table:
    return pa.Table.from_pylist([pair._asdict() for pair in sorted(pairs)], EXPLAINED)


def from_table(table: pa.Table | None) -> set[Pair]:
    return set() if table is None else {Pair(**row) for row in table.to_pylist()}


def recorded(snapshot: Snapshot) -> set[Pair]:
    """The pairs in the catalog's own table."""
    return from_table(snapshot.records(RECORD_KIND))


def stored(snapshot: Snapshot, results: Path) -> set[Pair]:
    """The explained pairs. A catalog of format 1 kept none, so the first night takes them from the dated folders."""
    if RECORD_KIND in snapshot.manifest.records:
        return recorded(snapshot)
    return {pair for path in results.glob(f"[0-9]*/{HITS_FILE}") for pair in _listed_in(path)}


def _listed_in(path: Path) -> Iterator[Pair]:
    with suppress(InputError):  # Reviewers may have made anything of it.
        for _, row in read_hits(path, ("status", *Pair._fields)):
            if row["status"] == "explained":
                yield Pair(*(row[name] for name in Pair._fields)).undirected()


def among(screening: Screening) -> set[Pair]:
    return {Pair.of(hit).undirected() for hit in screening.hits if hit.explained}


def followed(pairs: Iterable[Pair], renamed: Mapping[str, str]) -> set[Pair]:
    """The pairs under their works' new ids."""
    return {Pair(renamed.get(a, a), ours, renamed.get(b, b), theirs).undirected() for a, ours, b, theirs in pairs}


def review(
    pairs: set[Pair], snapshot: Snapshot, changed: Mapping[str, Work | None]
) -> tuple[set[Pair], list[tuple[Work, Work]]]:
    """The pairs that are still explained after a night's changes, and the works of those that are open now.

    The later work of an open pair comes first. Pairs whose works are gone, or have other notes, are in neither.
    """
    ids = {id for pair in pairs for id in (pair.query_id, pair.work_id)}
    known = {(id, digest): work for id, (digest, work) in describe_works(snapshot, ids - changed.keys()).items()}
    known |= {(work.id, work.digest): work for work in changed.values() if work}
    standing, opened = set(), []
    for pair in sorted(pairs):
        if (a := known.get(pair[:2])) and (b := known.get(pair[2:])):
            if explanations(a, b, a) or explanations(b, a, b):
                standing.add(pair)
            else:
                opened.append(sorted((a, b), key=lambda work: str(work.metadata.registered or ""), reverse=True))
    whole = snapshot.find(work.id for pair in opened for work in pair if not work.lines)
    return standing, [(whole.get(query.id, query), whole.get(work.id, work)) for query, work in opened]
