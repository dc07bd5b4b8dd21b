"""MESMF, from He et al., "Music Plagiarism Detection via Bipartite Graph Matching" (2021).

Both lines are cut into segments. An edge between two segments weighs more the smaller their edit distance is, and the
score is the total of a maximum-weight matching. Where the paper is silent, this follows the authors' program.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from screening.arrays import Float32s, Float64s, Int8s, Int64s
from screening.errors import UsageError
from screening.kernels.assignment import best_assignment
from screening.notes import Notes, offsets, ranges
from screening.similarity.method import Graph, Match, Pairing
from screening.similarity.published import plain
from screening.similarity.published import representations as spelled
from screening.similarity.published.edits import Scoring, Strings, Symbols, best_scores, trace, with_first_notes
from screening.similarity.published.lines import LineMethod, Scorer, lines_of
from screening.similarity.published.segments import LONGEST, cut, whole_distances
from screening.similarity.side import Side

EDGES_AT_ONCE = 1 << 20
"""How many distances are computed together: few enough to stay in the cache."""
SEGMENTS_AT_ONCE = 2048
"""The fewest of the catalog's segments in such a batch, so that setting up a very long query pays off."""
MOST_EDGES = 1 << 27
"""The largest graph of one pair: a gigabyte of weights. Two lines of 50,000 notes fit under the default settings."""
SLACK = 1 + 1e-9
"""Bounds are multiplied by this, so that rounding cannot bring one below the total that it bounds."""
ALIKE = 0.25
"""Matched segments are shown as alike if their distance is at most this share of replacing one by the other."""

Distances = Int8s | Float32s
"""Shape (query segments, work segments). Edit distances are int8 where all costs are whole numbers."""


@dataclass(frozen=True, eq=False)
class Segmented:
    """Lines spelled and cut. Line ``k`` owns the segments ``start[k]:start[k + 1]``."""

    symbols: Symbols
    start: Int64s
    segments: Strings

    def take(self, rows: Int64s) -> "Segmented":
        counts = self.start[rows + 1] - self.start[rows]
        return Segmented(self.symbols, offsets(counts), self.segments.take(ranges(self.start[rows], counts)))

    def segment(self, index: int) -> Symbols:
        first = self.segments.first[index]
        return self.symbols.between(first, first + self.segments.size[index])


@dataclass(frozen=True, kw_only=True)
class Paper(LineMethod):
    """The published method. The defaults are its best setting on its first data set."""

    length: int = 7
    overlap: float = 0.3
    pitch: spelled.Pitch = "relative"
    duration: spelled.Duration = "relative"
    cost: spelled.Cost = "distance"
    duration_weight: float = 0.0
    downbeat_weight: float = 1.0
    weight: Literal["log-exponential", "linear", "inverse"] = "log-exponential"
    whole: bool = False
    """No segments and no matching: the score is minus the edit distance of the whole lines."""

    def __post_init__(self) -> None:
        if self.overlap >= 1:
            raise UsageError(f"overlap must be below 1, not {self.overlap}")
        if self.cost == "consonance" and self.pitch not in ("absolute", "relative"):
            raise UsageError(f"the consonance cost needs absolute or relative pitch, not {self.pitch}")

    def scorer(self, lines: Notes) -> Scorer:
        catalog = self._segmented(lines)

        def score(query: Notes, rows: Int64s, keep: int) -> Float64s:
            ours = self._segmented(query, query=True)
            if self.whole:
                return np.asarray(0 - self._distances(ours, catalog.take(rows))[0], np.float64)
            return self._best_totals(ours, catalog, rows, keep)

        return score

    def graph(self, query: Side, work: Side, pairing: Pairing) -> Graph | None:
        if self.whole:
            return None
        lines = lines_of(query, work, pairing)
        ours, theirs = self._segmented(lines[0], query=True), self._segmented(lines[1])
        given = ours.symbols, ours.segments, theirs.symbols, theirs.segments, self._scoring
        return Graph(pairing.score, lambda: self._weigh(plain.distances(*given)))

    def line_matches(self, query: Notes, work: Notes) -> list[Match]:
        ours, theirs = self._segmented(query, query=True), self._segmented(work)
        distances = self._distances(ours, theirs)
        if self.whole:
            return self._joined(ours, theirs, [(0, 0)], 0.0 - float(distances[0, 0]))
        rows, columns = self._matched(distances)
        replaced = [ours.segment(i).gap.sum() + theirs.segment(j).gap.sum() for i, j in zip(rows, columns, strict=True)]
        share = distances[rows, columns] / np.array(replaced)
        # A line's last segment may be one note, which is like any other.
        share[np.minimum(ours.segments.size[rows], theirs.segments.size[columns]) < min(self.length, 4)] = 1
        alike = np.flatnonzero(share <= max(ALIKE, share.min()))
        runs = np.split(alike, 1 + np.flatnonzero((np.diff(rows[alike]) != 1) | (np.diff(columns[alike]) != 1)))
        weights = self._weigh(distances[rows, columns])
        edges = np.stack((rows, columns), axis=1)
        found = [m for run in runs for m in self._joined(ours, theirs, edges[run].tolist(), float(weights[run].sum()))]
        return sorted(found, key=lambda match: -match.score)

    def _joined(self, ours: Segmented, theirs: Segmented, edges: list[tuple[int, int]], score: float) -> list[Match]:
        """The match that successive pairs of segments make together, if they pair any notes."""
        pairs = [(-1, -1)]
        for i, j in edges:
            own = trace(ours.segment(i), theirs.segment(j), self._scoring)[0]
            for a, b in (own + np.array([ours.segments.first[i], theirs.segments.first[j]])).tolist():
                if a > pairs[-1][0] and b > pairs[-1][1]:
                    pairs.append((a, b))
        notes = np.array(pairs)[1:]
        return [Match(with_first_notes(notes) if self.pitch in spelled.INTERVALS else notes, score)] * bool(len(notes))

    def _best_totals(self, ours: Segmented, catalog: Segmented, rows: Int64s, keep: int) -> Float64s:
        """Each line's total, or minus infinity if its bound shows that it is not among the `keep` best."""
        bounds = np.full(len(rows), np.inf)
        if keep < len(rows):
            at_once = max(EDGES_AT_ONCE // len(ours.segments.first), SEGMENTS_AT_ONCE)
            for batch in _batches(catalog.start[rows + 1] - catalog.start[rows], at_once):
                bounds[batch] = self._bounds(ours, catalog.take(rows[batch]))
        totals, best = np.full(len(rows), -np.inf), [-np.inf] * min(keep, len(rows))
        for place in np.argsort(-bounds):
            if bounds[place] < best[0]:
                break
            totals[place] = self._total(self._distances(ours, catalog.take(rows[place : place + 1])))
            heapq.heappushpop(best, totals[place])
        return totals

    def _bounds(self, ours: Segmented, theirs: Segmented) -> Float64s:
        """An upper bound on each line's total: the sum if every segment of one side could take its heaviest edge."""
        distances, first = self._distances(ours, theirs), theirs.start[:-1]
        bounds = np.add.reduceat(self._weigh(distances.min(axis=0)), first)
        if len(distances) <= 2 * np.diff(theirs.start).max():  # The much longer side's bound is seldom the lower one.
            bounds = np.minimum(bounds, self._weigh(np.minimum.reduceat(distances, first, axis=1)).sum(axis=0))
        return np.asarray(SLACK * bounds)

    def _total(self, distances: Distances) -> float:
        # Sorted, so that matchings with the same weights tie exactly.
        return float(np.sort(self._weigh(distances[self._matched(distances)])).sum())

    def _matched(self, distances: Distances) -> tuple[Int64s, Int64s]:
        """The rows, rising, and the columns of a maximum-weight matching."""
        if len(distances) > distances.shape[1]:  # Turning the distances saves the solver a copy of the larger weights.
            columns, rows = self._matched(distances.T.copy())
            return np.sort(rows), columns[np.argsort(rows)]
        return np.arange(len(distances)), best_assignment(self._weigh(distances))

    def _weigh(self, distances: Distances | Int64s | Float64s) -> Float64s:
        if distances.dtype == np.int8:
            return np.asarray(self._whole_weights[np.asarray(distances)])
        weights = distances.astype(np.float64)
        if self.weight == "linear":
            return np.maximum(np.subtract(100, weights, out=weights), 0, out=weights)
        if self.weight == "inverse":
            return np.reciprocal(np.maximum(weights, 0.1, out=weights), out=weights)
        return np.log1p(np.exp(np.negative(weights, out=weights), out=weights), out=weights)

    @cached_property
    def _whole_weights(self) -> Float64s:
        return self._weigh(np.arange(2 * LONGEST + 1))

    def _distances(self, ours: Segmented, theirs: Segmented) -> Distances:
        if len(ours.segments.first) * len(theirs.segments.first) > MOST_EDGES:
            raise UsageError(
                f"two lines have {len(ours.segments.first):,} and {len(theirs.segments.first):,} segments, and method "
                f"paper matches at most {MOST_EDGES:,} pairs of them: use less overlap, or the default method"
            )
        fractions = self.duration_weight != 0 or self.downbeat_weight != 1 or self.cost == "consonance"
        if fractions or self.whole or self.length > LONGEST:
            scores = best_scores(ours.symbols, ours.segments, theirs.symbols, theirs.segments, self._scoring)
            return np.negative(scores, out=scores)
        unit = self.cost == "unit"
        return whole_distances(ours.symbols.pitch, ours.segments, theirs.symbols.pitch, theirs.segments, unit=unit)

    @cached_property
    def _scoring(self) -> Scoring:
        symbols = spelled.SYMBOLS % 12 if self.cost == "consonance" else spelled.SYMBOLS
        costs = np.abs(symbols[:, None] - symbols)
        if self.cost != "distance":
            costs = (spelled.CONSONANCE if self.cost == "consonance" else np.arange(2)).take(costs, mode="clip")
        return Scoring(-costs.astype(np.float32), np.float32(self.duration_weight), local=False)

    def _segmented(self, lines: Notes, *, query: bool = False) -> Segmented:
        duration = spelled.duration_symbols(lines.duration, lines.start, self.duration)
        weight = np.where(lines.downbeat, np.float32(self.downbeat_weight), np.float32(1))
        gap = np.float32(spelled.REST_COST if self.cost == "consonance" else 1)
        # The authors' program charges for the duration of a deleted note only under the consonance cost.
        held = 0.0 if query and self.cost != "consonance" else self.duration_weight
        pitch = spelled.pitch_symbols(lines.pitch, lines.start, self.pitch)
        symbols = Symbols(pitch, duration, weight, np.asarray((gap + held * np.abs(duration)) * weight))
        if self.whole:
            return Segmented(symbols, np.arange(len(lines) + 1), Strings(lines.start[:-1], np.diff(lines.start)))
        step = max(1, self.length - int(self.length * self.overlap * SLACK))
        return Segmented(symbols, *cut(lines.start, self.length, step))


def _batches(segments: Int64s, most: int) -> Iterator[slice]:
    """Runs of lines with at most `most` segments among them, or one line with more."""
    before, first = offsets(segments), 0
    while first < len(segments):
        stop = max(first + 1, int(np.searchsorted(before, before[first] + most, side="right")) - 1)
        yield slice(first, stop)
        first = stop
