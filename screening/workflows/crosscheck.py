"""Recomputes a CSV's hits, and checks each one's matching with edges from plain NumPy and a solver from NetworkX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

from screening.arrays import Float64s
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import InputError, MelscreenError
from screening.progress import Progress, silent
from screening.report.hits_csv import read_hits
from screening.report.wording import ARRANGEMENT
from screening.search.arrangement import hit_of_pair
from screening.search.cohort import cohort_of
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity import model
from screening.similarity.method import Graph
from screening.workflows.queries import Key, find_queries
from screening.works import Skipped, Work

COLUMNS = (
    *("score", "method", "catalog_version", "query_file"),
    *(f"{side}_{name}" for side in ("query", "work") for name in ("id", "digest", "line_number")),
)
WRITTEN_TOLERANCE = 6e-6
"""A score that is written to six digits is off by at most 5 parts in a million."""
TOTAL_TOLERANCE = 1e-5
"""The kernels add in float32, and the plain edges in float64."""
WEIGHT_STEPS = 1 << 40
"""NetworkX is exact only for whole numbers, so the heaviest edge is scaled to this."""
MOST_EDGES = 250_000
"""NetworkX takes minutes for a graph this large, and its time grows faster than the graph."""
SECONDS_PER_HIT = 0.08
HITS_PER_TASK = 8


@dataclass(frozen=True)
class HitRow:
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
    model: str
    arrangement: bool


@dataclass(frozen=True)
class RowCheck:
    """What recomputing a row showed."""

    row: HitRow
    fault: str = ""
    unchecked: str = ""
    """Why some or all of it could not be checked."""
    rescored: bool = True
    edges: int | None = None
    """How many edges its graph has, if NetworkX matched it. Some methods have no graph."""


@dataclass(frozen=True)
class Crosscheck:
    """What checking a whole CSV showed."""

    hits: int
    """How many scores were worked out again."""
    matchings: int
    with_edges: int
    """How many of the matchings had any edges. A graph without edges agrees trivially, and so checks nothing."""
    faults: tuple[str, ...]
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True)
class _Task:
    catalog: Path
    pairs: list[tuple[HitRow, Work | None, Work | None]]


def crosscheck(
    snapshot: Snapshot, hits: Path, *, runner: Runner, queries: Sequence[Path] = (), progress: Progress = silent
) -> Crosscheck:
    """Check every row of a hits CSV that has a score.

    A query is sought in the night's folder that holds the CSV, in `queries`, in its file and in the catalog.
    """
    rows = [_row(hits, line, cells) for line, cells in read_hits(hits, COLUMNS) if cells["score"] and cells["work_id"]]
    stored = _stored(snapshot, rows)
    read = find_queries({(row.query, row.query_file) for row in rows}, hits, queries, runner, progress)
    pairs = [(row, read.get(row.query) or stored.get(row.query), stored.get(row.work)) for row in rows]
    tasks = (_Task(snapshot.path, pairs[k : k + HITS_PER_TASK]) for k in range(0, len(pairs), HITS_PER_TASK))
    checks: list[RowCheck] = []
    for some in runner.map(_check_all, tasks, seconds=len(rows) * SECONDS_PER_HIT):
        checks += some
        progress("Recomputing", len(checks), len(rows))

    def place(row: HitRow) -> str:
        return f"{hits}, line {row.line} ({row.query[0]} against {row.work[0]})"

    return Crosscheck(
        sum(check.rescored for check in checks),
        sum(check.edges is not None for check in checks),
        sum(bool(check.edges) for check in checks),
        tuple(f"{place(check.row)}: {check.fault}" for check in checks if check.fault),
        tuple(Skipped(place(check.row), check.unchecked) for check in checks if check.unchecked),
    )


def networkx_total(weights: Float64s) -> float | None:
    """The total of a maximum-weight matching, by NetworkX. None if the graph is too large for it."""
    weights = weights[weights.any(axis=1)][:, weights.any(axis=0)]
    weights = weights.T if len(weights) > weights.shape[1] else weights
    rows = len(weights)
    if np.minimum(np.count_nonzero(weights, axis=1), rows).sum() > MOST_EDGES:
        return None
    # Each row needs only its `rows` heaviest edges: the other rows are too few to take all of those columns.
    heaviest = np.argsort(-weights, axis=1)[:, :rows].tolist()
    scale = WEIGHT_STEPS / (weights.max(initial=0) or 1)
    edges = ((i, rows + j, round(float(weights[i, j]) * scale)) for i in range(rows) for j in heaviest[i])
    graph = nx.Graph()
    graph.add_weighted_edges_from(edge for edge in edges if edge[2] > 0)
    return math.fsum(weights[min(pair), max(pair) - rows] for pair in nx.max_weight_matching(graph))


def _row(path: Path, line: int, cells: dict[str, str]) -> HitRow:
    try:
        return HitRow(
            line,
            (cells["query_id"], cells["query_digest"]),
            (cells["work_id"], cells["work_digest"]),
            int(cells["query_line_number"]) - 1,
            int(cells["work_line_number"]) - 1,
            float(cells["score"].replace(",", ".")),
            cells["method"],
            int(cells["catalog_version"]),
            cells["query_file"],
            cells.get("model", ""),
            cells.get("found_in") == ARRANGEMENT,
        )
    except ValueError as error:
        raise InputError(f"{path}, line {line}: a score, line number or catalog version is not a number") from error


def _stored(snapshot: Snapshot, rows: list[HitRow]) -> dict[Key, Work]:
    """The works as they were when screened. Those that a night's job registered later are in the current version."""
    ids = {key[0] for row in rows for key in (row.query, row.work)}
    works = list(snapshot.find(ids).values())
    for version in sorted({row.version for row in rows} - {snapshot.version}):
        with Snapshot.open(snapshot.path, version) as earlier:
            works += earlier.find(ids).values()
    return {(work.id, work.digest): work for work in works}


def _check_all(task: _Task) -> list[RowCheck]:
    return [_check(task.catalog, *pair) for pair in task.pairs]


def _check(catalog: Path, row: HitRow, query: Work | None, work: Work | None) -> RowCheck:
    if query is None:
        return RowCheck(row, f"the query's notes are not in {row.query_file} or the catalog; give --queries")
    if work is None:
        return RowCheck(row, "the catalog has no work with this id and these notes")
    if row.arrangement:
        return _check_arrangement(catalog, row, query, work)
    if row.query_line >= len(query.lines) and not query.further_lines and not Path(row.query_file).is_file():
        return RowCheck(row, unchecked="the catalog does not keep the query's line that it names; give --queries")
    if row.query_line not in range(len(query.lines)) or row.work_line not in range(len(work.lines)):
        return RowCheck(row, "it names a line that is not there")
    try:
        with Snapshot.open(catalog, row.version) as snapshot:
            scope = Scope.of(snapshot, Settings(method=row.method))
        sides = scope.side(query), scope.side(work)
        pairing = scope.method.best(*sides, (row.query_line, row.work_line), partial(cohort_of, scope))
    except MelscreenError as error:
        return RowCheck(row, str(error))
    if math.isclose(pairing.score, row.score, rel_tol=WRITTEN_TOLERANCE):
        return _check_graph(row, scope.method.graph(*sides, pairing))
    if row.model != model.shipped().name and scope.calibrated:
        reason = f"it was scored with another model than {model.shipped().name}: screen it again"
        return RowCheck(row, unchecked=reason, rescored=False)
    return RowCheck(row, f"the score is {pairing.score:.6g}, not {row.score:.6g}")


def _check_arrangement(catalog: Path, row: HitRow, query: Work, work: Work) -> RowCheck:
    """Such a hit has a score, but no graph."""
    try:
        with Snapshot.open(catalog, row.version) as snapshot:
            hit = hit_of_pair(Scope.of(snapshot, Settings(method=row.method)), query, work)
    except MelscreenError as error:
        return RowCheck(row, str(error))
    if math.isclose(score := hit.score if hit else 0, row.score, rel_tol=WRITTEN_TOLERANCE):
        return RowCheck(row)
    return RowCheck(row, f"the score is {score:.6g}, not {row.score:.6g}")


def _check_graph(row: HitRow, graph: Graph | None) -> RowCheck:
    if graph is None:
        return RowCheck(row)
    if (best := networkx_total(edges := graph.edges())) is None:
        return RowCheck(row, unchecked=f"its score is right, but NetworkX cannot match over {MOST_EDGES:,} edges")
    rounding = graph.tolerance * max(int(np.count_nonzero(edges.any(axis=1))), 1)
    if not math.isclose(best, graph.total, rel_tol=TOTAL_TOLERANCE, abs_tol=rounding):
        return RowCheck(row, f"our matching weighs {graph.total:.9g}, and NetworkX's {best:.9g}")
    return RowCheck(row, edges=int(np.count_nonzero(edges)))
