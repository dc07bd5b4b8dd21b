"""The edges of the default method's matching, from the formulas in docs/method.md, in plain NumPy.

`verify` checks the kernels against these, so nothing here may call a kernel or import one's constants.
"""

from typing import NamedTuple

import numpy as np

from screening.arrays import Bools, Float32s, Float64s, Int16s, Int64s
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM
from screening.similarity.model import Listener, Model

TOLERANCE = 0.02
"""The kernels take logarithms to a thousandth, and an edge adds up twelve of them, each scaled by up to 2.5."""


class _Notes(NamedTuple):
    """One value for each note. Rhythms are in doublings."""

    interval: Int64s
    leap: Int64s
    """Semitones from the note two before."""
    rhythm: Float64s
    merged_rhythm: Float64s
    """The rhythm that it would have if the note before it were left out."""
    time: Float64s
    """In sixteenths of a doubling."""


def segment_edges(
    query: tuple[Int16s, Float32s], work: tuple[Int16s, Float32s], chances: Float32s, model: Model
) -> Float64s:
    """The weights between two windows' segments, from their pitches and onsets, and the chance of each query note."""
    own, theirs, edits = _notes(*query), _notes(*work), model.edits
    ours = _Notes._make(row[:, None] for row in own)
    pitch_bits, rhythm_bits = _bits(query[0].astype(np.int64), own, chances, model.listener)[:, :, None]

    def one_for_two(same_pitch: Bools, apart: Float64s) -> Float64s:
        pitch = np.where(same_pitch, edits.one_for_two + 0.8 * pitch_bits, -6)
        return np.asarray(pitch + np.where(np.abs(apart) < 0.13, 0.9 * rhythm_bits, 0))

    apart = np.abs(ours.rhythm - theirs.rhythm)
    kept = np.where(ours.interval == theirs.interval, edits.kept + 0.9 * pitch_bits, edits.other_interval)
    kept += np.select([apart < 0.13, apart < 0.65], [0.9 * rhythm_bits, -0.8], -1.6)
    merged = one_for_two(ours.interval == theirs.leap, ours.rhythm - theirs.merged_rhythm)
    split = one_for_two(ours.leap == theirs.interval, ours.merged_rhythm - theirs.rhythm)
    first, count = np.arange(0, len(query[0]) - 6, 2), len(work[0])
    # Two columns of minus infinity stand for the notes before the work's first.
    before, last = np.full((2, len(first), count + 2), -np.inf)
    last[:, 2:] = 0
    for note in (first + step for step in range(1, 7)):
        ways = last[:, 1:-1] + kept[note], last[:, :-2] + merged[note], before[:, 1:-1] + split[note]
        before, last = last, np.pad(np.max(ways, axis=0), ((0, 0), (2, 0)), constant_values=-np.inf)
    best = np.maximum.reduceat(last[:, 2:], np.arange(0, count, 2), axis=1)
    return np.asarray(np.maximum(best - edits.segment_floor, 0) / 3)


def _notes(midi_pitch: Int16s, onset: Float32s) -> _Notes:
    pitch, gaps = midi_pitch.astype(np.int64), np.diff(onset.astype(np.float64))
    positive = np.sort(gaps[gaps > 0]) if gaps.any() else np.ones(1)
    exact = 16 * np.log2(np.maximum(gaps / positive[len(positive) // 2], 1 / 16))
    time, rhythm = (np.round(values).clip(-60, 60) for values in (np.r_[0, exact], np.r_[0, 0, np.diff(exact)]))
    interval, leap = np.r_[0, np.diff(pitch)], np.r_[0, 0, pitch[2:] - pitch[:-2]]
    merged = np.r_[0, 0, (time[2:] - time[:-2]) / 16 + np.log2(1 + 2 ** (-rhythm[2:] / 16))]
    return _Notes(interval, leap, rhythm / 16, merged, time)


def _bits(pitch: Int64s, notes: _Notes, fresh: Float32s, habits: Listener) -> Float64s:
    interval, most = notes.interval, np.array([[7], [5]])
    heard = (_listen(pitch, fresh[OF_PITCH], habits) + _listen(interval, fresh[OF_PITCH], habits)) / 2
    listener = np.minimum(-np.log2([heard, _listen(notes.time / 3, fresh[OF_RHYTHM], habits)]), most)
    bits = np.minimum((np.minimum(-np.log2(fresh), most) + listener) / 2, np.maximum(2.5 * (listener - 0.3), 0))
    run, sizes = 0, np.abs(interval)
    for note in range(1, len(pitch)):
        same_way = interval[note] * interval[note - 1] > 0 and (sizes[note] > 2) == (sizes[note - 1] > 2)
        run = run + 1 if same_way and max(sizes[note - 1 : note + 1]) <= 5 else 0
        bits[OF_PITCH, note] *= min(2 / (run + 1), 1) ** 2
    return np.asarray(bits)


def _listen(heard: Int64s | Float64s, fresh: Float32s, listener: Listener) -> Float64s:
    """Each note's chance, for someone who expects it to be new, or else to repeat the note some lag before it."""
    chances, lags, new = np.ones(len(heard)), np.zeros(1), 1.0
    for note in range(1, len(heard)):
        agrees = np.abs(heard[note] - heard[note - 1 :: -1]) < 0.9
        repeating = lags * (listener.fidelity * agrees + (1 - listener.fidelity) * fresh[note])
        chances[note] = repeating.sum() + new * fresh[note]
        going_on = listener.goes_on * repeating / chances[note]
        free = 1 - going_on.sum()
        lags, new = np.append(going_on, 0) + free * listener.starts / (note + 1), free * (1 - listener.starts)
    return chances
