"""Screens a stream of queries: cuts the work into tasks, and joins what they return."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import call

import numpy as np

from screening.catalog.shard import Shard
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.progress import Progress, silent
from screening.search.arrangement import hit_of_pair, is_firm, outweighs
from screening.search.cohort import cohort_of
from screening.search.decisions import Decisions, FindDecisions
from screening.search.evidence import Evidence
from screening.search.hits import Hit, Screened
from screening.search.pair import ScoredPair
from screening.search.prior_art import with_prior_art
from screening.search.ranking import Ranking, merged
from screening.search.relations import relate
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.works import Batch, Work

QUERY_SECONDS, SHARD_SECONDS, NOTE_SECONDS = 0.012, 0.002, 2e-8
"""Rough seconds: for one query, for each shard that it searches, and for each note in an exhaustive search."""
TASK_SECONDS = 5.0
"""Long enough to hide the cost of a task, and of mapping its shards."""
SHARDS_PER_TASK = 32
MOST_QUERIES_PER_TASK = 100
DEFAULTS = Settings()


def screen(
    snapshot: Snapshot,
    queries: Iterable[Work],
    settings: Settings = DEFAULTS,
    *,
    runner: Runner | None = None,
    count: int | None = None,
    among: Shard | None = None,
    decisions: FindDecisions = lambda _: Decisions(),
    progress: Progress = silent,
) -> Iterator[Screened]:
    """Each query with its hits, in the queries' order.

    Args:
        runner: Where the work runs. Without one, in this process.
        count: How many queries there are, if `queries` cannot say.
        among: New works that are not in the catalog yet, to be searched too.
        decisions: Looks up the cases of a batch of queries. Without it, all hits are undecided.
    """
    scope = Scope.of(snapshot, settings, among)
    total = count or (len(queries) if isinstance(queries, Sized) else MOST_QUERIES_PER_TASK)
    done = 0
    progress("Screening", done, total)
    for results in _run(scope, decisions, iter(queries), total, runner or Runner(Cluster(workers=1))):
        yield from results
        done += len(results)
        progress("Screening", done, max(total, done))


def screen_pairs(snapshot: Snapshot, pairs: Sequence[tuple[Work, Work]], settings: Settings) -> list[Screened]:
    """Score given pairs as a search would.

    Returns each query with its hits, none of which is left out, however weak.
    """
    if not pairs:
        return []
    scope = Scope.of(snapshot, settings)
    by_query: dict[str, list[Hit]] = {}
    for query, work in pairs:
        sides = scope.side(query), scope.side(work)
        pair = ScoredPair(*sides, scope.method, scope.method.best(*sides, cohort_of=partial(cohort_of, scope)))
        hit = replace(pair.hit(snapshot.works), passages=pair.passages())
        if not is_firm(hit) and (other := hit_of_pair(scope, query, work)) and outweighs(other, hit):
            hit = other
        by_query.setdefault(query.id, []).append(relate(hit, query))
    screened, queries = [], {query.id: query for query, _ in reversed(pairs)}
    for id, hits in by_query.items():
        hits.sort(key=lambda hit: (hit.arrangement, -hit.score))
        ranked = [replace(hit, rank=rank) for rank, hit in enumerate(hits, 1)]
        screened.append(Screened(queries[id], tuple(with_prior_art(ranked, scope))))
    return screened


def _run(
    scope: Scope, decisions: FindDecisions, queries: Iterator[Work], total: int, runner: Runner
) -> Iterator[list[Screened]]:
    """Each batch of queries goes through one `Ranking` task for each group of shards, and then one `Evidence` task."""
    each = QUERY_SECONDS + SHARD_SECONDS * len(scope.shards)
    if scope.settings.exhaustive:
        each += NOTE_SECONDS * sum(shard.notes for shard in scope.shards)
    seconds = each * total
    width = runner.width(seconds)
    # With fewer queries than workers, the shards are divided among the workers too.
    cuts = max(-(-len(scope.shards) // SHARDS_PER_TASK), min(width // max(total, 1), len(scope.shards)), 1)
    groups = [group.tolist() for group in np.array_split(np.arange(len(scope.shards)), cuts)]
    sizes = _batch_sizes(total, width, min(int(TASK_SECONDS * cuts / each) + 1, MOST_QUERIES_PER_TASK))
    waiting = deque[list[Work]]()

    def rankings() -> Iterator[Ranking]:
        while batch := list(islice(queries, next(sizes))):
            waiting.append(batch)
            table = Batch.of([query.without_sound() for query in batch])
            yield from (Ranking(scope, group, table) for group in groups)

    def evidence() -> Iterator[Evidence]:
        ranked = runner.map(call, rankings(), seconds=seconds)
        while by_group := list(islice(ranked, len(groups))):
            batch, by_query = waiting.popleft(), zip(*by_group, strict=True)
            leads = [[merged(scope, own) for own in zip(*query, strict=True)] for query in by_query]
            yield Evidence(scope, batch, leads, decisions(batch))

    return runner.map(call, evidence(), seconds=seconds)


def _batch_sizes(total: int, width: int, most: int) -> Iterator[int]:
    """Large batches first, then smaller ones, so that the workers finish together."""
    left, least = total, max(min(most, total // width) // 12, 1)
    while True:
        size = max(min(left // (2 * width), most), least) if width > 1 and left > 0 else most
        left -= size
        yield size
