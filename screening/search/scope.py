"""What a screening searches, and with which models."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from screening.catalog.index import fit_rarity
from screening.catalog.shard import Shard
from screening.catalog.snapshot import Snapshot
from screening.search.settings import Settings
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

    @classmethod
    def of(cls, snapshot: Snapshot, settings: Settings, among: Shard | None = None) -> Self:
        """Rarity comes from the catalog alone, so that no score depends on the other queries."""
        shards, works = snapshot.shards, (snapshot.works,) * len(snapshot.shards)
        method, rarity = _fitted(settings.method, shards), fit_rarity(shards)
        if among:
            shards, works = (*shards, among), (*works, snapshot.works + among.works)
        return cls(shards, works, settings, method, rarity)

    def share(self, shard: int) -> float:
        """A shard's share of the notes. New works that are searched too take nothing away."""
        return self.shards[shard].notes / sum(
            other.notes for other, works in zip(self.shards, self.works, strict=True) if works <= self.works[shard]
        )


@lru_cache(2)
def _fitted(spec: str, shards: tuple[Shard, ...]) -> Method | None:
    method = parse(spec)
    return method and method.fit(shard.read_live().notes() for shard in shards)
