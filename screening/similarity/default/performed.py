"""The performed alignment: a local alignment of two outlines that a change of mode or of syllables does not break.

An interval agrees with the same one, or for less with its counterpart in another mode: a minor third with a major. A
rhythm agrees exactly, or swung, or for less roughly. Repeated notes earn their bits where both sides have as many,
and cost little where they do not. As in scan.py, scores are half bits in one byte, and many windows lie in one tile.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from screening.arrays import Float32s, Int8s, Int32s, Int64s
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import largest, load, maximum, minimum, store, where
from screening.notes import ranges
from screening.similarity.default.alignment import STEPS
from screening.similarity.default.passages import with_changed_notes, with_the_rest
from screening.similarity.default.scan import LANE, LEAD, NO_INTERVAL, ROW, TILE, WIDEST, ZERO
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.outlines import MERGED_ROW, REPEATS_ROW, ROWS, run_starts, write_outline
from screening.similarity.encoding.probe import PerformedProbe
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM, PITCH_ROW, RHYTHM_ROW
from screening.similarity.method import Match
from screening.similarity.model import Performance

SAME_RHYTHM, NEAR_RHYTHM = 3, 17
"""In sixteenths of a doubling. The second takes in a note that is twice or half as long: it came an eighth early."""
OTHER_MODE = np.array([0, 2, 1, 4, 3, 6, 7, 6, 9, 8, 11, 10])
"""For each interval within an octave, the one that spans as many steps of the scale in another mode."""

INTERVAL_ROW, LEAP_ROW, LIMIT_ROW = range(ROWS, ROWS + 3)
"""The rows that a tile has besides an outline's: the semitones from the note before and from the note two before, and
the highest score. That is `ZERO` between two windows, so that no alignment crosses over."""
INTERVAL, COUNTERPART, LEAP, LEAP_COUNTERPART, RHYTHM, MERGED, REPEATS, RETIMED = range(8)
"""The first columns of `Outline.rows` describe a note of the query. The last is its rhythm in the other timing."""
SAME_INTERVAL, IN_OTHER_MODE, OTHER_INTERVAL, SAME_REPEATS, OTHER_REPEATS, ONE_FOR_TWO, CHANGED = range(8, 15)
SAME_TIME, IN_OTHER_TIMING, NEAR_TIME, OTHER_TIME = range(15, 19)
"""The others hold what it earns, and are named after the fields of `Performance`."""
NEVER = -60
"""What a step over a note earns if it leads to another pitch."""


@dataclass(frozen=True, eq=False)
class Outline:
    """The outline of a query's window, with what each kind of step onto each of its notes earns."""

    rows: Int8s
    """Shape (outline notes, 19), with the columns from `INTERVAL` to `OTHER_TIME`."""
    notes: Int64s
    """The window's `run_starts`."""

    @classmethod
    def of(cls, probe: PerformedProbe, w: Performance) -> Self:
        (own, other), notes = probe.outlines, run_starts(probe.notes)
        pitch = own[PITCH_ROW].astype(np.int64)
        interval, leap = (
            np.r_[[1 - NO_INTERVAL] * n, (pitch[n:] - pitch[:-n]).clip(-WIDEST, WIDEST)][: len(pitch)] for n in (1, 2)
        )
        p, r, repeated = _bits(probe, notes)
        gains = (
            *(w.same_interval + w.interval_bits * p, w.in_other_mode + w.interval_bits * p, w.other_interval),
            *(w.repeats_bits * repeated, w.other_repeats),
            *(w.one_for_two + w.skip_bits * p, w.changed + w.skip_bits * p),
            *(w.same_time + w.same_time_bits * r, w.in_other_timing + w.same_time_bits * r),
            *(w.near_time + w.near_time_bits * r, w.other_time),
        )
        rows = np.empty((len(pitch), OTHER_TIME + 1), np.int8)
        rows[:, :RHYTHM] = np.transpose((interval, _counterpart(interval), leap, _counterpart(leap)))
        rows[:, RHYTHM:RETIMED], rows[:, RETIMED] = timing(own), other[RHYTHM_ROW]
        rows[:, SAME_INTERVAL:] = np.round(2 * np.transpose(np.broadcast_arrays(*gains))).clip(NEVER, -NEVER)
        return cls(rows, notes)

    def scan(self, lines: Contours, windows: Int64s) -> Int32s:
        """The best alignment with each of these windows, in half bits up to `scan.FULL`."""
        return _scan(self.rows, windows, lines.start, lines.notes)

    def matches(self, lines: Contours, window: int) -> list[Match]:
        """The passages that it shares with a window."""
        earned = _earned(self.rows, lines.notes, *lines.start[window : window + 2])
        best = partial(self._best, earned, run_starts(lines.window(window)))
        return with_the_rest(best(0, self.notes[-1]), best, self.notes[-1])

    def _best(self, earned: Int8s, work_notes: Int64s, first: int, stop: int) -> Match:
        """The best alignment of a stretch of its window."""
        rows = np.searchsorted(self.notes[:-1], (first, stop))
        half_bits, path = _best_path(earned, min(rows[0], len(self.rows) - 1), rows[1], len(work_notes) - 1)
        return Match(note_pairs(path, self.notes, work_notes, stop), half_bits / 2)


def timing(outline: Int8s) -> Int8s:
    """An outline's columns from `RHYTHM` to `REPEATS`."""
    return outline[[RHYTHM_ROW, MERGED_ROW, REPEATS_ROW]].T


def note_pairs(path: Int64s, query_runs: Int64s, work_runs: Int64s, stop: int) -> Int64s:
    """The pairs of notes along a path through two outlines, which is given from its end, up to the query's note `stop`.

    Repeated notes are paired while both sides have one.
    """
    ours, theirs = with_changed_notes(path[::-1]).T
    repeats = np.minimum(np.diff(query_runs)[ours], np.diff(work_runs)[theirs])
    pairs = np.column_stack((query_runs[ours], work_runs[theirs])).repeat(repeats, axis=0)
    pairs += ranges(0 * repeats, repeats)[:, None]
    return np.asarray(pairs[pairs[:, 0] < stop])


def _counterpart(intervals: Int64s) -> Int64s:
    octaves, within = np.divmod(np.abs(intervals), 12)
    return np.asarray(np.sign(intervals) * (12 * octaves + OTHER_MODE[within]))


def _bits(probe: PerformedProbe, notes: Int64s) -> tuple[Float32s, Float32s, Float32s]:
    """For each note of an outline, the bits of its interval, of its rhythm, and of the repeated notes before it.

    The listener hears the outline too, so a verse that comes back with other syllables earns no more bits.
    """
    new = np.minimum(probe.outline_bits, 1)
    bits, whole = probe.figure_bits[:, notes[:-1]], np.add.reduceat(probe.figure_bits.sum(axis=0), notes[:-1])
    repeated = np.append(0, (whole - bits.sum(axis=0))[:-1])
    return bits[OF_PITCH] * new[OF_PITCH], bits[OF_RHYTHM] * new[OF_RHYTHM], repeated * new.max(axis=0)


@inline
def _steps(note: Int8s, tile: Int8s, at: int) -> tuple[Any, ...]:
    """What each of the `STEPS` earns: one note of the query against the tile's notes from `at` on."""
    interval, leap = load(tile, INTERVAL_ROW * ROW + at), load(tile, LEAP_ROW * ROW + at)
    rhythm, merged = load(tile, RHYTHM_ROW * ROW + at), load(tile, MERGED_ROW * ROW + at)
    other = where(interval == note[COUNTERPART], note[IN_OTHER_MODE], note[OTHER_INTERVAL])
    repeats = where(load(tile, REPEATS_ROW * ROW + at) == note[REPEATS], note[SAME_REPEATS], note[OTHER_REPEATS])
    retimed = where(abs(rhythm - note[RETIMED]) <= SAME_RHYTHM, note[IN_OTHER_TIMING], NEVER)
    time = maximum(_time(note, rhythm - note[RHYTHM]), retimed)
    return (
        where(interval == note[INTERVAL], note[SAME_INTERVAL], other) + repeats + time,
        where(_either(leap, note, INTERVAL), _time(note, merged - note[RHYTHM]) + note[ONE_FOR_TWO], NEVER),
        where(_either(interval, note, LEAP), _time(note, rhythm - note[MERGED]) + note[ONE_FOR_TWO], NEVER),
        where(_either(leap, note, LEAP), _time(note, merged - note[MERGED]) + note[CHANGED], NEVER),
    )


@inline
def _either(semitones: Any, note: Int8s, column: int) -> Any:
    """Marks the lanes that have a column's interval, or its counterpart, which is in the next column."""
    return (semitones == note[column]) | (semitones == note[column + 1])


@inline
def _time(note: Int8s, apart: Any) -> Any:
    rough = where(abs(apart) <= NEAR_RHYTHM, note[NEAR_TIME], note[OTHER_TIME])
    return where(abs(apart) <= SAME_RHYTHM, note[SAME_TIME], rough)


@inline
def _lay(tile: Int8s, at: int, notes: Int8s, first: int, stop: int) -> int:
    """Put a window's outline into the tile, with a blank after it. Returns how many notes it has."""
    count = write_outline(notes, first, stop, tile, at)
    for k in range(at, at + count, 64):
        pitch = load(tile, PITCH_ROW * ROW + k)
        store(tile, LIMIT_ROW * ROW + k, maximum(pitch, 127))
        for row, span in ((INTERVAL_ROW, 1), (LEAP_ROW, 2)):
            moved = load(tile, PITCH_ROW * ROW + k + span) - pitch
            store(tile, row * ROW + k + span, minimum(maximum(moved, -WIDEST), WIDEST))
    tile[INTERVAL_ROW, at] = tile[LEAP_ROW, at] = tile[LEAP_ROW, at + 1] = NO_INTERVAL
    tile[LIMIT_ROW, at] = tile[LIMIT_ROW, at + count] = ZERO
    return count


@kernel
def _scan(query: Int8s, windows: Int64s, start: Int64s, notes: Int8s) -> Int32s:
    scores, ends = np.zeros(len(windows), np.int32), np.empty(TILE, np.int64)
    tile, table = np.zeros((LIMIT_ROW + 1, ROW), np.int8), np.empty(4 * ROW, np.int8)
    done = 0
    while done < len(windows):
        laid, ends[0] = 0, 0
        while done + laid < len(windows):
            first, stop = start[windows[done + laid]], start[windows[done + laid] + 1]
            if ends[laid] + stop - first >= TILE:
                break
            ends[laid + 1], laid = ends[laid] + _lay(tile, ends[laid], notes, first, stop) + 1, laid + 1
        _align(query, tile, ends[laid], table)
        for k in range(laid):
            for at in range(ends[k], ends[k + 1], 64):
                best = where(load(LANE, 0) < min(ends[k + 1] - at, 64), load(table, 3 * ROW + at), ZERO)
                scores[done + k] = max(scores[done + k], largest(best) - ZERO)
        done += laid
    return scores


@kernel
def _align(query: Int8s, tile: Int8s, count: int, table: Int8s) -> None:
    """Three rows of the table take turns to hold the scores of a query note. The fourth holds each column's best."""
    for at in range(len(table)):
        table[at] = ZERO
    for i in range(len(query)):
        now, last, before, note = i % 3 * ROW + LEAD, (i + 2) % 3 * ROW + LEAD, (i + 1) % 3 * ROW + LEAD, query[i]
        for at in range(0, count, 64):
            kept, merged, split, changed = _steps(note, tile, at)
            best = maximum(
                maximum(load(table, last + at - 1) + kept, load(table, last + at - 2) + merged),
                maximum(load(table, before + at - 1) + split, load(table, before + at - 2) + changed),
            )
            best = minimum(best, load(tile, LIMIT_ROW * ROW + at))
            store(table, now + at, best)
            store(table, 3 * ROW + at, maximum(best, load(table, 3 * ROW + at)))


@kernel
def _earned(query: Int8s, notes: Int8s, first: int, stop: int) -> Int8s:
    """What each step into each cell earns, in shape (`STEPS`, the query's outline, the window's and padding)."""
    tile = np.zeros((LIMIT_ROW + 1, ROW), np.int8)
    count = _lay(tile, 0, notes, first, stop)
    earned = np.empty((len(STEPS), len(query), count + 64), np.int8)
    for i in range(len(query)):
        for at in range(0, count, 64):
            steps = _steps(query[i], tile, at)
            for kind in range(len(STEPS)):
                store(earned[kind, i], at, steps[kind])
    return earned


@kernel
def _best_path(earned: Int8s, first: int, stop: int, columns: int) -> tuple[int, Int64s]:
    """The best alignment of some rows, with no limit on its score: the half bits, and its pairs from the last back."""
    scores, came = np.zeros((stop - first, columns), np.int32), np.zeros((stop - first, columns), np.int8)
    best = best_i = best_j = 0
    for i in range(1, stop - first):
        for j in range(1, columns):
            for kind, (down, across) in enumerate(STEPS):
                if i >= down and j >= across:
                    score = scores[i - down, j - across] + earned[kind, first + i, j]
                    if score > scores[i, j]:
                        scores[i, j], came[i, j] = score, kind
            if scores[i, j] > best:
                best, best_i, best_j = scores[i, j], i, j
    path, pairs = np.empty((stop - first + 1, 2), np.int64), 1
    path[0, 0], path[0, 1] = first + best_i, best_j
    while best and scores[best_i, best_j]:
        down, across = STEPS[came[best_i, best_j]]
        best_i, best_j = best_i - down, best_j - across
        path[pairs, 0], path[pairs, 1], pairs = first + best_i, best_j, pairs + 1
    return best, path[:pairs]
