"""How the two papers spell a melody as a string of symbols, and what it costs to put one pitch for another."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from screening.arrays import AnyArray, Float32s, Int8s, Int16s, Int64s, Integers

Pitch = Literal["relative", "contour", "absolute", "signed", "exact", "modulo", "directed"]
Duration = Literal["relative", "contour", "absolute"]
Cost = Literal["distance", "unit", "consonance"]

INTERVALS = ("relative", "contour", "exact", "modulo", "directed")
"""The spellings in which a symbol leads from one note to the next."""
SYMBOLS = np.arange(256).astype(np.int8).astype(np.int64)
"""Every pitch symbol, in the order of a table that is indexed by a symbol's byte."""
CONSONANCE = np.array([0, 5.7, 5.325, 3.675, 3.675, 2.85, 4.65, 3.35])
"""He et al.'s Table 1: the cost of a difference of 0 to 6 semitones, then that of a rest."""
REST_COST = float(CONSONANCE[-1])
SHORTEST = 1 / 960
"""Quarter notes that a note without duration counts as, so that ratios are finite."""
SAME_DURATION = 1e-3
"""Quarter notes by which two durations may differ and be the same to a contour."""


def previous(values: AnyArray, start: Int64s) -> AnyArray:
    """The value before each one in its line. A line's first value stands for itself."""
    before = np.roll(values, 1)
    before[start[:-1]] = values[start[:-1]]
    return before


def interval_class(semitones: Integers) -> Integers:
    """An interval's size from 0 to 6, whatever its octave or inversion."""
    return np.asarray(np.abs((semitones + 6) % 12 - 6))


def pitch_symbols(pitch: Int16s, start: Int64s, spelling: Pitch) -> Int8s:
    """One symbol for each note of lines laid end to end. A line's first interval is 0."""
    interval = pitch - previous(pitch, start)
    spellings: dict[Pitch, Callable[[], Integers]] = {
        "relative": lambda: interval,
        "contour": lambda: np.sign(interval),
        "absolute": lambda: pitch,
        "signed": lambda: np.where(interval < 0, -(pitch % 12), pitch % 12),
        "exact": lambda: np.abs(interval),
        "modulo": lambda: interval_class(interval),
        "directed": lambda: np.sign(interval) * interval_class(interval),
    }
    return np.asarray(spellings[spelling](), np.int8)


def duration_symbols(duration: Float32s, start: Int64s, spelling: Duration) -> Float32s:
    """Each duration as a ratio to the one before, as shorter, the same or longer (-1, 0, 1), or in sixteenth notes."""
    duration = np.maximum(duration, np.float32(SHORTEST))
    if spelling == "absolute":
        return duration * 4
    before = previous(duration, start)
    if spelling == "relative":
        return np.asarray(duration / before)
    return np.asarray(np.sign(duration - before) * (np.abs(duration - before) > SAME_DURATION))
