"""The exact stage of the default method: the measures of one pair of windows.

- The strict alignment finds a short passage that was copied closely.
- The matching cuts both into segments, weighs each pair by its bits less its edits, and takes the maximum-weight
  matching. It adds up copied fragments, in whatever order they come.
- The loose alignment finds variants of a whole tune.
- The loose alignment with the work played backwards shows how much of that is mere likeness of scale and style.
"""

import numpy as np

from screening.arrays import Float32s, Float64s, Int8s, Int64s
from screening.kernels.assignment import best_assignment
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import largest, load, store
from screening.similarity.default.alignment import (
    NEVER,
    SAME_TIME,
    STRICT,
    advance,
    align,
    cell,
    new_table,
    trace,
    width,
)
from screening.similarity.default.features import CLASS, LANES, TIME, backwards, best_shift, describe, length
from screening.similarity.encoding.contours import DOUBLING
from screening.similarity.encoding.rarity import surprisal
from screening.similarity.model import Edits, Listener, Weights

STRICT_MEASURE, MATCHING_MEASURE, LOOSE_MEASURE, BACKWARDS_MEASURE = range(MEASURES := 4)
"""The rows of what `measure` returns."""
SEGMENT_STEPS, SEGMENT_STRIDE = 6, 2
"""Segments have seven notes, as in the paper, and one starts at every second note."""


@kernel
def segment_edges(table: Float32s, row: int, query_notes: int, work_notes: int, floor: float) -> Float64s:
    """The matching's edges in bits, in shape (query segments, work segments), from a table of the strict alignment.

    A work segment here is `SEGMENT_STRIDE` neighbouring notes at which a match may end. Each query segment is aligned
    whole with the best stretch of the work that ends there. The edge weighs ``max(bits - floor, 0) *
    SEGMENT_STRIDE / SEGMENT_STEPS``. The last factor allows for each interval lying in three segments.
    """
    segments = max(query_notes - 1 - SEGMENT_STEPS + SEGMENT_STRIDE, 0) // SEGMENT_STRIDE
    edges = np.zeros((segments, -(-work_notes // SEGMENT_STRIDE)))
    scores = np.full(cell(SEGMENT_STEPS + 1, 0, row), NEVER, np.float32)
    for j in range(work_notes):
        scores[cell(0, j, row)] = 0
    plane = table.shape[1]
    for segment in range(segments):
        for step in range(1, SEGMENT_STEPS + 1):
            for j in range(0, work_notes, LANES):
                at, earned = cell(step, j, row), cell(segment * SEGMENT_STRIDE + step, j, row)
                steps = load(table, plane + earned), load(table, 2 * plane + earned), load(table, 3 * plane + earned)
                score = advance(scores, at, row, steps[0], steps[1], steps[2], NEVER)
                store(scores, at, score)
                if step == SEGMENT_STEPS and largest(score) > floor:
                    for end in range(j, min(j + LANES, work_notes)):
                        weight = (scores[at + end - j] - floor) * SEGMENT_STRIDE / SEGMENT_STEPS
                        edges[segment, end // SEGMENT_STRIDE] = max(edges[segment, end // SEGMENT_STRIDE], weight)
    return edges


@kernel
def matching_weight(edges: Float64s) -> float:
    """The total of a maximum-weight matching. Segments without an edge, which are nearly all, are left out first."""
    rows, columns = np.zeros(edges.shape[0], np.int64), np.zeros(edges.shape[1], np.int64)
    for a in range(len(rows)):
        for b in range(len(columns)):
            columns[b] |= edges[a, b] > 0
            rows[a] |= edges[a, b] > 0
    rows, columns = _marked(rows), _marked(columns)
    live = np.empty((len(rows), len(columns)))
    for a in range(len(rows)):
        for b in range(len(columns)):
            live[a, b] = edges[rows[a], columns[b]]
    weight = 0.0
    for a, b in enumerate(best_assignment(live)):
        weight += live[a, b] if b >= 0 else 0
    return weight


@inline
def _marked(marks: Int64s) -> Int64s:
    """The indexes of the values that are not 0. They are written into `marks` itself, to save an allocation."""
    count = 0
    for place in range(len(marks)):
        if marks[place]:
            marks[count], count = place, count + 1
    return marks[:count]


@kernel
def loose_alignment(
    query: Float32s, work: Float32s, table: Float32s, path: Int64s, usual_shift: int, edits: Edits, weights: Weights
) -> tuple[float, int, float]:
    """Try the loose alignment in two keys and tempos. Returns the better score, with its shift and tempo.

    One try takes them from `path`, the strict alignment's. The other takes `usual_shift`, which suits the two windows
    as wholes, and their median tempos. A shift is in semitones, and a tempo in doublings.
    """
    shift, tempo = int(query[CLASS, path[0, 0]] - work[CLASS, path[0, 1]]) % 12, _tempo(query, work, path)
    score = align(query, work, table, shift, tempo, edits, weights)[0]
    if shift != usual_shift or abs(tempo) > SAME_TIME:
        usual = align(query, work, table, usual_shift, 0.0, edits, weights)[0]
        if usual > score:
            return usual, usual_shift, 0.0
    return score, shift, tempo


@inline
def _tempo(query: Float32s, work: Float32s, path: Int64s) -> float:
    """How much slower the query is than the work along a path, in doublings: the median over its pairs of notes."""
    votes = np.zeros(256, np.int16)
    for k in range(len(path) - 1):
        votes[128 + round((query[TIME, path[k, 0]] - work[TIME, path[k, 1]]) * DOUBLING)] += 1
    seen = 0
    for steps in range(256):
        seen += votes[steps]
        if 2 * seen >= len(path):
            return (steps - 128) / DOUBLING
    return 0.0


@kernel
def measure(
    query: Float32s,
    key: Float32s,
    windows: Int64s,
    start: Int64s,
    notes: Int8s,
    keys: Int8s,
    chances: Float32s,
    listener: Listener,
    edits: Edits,
    weights: Weights,
) -> Float64s:
    """The four measures of a query's window against each of these windows, in shape (`MEASURES`, windows).

    `query` is its features and `key` its `features.rotations`. `start`, `notes` and `keys` are the works' `Contours`,
    and `chances` and `listener` the `Rarity`. A kernel cannot take those objects themselves.
    """
    measures, query_notes, longest = np.zeros((MEASURES, len(windows))), length(query), 0
    for window in windows:
        longest = max(longest, start[window + 1] - start[window])
    table = new_table(query_notes, longest)
    for k, window in enumerate(windows):
        work = describe(notes, start[window], surprisal(notes, start[window], start[window + 1], chances, listener))
        measures[STRICT_MEASURE, k], i, j = align(query, work, table, int(np.int64(STRICT)), 0.0, edits, weights)
        path = trace(table, width(work), i, j)
        if measures[STRICT_MEASURE, k] > edits.segment_floor:  # No segment does better than the best alignment.
            edges = segment_edges(table, width(work), query_notes, length(work), edits.segment_floor)
            measures[MATCHING_MEASURE, k] = matching_weight(edges)
        measures[LOOSE_MEASURE, k], shift, tempo = loose_alignment(
            query, work, table[:1], path, best_shift(key, keys, window), edits, weights
        )
        turned = backwards(notes, start[window], work)
        measures[BACKWARDS_MEASURE, k] = align(query, turned, table[:1], shift, tempo, edits, weights)[0]
    return measures
