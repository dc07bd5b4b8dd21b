"""The exact stage: a task ranks some shards' works for some queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from screening.catalog.index import Index, open_index
from screening.catalog.shard import Shard
from screening.notes import Array
from screening.search import prefilter
from screening.search.scope import Scope
from screening.similarity.method import Method, Scorer
from screening.similarity.parts import Parts
from screening.similarity.query import QueryPart
from screening.works import MAX_LINES, Batch

FOUND = np.dtype([("score", "f8"), ("shard", "i4"), ("work", "i4"), ("query_line", "i1"), ("work_line", "i1")])
"""A work that may be a hit: its best pair of lines, and where it is stored."""
FIRST_ROUND = 16
"""Candidates are scored in doubling rounds, the most promising first, until no ceiling reaches the leaders."""
MOST_NEW_WORKS = 48
"""The flagged works that are sought among a night's own. A file of thousands of copies would otherwise take hours, and
each of the others is a query too, which finds the pair from its side."""


@dataclass
class Leaders:
    """A query's best works so far, ties included, and all that are flagged. The best come first."""

    scope: Scope
    found: Array = field(default_factory=lambda: np.zeros(0, FOUND))

    @property
    def spare(self) -> int:
        """Places for the query's own entries, which are not its hits: in the catalog, and among the new works."""
        return len(set(self.scope.works))

    @property
    def places(self) -> int:
        return self.scope.settings.places + self.spare

    def floor(self, shard: int) -> float:
        """The score below which a work of this shard cannot be a hit."""
        least, at_least = self.scope.listed_score[shard], self.scope.settings.at_least
        if at_least:
            least = min(least, self._score_at(at_least + self.spare))
        return float(max(least, min(self._score_at(self.places), self.scope.flagged_score[shard])))

    def admit(self, found: Array) -> None:
        """Take in scored pairs of lines. Each work keeps its best."""
        found = np.concatenate((self.found, found))
        found = found[np.lexsort((found["work_line"], found["query_line"], -found["score"]))]
        self.found = found[np.sort(np.unique(found["shard"].astype(np.int64) << 32 | found["work"], True)[1])]
        least = np.minimum(self._score_at(self.places), self.scope.flagged_score[self.found["shard"]])
        self.found = self.found[self.found["score"] >= least]

    def _score_at(self, place: int) -> float:
        return float(self.found["score"][place - 1]) if place <= len(self.found) else -np.inf


@dataclass(frozen=True)
class Ranking:
    """A task. How the queries and the shards are cut into tasks changes no result."""

    scope: Scope
    shards: Sequence[int]
    queries: Batch

    def __call__(self) -> list[Array]:
        """For each query, its leaders in these shards."""
        parts = Parts.of(self.queries)
        asked = [QueryPart(parts.contours, part, self.scope.rarity) for part in range(len(parts.work))]
        leaders = [Leaders(self.scope) for _ in range(len(self.queries))]
        for shard in self.shards:
            index = open_index(self.scope.shards[shard], keep=len(self.queries) == 1)
            if self.scope.method is None:
                for query in asked:
                    self._rank_part(query, parts, index, shard, leaders[parts.work[query.part]])
            else:
                self._rank_published(self.scope.method, asked, parts, index, shard, leaders)
        return [best.found for best in leaders]

    def _candidates(self, query: QueryPart, index: Index, shard: int, crowd: int = 0) -> Array:
        if self.scope.settings.exhaustive:
            return np.flatnonzero(index.live)
        return prefilter.candidates(query, index, self.scope.share(shard), self.scope.settings.places, crowd)

    def _rank_part(self, query: QueryPart, own: Parts, index: Index, shard: int, leaders: Leaders) -> None:
        """A crowd of flagged works may have kept others from being candidates, so the search is then widened."""
        tried = self._candidates(query, index, shard)
        crowd = flagged = self._score(query, own, index, shard, tried, leaders)
        while flagged >= prefilter.CROWD and shard < self.scope.registered:
            further = np.setdiff1d(self._candidates(query, index, shard, crowd), tried)
            flagged = self._score(query, own, index, shard, further, leaders)
            tried, crowd = np.concatenate((tried, further)), crowd + flagged

    def _score(self, query: QueryPart, own: Parts, index: Index, shard: int, parts: Array, leaders: Leaders) -> int:
        """Score the candidates that could be hits. Returns how many are flagged."""
        works, flagged_score, flagged = index.parts, self.scope.flagged_score[shard], 0
        ceilings = query.ceilings(works.contours, parts)
        handicaps = works.handicap[parts] + own.handicap[query.part]
        most = ceilings - handicaps
        wanted = most >= leaders.floor(shard)
        if not self.scope.settings.exhaustive:
            wanted &= prefilter.promising(
                query, most, self.scope.share(shard), self.scope.settings.places, flagged_score
            )
        waiting = np.flatnonzero(wanted)
        waiting, count = waiting[np.argsort(-most[waiting], kind="stable")], FIRST_ROUND
        while len(waiting) and (shard < self.scope.registered or flagged < MOST_NEW_WORKS):
            now, waiting = waiting[:count], waiting[count:]
            scores = query.scores(works.contours, parts[now], ceilings[now]) - handicaps[now]
            good = scores >= leaders.floor(shard)
            if good.any():
                kept = parts[now[good]]
                leaders.admit(_found(scores[good], shard, works.work[kept], own.line[query.part], works.line[kept]))
            flagged += int(np.count_nonzero(scores >= flagged_score))
            waiting, count = waiting[most[waiting] >= leaders.floor(shard)], 2 * count
        return flagged

    def _rank_published(
        self, method: Method, asked: list[QueryPart], own: Parts, index: Index, shard: int, leaders: list[Leaders]
    ) -> None:
        scorer, notes, works = _scorer(method, index.shard), self.queries.notes(), index.parts
        first_part = np.searchsorted(works.contours.line, np.arange(index.shard.lines))
        for line, parts in enumerate(np.split(np.arange(len(asked)), np.flatnonzero(np.diff(own.contours.line)) + 1)):
            chosen = np.zeros(index.shard.lines, np.bool_)
            for part in parts:
                chosen[works.contours.line[self._candidates(asked[part], index, shard)]] = True
            rows, best = np.flatnonzero(chosen), leaders[own.work[parts[0]]]
            places = best.places * (MAX_LINES if index.shard.lines > index.shard.works else 1)
            scores = scorer(notes.line(line), rows, places) if len(rows) else np.zeros(0)
            good = scores >= np.partition(scores, -places)[-places] if len(rows) > places else np.isfinite(scores)
            kept = first_part[rows[good]]
            best.admit(_found(scores[good], shard, works.work[kept], own.line[parts[0]], works.line[kept]))


@lru_cache(1)
def _scorer(method: Method, shard: Shard) -> Scorer:
    return method.scorer(shard.read().notes())


def _found(*columns: Array | int) -> Array:
    found = np.empty(np.size(columns[0]), FOUND)
    for name, values in zip(FOUND.names or (), columns, strict=True):
        found[name] = values
    return found
