"""A window's outline: its notes with the repeated ones merged. Splitting or merging syllables does not change it."""

import numpy as np

from screening.arrays import Int8s, Int64s
from screening.kernels.jit import inline, kernel
from screening.similarity.encoding.contours import DOUBLING, LONGEST_TIME, PADDING
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW, TIME_ROW

REPEATS_ROW, MERGED_ROW = 3, 4
ROWS = 5
"""An outline has the rows of `Contours.notes`, and two more:

- `REPEATS_ROW`: how often the note before was repeated.
- `MERGED_ROW`: the rhythm that a note would have if the note before were left out.
"""
FINE = 8
"""Times are added up in steps this much finer than they are stored in, so that rounding errors do not pile up."""
LONGER = np.round(FINE * DOUBLING * np.log2(1 + 2 ** -(np.arange(2048) / (FINE * DOUBLING)))).astype(np.int16)
"""What to add to the longer of two fine times to get their sum. Index it with their difference."""


def outlines(start: Int64s, notes: Int8s) -> tuple[Int64s, Int8s]:
    """The outlines of some windows, end to end: where each starts, and their rows, with at least `PADDING` after."""
    own, rows = np.zeros(len(start), np.int64), np.zeros((ROWS, start[-1] - start[0] + PADDING), np.int8)
    _write_all(start, notes, own, rows)
    return own, rows


def run_starts(window: Int8s) -> Int64s:
    """The note of a window on which each note of its outline starts, and then the window's length."""
    return np.flatnonzero(np.diff(window[PITCH_ROW], prepend=-1, append=-1))


@kernel
def _write_all(start: Int64s, notes: Int8s, own: Int64s, rows: Int8s) -> None:
    for window in range(len(start) - 1):
        own[window + 1] = own[window] + write_outline(notes, start[window], start[window + 1], rows, own[window])


@kernel
def write_outline(notes: Int8s, first: int, stop: int, rows: Int8s, at: int) -> int:
    """Write a window's outline into `rows`, from column `at` on. Returns how many notes it has.

    Every note is written, and a repeated one is then overwritten by the next. A branch would often be mispredicted.
    """
    rows[PITCH_ROW, at] = notes[PITCH_ROW, first]
    rows[TIME_ROW, at] = rows[RHYTHM_ROW, at] = rows[REPEATS_ROW, at] = rows[MERGED_ROW, at] = 0
    count, repeats, time = int(np.int64(1)), int(np.int64(0)), int(np.int64(0))
    for note in range(first + 1, stop):
        wait = FINE * int(notes[TIME_ROW, note])
        time = _sum(time, wait) if repeats else wait
        rows[PITCH_ROW, at + count], rows[TIME_ROW, at + count] = notes[PITCH_ROW, note], _stored(time)
        rows[REPEATS_ROW, at + count] = min(repeats, 127)
        moves = notes[PITCH_ROW, note] != notes[PITCH_ROW, note - 1]
        count, repeats = count + moves, (repeats + 1) * (not moves)
    for note in range(1, count):
        now, before = FINE * int(rows[TIME_ROW, at + note]), FINE * int(rows[TIME_ROW, at + note - 1])
        earlier = FINE * int(rows[TIME_ROW, at + max(note - 2, 0)])
        rows[RHYTHM_ROW, at + note] = _stored(now - before) * (note > 1)
        rows[MERGED_ROW, at + note] = _stored(_sum(now, before) - earlier) * (note > 2)
    return count


@inline
def _sum(a: int, b: int) -> int:
    return max(a, b) + int(LONGER[min(abs(a - b), len(LONGER) - 1)])


@inline
def _stored(fine: int) -> int:
    return min(max((fine + FINE // 2) // FINE, -LONGEST_TIME), LONGEST_TIME)
