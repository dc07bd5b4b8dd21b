"""What the exact stage knows of each note, and the key that suits two windows as wholes."""

import numpy as np

from screening.arrays import Float32s, Int8s
from screening.kernels.jit import inline, kernel, shared
from screening.kernels.lanes import largest, load
from screening.similarity.encoding.contours import DOUBLING
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM, PITCH_ROW, RHYTHM_ROW, TIME_ROW
from screening.similarity.model import Edits

CLASS, INTERVAL, LEAP, RHYTHM, TIME, TWO_TIMES, MERGED_RHYTHM = range(7)
"""The rows of a window's features, with one column for each note.

- `CLASS`: its pitch class, in semitones above the window's first note.
- `INTERVAL`, `LEAP`: the semitones from the note before, and from the note two before.
- `RHYTHM`, `TIME`: as in `Contours.notes`, but in doublings.
- `TWO_TIMES`, `MERGED_RHYTHM`: the time and the rhythm that it would have if the note before were left out.
"""
PITCH_BITS, RHYTHM_BITS, LOOSE_PITCH_BITS, LOOSE_RHYTHM_BITS, NOVELTY, LONG = range(7, 13)
"""More rows. These are halved, so that the sum for two notes is their mean.

- `PITCH_BITS`, `RHYTHM_BITS`: its bits.
- `LOOSE_PITCH_BITS`, `LOOSE_RHYTHM_BITS`: those bits, scaled down as `USUAL_BITS` says.
- `NOVELTY`: its bits up to 1, so 1 for a new note and 0 inside a repeat.
- `LONG`: the time until the next note, in doublings less 0.25, from -1 to 2.
"""
KEPT_GAIN, RHYTHM_GAIN, ONE_FOR_TWO_GAIN, CHANGED_GAIN = range(13, 17)
"""Rows that only a query has, from `with_gains`: what the strict alignment earns on a note for the same interval, for
the same rhythm, for one note set against two, and for a changed note before it."""
EARNED, EARNED_ONE_FOR_TWO = 0.9, 0.8
"""The share of its bits that an interval or rhythm earns if it agrees, and an interval if it agrees with two."""
USUAL_BITS = (2.8, 2.1)
"""The usual bits of pitch and of rhythm for a note that is not a repeat. The loose alignment rewards near misses too,
so it scales a window with more bits down to these. Otherwise any two erratic lines would be alike."""
LANES = 16
SUM_OF_TWO = np.log2(1 + 2 ** -(np.arange(-128, 128) / DOUBLING))
"""What to add to a note's `TIME` to get its `TWO_TIMES`. Index it with the stored rhythm plus 128."""


@kernel
def describe(notes: Int8s, first: int, bits: Float32s) -> Float32s:
    """The features of the window that starts at `first` and has these bits, in shape (13, notes + `LANES`)."""
    return _features(notes, first, notes[PITCH_ROW, first], bits)


def with_gains(features: Float32s, bits: Float32s, edits: Edits) -> Float32s:
    """A query's features, with the rows for the strict alignment. `bits` has shape (2, notes).

    Only the query's bits count there: the question is how likely an unrelated writer was to hit on these notes.
    """
    gains, pitch = np.zeros((4, features.shape[1]), np.float32), bits[OF_PITCH]
    gains[:, : len(pitch)] = (
        edits.kept + EARNED * pitch,
        EARNED * bits[OF_RHYTHM],
        edits.one_for_two + EARNED_ONE_FOR_TWO * pitch,
        edits.changed + edits.changed_bits * (pitch + np.append(0, pitch[:-1])),
    )
    return np.vstack((features, gains))


@kernel
def backwards(notes: Int8s, first: int, features: Float32s) -> Float32s:
    """The features of a window played backwards. Each interval and rhythm keeps its bits."""
    count = length(features)
    turned, bits = np.zeros((3, count), np.int8), np.zeros((2, count), np.float32)
    for note in range(count):
        was = count - 1 - note
        turned[PITCH_ROW, note] = notes[PITCH_ROW, first + was]
        if note > 0:
            turned[TIME_ROW, note] = notes[TIME_ROW, first + was + 1]
            bits[OF_PITCH, note] = 2 * features[PITCH_BITS, was + 1]
        if note > 1:
            turned[RHYTHM_ROW, note] = -notes[RHYTHM_ROW, first + was + 2]
            bits[OF_RHYTHM, note] = 2 * features[RHYTHM_BITS, was + 2]
    return _features(turned, 0, notes[PITCH_ROW, first], bits)


@shared
def length(features: Float32s) -> int:
    """How many notes are described."""
    return int(features.shape[1] - LANES)


@inline
def _features(notes: Int8s, first: int, origin: int, bits: Float32s) -> Float32s:
    count = bits.shape[1]
    features = np.zeros((LONG + 1, count + LANES), np.float32)
    for note in range(count):
        at = first + note
        pitch, time = int(notes[PITCH_ROW, at]), notes[TIME_ROW, at] / DOUBLING
        features[CLASS, note] = (pitch - origin) % 12
        features[INTERVAL, note] = pitch - notes[PITCH_ROW, at - 1] if note else 0
        features[LEAP, note] = pitch - notes[PITCH_ROW, at - 2] if note > 1 else 0
        features[RHYTHM, note], features[TIME, note] = notes[RHYTHM_ROW, at] / DOUBLING, time
        if note > 1:
            features[TWO_TIMES, note] = time + SUM_OF_TWO[notes[RHYTHM_ROW, at] + 128]
            features[MERGED_RHYTHM, note] = features[TWO_TIMES, note] - features[TIME, note - 2]
        features[PITCH_BITS, note] = bits[OF_PITCH, note] / 2
        features[RHYTHM_BITS, note] = bits[OF_RHYTHM, note] / 2
        features[NOVELTY, note] = min(bits[OF_PITCH, note] + bits[OF_RHYTHM, note], 1) / 2
        features[LONG, note] = (
            min(max(notes[TIME_ROW, at + 1] / DOUBLING - 0.25, -1), 2) / 2 if note + 1 < count else 0.75
        )
    for kind, usual in enumerate(USUAL_BITS):
        held = allowed = 0.01
        for note in range(count):
            held, allowed = held + features[PITCH_BITS + kind, note], allowed + usual * features[NOVELTY, note]
        for note in range(count):
            features[LOOSE_PITCH_BITS + kind, note] = features[PITCH_BITS + kind, note] * min(allowed / held, 1)
    return features


def rotations(keys: Int8s) -> Float32s:
    """A query's row of `Contours.keys` under each of the twelve shifts, in shape (13, `LANES`), for `best_shift`.

    Row ``c``, lane ``s`` is `LANES` times the query's weight on pitch class ``c + s``. The last row numbers the lanes.
    """
    key = np.zeros((13, LANES), np.float32)
    key[:12, :12] = LANES * keys.astype(np.float32)[np.add.outer(np.arange(12), np.arange(12)) % 12]
    key[12, :12] = np.arange(12)
    return key


@kernel
def best_shift(key: Float32s, keys: Int8s, window: int) -> int:
    """The shift, of 0 to 11 semitones, that brings a window's pitch classes closest to the query's.

    Each lane sums ``LANES * fit + shift``, so the largest lane gives its own shift as a remainder.
    """
    fit = load(key, 12 * LANES)
    for pitch_class in range(12):
        fit = fit + load(key, pitch_class * LANES) * keys[window, pitch_class]
    return int(largest(fit)) % LANES
