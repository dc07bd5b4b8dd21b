"""From leaders to hits: a task reads the works, settles ties, and finds the passages and their prior art."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screening.notes import Array
from screening.search.hits import Hit, Screened
from screening.search.pair import LinePair, Side
from screening.search.prior_art import with_prior_art
from screening.search.ranking import Leaders
from screening.search.scope import Scope
from screening.similarity import significance
from screening.works import Work

Place = tuple[int, int]
"""A shard's number in the scope, and a row of it."""


@dataclass(frozen=True)
class Evidence:
    """A task."""

    scope: Scope
    queries: Sequence[Work]
    found: Sequence[Array]
    """Each query's leaders, from all shards."""

    def __call__(self) -> list[Screened]:
        found = [self._without_surplus_ties(leaders) for leaders in self.found]
        works = self._read(np.concatenate(found))
        hits = [self._hits(query, leaders, works) for query, leaders in zip(self.queries, found, strict=True)]
        if self.scope.settings.evidence and self.scope.settings.prior_art:
            completed = iter(with_prior_art([hit for own in hits for hit in own], self.scope))
            hits = [[next(completed) for _ in own] for own in hits]
        return [Screened(query, tuple(own)) for query, own in zip(self.queries, hits, strict=True)]

    def _without_surplus_ties(self, found: Array) -> Array:
        """Ties go by id. Thousands of works may tie, so their ids are read before their notes."""
        places = Leaders(self.scope).places
        if len(found) <= places:
            return found
        ids = np.empty(len(found), object)
        for shard in np.unique(found["shard"]):
            own = found["shard"] == shard
            ids[own] = self.scope.shards[shard].take_works(found["work"][own])["id"].to_pylist()
        return found[np.lexsort((ids, -found["score"]))[:places]]

    def _read(self, found: Array) -> dict[Place, Side]:
        works = {}
        for shard in np.unique(found["shard"]).tolist():
            rows = np.unique(found["work"][found["shard"] == shard]).tolist()
            for row, work in zip(rows, self.scope.shards[shard].take(rows), strict=True):
                works[shard, row] = Side(work, self.scope.rarity)
        return works

    def _hits(self, query: Work, found: Array, works: dict[Place, Side]) -> list[Hit]:
        settings, method, ours = self.scope.settings, self.scope.method, Side(query, self.scope.rarity)
        ranked = []
        for score, shard, row, query_line, work_line in found.tolist():
            work = works[shard, row].work
            if work.id != query.id or work.digest != query.digest:
                evalue = significance.evalue(score, self.scope.works[shard]) if method is None else None
                ranked.append((score, evalue, LinePair(ours, works[shard, row], query_line, work_line, method)))
        ranked.sort(key=lambda hit: (hit[1] or 0, -hit[0], hit[2].work.work.id))
        hits = []
        for rank, (score, evalue, pair) in enumerate(ranked[: settings.top], 1):
            if evalue is None or evalue <= settings.max_evalue or rank <= settings.at_least:
                passages = pair.passages() if settings.evidence else ()
                hits.append(Hit(query, pair.work.work, rank, score, evalue, pair.query_line, pair.work_line, passages))
        return hits
