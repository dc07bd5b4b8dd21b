"""The four n-gram measures that He et al. set against their method. An n-gram is `length` successive intervals."""

import zlib
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Float64s, Int64s, UInt64s
from screening.notes import Notes, ranges
from screening.similarity.method import Match
from screening.similarity.published.lines import LineMethod, Scorer
from screening.similarity.published.local import Align

MIXER = np.uint64(0x9E3779B97F4A7C15)
"""An odd multiplier that spreads n-grams of any length over 64 bits."""
VERBATIM = Align(
    pitch="relative",
    cost="unit",
    mismatch=1e6,
    gap=1e6,
    duration_weight=0,
    rests=False,
    passing_weight=1,
    downbeat_weight=1,
    peak_weight=1,
    chord_weight=1,
    normalise="none",
)
"""Finds the longest run of intervals that two lines share."""

Values = Int64s | Float64s
"""What n-grams are worth: their counts, or those weighted by rarity."""


class Grams(NamedTuple):
    """How often each n-gram occurs in each line that has it, sorted by n-gram."""

    gram: UInt64s
    line: Int64s
    times: Int64s

    @classmethod
    def of(cls, lines: Notes, length: int) -> "Grams":
        counts = np.maximum(np.diff(lines.start) - length, 0)
        first, interval = ranges(lines.start[:-1], counts), np.diff(lines.pitch).astype(np.uint64)
        gram = np.zeros(len(first), np.uint64)
        for place in range(length if len(first) else 0):
            gram = (gram + interval[first + place]) * MIXER
        order = np.argsort(gram, kind="stable")
        gram, line = gram[order], np.repeat(np.arange(len(lines)), counts)[order]
        new = np.flatnonzero((np.diff(gram, prepend=gram[:1]) != 0) | (np.diff(line, prepend=-1) != 0))
        return cls(gram[new], line[new], np.diff(new, append=len(gram)))


@dataclass(frozen=True, kw_only=True)
class Baseline(LineMethod):
    """A score from 0 to 1: a sum over the shared n-grams, against a sum over each line's own."""

    length: int = 4

    def scorer(self, lines: Notes) -> Scorer:
        theirs = Grams.of(lines, self.length)
        their_values = self._values(theirs)
        their_sizes = _sums(theirs.line, self._size(their_values), len(lines))

        def score(query: Notes, rows: Int64s, keep: int) -> Float64s:
            ours = Grams.of(query, self.length)
            values = self._values(ours)
            first, stop = (np.searchsorted(theirs.gram, ours.gram, side) for side in ("left", "right"))
            found = ranges(first, stop - first)
            terms = self._shared(values.repeat(stop - first), their_values[found])
            shared = _sums(theirs.line[found], terms, len(lines))[rows]
            whole = self._whole(shared, self._size(values).sum(), their_sizes[rows])
            return np.divide(shared, whole, out=np.zeros(len(rows)), where=whole > 0)

        return score

    def line_matches(self, query: Notes, work: Notes) -> list[Match]:
        score = self.scorer(work)(query, np.zeros(1, np.int64), 1).item()
        return [
            Match(match.pairs, score) for match in VERBATIM.line_matches(query, work) if len(match.pairs) > self.length
        ]

    def _values(self, grams: Grams) -> Values:
        """What each n-gram is worth in its line."""
        return grams.times

    def _size(self, values: Values) -> Values:
        """The terms of a line's own sum."""
        return values

    @abstractmethod
    def _shared(self, ours: Values, theirs: Values) -> Values:
        """The terms of the sum over shared n-grams."""

    def _whole(self, shared: Float64s, ours: float, theirs: Float64s) -> Float64s:
        """What the shared sum is divided by."""
        return ours + theirs


def _sums(line: Int64s, terms: Values, lines: int) -> Float64s:
    """For each of so many lines, the sum of the terms that belong to it."""
    return np.asarray(np.bincount(line, terms, lines), np.float64)


class SumCommon(Baseline):
    """The share of both lines' n-grams that the other line has too."""

    def _shared(self, ours: Values, theirs: Values) -> Values:
        return np.asarray(ours + theirs)


class Ukkonen(Baseline):
    """One less the differences between the lines' counts of n-grams, as a share of all."""

    def _shared(self, ours: Values, theirs: Values) -> Values:
        return np.asarray(2 * np.minimum(ours, theirs))


@dataclass(frozen=True)
class Counted:
    """A catalog's n-grams in order, and how many of its lines have each."""

    lines: int
    grams: UInt64s = field(compare=False)
    counts: Float64s = field(compare=False)
    checksum: int
    """Stands for the arrays in comparisons: searches cache a scorer for as long as its method stays equal."""


@dataclass(frozen=True, kw_only=True)
class RarityBaseline(Baseline):
    """Weighs an n-gram by its inverse document frequency. Where there is no catalog to count, all weigh the same."""

    counted: Counted | None = field(default=None, repr=False)

    def fitted(self, works: int, lines: Iterable[Notes]) -> Self:
        seen, grams, counts = 0, np.zeros(0, np.uint64), np.zeros(0)
        for notes in lines:
            found = Grams.of(notes, self.length).gram
            grams, place = np.unique(np.concatenate((grams, found)), return_inverse=True)
            counts = np.asarray(np.bincount(place, np.concatenate((counts, np.ones(len(found))))), np.float64)
            seen += len(notes)
        counted = Counted(seen, grams, counts, zlib.crc32(grams.tobytes() + counts.tobytes()))
        return replace(self, counted=counted if seen > 1 and len(grams) else None)

    def _values(self, grams: Grams) -> Values:
        if self.counted is None:
            return np.ones(len(grams.gram))
        lines, known, counts = self.counted.lines, self.counted.grams, self.counted.counts
        place = np.minimum(np.searchsorted(known, grams.gram), len(known) - 1)
        return np.asarray(np.log(lines / np.where(known[place] == grams.gram, counts[place], 1)))


class TfIdf(RarityBaseline):
    """The cosine of the lines' counts of n-grams, weighted by rarity."""

    def _values(self, grams: Grams) -> Values:
        return np.asarray(grams.times * super()._values(grams))

    def _size(self, values: Values) -> Values:
        return values**2

    def _shared(self, ours: Values, theirs: Values) -> Values:
        return np.asarray(ours * theirs)

    def _whole(self, shared: Float64s, ours: float, theirs: Float64s) -> Float64s:
        return np.sqrt(ours * theirs)


class Tversky(RarityBaseline):
    """The rarity of the n-grams that both lines have, over that of those that either has."""

    def _shared(self, ours: Values, theirs: Values) -> Values:
        return ours

    def _whole(self, shared: Float64s, ours: float, theirs: Float64s) -> Float64s:
        return np.asarray(ours + theirs - shared)
