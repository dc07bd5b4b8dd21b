"""Alignment of strings of notes under any costs: whole (edit distance) or local (Smith and Waterman).

Scores are float32 and every pair goes through the same steps in the same order, so a score does not depend on which
other strings share its vector.
"""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from screening.arrays import Bytes, Float32s, Int8s, Int64s
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import WIDTH_BYTES, load, maximum, store

Scalar = TypeVar("Scalar", bound=np.generic)

LANES = WIDTH_BYTES // 4
BLANK = -128
"""The pitch symbol past a string's end. No interval is this wide."""
NEVER = np.float32(-1e30)
TRACED_CELLS = 1 << 25
"""The most moves that a traceback holds at once. Longer tables are filled twice, in strips."""
STOP, PAIR, SKIP_QUERY, SKIP_WORK = range(4)
"""The moves by which an alignment reaches a cell."""
DURATION, WEIGHT, GAP, PITCH_SCORES = range(4)
"""The vectors that `_gather` lays out. From `PITCH_SCORES` on there is one for each different pitch of the query."""


class Symbols(NamedTuple):
    """Notes as an alignment sees them. Pitches and durations are spelled as `representations` says."""

    pitch: Int8s
    duration: Float32s
    weight: Float32s
    gap: Float32s
    """The cost of leaving the note without a partner."""

    def between(self, first: int, stop: int) -> "Symbols":
        own = slice(first, stop)
        return Symbols(self.pitch[own], self.duration[own], self.weight[own], self.gap[own])


class Strings(NamedTuple):
    """Stretches of an array of symbols, which may overlap: the index at which each starts, and its length."""

    first: Int64s
    size: Int64s

    def take(self, rows: Int64s | slice) -> "Strings":
        return Strings(self.first[rows], self.size[rows])


class Scoring(NamedTuple):
    """A pair of notes scores ``(table[pitches] - duration_weight * |difference in duration|) * both weights``."""

    table: Float32s
    """Shape (256, 256): the score of each two pitch symbols, indexed by their bytes."""
    duration_weight: np.float32
    local: bool


def aligned_empty(size: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Scratch space that starts on a cache line. A vector that straddles two takes twice as long to move."""
    raw = np.empty(size * np.dtype(dtype).itemsize + WIDTH_BYTES, np.uint8)
    skip = -raw.ctypes.data % WIDTH_BYTES
    return raw[skip : skip - WIDTH_BYTES].view(dtype)


def best_scores(query: Symbols, ours: Strings, work: Symbols, theirs: Strings, scoring: Scoring) -> Float32s:
    """The best alignment's score for each of the query's strings (rows) with each of the work's (columns)."""
    kinds, kind = np.unique(query.pitch, return_inverse=True)
    table = scoring.table[kinds]
    table[:, BLANK] = NEVER
    scores = np.empty((len(ours.first), len(theirs.first)), np.float32)
    vectors = ours.size.sum(), len(scores), PITCH_SCORES + len(kinds)
    column, best, notes = (aligned_empty(LANES * count, np.float32) for count in vectors)
    # Strings of one length share a vector, so that few lanes idle.
    order = np.argsort(-theirs.size, kind="stable")
    _score_lanes(query, kind, ours, work, theirs, order, scoring._replace(table=table), column, best, notes, scores)
    return scores


@kernel
def _score_lanes(
    query: Symbols,
    kind: Int64s,
    ours: Strings,
    work: Symbols,
    theirs: Strings,
    order: Int64s,
    scoring: Scoring,
    column: Float32s,
    best: Float32s,
    notes: Float32s,
    scores: Float32s,
) -> None:
    """Fill the tables column by column, with one of the work's strings in each lane."""
    floor = np.float32(0) if scoring.local else NEVER
    for block in range(0, len(order), LANES):
        rows = order[block : block + LANES]
        _start_columns(query, ours, floor, column)
        best[:] = 0
        top = load(best, 0)
        for place in range(theirs.size[rows[0]]):
            _gather(work, theirs, rows, place, scoring.table, notes)
            duration, weight, gap = load(notes, DURATION * LANES), load(notes, WEIGHT * LANES), load(notes, GAP * LANES)
            corner, top, at = top, maximum(top - gap, floor), 0
            for string in range(len(ours.first)):
                diagonal, cell, highest = corner, top, load(best, string * LANES)
                first = np.uint64(ours.first[string])
                for note in range(first, first + np.uint64(ours.size[string])):
                    pitch = load(notes, (PITCH_SCORES + kind[note]) * LANES)
                    pair = (pitch - abs(duration - query.duration[note]) * scoring.duration_weight) * query.weight[note]
                    left = load(column, at)
                    cell = maximum(
                        maximum(maximum(diagonal + pair * weight, left - gap), floor), cell - query.gap[note]
                    )
                    store(column, at, cell)
                    diagonal, highest, at = left, maximum(highest, cell), at + LANES
                store(best, string * LANES, highest if scoring.local else cell)
        for string in range(len(ours.first)):
            for lane in range(len(rows)):
                scores[string, rows[lane]] = best[string * LANES + lane]


@inline
def _start_columns(query: Symbols, ours: Strings, floor: np.float32, column: Float32s) -> None:
    at = 0
    for string in range(len(ours.first)):
        cell = np.float32(0)
        for note in range(ours.first[string], ours.first[string] + ours.size[string]):
            cell = max(cell - query.gap[note], floor)
            column[at : at + LANES] = cell
            at += LANES


@inline
def _gather(work: Symbols, theirs: Strings, rows: Int64s, place: int, table: Float32s, notes: Float32s) -> None:
    """Lay out each lane's next note: its duration, weight and gap, then its score against each of the query's pitches.

    Past its end a string has notes that pair with nothing and are free to skip, which leaves its score as it is.
    """
    for lane in range(LANES):
        pitch, duration, weight, gap = np.int8(BLANK), np.float32(0), np.float32(1), np.float32(0)
        if lane < len(rows) and place < theirs.size[rows[lane]]:
            note = theirs.first[rows[lane]] + place
            pitch, duration, weight, gap = work.pitch[note], work.duration[note], work.weight[note], work.gap[note]
        notes[DURATION * LANES + lane], notes[WEIGHT * LANES + lane], notes[GAP * LANES + lane] = duration, weight, gap
        for kind in range(len(table)):
            notes[np.uint64((PITCH_SCORES + kind) * LANES + lane)] = table[kind, np.uint8(pitch)]


def trace(query: Symbols, work: Symbols, scoring: Scoring) -> tuple[Int64s, float]:
    """The best alignment of two strings: the indexes of the symbols that it pairs, shape (n, 2), and its score."""
    height = max(1, TRACED_CELLS // len(work.pitch))
    moves = np.empty((min(height, len(query.pitch)), len(work.pitch)), np.uint8)
    row = np.zeros(len(work.pitch) + 1, np.float32)
    row[1:] = 0 if scoring.local else -np.cumsum(work.gap)
    tops, end = [], (0.0, -1, -1)
    for first in range(0, len(query.pitch), height):
        tops.append(row.copy())
        score, i, j = _fill(query.between(first, first + height), work, scoring, row, moves)
        if score > end[0] or not scoring.local:
            end = (score, first + i, j)
    (score, i, j), filled, pairs = end, len(tops) - 1, []
    while i >= 0 and j >= 0:
        if i // height != filled:
            filled = i // height
            _fill(query.between(filled * height, i + 1), work.between(0, j + 1), scoring, tops[filled], moves)
        move = moves[i % height, j]
        if move == STOP:
            break
        if move == PAIR:
            pairs.append((i, j))
        i, j = i - int(move != SKIP_WORK), j - int(move != SKIP_QUERY)
    return np.array(pairs[::-1], np.int64).reshape(-1, 2), float(score)


@kernel
def _fill(query: Symbols, work: Symbols, scoring: Scoring, row: Float32s, moves: Bytes) -> tuple[float, int, int]:
    """Advance `row` through the table, one query note at a time, and write each cell's move into `moves`.

    Returns the score and the cell at which the best path ends.
    """
    floor = np.float32(0) if scoring.local else NEVER
    end = (NEVER, 0, 0)
    for i in range(len(query.pitch)):
        pitches = scoring.table[np.uint8(query.pitch[i])]
        diagonal = row[0]
        row[0] = cell = max(diagonal - query.gap[i], floor)
        for j in range(len(work.pitch)):
            pair = (
                pitches[np.uint8(work.pitch[j])] - abs(work.duration[j] - query.duration[i]) * scoring.duration_weight
            )
            paired, above = diagonal + pair * query.weight[i] * work.weight[j], row[j + 1] - query.gap[i]
            diagonal = row[j + 1]
            row[j + 1] = cell = max(max(paired, above, floor), cell - work.gap[j])
            moves[i, j] = (
                STOP if cell == floor else PAIR if cell == paired else SKIP_QUERY if cell == above else SKIP_WORK
            )
            if cell > end[0] or not scoring.local:
                end = (cell, i, j)
    return end  # type: ignore[return-value]


def with_first_notes(pairs: Int64s) -> Int64s:
    """Paired intervals as paired notes: the first interval also pairs the notes that it starts from."""
    return np.concatenate((pairs[:1] - 1, pairs)) if len(pairs) and pairs[0].all() else pairs
