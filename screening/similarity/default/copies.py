"""Finds what two whole lines have note for note, or nearly. Rarity is not used here.

Rarity tells whether a likeness matters, but not where it lies. A repeat earns no bits, so an alignment by bits may end
inside one, or point at the wrong verse. Here every note counts alike, so the longest match wins.

A lag is a work note's index less that of the query note that it is paired with.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from screening.arrays import Float32s, Float64s, Int16s, Int32s, Int64s, Integers
from screening.kernels.jit import inline, kernel
from screening.notes import Line
from screening.similarity.default.alignment import SAME_TIME, STEPS
from screening.similarity.encoding.contours import WINDOW_NOTES

RUN_NOTES = 8
"""The shortest verbatim run: about a bar. Unrelated songs often share shorter ones."""
KEPT, OTHER_RHYTHM, EDITED, WRONG = 3, 1, -3, -7
"""What a step of a close copy earns: a note with its interval and rhythm; one with its interval alone; a changed, added
or dropped note, after which the tune goes on in its key; and any other step. Unrelated notes lose steadily."""
COPY_SCORE = 20 * KEPT
"""The least for a close copy: twenty notes, or more with edits."""
MARGIN_NOTES = WINDOW_NOTES // 2
"""A long work is searched this far to either side of where a stretch of the query is expected."""
INTERVAL, LEAP, RHYTHM = range(3)
"""The rows of `Steps.rows`."""


@dataclass(frozen=True, eq=False)
class Steps:
    """A line as the steps onto its notes, which no transposition or change of tempo alters."""

    pitch: Int16s
    rows: Float32s
    """Shape (3, notes): semitones from the note before, and from two before; and the rhythm, in doublings."""
    bits: Float64s
    """Each note's bits, of pitch and rhythm together."""

    @classmethod
    def of(cls, line: Line, bits: Float64s) -> Self:
        rows, pitch = np.zeros((3, len(line)), np.float32), line.pitch
        times = np.log2(np.maximum(np.diff(line.onset), 1e-6))
        rows[INTERVAL, 1:], rows[LEAP, 2:], rows[RHYTHM, 2:] = np.diff(pitch), pitch[2:] - pitch[:-2], np.diff(times)
        return cls(pitch, rows, bits)


def verbatim_runs(query: Steps, work: Steps) -> list[Int64s]:
    """The pairs of notes of each run with the same intervals and rhythm, the longest first.

    Runs may overlap in the query, but none lies within another.
    """
    notes, partner = longest_runs(query.rows, work.rows)
    least = min(RUN_NOTES, len(query.pitch), len(work.pitch))
    ends = np.flatnonzero((notes >= least) & (np.append(notes[1:], 0) <= notes))
    ends = ends[np.argsort(-notes[ends], kind="stable")]
    return [np.arange(1 - notes[end], 1)[:, None] + (end, partner[end]) for end in ends]


@kernel
def longest_runs(query: Float32s, work: Float32s) -> tuple[Int32s, Int64s]:
    """For each query note, the length of the longest verbatim run that ends on it, and where it ends in the work.

    Of equally long runs, the one whose lag is nearest to that of the run before is taken.
    """
    notes, partner = np.ones(query.shape[1], np.int32), np.zeros(query.shape[1], np.int64)
    before, now, lag = np.ones(work.shape[1], np.int32), np.ones(work.shape[1], np.int32), 0
    intervals, rhythms = work[INTERVAL, 1:], work[RHYTHM, 1:]
    for i in range(1, len(notes)):
        interval, rhythm, longest, ending = query[INTERVAL, i], query[RHYTHM, i], np.int32(1), now[1:]
        for j in range(len(intervals)):
            run = before[j] + 1 if abs(rhythms[j] - rhythm) < np.float32(SAME_TIME) else 2
            ending[j] = run if intervals[j] == interval else 1
            longest = max(longest, ending[j])
        notes[i], partner[i] = longest, _nearest(now, longest, i + lag)
        if longest >= RUN_NOTES:
            lag = partner[i] - i
        before, now = now, before
    return notes, partner


@inline
def _nearest(values: Integers, wanted: Any, place: int) -> int:
    """The index nearest to `place` at which `values` has `wanted`. There must be one."""
    place, distance = min(max(place, 0), len(values) - 1), 0
    while True:
        if place + distance < len(values) and values[place + distance] == wanted:
            return place + distance
        if place >= distance and values[place - distance] == wanted:
            return place - distance
        distance += 1


def close_copies(query: Steps, work: Steps, runs: list[Int64s]) -> Iterator[Int64s]:
    """The pairs of notes of each long stretch that is copied with few edits. No two share a query note.

    A long query is taken in blocks. Each block is sought in the work at the lag where the block before ended, and at
    the lag of its own longest verbatim run.
    """
    lag, blocks = 0, -(-len(query.pitch) // WINDOW_NOTES)
    for first, stop in pairwise(np.linspace(0, len(query.pitch), blocks + 1).astype(int).tolist()):
        lags = [lag]
        if len(work.pitch) > WINDOW_NOTES:
            lags += [int(run[0, 1] - run[0, 0]) for run in runs if run[0, 0] < stop and run[-1, 0] >= first][:1]
        found = _copies_within(query, work, first, stop, list(dict.fromkeys(lags)))
        yield from found
        lag = int(found[-1][-1, 1] - found[-1][-1, 0]) if found else lag


def _copies_within(query: Steps, work: Steps, first: int, stop: int, lags: list[int]) -> list[Int64s]:
    """The best copy in a stretch of the query, and those before and after it, in order."""
    if KEPT * (stop - first - 1) < COPY_SCORE:
        return []
    score, pairs = max((_copy_near(query, work, first, stop, lag) for lag in lags), key=lambda found: found[0])
    if score < COPY_SCORE:
        return []
    (start, work_start), (end, work_end) = pairs[[0, -1]].tolist()
    before = _copies_within(query, work, first, start, [work_start - start])
    return [*before, pairs, *_copies_within(query, work, end + 1, stop, [work_end - end])]


def _copy_near(query: Steps, work: Steps, first: int, stop: int, lag: int) -> tuple[int, Int64s]:
    width = WINDOW_NOTES + 2 * MARGIN_NOTES
    start = max(min(first + lag - MARGIN_NOTES, len(work.pitch) - width), 0)
    ours, theirs = query.rows[:, first:stop].copy(), work.rows[:, start : start + width].copy()
    score, pairs = closest_copy(ours, theirs, first + lag - start)
    return score, pairs + np.array([first, start])


@inline
def _kept(query: Float32s, i: int, work: Float32s, j: int) -> int:
    same_rhythm = abs(query[RHYTHM, i] - work[RHYTHM, j]) < np.float32(SAME_TIME)
    return (KEPT if same_rhythm else OTHER_RHYTHM) if query[INTERVAL, i] == work[INTERVAL, j] else WRONG


@inline
def _earned(query: Float32s, i: int, work: Float32s, j: int, down: int, across: int) -> int:
    """What a step over so many notes of each side earns."""
    if down == across == 1:
        return _kept(query, i, work, j)
    return EDITED if query[down - 1, i] == work[across - 1, j] else WRONG


@kernel
def closest_copy(query: Float32s, work: Float32s, lag: int) -> tuple[int, Int64s]:
    """The score and the pairs of the best local alignment. Of equal ones, that which ends nearest to `lag` is taken."""
    table = np.full((query.shape[1] + 2, work.shape[1] + 2), -KEPT, np.int16)
    best, i = 0, 0
    for note in range(query.shape[1]):
        now, last, before, highest = table[note + 2], table[note + 1], table[note], np.int16(0)
        for j in range(work.shape[1]):
            now[j + 2] = max(
                max(last[j + 1] + _earned(query, note, work, j, 1, 1), last[j] + _earned(query, note, work, j, 1, 2)),
                max(before[j + 1] + _earned(query, note, work, j, 2, 1), 0),
                before[j] + _earned(query, note, work, j, 2, 2),
            )
            highest = max(highest, now[j + 2])
        if highest > best:
            best, i = int(highest), note
    j = _nearest(table[i + 2, 2:], best, i + lag)
    path, first = np.empty((i + 1, 2), np.int64), i
    path[first, 0], path[first, 1] = i, j
    while table[i + 2, j + 2] > 0:
        for down, across in STEPS:
            if table[i + 2 - down, j + 2 - across] + _earned(query, i, work, j, down, across) == table[i + 2, j + 2]:
                i, j, first = i - down, j - across, first - 1
                break
        path[first, 0], path[first, 1] = i, j
    return best, path[first:]
