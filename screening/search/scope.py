"""What a screening searches, and with which method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from screening.arrays import Bools, Float64s
from screening.catalog.index import Index, fit_rarity
from screening.catalog.shard import Shard
from screening.catalog.snapshot import Snapshot
from screening.search.relations import is_same_work
from screening.search.settings import Settings
from screening.similarity.encoding.rarity import Rarity
from screening.similarity.method import Method
from screening.similarity.methods import parse
from screening.similarity.side import Side
from screening.works import Work


@dataclass(frozen=True)
class Scope:
    """What a screening searches, and how. It is small: workers read the shards from shared storage."""

    shards: tuple[Shard, ...]
    works: tuple[int, ...]
    """For each shard, the number of works by which its hits' chances are multiplied to give evalues."""
    settings: Settings
    method: Method
    rarity: Rarity
    registered: int
    """How many of the shards are the catalog's. One more may hold new works."""

    @classmethod
    def of(cls, snapshot: Snapshot, settings: Settings, among: Shard | None = None) -> Self:
        """The method learns from the catalog alone, so that no score depends on the other queries."""
        shards, works = snapshot.shards, (snapshot.works,) * len(snapshot.shards)
        method, rarity = _fitted(settings.method, shards, snapshot.works), fit_rarity(shards)
        if among:
            shards, works = (*shards, among), (*works, snapshot.works + among.works)
        return cls(shards, works, settings, method, rarity, len(snapshot.shards))

    def side(self, work: Work) -> Side:
        return Side(work, self.rarity)

    def eligible(self, index: Index, queries: Iterable[Work]) -> Iterator[Bools]:
        """For each query, marks the windows of a shard that are searched.

        A query's own entry is searched whatever its date, since the relations of its hits depend on that entry.
        """
        if not self.settings.period:
            yield from (index.live for _ in queries)
            return
        import pyarrow.compute as pc

        works, owner = index.shard.columns("id", "registered"), index.windows.work
        inside = self.settings.period.inside(works["registered"])[owner]
        for query in queries:
            rows = pc.indices_nonzero(pc.equal(works["id"], query.id)).to_pylist()
            own = [row for row in rows if is_same_work(query, *index.shard.take([row]))]
            yield index.live & (inside | np.isin(owner, own))

    @property
    def calibrated(self) -> bool:
        """Whether the method gives evalues."""
        return self.method.evalue(0.0, 1) is not None

    @cached_property
    def listed_score(self) -> Float64s:
        """For each shard, the least score that is listed. A method without evalues lists any."""
        return self._least_scores(self.settings.max_evalue, -np.inf)

    @cached_property
    def flagged_score(self) -> Float64s:
        """For each shard, the least score that is both listed and flagged. A method without evalues flags none."""
        return np.maximum(self.listed_score, self._least_scores(self.settings.flag_evalue, np.inf))

    def share(self, shard: int) -> float:
        """A shard's share of the catalog's notes.

        Searching new works too does not lower the shares of the catalog's shards.
        """
        return self.shards[shard].notes / sum(
            other.notes for other, works in zip(self.shards, self.works, strict=True) if works <= self.works[shard]
        )

    def _least_scores(self, evalue: float, otherwise: float) -> Float64s:
        scores = (self.method.least_score(evalue, works) for works in self.works)
        return np.array([otherwise if score is None else score for score in scores])


@lru_cache(4)
def _fitted(spec: str, shards: tuple[Shard, ...], works: int) -> Method:
    return parse(spec).fitted(works, (shard.read_live().notes() for shard in shards))
