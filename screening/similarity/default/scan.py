"""The cheap alignment: one query against thousands of windows, 64 notes at a time, with scores of one byte.

It approximates both alignments of alignment.py in one pass. Only the query's notes are weighted by rarity, so the
catalog's side needs nothing but its three bytes a note. Windows are copied side by side into a tile, and the query is
aligned with the whole tile.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from screening.arrays import Float32s, Int8s, Int32s, Int64s
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import largest, load, maximum, minimum, store, total, where
from screening.similarity.default import alignment
from screening.similarity.default.features import KEPT_GAIN, LONG, LOOSE_PITCH_BITS, best_shift, rotations
from screening.similarity.encoding.contours import WINDOW_NOTES, Contours
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW
from screening.similarity.model import Model

ZERO = -128
"""The byte that stands for a score of 0. Sums cannot fall below it, which is just the floor that a local alignment
needs."""
FULL = 255
"""The highest score that a byte can hold. The true score may be any amount higher."""
SAME_RHYTHM, NEAR_RHYTHM = 2, 10
"""`alignment.SAME_TIME` and `NEAR_TIME` in the unit of stored rhythms, sixteenths of a doubling."""
OFF_RHYTHM_GAINS = round(2 * alignment.NEAR_RHYTHM), round(2 * alignment.OTHER_RHYTHM)
WRONG_PITCH_GAIN = round(2 * alignment.WRONG_PITCH)
FRAGMENT_FLOOR = 24
"""The half bits above which a strict alignment counts as one of several copied fragments."""
WIDEST, NO_INTERVAL = 60, 64
"""Intervals are clipped to five octaves. A window's first note gets `NO_INTERVAL`, which matches nothing."""

TILE = 2 * WINDOW_NOTES
"""Notes aligned in one go, so that all rows stay in the first-level cache."""
ROW, LEAD = TILE + 192, 64
"""The bytes in a row of the tile or the table, with padding; and the margin at the start of each row of scores."""
INTERVAL, LEAP, CLASS, RHYTHM = (ROW * row for row in range(4))
"""Where a tile's rows start. They hold each note's interval, the sum of its last two intervals, its pitch class in the
query's key, and its rhythm."""
STRICT, LOOSE, BEST = 0, 4 * ROW, 3 * ROW
"""Where each alignment's four rows start in the table, and where the fourth starts among them. Three take turns to hold
the scores of the last three query notes. The fourth holds each column's best score so far."""
TIMED = 8 * ROW
"""Where two more rows start. They take turns to hold the strict scores with a step of rhythm alone added, from which a
changed note goes on."""
BLANKS = 2
"""The blank notes between two windows in a tile. A step advances at most two notes, so none can jump them."""
LANE = np.arange(64, dtype=np.int8)

QUERY_INTERVAL, QUERY_LEAP, QUERY_CLASS, QUERY_RHYTHM = range(4)
"""The first columns of `Profile.rows` describe a note of the query, as a tile's rows do a note of a work."""
INTERVAL_GAIN, RHYTHM_GAIN, SPLIT_GAIN, CHANGED_GAIN, OTHER_GAIN = range(4, 9)
"""The next hold what the strict alignment earns there, in half bits: for the same interval, for the same rhythm, for
one note set against two, for a changed note after which the tune goes on, and for another interval."""
IN_KEY_GAIN, OFF_KEY_GAIN, ON_TIME_GAIN, NEAR_TIME_GAIN = range(9, 13)
"""The last hold what the loose one earns: for the same pitch class or another, and for the same or a near rhythm."""
SCAN_STRICT, SCAN_FRAGMENTS, SCAN_LOOSE = range(3)
"""The rows of what `Profile.scan` returns."""


@dataclass(frozen=True, eq=False)
class Profile:
    """A query's window, with what each kind of step onto each of its notes earns."""

    rows: Int8s
    """Shape (notes, 13), with the columns from `QUERY_INTERVAL` to `NEAR_TIME_GAIN`."""
    key: Float32s
    """The window's `features.rotations`."""

    @classmethod
    def of(cls, notes: Int8s, keys: Int8s, features: Float32s, model: Model) -> Self:
        """From a window's notes, its row of `Contours.keys` and its features with their gains."""
        pitch, w = notes[PITCH_ROW].astype(np.int64), model.scan
        interval, leap = (np.r_[[-NO_INTERVAL + 1] * n, (pitch[n:] - pitch[:-n]).clip(-WIDEST, WIDEST)] for n in (1, 2))
        loose_p, loose_r, new, long = 2 * features[LOOSE_PITCH_BITS : LONG + 1, : len(pitch)]
        columns = (
            *(interval, leap, (pitch - pitch[0]) % 12, notes[RHYTHM_ROW]),
            *(2 * features[KEPT_GAIN:, : len(pitch)]),
            np.full(len(pitch), 2 * model.edits.other_interval),
            w.in_key * new + w.in_key_bits * loose_p + w.in_key_long * long,
            w.off_key_bits * loose_p + w.off_key_long * long + w.off_key,
            w.on_time * new + w.on_time_bits * loose_r,
            w.near_time_bits * loose_r + w.near_time,
        )
        return cls(np.round(np.stack(columns, axis=1)).astype(np.int8), rotations(keys))

    @property
    def perfect(self) -> int:
        """The strict score of the window against itself, in half bits."""
        return min(int(self.rows[:, INTERVAL_GAIN : RHYTHM_GAIN + 1].sum()), FULL)

    def earning_only(self, notes: Int64s) -> Self:
        """The profile with nothing for the strict alignment to earn, except on these notes."""
        rows, others = self.rows.copy(), np.ones(len(self.rows), np.bool_)
        others[notes] = False
        gains = slice(INTERVAL_GAIN, CHANGED_GAIN + 1)
        rows[others, gains] = np.minimum(rows[others, gains], 0)
        return replace(self, rows=rows)

    def scan(self, lines: Contours, windows: Int64s) -> Int32s:
        """Three scores for each of these windows, in shape (3, windows).

        - `SCAN_STRICT`: the best strict alignment, in half bits, up to `FULL`.
        - `SCAN_FRAGMENTS`: over the window's notes, the sum of what the best strict alignment that ends on each has
          above `FRAGMENT_FLOOR`. It stands in for the matching.
        - `SCAN_LOOSE`: the best loose alignment, up to `FULL`.
        """
        return _scan(self.rows, self.key, windows, lines.start, lines.notes, lines.keys)


@kernel
def _scan(profile: Int8s, key: Float32s, windows: Int64s, start: Int64s, notes: Int8s, keys: Int8s) -> Int32s:
    scores = np.zeros((3, len(windows)), np.int32)
    tile, table = np.zeros(4 * ROW, np.int8), np.empty(TIMED + 2 * ROW, np.int8)
    done = 0
    while done < len(windows):
        stop, filled = done, 0
        while stop < len(windows) and filled + start[windows[stop] + 1] - start[windows[stop]] < TILE:
            first, count = start[windows[stop]], start[windows[stop] + 1] - start[windows[stop]]
            _lay(
                tile,
                filled + BLANKS,
                notes,
                first,
                count,
                (best_shift(key, keys, windows[stop]) - notes[PITCH_ROW, first]) % 12,
            )
            stop, filled = stop + 1, filled + count + BLANKS
        _align(profile, tile, filled, table)
        filled = 0
        for k in range(done, stop):
            count = start[windows[k] + 1] - start[windows[k]]
            strict, fragments, loose = _collect(table, filled + BLANKS, count)
            scores[SCAN_STRICT, k], scores[SCAN_FRAGMENTS, k], scores[SCAN_LOOSE, k] = strict, fragments, loose
            filled += count + BLANKS
        done = stop
    return scores


@inline
def _lay(tile: Int8s, at: int, notes: Int8s, first: int, count: int, shift: int) -> None:
    """Copy a window into the tile, after blank notes that no alignment can cross."""
    for k in range(0, count, 64):
        pitch = classes = load(notes, first + k)
        for octaves in (96, 48, 24, 12):
            classes = where(classes < octaves, classes, classes - octaves)
        classes = classes + shift
        store(tile, CLASS + at + k, where(classes < 12, classes, classes - 12))
        store(tile, RHYTHM + at + k, load(notes, RHYTHM_ROW * notes.shape[1] + first + k))
        for row, span in ((INTERVAL, 1), (LEAP, 2)):
            store(tile, row + at + k + span, minimum(maximum(load(notes, first + k + span) - pitch, -WIDEST), WIDEST))
    tile[CLASS + at - 2] = tile[CLASS + at - 1] = -1
    tile[INTERVAL + at] = tile[LEAP + at] = tile[LEAP + at + 1] = NO_INTERVAL


@kernel
def _align(profile: Int8s, tile: Int8s, count: int, table: Int8s) -> None:
    """Align the query with the tile's first `count` notes.

    Every step advances in the query, so the cells of one row do not depend on each other, and 64 are filled at once.
    """
    for at in range(len(table)):
        table[at] = ZERO
    for note in range(len(profile)):
        now, last, before = note % 3 * ROW + LEAD, (note + 2) % 3 * ROW + LEAD, (note + 1) % 3 * ROW + LEAD
        timed_now, timed_last = TIMED + note % 2 * ROW + LEAD, TIMED + (note + 1) % 2 * ROW + LEAD
        row = profile[note]
        interval, leap, pitch_class, rhythm = row[QUERY_INTERVAL], row[QUERY_LEAP], row[QUERY_CLASS], row[QUERY_RHYTHM]
        same_interval, same_rhythm = row[INTERVAL_GAIN], row[RHYTHM_GAIN]
        split, changed, other = row[SPLIT_GAIN], row[CHANGED_GAIN], row[OTHER_GAIN]
        same_class, other_class = row[IN_KEY_GAIN], row[OFF_KEY_GAIN]
        loose_same, loose_near = row[ON_TIME_GAIN], row[NEAR_TIME_GAIN]
        for at in range(0, count, 64):
            intervals, leaps, classes = load(tile, INTERVAL + at), load(tile, LEAP + at), load(tile, CLASS + at)
            off_pitch, off_time = abs(intervals - interval), abs(load(tile, RHYTHM + at) - rhythm)
            same, near, blank = off_time <= SAME_RHYTHM, off_time <= NEAR_RHYTHM, classes < 0

            step = where(same, same_rhythm, where(near, OFF_RHYTHM_GAINS[0], OFF_RHYTHM_GAINS[1]))
            best = load(table, last + at - 1)
            store(table, timed_now + at, best + step)
            best = best + (step + where(off_pitch == 0, same_interval, other))
            best = maximum(best, load(table, last + at - 2) + where(leaps == interval, split, WRONG_PITCH_GAIN))
            best = maximum(best, load(table, before + at - 1) + where(intervals == leap, split, WRONG_PITCH_GAIN))
            best = maximum(best, where(leaps == leap, load(table, timed_last + at - 1) + (step + changed), ZERO))
            _keep(table, STRICT, now, at, where(blank, ZERO, best))

            step = where(same, loose_same, where(near, loose_near, -2)) + where(off_pitch <= 1, 1, 0)
            skip = maximum(load(table, LOOSE + last + at - 2), load(table, LOOSE + before + at - 1)) - 3
            best = maximum(load(table, LOOSE + last + at - 1) + step, skip)
            best = best + where(classes == pitch_class, same_class, other_class)
            _keep(table, LOOSE, now, at, where(blank, ZERO, best))


@inline
def _keep(table: Int8s, rows: int, row: int, at: int, scores: Any) -> None:
    store(table, rows + row + at, scores)
    store(table, rows + BEST + at, maximum(scores, load(table, rows + BEST + at)))


@inline
def _collect(table: Int8s, at: int, count: int) -> tuple[int, int, int]:
    """The three scores of `Profile.scan` for the window that lies at `at` in the tile."""
    strict, fragments, loose = ZERO, 0, ZERO
    for k in range(0, count, 64):
        inside = load(LANE, 0) < min(count - k, 64)
        best = where(inside, load(table, STRICT + BEST + at + k), ZERO)
        strict = max(strict, largest(best))
        fragments += total(maximum(best - (ZERO + FRAGMENT_FLOOR), 0))
        loose = max(loose, largest(where(inside, load(table, LOOSE + BEST + at + k), ZERO)))
    return strict - ZERO, fragments, loose - ZERO
