"""The exact stage of the default method: three measures of one pair of parts, all weighted by rarity.

- The strict alignment compares intervals and rhythms, in bits. It finds a short passage that was copied closely.
- The matching cuts both parts into segments, weighs each pair by its bits less its edits, and takes the maximum-weight
  matching. It adds up pieces, in whatever order they come.
- The loose alignment compares pitch classes and times in a common key and tempo. It finds variants of a whole tune.

An alignment's cell (i, j) holds the best score of a stretch that ends by pairing query note i with work note j. Each
step into it advances one or two notes on each side: that covers kept, changed, split, merged and added notes.
"""

from typing import Any

import numpy as np

from screening.jit import inline, kernel, shared
from screening.notes import Array
from screening.similarity.assignment import best_assignment
from screening.similarity.contours import DOUBLING
from screening.similarity.lanes import largest, load, maximum, minimum, store, where
from screening.similarity.rarity import surprisal

CLASS, INTERVAL, LEAP, RHYTHM, TIME, TWO_TIMES, MERGED_RHYTHM, PITCH_BITS, RHYTHM_BITS, NOVELTY, LONG = range(11)
"""The rows of a part's features. Times are in doublings. The last four are halved: a pair of notes has their mean."""
FEATURES = 11
STEPS = ((1, 1), (1, 2), (2, 1), (2, 2))
"""How many notes of the query and of the work each kind of step advances."""
SAME_TIME, NEAR_TIME = 0.13, 0.65
"""In doublings: within 9%, and within the gap between even and dotted notes."""
SEGMENT_STEPS, SEGMENT_STRIDE = 6, 2
"""Segments have seven notes, as in the paper, and one starts at every second note."""
SEGMENT_FLOOR = 12.0
"""The bits that two segments must share before their edge weighs anything."""
OPENING_NOTES, OPENING = 3, 5.0
"""What a loose alignment gains by starting where both works start: that leaves chance fewer places to try."""
BONUS = 0.05
"""What an interval that agrees earns even inside a repeat, so that the strict alignment does not end there."""
NEVER = -1e4
LANES = 16
LANE = np.arange(LANES, dtype=np.float32)


@kernel
def describe(notes: Array, first: int, stop: int, chances: Array) -> Array:
    """The features of one part's notes, padded for vector loads."""
    count, bits = stop - first, surprisal(notes, first, stop, chances)
    features = np.zeros((FEATURES, count + LANES), np.float32)
    for note in range(count):
        at = first + note
        pitch, time = int(notes[0, at]), notes[1, at] / DOUBLING
        features[CLASS, note] = (pitch - notes[0, first]) % 12
        features[INTERVAL, note] = pitch - notes[0, at - 1] if note else 0
        features[LEAP, note] = pitch - notes[0, at - 2] if note > 1 else 0
        features[RHYTHM, note], features[TIME, note] = notes[2, at] / DOUBLING, time
        if note > 1:
            features[TWO_TIMES, note] = time + SUM_OF_TWO[notes[2, at] + 128]
            features[MERGED_RHYTHM, note] = features[TWO_TIMES, note] - features[TIME, note - 2]
        features[PITCH_BITS, note], features[RHYTHM_BITS, note] = bits[0, note] / 2, bits[1, note] / 2
        features[NOVELTY, note] = min(bits[0, note] + bits[1, note], 1) / 2
        features[LONG, note] = min(max(notes[1, at + 1] / DOUBLING - 0.25, -1), 2) / 2 if note + 1 < count else 0.75
    return features


SUM_OF_TWO = np.log2(1 + 2 ** -(np.arange(-128, 128) / DOUBLING))
"""For each rhythm, the doublings from a note's time to the sum of it and the time before."""


def rotations(keys: Array) -> Array:
    """A query's pitch classes under each of the twelve shifts, laid out for `best_shift`."""
    key = np.zeros((13, LANES), np.float32)
    key[:12, :12] = LANES * keys.astype(np.float32)[np.add.outer(np.arange(12), np.arange(12)) % 12]
    key[12, :12] = np.arange(12)
    return key


@kernel
def best_shift(key: Array, keys: Array, part: int) -> int:
    """The semitones that bring a part's pitch classes closest to the query's. Each lane's low bits name its shift."""
    fit = load(key, 12 * LANES)
    for pitch_class in range(12):
        fit = fit + load(key, pitch_class * LANES) * keys[part, pitch_class]
    return int(largest(fit)) % LANES


@inline
def _row(work: Array, feature: int, j: int) -> Any:
    return load(work, feature * work.shape[1] + j)


@inline
def _strict_rhythm(query: Array, i: int, work: Array, j: int) -> Any:
    apart, bits = abs(_row(work, RHYTHM, j) - query[RHYTHM, i]), _row(work, RHYTHM_BITS, j) + query[RHYTHM_BITS, i]
    return where(apart < SAME_TIME, 0.9 * bits, where(apart < NEAR_TIME, -0.8, -1.6))


@inline
def _strict_steps(query: Array, i: int, work: Array, j: int, bonus: float) -> tuple[Any, Any, Any, Any]:
    """What each kind of step earns. A note that agrees earns nine tenths of its bits."""
    interval, leap, bits = _row(work, INTERVAL, j), _row(work, LEAP, j), _row(work, PITCH_BITS, j)
    apart, rhythm = abs(interval - query[INTERVAL, i]), _strict_rhythm(query, i, work, j)
    kept = where(apart == 0, bonus + 0.9 * (bits + query[PITCH_BITS, i]), where(apart == 1, -1.2, -2.5)) + rhythm
    merged = where(leap == query[INTERVAL, i], 1.6 * query[PITCH_BITS, i] - 4, -6) + where(
        abs(_row(work, MERGED_RHYTHM, j) - query[RHYTHM, i]) < SAME_TIME, 1.4 * query[RHYTHM_BITS, i], 0
    )
    split = where(interval == query[LEAP, i], 1.6 * bits - 4, -6) + where(
        abs(_row(work, RHYTHM, j) - query[MERGED_RHYTHM, i]) < SAME_TIME, 1.4 * _row(work, RHYTHM_BITS, j), 0
    )
    changed = 0.35 * (bits + query[PITCH_BITS, i]) - 3 + rhythm + _strict_rhythm(query, i - 1, work, j - 1)
    return kept, merged, split, where(leap == query[LEAP, i], changed, NEVER)


@inline
def _loose_time(apart: Any, same: Any, near: Any, far: Any) -> Any:
    return where(abs(apart) < SAME_TIME, same, where(abs(apart) < NEAR_TIME, near, far))


@inline
def _loose_steps(query: Array, i: int, work: Array, j: int, in_key: Any, tempo: float) -> tuple[Any, Any, Any, Any]:
    """What each kind of step earns. The weights were fitted to rank related tunes first: see docs/method.md."""
    p, r = _row(work, PITCH_BITS, j) + query[PITCH_BITS, i], _row(work, RHYTHM_BITS, j) + query[RHYTHM_BITS, i]
    new = _row(work, NOVELTY, j) + query[NOVELTY, i]
    long = (_row(work, LONG, j) + query[LONG, i]) * new
    pitch = where(in_key, 0.1 + 0.5 * new + 1.45 * p + 0.5 * long, 0.55 * p - 0.5 * long - 2.1)
    same, near, far = 0.85 * (new + r), 0.65 * r - 0.45 * new, 0.25 * r - 1.3
    one, two = _row(work, TIME, j) + tempo, _row(work, TWO_TIMES, j) + tempo
    apart = abs(_row(work, INTERVAL, j) - query[INTERVAL, i])
    shape = where(apart == 0, 0.35 * p, -0.35 * minimum(apart, 8))
    shape = shape + where(abs(_row(work, RHYTHM, j) - query[RHYTHM, i]) < SAME_TIME, 0.75 * r, 0)
    return (
        pitch + _loose_time(one - query[TIME, i], same, near, far) + shape,
        pitch + _loose_time(two - query[TIME, i], same, near, far) - 2.05,
        pitch + _loose_time(one - query[TWO_TIMES, i], same, near, far) - 2.05,
        pitch + _loose_time(two - query[TWO_TIMES, i], same, near, far) - 2.9,
    )


@shared
def width(work: Array) -> int:
    """The length of a table's rows: whole vectors, after one that stands for the notes before the first."""
    return int((work.shape[1] - 1) // LANES * LANES + LANES)


@shared
def cell(i: Any, j: Any, row: int) -> Any:
    """Where a cell lies in a plane of the table, which starts with two rows for the notes before the first."""
    return (i + 2) * row + LANES + j


@kernel
def new_table(query_notes: int, work_notes: int) -> Array:
    """Room for an alignment: a plane of scores, and one for what each kind of step earns."""
    return np.empty((1 + len(STEPS), (max(query_notes, SEGMENT_STEPS) + 2) * (work_notes + 2 * LANES)), np.float32)


@kernel
def align(query: Array, work: Array, table: Array, shift: int, tempo: float, bonus: float) -> tuple[float, int, int]:
    """Fill the table, and return the best score and its cell.

    The alignment is loose if a `shift` of 0 to 11 semitones is given, and then adds `tempo` to the work's times.
    Otherwise it is strict, and adds `bonus` for each interval that agrees.
    """
    count, row, scores = work.shape[1] - LANES, width(work), table[0]
    for at in range(cell(0, 0, row)):
        scores[at] = NEVER
    best, best_i = 0.0, 0
    for i in range(query.shape[1] - LANES):
        highest = load(scores, 0)
        store(scores, cell(i, -LANES, row), highest)
        pitch_class, opening = (query[CLASS, i] + 12 - shift) % 12, OPENING_NOTES if i < OPENING_NOTES else 0
        for j in range(0, count, LANES):
            at, column = cell(i, j, row), load(LANE, 0) + j
            if shift < 0:
                steps, score = _strict_steps(query, i, work, j, bonus), column * 0
            else:
                in_key = _row(work, CLASS, j) == pitch_class
                steps = _loose_steps(query, i, work, j, in_key, tempo)
                score = where(in_key, 0, -9) + where(column < opening, OPENING, 0)
            score = _advance(
                scores, at, row, steps[0], steps[1], steps[2], maximum(score, load(scores, at - 2 * row - 2) + steps[3])
            )
            score = where(column < count, score, NEVER)
            store(scores, at, score)
            highest = maximum(highest, score)
            store(table, table.shape[1] + at, steps[0])
            store(table, 2 * table.shape[1] + at, steps[1])
            store(table, 3 * table.shape[1] + at, steps[2])
            store(table, 4 * table.shape[1] + at, steps[3])
        if largest(highest) > best:
            best, best_i = largest(highest), i
    return best, best_i, best_column(scores, best_i, row, count)


@inline
def _advance(scores: Array, at: int, row: int, kept: Any, merged: Any, split: Any, least: Any) -> Any:
    return maximum(
        maximum(load(scores, at - row - 1) + kept, load(scores, at - row - 2) + merged),
        maximum(load(scores, at - 2 * row - 1) + split, least),
    )


@inline
def best_column(scores: Array, i: int, row: int, count: int) -> int:
    """The first column with a row's best score."""
    best = 0
    for j in range(count):
        if scores[cell(i, j, row)] > scores[cell(i, best, row)]:
            best = j
    return best


@kernel
def trace(table: Array, row: int, i: int, j: int) -> Array:
    """The pairs of notes that lead to a cell, the last first."""
    path, length = np.empty((i + 1, 2), np.int64), 0
    while True:
        path[length, 0], path[length, 1] = i, j
        length, at = length + 1, cell(i, j, row)
        for kind, (down, across) in enumerate(STEPS):
            if table[0, at] != 0 and table[0, at - down * row - across] + table[1 + kind, at] == table[0, at]:
                i, j = i - down, j - across
                break
        else:
            return path[:length]


def scores_along(table: Array, work: Array, path: Array) -> Array:
    """The alignment's score at each pair of a path."""
    return np.asarray(table[0, cell(path[:, 0], path[:, 1], width(work))])


@kernel
def segment_edges(table: Array, row: int, query_notes: int, work_notes: int) -> Array:
    """The weights between the query's segments and the work's, from a table that holds the strict alignment.

    Each query segment is edited into the stretch of the work that suits it best, of those that end in the work's
    segment. The edge weighs the bits that are left above the floor, shared among the segments that overlap.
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
                score = _advance(scores, at, row, steps[0], steps[1], steps[2], NEVER)
                store(scores, at, score)
                if step == SEGMENT_STEPS and largest(score) > SEGMENT_FLOOR:
                    for end in range(j, min(j + LANES, work_notes)):
                        weight = (scores[at + end - j] - SEGMENT_FLOOR) * SEGMENT_STRIDE / SEGMENT_STEPS
                        edges[segment, end // SEGMENT_STRIDE] = max(edges[segment, end // SEGMENT_STRIDE], weight)
    return edges


@kernel
def matching_weight(edges: Array) -> float:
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
def _marked(marks: Array) -> Array:
    """The places of the marks, written over them."""
    count = 0
    for place in range(len(marks)):
        if marks[place]:
            marks[count], count = place, count + 1
    return marks[:count]


@kernel
def loose_alignment(query: Array, work: Array, table: Array, path: Array, usual_shift: int) -> tuple[float, int, float]:
    """The better loose alignment's score, shift and tempo.

    One takes the key and tempo of the strict alignment's path. The other, those that suit the two parts as wholes.
    """
    shift, tempo = int(query[CLASS, path[0, 0]] - work[CLASS, path[0, 1]]) % 12, _tempo(query, work, path)
    score = align(query, work, table, shift, tempo, 0.0)[0]
    if shift != usual_shift or abs(tempo) > SAME_TIME:
        usual = align(query, work, table, usual_shift, 0.0, 0.0)[0]
        if usual > score:
            return usual, usual_shift, 0.0
    return score, shift, tempo


@inline
def _tempo(query: Array, work: Array, path: Array) -> float:
    """The median difference between the times of a path's notes."""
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
def measure(query: Array, key: Array, parts: Array, start: Array, notes: Array, keys: Array, chances: Array) -> Array:
    """The strict alignment, the matching and the loose alignment of a query's part with each of these parts."""
    measures, query_notes, longest = np.empty((3, len(parts))), query.shape[1] - LANES, 0
    for part in parts:
        longest = max(longest, start[part + 1] - start[part])
    table = new_table(query_notes, longest)
    for k, part in enumerate(parts):
        work = describe(notes, start[part], start[part + 1], chances)
        measures[0, k], i, j = align(query, work, table, np.int64(-1), 0.0, BONUS)
        path = trace(table, width(work), i, j)
        measures[1, k] = matching_weight(segment_edges(table, width(work), query_notes, work.shape[1] - LANES))
        measures[2, k] = loose_alignment(query, work, table, path, best_shift(key, keys, part))[0]
    return measures
