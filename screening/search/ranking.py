"""Scores queries against shards, and keeps each query's leaders: the works that may become its hits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from screening.arrays import Float64s, Int64s
from screening.catalog.index import Index, searching
from screening.search import prefilter
from screening.search.scope import Scope
from screening.similarity.method import Hints, Pairing, Question
from screening.works import MAX_LINES, Batch

FOUND = np.dtype(
    [("shard", "i4"), ("work", "i4"), *zip(Pairing._fields, ("f8", "i2", "i1", "i4", "i4", "f4"), strict=True)]
)
"""A work that may be a hit: where it is stored, and its best `Pairing`."""
Pairings = NDArray[np.void]
"""An array with the dtype `FOUND`."""
FIRST_ROUND = 16
"""How many candidates are scored before the leaders are first looked at."""
MOST_NEW_WORKS = 48
"""The search among a night's new works stops once this many are flagged for a query. Otherwise a file of thousands of
copies would take hours. Each work that is passed over is a query too, and has its own search."""


@dataclass
class Leaders:
    """A query's best works so far, ties included, and all that are flagged. The best come first."""

    scope: Scope
    found: Pairings = field(default_factory=lambda: np.zeros(0, FOUND))

    @property
    def spare(self) -> int:
        """Extra places for the query itself, which is not its own hit.

        It may be in the catalog, and among the new works.
        """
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

    def admit(self, found: Pairings) -> None:
        """Add pairings, and drop the works that no longer lead.

        A work keeps its best pairing, the earliest if several tie.
        """
        found = np.concatenate((self.found, found))
        found = found[np.lexsort((found["work_window"], found["query_window"], -found["score"]))]
        self.found = found[np.sort(np.unique(found["shard"].astype(np.int64) << 32 | found["work"], True)[1])]
        least = np.minimum(self._score_at(self.places), self.scope.flagged_score[self.found["shard"]])
        self.found = self.found[self.found["score"] >= least]

    def _score_at(self, place: int) -> float:
        return float(self.found["score"][place - 1]) if place <= len(self.found) else -np.inf


@dataclass(frozen=True)
class Ranking:
    """The task that finds some queries' leaders in some shards. How the work is cut into tasks changes no result."""

    scope: Scope
    shards: Sequence[int]
    queries: Batch

    def __call__(self) -> list[Pairings]:
        """For each query, its leaders in these shards."""
        asked = [(self.scope.method.questions(self.scope.side(query)), Leaders(self.scope)) for query in self.queries]
        for shard in self.shards:
            with searching(self.scope.shards[shard], keep=len(asked) == 1) as index:
                for questions, leaders in asked:
                    for question in questions:
                        _Search(self.scope, shard, index, question, leaders).run()
        return [leaders.found for _, leaders in asked]


@dataclass(frozen=True)
class _Search:
    """One question in one shard."""

    scope: Scope
    shard: int
    index: Index
    question: Question
    leaders: Leaders

    def run(self) -> None:
        """Score the candidates.

        Many flagged works may have crowded others out, so in that case widen the search and go on.
        """
        tried = self._candidates(0)
        crowd = flagged = self._score(tried)
        while flagged >= prefilter.CROWD and self.shard < self.scope.registered:
            further = np.setdiff1d(self._candidates(crowd), tried)
            flagged = self._score(further)
            tried, crowd = np.concatenate((tried, further)), crowd + flagged

    def _candidates(self, crowd: int) -> Int64s:
        """Windows of the shard, rising."""
        if self.scope.settings.exhaustive:
            return np.flatnonzero(self.index.live)
        allowance = self.scope.share(self.shard), self.scope.settings.places, crowd
        found = [prefilter.candidates(probe, self.index, *allowance) for probe in self.question.probes]
        return np.unique(np.concatenate(found)) if found[1:] else found[0]

    def _score(self, candidates: Int64s) -> int:
        """Score the candidates that could be hits. Returns how many are flagged."""
        scope, index, flagged_score, flagged = self.scope, self.index, self.scope.flagged_score[self.shard], 0
        keep = self.leaders.places * (MAX_LINES if index.shard.lines > index.shard.works else 1)
        windows, ceilings = self.question.ceilings(index, candidates, keep)
        wanted = ceilings >= self._floor()
        if not scope.settings.exhaustive and np.isfinite(flagged_score):
            allowance = scope.share(self.shard), scope.settings.places, flagged_score
            wanted &= prefilter.promising(self.question.probes[0], ceilings, *allowance)
        for scored, scores, hints in self.question.rounds(
            index, windows[wanted], ceilings[wanted], self._floor, FIRST_ROUND
        ):
            if (good := scores >= self._floor()).any():
                self.leaders.admit(self._found(scored[good], scores[good], hints[good]))
            flagged += int(np.count_nonzero(scores >= flagged_score))
            if flagged >= MOST_NEW_WORKS and self.shard >= scope.registered:
                break
        return flagged

    def _floor(self) -> float:
        return self.leaders.floor(self.shard)

    def _found(self, windows: Int64s, scores: Float64s, hints: Hints) -> Pairings:
        stored, found = self.index.windows, np.empty(len(windows), FOUND)
        works = stored.work[windows]
        lines = self.question.line, stored.line[windows]
        places = self.question.probes[0].window, windows - np.searchsorted(stored.work, works)
        for name, values in zip(FOUND.names or (), (self.shard, works, scores, *lines, *places, hints), strict=True):
            found[name] = values
        return found
