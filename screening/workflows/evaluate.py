"""How well a method ranks the works that are known to be related to each query."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import InputError
from screening.progress import Progress, silent
from screening.reading.sources import find_sources, in_stored_order
from screening.reading.stream import read_batches
from screening.search import engine
from screening.search.hits import Screened
from screening.search.settings import Settings
from screening.workflows.groups import Groups, find_groups_csv, read_groups
from screening.works import Skipped, Work

DEPTH = 100
"""The hits of each query that average precision is taken over."""
FULLY_RANKED_PAIRS = 100_000
"""Up to this many pairs, every work is ranked, so that the mean rank is exact."""


@dataclass(frozen=True)
class QueryResult:
    """What one query found. A hit is right if it has the query's group."""

    query_id: str
    relatives: int
    """The catalog's other works in the query's group. A query with none is an outsider."""
    right_ranks: tuple[int, ...]
    flagged: bool
    """A right hit is flagged."""
    false_alarm: bool
    """A wrong hit is flagged."""
    evalues: tuple[float, ...]
    """The evalues of all its hits. Empty for a method without calibration."""

    @classmethod
    def of(cls, screened: Screened, groups: Groups, relatives: int) -> "QueryResult":
        group = groups.of(screened.query.id, screened.query.source)
        right = [hit for hit in screened.hits if group and groups.of(hit.work.id, hit.work.source) == group]
        return cls(
            screened.query.id,
            relatives,
            tuple(hit.rank for hit in right),
            any(hit.flagged for hit in right),
            any(hit.flagged and hit not in right for hit in screened.hits),
            tuple(hit.evalue for hit in screened.hits if hit.evalue is not None),
        )

    @property
    def rank(self) -> float:
        """The rank of its best right hit; infinite if it has none."""
        return min(self.right_ranks, default=math.inf)

    @property
    def average_precision(self) -> float:
        return sum(found / rank for found, rank in enumerate(self.right_ranks, 1) if rank <= DEPTH) / self.relatives


@dataclass(frozen=True)
class Evaluation:
    """The results of a set of queries."""

    results: tuple[QueryResult, ...]
    catalog_works: int
    depth: int
    """How many hits each query was given."""
    skipped: tuple[Skipped, ...] = ()

    def measures(self) -> dict[str, float | None]:
        """The figures by name. One is None where it has no queries, or needs evalues that the method lacks."""
        related = [result for result in self.results if result.relatives]
        outsiders = [result for result in self.results if not result.relatives]
        calibrated = any(result.evalues for result in self.results)
        return {
            "queries": len(related),
            "missed": sum(not result.right_ranks for result in related),
            "mean_rank": _mean(min(result.rank, self.depth + 1) for result in related),
            "first": _mean(result.rank == 1 for result in related),
            "top_ten": _mean(result.rank <= 10 for result in related),
            "map": _mean(result.average_precision for result in related),
            "flagged": _mean(result.flagged for result in related if calibrated),
            "outsiders": len(outsiders),
            "false_alarms": _mean(result.false_alarm for result in outsiders if calibrated),
            "chance_hits": _mean(sum(e <= 1 for e in result.evalues) for result in outsiders if calibrated),
        }


def evaluate(
    labelled: Path,
    background: Sequence[Path] = (),
    *,
    runner: Runner,
    groups_csv: Path | None = None,
    catalog: Path | None = None,
    among_themselves: bool | None = None,
    method: str = "default",
    exhaustive: bool = False,
    depth: int | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Screen labelled works against `catalog`, or else a temporary one made of the background.

    With `among_themselves`, the temporary catalog holds the labelled works too. By default it does unless there is a
    background and most of them have no relative in the set: such a set is one of queries for the background.
    """
    own, skipped = find_sources([labelled])
    others, unusable = find_sources(background)
    groups, strays = read_groups([labelled, *background], groups_csv or find_groups_csv(labelled))
    read = list(read_batches(own, runner, progress))
    skipped += unusable + strays + [item for _, faults in read for item in faults]
    queries = [work for batch, _ in read for work in batch if groups.of(work.id, work.source)]
    if not queries:
        raise InputError(
            f"{labelled} has no readable work with a group: a table needs a group column, "
            "and a folder or archive a CSV with the columns file and group"
        )
    if among_themselves is None:
        sizes = Counter(groups.of(work.id, work.source) for work in queries)
        among_themselves = not background or 2 * sum(size == 1 for size in sizes.values()) <= len(queries)
    with TemporaryDirectory(prefix="melscreen-") as temporary:
        if catalog is None:
            catalog = Path(temporary, "catalog")
            sources = in_stored_order(list(dict.fromkeys([*own, *others] if among_themselves else others)))
            skipped += changes.add(catalog, sources, runner=runner, progress=progress).skipped
        with Snapshot.open(catalog) as snapshot:
            found = measure(
                snapshot,
                queries,
                groups,
                method=method,
                exhaustive=exhaustive,
                depth=depth,
                runner=runner,
                progress=progress,
            )
    return replace(found, skipped=tuple(dict.fromkeys(skipped)))


def measure(
    snapshot: Snapshot,
    queries: Sequence[Work],
    groups: Groups,
    *,
    method: str = "default",
    exhaustive: bool = False,
    depth: int | None = None,
    runner: Runner | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Screen queries against an open catalog, and judge their `depth` best hits."""
    depth = depth or max(DEPTH, snapshot.works if snapshot.works * len(queries) <= FULLY_RANKED_PAIRS else 0)
    settings = Settings(method=method, top=depth, max_evalue=math.inf, exhaustive=exhaustive, evidence=False)
    members = _members(snapshot, groups, {groups.of(work.id, work.source) for work in queries} - {""})
    results = []
    for screened in engine.screen(snapshot, queries, settings, runner=runner, progress=progress):
        query = screened.query
        relatives = members.get(groups.of(query.id, query.source), set()) - {(query.id, query.digest)}
        results.append(QueryResult.of(screened, groups, len(relatives)))
    return Evaluation(tuple(results), snapshot.works, depth)


def _members(snapshot: Snapshot, groups: Groups, wanted: set[str]) -> dict[str, set[tuple[str, str]]]:
    """The ids and digests of the catalog's works in each of some groups."""
    members: dict[str, set[tuple[str, str]]] = {group: set() for group in wanted}
    for shard in snapshot.shards:
        for row in shard.columns("id", "digest", "source").filter(shard.live()).to_pylist():
            if (group := groups.of(row["id"], row["source"])) in members:
                members[group].add((row["id"], row["digest"]))
    return members


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
