"""The sung alignment: a local alignment of a recording's outline, with its fractional pitches, and a work's.

A singer drifts in key and tempo. So each cell carries the key and the tempo of the best path into it, and each step
moves them part of the way to what it finds. A step earns its note's bits, less the squares of how far off its pitch and
its time are. It passes over up to one note on each side, or two in produced music, where more are misheard.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from screening.arrays import Float32s, Float64s, Int8s, Int64s
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import largest, load, maximum, minimum, store, where
from screening.similarity.default import performed
from screening.similarity.default.alignment import LANE, NEVER
from screening.similarity.default.features import LANES, SUM_OF_TWO
from screening.similarity.default.passages import with_the_rest
from screening.similarity.default.scan import NO_INTERVAL
from screening.similarity.encoding.contours import DOUBLING, WINDOW_NOTES, Contours
from screening.similarity.encoding.outlines import REPEATS_ROW, ROWS, run_starts, write_outline
from screening.similarity.encoding.rows import PITCH_ROW, TIME_ROW
from screening.similarity.encoding.sung_probe import SungProbe
from screening.similarity.method import Match
from screening.similarity.model import Singing

STEPS = ((1, 1), (1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1), (2, 3), (3, 2), (3, 3))
"""How many notes of the query and of the work each kind of step advances."""
FRESH = 0
"""This kind starts a path on the notes before, whatever their cell holds. Otherwise a chance path through that cell,
in another key, would keep a true one from starting."""
REPEATS, PITCH, SKIP, TIME = range(4)
"""The rows of an outline's features. `SKIP` is what passing over the note before earns. The three rows from `TIME` on
have the time since one, two and three notes before, in doublings."""
PITCH_GAIN, PITCH_SLOPE, PITCH_FLOOR, TIME_GAIN, REPEATS_GAIN, TIME_SLOPE = range(6, 12)
"""Rows that only a query has. A pitch that is d semitones off earns ``max(gain - slope * d ** 2, floor)``. There are
three from `TIME_SLOPE` on, one for each time."""
SCORE, KEY, TEMPO = range(3)
ROW = WINDOW_NOTES + 2 * LANES
PLANE = 4 * ROW
"""The table has those three planes, each of four rows, which take turns to hold a query note's cells."""
NO_TEMPO = 1000.0
"""The tempo of a path's first cell. Its first step sets the real one."""
MOST_KEY_MOVE, MOST_TEMPO_MOVE = 1.5, 0.7
OPENING_NOTES = 2
"""A path that starts within this many notes of the start of both outlines earns `Singing.opening`."""
ROUNDER = 1.5 * 2**23
"""Adding this to a 32-bit float and taking it away again rounds it to a whole number."""


@dataclass(frozen=True, eq=False)
class Singer:
    """The outline of a recording's window, with what each of its notes can earn."""

    probe: SungProbe
    weights: Singing
    features: Float32s
    """Shape (14, outline notes + `LANES`)."""

    @classmethod
    def of(cls, probe: SungProbe, w: Singing) -> Self:
        (outline, _), (pitch, seconds, doubt) = probe.outlines, probe.sung
        count, sure, (p, r, new) = len(pitch), 1 - w.doubt * doubt, probe.sung_bits
        features = np.zeros((TIME_SLOPE + 3, count + LANES), np.float32)
        _describe(outline, count, w, features)
        long, moves = np.log2(seconds / 0.3).clip(-2, 1.5), np.abs(np.diff(pitch, prepend=-99, append=-99))
        near = (2 - np.minimum(moves[:-1], moves[1:])).clip(0, 1.5)
        features[PITCH, :count] = pitch
        features[SKIP, 1:count] = ((w.added + w.added_long * long + w.added_near * near) * sure).clip(None, -0.1)[:-1]
        features[TIME_SLOPE:] = w.time_slope * 2 ** (w.time_slope_long * features[TIME:PITCH_GAIN])
        features[PITCH_GAIN:TIME_SLOPE, :count] = (
            (w.pitch + w.pitch_bits * p) * new * sure,
            w.pitch_slope * 2 ** (w.pitch_slope_long * long) * sure,
            w.pitch_floor * sure,
            (w.time + w.time_bits * r) * new,
            w.repeats * np.minimum(outline[REPEATS_ROW], 2) * new,
        )
        return cls(probe, w, features)

    @cached_property
    def rough(self) -> performed.Outline:
        """A stand-in that the performed alignment's cheap kernel can scan with.

        An interval agrees with the two whole ones beside it, and a rhythm with a range on either side.
        """
        outline, pitch = self.probe.outlines[0], self.probe.sung.pitch
        gain, slope, _, on_time, repeats = self.features[PITCH_GAIN:TIME_SLOPE, : len(pitch)]
        rows = np.zeros((len(pitch), performed.OTHER_TIME + 1))
        for column, span in ((performed.INTERVAL, 1), (performed.LEAP, 2)):
            rows[span:, column : column + 2] = np.floor(pitch[span:] - pitch[:-span])[:, None] + (0, 1)
            rows[:span, column : column + 2] = 1 - NO_INTERVAL
        off = np.diff(pitch, prepend=pitch[0]) % 1
        rows[:, performed.RHYTHM : performed.RETIMED] = performed.timing(outline)
        rows[:, performed.RETIMED] = rows[:, performed.RHYTHM] + performed.SAME_RHYTHM
        rows[:, performed.RHYTHM] -= performed.SAME_RHYTHM
        pitches = gain - slope * off**2 / 2, gain - slope * (1 - off) ** 2 / 2, -2.0
        gains = *pitches, repeats, 0.0, gain - 3, gain - 3.5, on_time - 0.3, on_time - 0.3, on_time / 2 - 1, -2.0
        rows[:, performed.SAME_INTERVAL :] = 2 * np.transpose(np.broadcast_arrays(*gains))
        return performed.Outline(np.round(rows).clip(-64, 63).astype(np.int8), run_starts(self.probe.notes))

    def measure(self, lines: Contours, windows: Int64s) -> Float64s:
        """The best alignment with each of these windows, in bits."""
        return _measure(self.features, windows, lines.start, lines.notes, self.weights)

    def matches(self, lines: Contours, window: int) -> list[Match]:
        """The passages that it shares with a window."""
        best, notes = partial(self._best, lines, window), self.probe.notes.shape[1]
        return with_the_rest(best(0, notes), best, notes)

    def _best(self, lines: Contours, window: int, first: int, stop: int) -> Match:
        ours, theirs = run_starts(self.probe.notes), run_starts(lines.window(window))
        rows, own = np.searchsorted(ours[:-1], (first, stop)), lines.start[window : window + 2]
        bits, path = _best_path(self.features, rows[0], rows[1], lines.notes, own[0], own[1], self.weights)
        return Match(performed.note_pairs(path, ours, theirs, stop), bits)


@kernel
def _describe(outline: Int8s, count: int, w: Singing, features: Float32s) -> None:
    """Fill the first six rows of an outline's features, as a work has them."""
    for note in range(count):
        time, before = outline[TIME_ROW, note] / DOUBLING, max(note - 1, 0)
        near = abs(outline[PITCH_ROW, before] - outline[PITCH_ROW, max(note - 2, 0)]) == 1
        features[PITCH, note], features[REPEATS, note] = outline[PITCH_ROW, note], outline[REPEATS_ROW, note]
        features[TIME, note] = time
        for span in range(1, 3):
            longer = min(max(round((time - features[TIME + span - 1, before]) * DOUBLING), -128), 127)
            features[TIME + span, note] = time + SUM_OF_TWO[longer + 128]
        features[SKIP, note] = min(w.lost + w.lost_long * min(max(time, -1.5), 1.5) + w.lost_near * near, -0.1)


@inline
def _within(values: Any, limit: float) -> Any:
    return minimum(maximum(values, -limit), limit)


@kernel
def _align(
    query: Float32s, first: int, stop: int, work: Float32s, count: int, w: Singing, table: Float32s, came: Float32s
) -> tuple[float, int, int]:
    """The best score of some of the query's notes against a work's first `count`, and its cell.

    If `came` has a row for each of those notes, it gets each cell's place in `STEPS`, or -1 where a path starts.
    """
    zero = load(LANE, 0) * 0
    for row in range(12):
        for j in range(0, count + 2 * LANES, LANES):
            store(table, row * ROW + j, zero + (NEVER if row < 4 else 0))
    best, best_i, best_j = 0.0, first, 0
    for i in range(first, stop):
        highest, now = zero, i % 4 * ROW + LANES
        for j in range(0, count, LANES):
            column, apart = load(LANE, 0) + j, query[PITCH, i] - load(work, PITCH * ROW + j)
            score = where(column < (OPENING_NOTES if i < OPENING_NOTES else 0), w.opening, zero)
            key, tempo, step = apart, zero + NO_TEMPO, zero - 1
            for kind, (down, across) in enumerate(STEPS):
                if max(down, across) > w.reach:
                    break
                at = (i + 4 - down) % 4 * ROW + LANES + j - across
                last_key, last_tempo = load(table, KEY * PLANE + at), load(table, TEMPO * PLANE + at)
                last = load(table, at)
                if kind == FRESH:
                    last = where(column <= (OPENING_NOTES if i <= OPENING_NOTES else 0), w.opening, zero)
                    last = where(column > (0 if i > first else ROW), last, NEVER)
                    last_key, last_tempo = (
                        query[PITCH, max(i - 1, 0)] - load(work, PITCH * ROW + j - 1),
                        zero + NO_TEMPO,
                    )
                off = apart - last_key
                off = off - ((off * (1 / 12) + ROUNDER) - ROUNDER) * 12
                slower = query[TIME + down - 1, i] - load(work, (TIME + across - 1) * ROW + j)
                starting = last_tempo == NO_TEMPO
                last_tempo = where(starting, slower, last_tempo)
                late = slower - last_tempo
                reached = last + maximum(
                    query[PITCH_GAIN, i] - off * off * query[PITCH_SLOPE, i], query[PITCH_FLOOR, i]
                )
                reached = reached + where(
                    starting,
                    0,
                    maximum(query[TIME_GAIN, i] - late * late * query[TIME_SLOPE + down - 1, i], w.time_floor),
                )
                if down == across == 1:
                    more = load(work, REPEATS * ROW + j) - query[REPEATS, i]
                    reached = reached + where(more == 0, query[REPEATS_GAIN, i], where(more < 0, w.other_repeats, 0))
                for back in range(across - 1):
                    reached = reached + load(work, SKIP * ROW + j - back)
                for back in range(down - 1):
                    reached = reached + query[SKIP, max(i - back, 0)]
                better, score = reached > score, maximum(score, reached)
                key = where(better, last_key + _within(off, MOST_KEY_MOVE) * w.key_follows, key)
                tempo = where(better, last_tempo + _within(late, MOST_TEMPO_MOVE) * w.tempo_follows, tempo)
                step = where(better, kind, step)
            score = where(column < count, score, NEVER)
            store(table, now + j, score)
            store(table, KEY * PLANE + now + j, key)
            store(table, TEMPO * PLANE + now + j, tempo)
            highest = maximum(highest, score)
            if len(came):
                store(came[i - first], j, step)
        if largest(highest) > best:
            best, best_i, best_j = largest(highest), i, 0
            while len(came) and table[now + best_j] < best:
                best_j += 1
    return best, best_i, best_j


@inline
def _room() -> tuple[Int8s, Float32s, Float32s]:
    """For a work's outline, for its features, and for the table."""
    return np.zeros((ROWS, ROW), np.int8), np.zeros((PITCH_GAIN, ROW), np.float32), np.empty(3 * PLANE, np.float32)


@kernel
def _measure(query: Float32s, windows: Int64s, start: Int64s, notes: Int8s, w: Singing) -> Float64s:
    scores, (outline, work, table), unkept = np.zeros(len(windows)), _room(), np.empty((0, 0), np.float32)
    for k, window in enumerate(windows):
        count = write_outline(notes, start[window], start[window + 1], outline, int(np.int64(0)))
        _describe(outline, count, w, work)
        scores[k] = _align(query, int(np.int64(0)), query.shape[1] - LANES, work, count, w, table, unkept)[0]
    return scores


@kernel
def _best_path(
    query: Float32s, first: int, stop: int, notes: Int8s, work_first: int, work_stop: int, w: Singing
) -> tuple[float, Int64s]:
    """The best alignment of some of the query's notes with a window: its bits, and its pairs from the last back."""
    outline, work, table = _room()
    count = write_outline(notes, work_first, work_stop, outline, int(np.int64(0)))
    _describe(outline, count, w, work)
    came, path = np.empty((stop - first, count + LANES), np.float32), np.empty((stop - first, 2), np.int64)
    bits, i, j = _align(query, first, stop, work, count, w, table, came)
    fresh = False
    for pairs in range(len(path)):
        path[pairs, 0], path[pairs, 1] = i, j
        if fresh or came[i - first, j] < 0:
            return bits, path[: pairs + 1]
        fresh, (down, across) = came[i - first, j] == FRESH, STEPS[int(came[i - first, j])]
        i, j = i - down, j - across
    return bits, path
