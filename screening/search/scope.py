"""What a screening searches, and with which models."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from screening.catalog.index import fit_rarity
from screening.catalog.shard import Shard
from screening.catalog.snapshot import Snapshot
from screening.notes import Array
from screening.search.settings import Settings
from screening.similarity import significance
from screening.similarity.method import Method
from screening.similarity.methods import parse
from screening.similarity.rarity import Rarity


@dataclass(frozen=True)
class Scope:
    """What a screening searches, and how. It is small: workers read the shards from shared storage."""

    shards: tuple[Shard, ...]
    works: tuple[int, ...]
    """For each shard, the size of the catalog that its hits' evalues allow for."""
    settings: Settings
    method: Method | None
    """None for the default one."""
    rarity: Rarity
    registered: int
    """How many of the shards are the catalog's. One more may hold new works."""

    @classmethod
    def of(cls, snapshot: Snapshot, settings: Settings, among: Shard | None = None) -> Self:
        """Rarity comes from the catalog alone, so that no score depends on the other queries."""
        shards, works = snapshot.shards, (snapshot.works,) * len(snapshot.shards)
        method, rarity = _fitted(settings.method, shards), fit_rarity(shards)
        if among:
            shards, works = (*shards, among), (*works, snapshot.works + among.works)
        return cls(shards, works, settings, method, rarity, len(snapshot.shards))

    @cached_property
    def listed_score(self) -> Array:
        """For each shard, the least score that is listed."""
        return np.array([significance.least_score(self.settings.max_evalue, works) for works in self.works])

    @cached_property
    def flagged_score(self) -> Array:
        """For each shard, the least score that is both listed and flagged. A method without evalues flags none."""
        flagged = [significance.least_score(self.settings.flag_evalue, works) for works in self.works]
        return np.maximum(self.listed_score, np.inf if self.method else flagged)

    def share(self, shard: int) -> float:
        """A shard's share of the notes. New works that are searched too take nothing away."""
        return self.shards[shard].notes / sum(
            other.notes for other, works in zip(self.shards, self.works, strict=True) if works <= self.works[shard]
        )


@lru_cache(2)
def _fitted(spec: str, shards: tuple[Shard, ...]) -> Method | None:
    method = parse(spec)
    return method and method.fit(shard.read_live().notes() for shard in shards)
