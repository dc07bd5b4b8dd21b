"""Local alignment of two windows, strict or loose, weighted by rarity.

The strict alignment compares intervals and rhythms, in bits. The loose one compares pitch classes and times in a given
key and tempo. Cell (i, j) holds the best score of a stretch that ends by pairing query note i with work note j. Each
step into it advances one or two notes on each side: that covers kept, changed, split, merged and added notes.

`query` and `work` are features, from `features.describe`, and the query's have gains. A table's cells are stored flat,
`row` to a query note.
"""

from typing import Any

import numpy as np

from screening.arrays import Float32s, Int64s
from screening.kernels.jit import inline, kernel, shared
from screening.kernels.lanes import largest, load, maximum, minimum, store, where
from screening.similarity.default.features import (
    CHANGED_GAIN,
    CLASS,
    INTERVAL,
    KEPT_GAIN,
    LANES,
    LEAP,
    LONG,
    LOOSE_PITCH_BITS,
    LOOSE_RHYTHM_BITS,
    MERGED_RHYTHM,
    NOVELTY,
    ONE_FOR_TWO_GAIN,
    RHYTHM,
    RHYTHM_GAIN,
    TIME,
    TWO_TIMES,
    length,
)
from screening.similarity.model import Edits, Weights

STEPS = ((1, 1), (1, 2), (2, 1), (2, 2))
"""How many notes of the query and of the work each kind of step advances."""
SAME_TIME, NEAR_TIME = 0.13, 0.65
"""Two times or rhythms count as the same, or as near, if they differ by less than these, in doublings. The first is 9%.
The second takes in the difference between even and dotted notes."""
OPENING_NOTES = 3
"""A loose alignment that starts within this many notes of the start of both windows earns `Weights.opening`."""
REPEATED_NOTE = 0.1
"""What the loose alignment earns for the same pitch class even in a repeat, which has no bits, so that it goes on."""
STRICT = -1
"""Passed to `align` in place of a shift, to ask for the strict alignment."""
NEAR_RHYTHM, OTHER_RHYTHM, WRONG_PITCH = -0.8, -1.6, -6.0
"""The bits of the strict alignment for a rhythm that is near, for any other, and for a note that is set against two
which lead to another pitch."""
NEVER = -1e4
LANE = np.arange(LANES, dtype=np.float32)


@inline
def _row(work: Float32s, feature: int, j: int) -> Any:
    """One feature of the work's notes from `j` on, a note to each lane."""
    return load(work, feature * work.shape[1] + j)


@inline
def _strict_rhythm(query: Float32s, i: int, work: Float32s, j: int) -> Any:
    apart = abs(_row(work, RHYTHM, j) - query[RHYTHM, i])
    return where(apart < SAME_TIME, query[RHYTHM_GAIN, i], where(apart < NEAR_TIME, NEAR_RHYTHM, OTHER_RHYTHM))


@inline
def _strict_steps(query: Float32s, i: int, work: Float32s, j: int, bonus: float, edits: Edits) -> tuple[Any, ...]:
    """What each of the `STEPS` earns in the strict alignment: query note `i` against the work's notes from `j` on."""
    interval, leap, rhythm = _row(work, INTERVAL, j), _row(work, LEAP, j), _strict_rhythm(query, i, work, j)
    kept = where(interval == query[INTERVAL, i], query[KEPT_GAIN, i] + bonus, edits.other_interval) + rhythm
    merged = where(leap == query[INTERVAL, i], query[ONE_FOR_TWO_GAIN, i], WRONG_PITCH) + where(
        abs(_row(work, MERGED_RHYTHM, j) - query[RHYTHM, i]) < SAME_TIME, query[RHYTHM_GAIN, i], 0
    )
    split = where(interval == query[LEAP, i], query[ONE_FOR_TWO_GAIN, i], WRONG_PITCH) + where(
        abs(_row(work, RHYTHM, j) - query[MERGED_RHYTHM, i]) < SAME_TIME, query[RHYTHM_GAIN, i], 0
    )
    changed = rhythm + _strict_rhythm(query, i - 1, work, j - 1) + query[CHANGED_GAIN, i]
    return kept, merged, split, where(leap == query[LEAP, i], changed, NEVER)


@inline
def _loose_time(apart: Any, same: Any, near: Any, far: Any) -> Any:
    return where(abs(apart) < SAME_TIME, same, where(abs(apart) < NEAR_TIME, near, far))


@inline
def _loose_steps(
    query: Float32s, i: int, work: Float32s, j: int, in_key: Any, tempo: float, w: Weights
) -> tuple[Any, ...]:
    """What each of the `STEPS` earns in the loose alignment.

    `in_key` marks the work's notes of the same pitch class.
    """
    p = _row(work, LOOSE_PITCH_BITS, j) + query[LOOSE_PITCH_BITS, i]
    r = _row(work, LOOSE_RHYTHM_BITS, j) + query[LOOSE_RHYTHM_BITS, i]
    new = _row(work, NOVELTY, j) + query[NOVELTY, i]
    long = (_row(work, LONG, j) + query[LONG, i]) * new
    pitch = where(
        in_key,
        REPEATED_NOTE + w.in_key * new + w.in_key_bits * p + w.in_key_long * long,
        w.off_key + w.off_key_bits * p + w.off_key_long * long,
    )
    same, near, far = (
        w.on_time * new + w.on_time_bits * r,
        w.near_time * new + w.near_time_bits * r,
        w.off_time + w.off_time_bits * r,
    )
    one, two = _row(work, TIME, j) + tempo, _row(work, TWO_TIMES, j) + tempo
    apart = abs(_row(work, INTERVAL, j) - query[INTERVAL, i])
    shape = where(apart == 0, w.same_interval_bits * p, w.other_interval * minimum(apart, 8))
    shape = shape + where(abs(_row(work, RHYTHM, j) - query[RHYTHM, i]) < SAME_TIME, w.same_rhythm_bits * r, 0)
    return (
        pitch + _loose_time(one - query[TIME, i], same, near, far) + shape,
        pitch + _loose_time(two - query[TIME, i], same, near, far) + w.skip,
        pitch + _loose_time(one - query[TWO_TIMES, i], same, near, far) + w.skip,
        pitch + _loose_time(two - query[TWO_TIMES, i], same, near, far) + w.skip_both,
    )


@shared
def width(work: Float32s) -> int:
    """The cells in a row of the table: the work's notes rounded up to whole vectors, after one vector of margin."""
    return int((work.shape[1] - 1) // LANES * LANES + LANES)


@shared
def cell(i: Any, j: Any, row: int) -> Any:
    """The flat index of cell (i, j) in one plane of the table. Two rows of margin come before the first note's."""
    return (i + 2) * row + LANES + j


@kernel
def new_table(query_notes: int, work_notes: int) -> Float32s:
    """Room for an alignment: a plane of scores, and one for what each kind of step earns."""
    return np.empty((1 + len(STEPS), (query_notes + 2) * (work_notes + 2 * LANES)), np.float32)


@kernel
def align(
    query: Float32s, work: Float32s, table: Float32s, shift: int, extra: float, edits: Edits, weights: Weights
) -> tuple[float, int, int]:
    """Fill the table, and return the best score and its cell: the query's note and the work's.

    Given only the first plane of a table, it keeps just the scores, and the alignment cannot be traced.

    With a `shift` of 0 to 11 semitones the alignment is loose, and `extra` is added to the work's times, in doublings.
    With `STRICT` it is strict, and each interval that agrees earns `extra` bits more.
    """
    count, row, scores = length(work), width(work), table[0]
    for at in range(cell(0, 0, row)):
        scores[at] = NEVER
    best, best_i = 0.0, 0
    for i in range(length(query)):
        highest = load(scores, 0)
        store(scores, cell(i, -LANES, row), highest)
        pitch_class, opening = (int(query[CLASS, i]) + 12 - shift) % 12, OPENING_NOTES if i < OPENING_NOTES else 0
        for j in range(0, count, LANES):
            at, column = cell(i, j, row), load(LANE, 0) + j
            if shift == STRICT:
                steps, score = _strict_steps(query, i, work, j, extra, edits), column * 0
            else:
                in_key = _row(work, CLASS, j) == pitch_class
                steps = _loose_steps(query, i, work, j, in_key, extra, weights)
                score = where(in_key, 0, -9) + where(column < opening, weights.opening, 0)
            score = maximum(score, load(scores, at - 2 * row - 2) + steps[3])
            score = where(column < count, advance(scores, at, row, steps[0], steps[1], steps[2], score), NEVER)
            store(scores, at, score)
            highest = maximum(highest, score)
            if len(table) > 1:
                for kind in range(len(STEPS)):
                    store(table, (1 + kind) * table.shape[1] + at, steps[kind])
        if largest(highest) > best:
            best, best_i = largest(highest), i
    return best, best_i, _best_column(scores, best_i, row, count)


@inline
def advance(scores: Float32s, at: int, row: int, kept: Any, merged: Any, split: Any, least: Any) -> Any:
    """The scores of the cells from `at` on: the best of the first three `STEPS` into each, and at least `least`."""
    return maximum(
        maximum(load(scores, at - row - 1) + kept, load(scores, at - row - 2) + merged),
        maximum(load(scores, at - 2 * row - 1) + split, least),
    )


@inline
def _best_column(scores: Float32s, i: int, row: int, count: int) -> int:
    """The first column with a row's best score."""
    best = 0
    for j in range(count):
        if scores[cell(i, j, row)] > scores[cell(i, best, row)]:
            best = j
    return best


@kernel
def trace(table: Float32s, row: int, i: int, j: int) -> Int64s:
    """The path that leads to cell (i, j), in shape (pairs, 2): the query's note and the work's, the last pair first."""
    path, pairs = np.empty((i + 1, 2), np.int64), 0
    while True:
        path[pairs, 0], path[pairs, 1] = i, j
        pairs, at = pairs + 1, cell(i, j, row)
        for kind, (down, across) in enumerate(STEPS):
            if table[0, at] != 0 and table[0, at - down * row - across] + table[1 + kind, at] == table[0, at]:
                i, j = i - down, j - across
                break
        else:
            return path[:pairs]


def scores_along(table: Float32s, work: Float32s, path: Int64s) -> Float32s:
    """The alignment's score at each pair of a path."""
    return np.asarray(table[0, cell(path[:, 0], path[:, 1], width(work))])
