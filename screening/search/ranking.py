"""Scores queries against shards, and keeps each query's leaders: the works that may become its hits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from screening.arrays import Bools, Float64s, Int64s
from screening.catalog.index import Index, searching
from screening.search import prefilter
from screening.search.cohort import Nominees
from screening.search.scope import Scope
from screening.search.settings import USUAL_TOP
from screening.similarity.method import HINTS, Bounds, Pairing, Question
from screening.works import MAX_LINES, Batch

PAIRING_TYPES = ("f8", "i2", "i1", "i4", "i4", ("f8", HINTS), "i1")
FOUND = np.dtype([("shard", "i4"), ("work", "i4"), *zip(Pairing._fields, PAIRING_TYPES, strict=True)])
"""A work that may be a hit: where it is stored, and its best `Pairing`."""
Pairings = NDArray[np.void]
"""An array with the dtype `FOUND`."""
FIRST_ROUND = 16
"""How many candidates are scored before the leaders are first looked at."""
RESERVE = 6
MOST_NEW_WORKS = 48
"""The search among a night's new works stops once this many are flagged for a query. Otherwise a file of thousands of
copies would take hours. Each work that is passed over is a query too, and has its own search."""


@dataclass
class Leaders:
    """The best works so far, ties included, and all that are flagged. The best come first."""

    scope: Scope
    reserve: int = 0
    found: Pairings = field(default_factory=lambda: np.zeros(0, FOUND))

    @classmethod
    def uncalibrated(cls, scope: Scope) -> "Leaders":
        """With places in reserve, for the works that calibration may lift above others."""
        return cls(scope, RESERVE if scope.calibrated else 0)

    @property
    def spare(self) -> int:
        """Extra places: the reserve, and those for the query itself, which is not its own hit.

        It may be in the catalog, and among the new works.
        """
        return self.reserve + len(set(self.scope.works))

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
        found = found[np.lexsort((found["work_window"], found["query_window"], found["kind"], -found["score"]))]
        self.found = found[np.sort(np.unique(found["shard"].astype(np.int64) << 32 | found["work"], True)[1])]
        least = np.minimum(self._score_at(self.places), self.scope.flagged_score[self.found["shard"]])
        self.found = self.found[self.found["score"] >= least]

    def may_gain(self, found: Pairings) -> bool:
        """Whether any of these pairings is at least as good as what its work has."""
        held = {(shard, work): score for shard, work, score in self.found[["shard", "work", "score"]].tolist()}
        offered = found[["shard", "work", "score"]].tolist()
        return any(score >= held.get((shard, work), -np.inf) for shard, work, score in offered)

    def _score_at(self, place: int) -> float:
        return float(self.found["score"][place - 1]) if place <= len(self.found) else -np.inf


class Lead(NamedTuple):
    """What one question found in some shards. Its leaders' scores are not yet calibrated."""

    found: Pairings
    nominees: Nominees


@dataclass(frozen=True)
class Ranking:
    """The task that finds some queries' leaders in some shards. How the work is cut into tasks changes no result."""

    scope: Scope
    shards: Sequence[int]
    queries: Batch

    def __call__(self) -> list[list[Lead]]:
        """For each query, the lead of each of its questions."""
        scope, queries = self.scope, list(self.queries)
        questions = (scope.method.questions(scope.side(query)) for query in queries)
        asked = [[(question, Leaders.uncalibrated(scope), Nominees()) for question in own] for own in questions]
        for shard in self.shards:
            with searching(scope.shards[shard], keep=len(asked) == 1) as index:
                for own, eligible in zip(asked, scope.eligible(index, queries), strict=True):
                    for one in own:
                        _Search(scope, shard, index, eligible, *one).run()
        return [[Lead(leaders.found, nominees) for _, leaders, nominees in own] for own in asked]


def merged(scope: Scope, leads: Sequence[Lead]) -> Lead:
    """One question's leads from groups of shards, in the catalog's order, as one."""
    leaders, nominees = Leaders.uncalibrated(scope), Nominees()
    for lead in leads:
        leaders.admit(lead.found)
        nominees.join(lead.nominees)
    return Lead(leaders.found, nominees)


@dataclass(frozen=True)
class _Search:
    """One question in one shard."""

    scope: Scope
    shard: int
    index: Index
    eligible: Bools
    question: Question
    leaders: Leaders
    nominees: Nominees

    def run(self) -> None:
        """Score the candidates.

        Many flagged works may have crowded others out, so in that case widen the search and go on.
        """
        tried = self._candidates(0)
        bounds = self._bounds(tried)
        self._offer_nominees(bounds)
        crowd = flagged = self._score(bounds)
        while flagged >= prefilter.CROWD and self.shard < self.scope.registered:
            more = np.setdiff1d(self._candidates(crowd), tried)
            flagged = self._score(self._bounds(more))
            tried, crowd = np.concatenate((tried, more)), crowd + flagged

    def _candidates(self, crowd: int) -> Int64s:
        """Windows of the shard, rising."""
        if self.scope.settings.exhaustive:
            return np.flatnonzero(self.eligible)
        return self._prefiltered(max(self.scope.settings.places, USUAL_TOP), crowd, self.eligible)

    def _prefiltered(self, hits: int, crowd: int, among: Bools | None = None) -> Int64s:
        allowance = self.scope.share(self.shard), hits, crowd, among
        found = [prefilter.candidates(probe, self.index, *allowance) for probe in self.question.probes]
        return np.unique(np.concatenate(found)) if found[1:] else found[0]

    def _bounds(self, candidates: Int64s) -> Bounds:
        shard = self.index.shard
        keep = self.leaders.places * (MAX_LINES if shard.lines > shard.works else 1)
        return self.question.ceilings(self.index, candidates, keep)

    def _offer_nominees(self, bounds: Bounds) -> None:
        """Offer the cohort those of the candidates that default settings would give."""
        if self.scope.settings.period and bounds.closeness is not None:
            bounds = self._bounds(self._prefiltered(USUAL_TOP, 0))
        if bounds.closeness is None or self.shard >= self.scope.registered:
            return
        if self.scope.settings.exhaustive or self.scope.settings.places > USUAL_TOP:
            usual = np.searchsorted(bounds.windows, self._prefiltered(USUAL_TOP, 0))
            bounds = Bounds(bounds.windows[usual], bounds.ceilings[usual], bounds.closeness[usual])
        self.nominees.offer(self.shard, self.index, bounds)

    def _score(self, bounds: Bounds) -> int:
        """Score the candidates that could be hits. Returns how many are flagged before calibration."""
        scope, index, flagged_score, flagged = self.scope, self.index, self.scope.flagged_score[self.shard], 0
        windows, ceilings, _ = bounds
        wanted = ceilings >= self._floor()
        if not scope.settings.exhaustive and np.isfinite(flagged_score):
            allowance = scope.share(self.shard), scope.settings.places, flagged_score
            wanted &= prefilter.promising(self.question.probes[0], ceilings, *allowance)
        for scored, scores, hints in self.question.rounds(
            index, windows[wanted], ceilings[wanted], self._floor, FIRST_ROUND
        ):
            self.nominees.scored(self.shard, scored, hints)
            if (good := scores >= self._floor()).any():
                self.leaders.admit(self._found(scored[good], scores[good], hints[good]))
            flagged += int(np.count_nonzero(scores >= flagged_score))
            if flagged >= MOST_NEW_WORKS and self.shard >= scope.registered:
                break
        return flagged

    def _floor(self) -> float:
        return self.leaders.floor(self.shard)

    def _found(self, windows: Int64s, scores: Float64s, hints: Float64s) -> Pairings:
        stored, found = self.index.windows, np.empty(len(windows), FOUND)
        works = stored.work[windows]
        lines = self.question.line, stored.line[windows]
        places = self.question.probes[0].window, windows - np.searchsorted(stored.work, works)
        columns = self.shard, works, scores, *lines, *places, hints, self.question.kind
        for name, values in zip(FOUND.names or (), columns, strict=True):
            found[name] = values
        return found
