"""Which notes of two windows correspond: the alignments behind a score, traced back."""

from collections.abc import Callable
from functools import partial

import numpy as np

from screening.arrays import Float32s, Int64s
from screening.similarity.default.alignment import STRICT, align, new_table, scores_along, trace, width
from screening.similarity.default.exact import loose_alignment
from screening.similarity.default.features import CLASS, LANES, length
from screening.similarity.method import Match
from screening.similarity.model import Model

BONUS = 0.3
"""Takes the place of `Edits.kept`. It is higher, so that a passage runs on through repeats, which earn no bits."""
LEAST_BITS = 16.0
"""The least score of any passage after the first: about the best that chance gives two whole songs."""
LEAST_NOTES = 5
LOOSE_DRIFT = 1.5
"""What a step of the loose alignment earns on average between unrelated notes. A loose passage is cut down to the
stretch that earns most above this, from one agreeing note to another."""


def matches(query: Float32s, work: Float32s, usual_shift: int, model: Model, *, loose: bool) -> list[Match]:
    """The passages of two windows, given as features. They share no query note, but may share notes of the work.

    With `loose`, the first comes from the loose alignment. All others are strict alignments of what is left.
    """
    notes = length(query)
    table = new_table(notes, length(work))
    strict = partial(_strict, query, work, table, model)
    strongest = _loose(query, work, table, strict(0, notes), usual_shift, model) if loose else strict(0, notes)
    return with_the_rest(strongest, strict, notes)


def with_the_rest(strongest: Match, best: Callable[[int, int], Match], notes: int) -> list[Match]:
    """A window's first passage, and those in what it leaves. `best` aligns a stretch, from one note up to another."""
    found, gaps = [strongest], _around(strongest, 0, notes)
    while gaps:
        first, stop = gaps.pop()
        if stop - first >= LEAST_NOTES and (match := best(first, stop)).score >= LEAST_BITS:
            found.append(match)
            gaps += _around(match, first, stop)
    return [match for match in found if len(match.pairs) > 1]


def _around(match: Match, first: int, stop: int) -> list[tuple[int, int]]:
    return [(first, int(match.pairs[0, 0])), (int(match.pairs[-1, 0]) + 1, stop)]


def _strict(query: Float32s, work: Float32s, table: Float32s, model: Model, first: int, stop: int) -> Match:
    """The best strict alignment of a stretch of the query."""
    stretch, bonus = np.ascontiguousarray(query[:, first : stop + LANES]), BONUS - model.edits.kept
    bits, i, j = align(stretch, work, table, STRICT, bonus, model.edits, model.weights)
    return Match(with_changed_notes(trace(table, width(work), i, j)[::-1] + np.array([first, 0])), bits)


def _loose(query: Float32s, work: Float32s, table: Float32s, strict: Match, usual_shift: int, model: Model) -> Match:
    _, shift, tempo = loose_alignment(
        query, work, table, strict.pairs[::-1].copy(), usual_shift, model.edits, model.weights
    )
    _, i, j = align(query, work, table, shift, tempo, model.edits, model.weights)
    path = trace(table, width(work), i, j)[::-1]
    gained = scores_along(table, work, path) - LOOSE_DRIFT * np.arange(len(path))
    in_key = (query[CLASS, path[:, 0]] - work[CLASS, path[:, 1]]) % 12 == shift
    as_start = np.where(in_key, gained, np.inf)
    last = int(np.argmax(np.where(in_key, gained - np.minimum.accumulate(as_start), -np.inf)))
    first = int(np.argmin(as_start[: last + 1]))
    bits = max(float(gained[last] - gained[first]) / 2, strict.score)
    return Match(with_changed_notes(path[first : last + 1]), bits) if last - first >= LEAST_NOTES else strict


def with_changed_notes(path: Int64s) -> Int64s:
    """The path with a pair put in wherever it skips one note on each side: those two are a changed note."""
    steps = np.flatnonzero((np.diff(path, axis=0) == 2).all(axis=1))
    return np.insert(path, steps + 1, path[steps] + 1, axis=0) if len(steps) else path
