"""Recomputes the hits of a CSV, and checks each one's matching against NetworkX, which shares no code with ours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import networkx as nx
import numpy as np

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import InputError, MelscreenError
from screening.notes import Array
from screening.progress import Progress, silent
from screening.reading.sources import find_sources
from screening.reading.stream import read_batches
from screening.report.hits_csv import read_hits
from screening.search.pair import matching
from screening.works import Skipped, Work

COLUMNS = (
    *("score", "method", "catalog_version", "query_file"),
    *(f"{side}_{name}" for side in ("query", "work") for name in ("id", "digest", "line_number")),
)
WRITTEN_TOLERANCE = 6e-6
"""A score that is written to six digits is off by at most 5 parts in a million."""
TOTAL_TOLERANCE = 1e-6
WEIGHT_STEPS = 1 << 40
"""NetworkX is exact only for whole numbers, so the heaviest edge is scaled to this."""
MOST_EDGES = 250_000
"""NetworkX takes minutes for a graph this large, and its time grows faster than the graph."""
SECONDS_PER_HIT = 0.05
HITS_PER_TASK = 8

Key = tuple[str, str]
"""A work's id and digest."""


@dataclass(frozen=True)
class Claim:
    """What a row of the CSV says."""

    line: int
    query: Key
    work: Key
    query_line: int
    work_line: int
    score: float
    method: str
    version: int
    query_file: str


@dataclass(frozen=True)
class Verdict:
    """What recomputing a row showed."""

    claim: Claim
    fault: str = ""
    matched: bool = False
    """NetworkX found a matching. Some methods have none."""
    too_large: bool = False


@dataclass(frozen=True)
class Crosscheck:
    """The outcome for a whole CSV."""

    hits: int
    matchings: int
    faults: tuple[str, ...]
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True)
class _Task:
    catalog: Path
    pairs: list[tuple[Claim, Work | None, Work | None]]


def crosscheck(
    snapshot: Snapshot, hits: Path, *, runner: Runner, queries: Sequence[Path] = (), progress: Progress = silent
) -> Crosscheck:
    """Check every row of a hits CSV. A query is sought by its notes in `queries`, its own file and the catalog."""
    claims = [_claim(hits, line, row) for line, row in read_hits(hits, COLUMNS)]
    stored, read = _stored(snapshot, claims), _read_queries(claims, queries, runner, progress)
    pairs = [(claim, read.get(claim.query) or stored.get(claim.query), stored.get(claim.work)) for claim in claims]
    tasks = (_Task(snapshot.path, pairs[k : k + HITS_PER_TASK]) for k in range(0, len(pairs), HITS_PER_TASK))
    verdicts: list[Verdict] = []
    for some in runner.map(_check_all, tasks, seconds=len(claims) * SECONDS_PER_HIT):
        verdicts += some
        progress("Recomputing", len(verdicts), len(claims))

    def place(claim: Claim) -> str:
        return f"{hits}, line {claim.line} ({claim.query[0]} against {claim.work[0]})"

    too_large = f"its score is right, but its graph has over {MOST_EDGES:,} edges, too many for NetworkX"
    return Crosscheck(
        len(verdicts),
        sum(verdict.matched for verdict in verdicts),
        tuple(f"{place(verdict.claim)}: {verdict.fault}" for verdict in verdicts if verdict.fault),
        tuple(Skipped(place(verdict.claim), too_large) for verdict in verdicts if verdict.too_large),
    )


def networkx_total(weights: Array) -> float | None:
    """The total of a maximum-weight matching, by NetworkX. None if the graph is too large for it."""
    weights = weights.T if len(weights) > weights.shape[1] else weights
    rows = len(weights)
    if rows * rows > MOST_EDGES:
        return None
    # The other rows cannot take all of a row's `rows` heaviest columns, so it needs no others.
    heaviest = np.argsort(-weights, axis=1)[:, :rows].tolist()
    scale = WEIGHT_STEPS / (weights.max(initial=0) or 1)
    edges = ((i, rows + j, round(float(weights[i, j]) * scale)) for i in range(rows) for j in heaviest[i])
    graph = nx.Graph()
    graph.add_weighted_edges_from(edge for edge in edges if edge[2] > 0)
    return math.fsum(weights[min(pair), max(pair) - rows] for pair in nx.max_weight_matching(graph))


def _claim(path: Path, line: int, row: dict[str, str]) -> Claim:
    try:
        return Claim(
            line,
            (row["query_id"], row["query_digest"]),
            (row["work_id"], row["work_digest"]),
            int(row["query_line_number"]) - 1,
            int(row["work_line_number"]) - 1,
            float(row["score"].replace(",", ".")),
            row["method"],
            int(row["catalog_version"]),
            row["query_file"],
        )
    except ValueError as error:
        raise InputError(f"{path}, line {line}: a score, line number or catalog version is not a number") from error


def _stored(snapshot: Snapshot, claims: list[Claim]) -> dict[Key, Work]:
    """The works as they were when screened. Those that a night's job registered later are in the current version."""
    ids = {key[0] for claim in claims for key in (claim.query, claim.work)}
    works = list(snapshot.find(ids).values())
    for version in sorted({claim.version for claim in claims} - {snapshot.version}):
        with Snapshot.open(snapshot.path, version) as earlier:
            works += earlier.find(ids).values()
    return {(work.id, work.digest): work for work in works}


def _read_queries(claims: list[Claim], given: Sequence[Path], runner: Runner, progress: Progress) -> dict[Key, Work]:
    """Queries are known by their notes, since a file's id depends on the folder that it was found through."""
    files = sorted(Path(name) for name in {claim.query_file for claim in claims} if Path(name).is_file())
    wanted = {claim.query[1] for claim in claims}
    # Each file is listed alone, or two with one name would be taken for a clash of ids.
    sources = [source for path in (*given, *files) for source in find_sources([path])[0]]
    sources = [replace(source, id=str(source.path)) if source.id else source for source in sources]
    found: dict[tuple[str, str], Work] = {}
    for batch, _ in read_batches(sources, runner, progress):
        for work in batch.take([row for row, d in enumerate(batch.works["digest"].to_pylist()) if d in wanted]):
            found[work.source, work.digest] = found["", work.digest] = work
    return {
        claim.query: replace(query, id=claim.query[0])
        for claim in claims
        if (query := found.get((claim.query_file, claim.query[1])) or found.get(("", claim.query[1])))
    }


def _check_all(task: _Task) -> list[Verdict]:
    return [_check(task.catalog, *pair) for pair in task.pairs]


def _check(catalog: Path, claim: Claim, query: Work | None, work: Work | None) -> Verdict:
    if query is None:
        return Verdict(claim, f"the query's notes are not in {claim.query_file} or the catalog; give --queries")
    if work is None:
        return Verdict(claim, "the catalog has no work with this id and these notes")
    if claim.query_line not in range(len(query.lines)) or claim.work_line not in range(len(work.lines)):
        return Verdict(claim, "it names a line that is not there")
    try:
        with Snapshot.open(catalog, claim.version) as snapshot:
            score, weights, total = matching(snapshot, query, work, claim.query_line, claim.work_line, claim.method)
    except MelscreenError as error:
        return Verdict(claim, str(error))
    if not math.isclose(score, claim.score, rel_tol=WRITTEN_TOLERANCE):
        return Verdict(claim, f"the score is {score:.6g}, not {claim.score:.6g}")
    if weights is None:
        return Verdict(claim)
    if (best := networkx_total(weights)) is None:
        return Verdict(claim, too_large=True)
    if not math.isclose(best, total, rel_tol=TOTAL_TOLERANCE):
        return Verdict(claim, f"our matching weighs {total:.9g}, and NetworkX's {best:.9g}")
    return Verdict(claim, matched=True)
