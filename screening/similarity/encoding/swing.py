"""Takes the swing out of a line's onsets, or puts it in, so that a swung passage can match a straight one."""

import numpy as np

from screening.arrays import Bools, Float32s, Float64s

PERIODS = (1.0, 0.5)
"""The quarter notes that a swung pair of notes may fill: eighths are swung, or sixteenths."""
LATE, DOTTED, EVEN, TRIPLET = (0.57, 0.72), (0.72, 0.79), (0.45, 0.55), (0.32, 0.35)
"""Where in its period the second note starts: of a swung pair, a dotted pair, an even pair and a triplet."""
NEAR_NOTES = 12
"""A note is taken to be swung if, within so many notes to either side, the late notes outnumber the triplets and twice
the even pairs, by two or more. So a swung passage is straightened inside a straight line."""
SLACK = 0.08
"""A straightened onset that is this close to a quarter of its period is put on it."""


def timings(onset: Float32s) -> tuple[Float32s, Float32s]:
    """The two ways in which another writer may have timed a line. The first is without its swing.

    The second has the swung stretches as they are, the dotted ones made even, and all the rest swung.
    """
    straight, swung = onset, np.zeros(len(onset), np.bool_)
    for period in PERIODS:
        straight, marks = _evened(straight, period, LATE)
        swung |= marks
    even, dotted = _evened(onset, 1.0, DOTTED)
    beat, phase = np.divmod(onset, 1)
    other = np.where(swung, onset, np.where(dotted, even, beat + np.interp(phase, (0, 0.5, 1), (0, 2 / 3, 1))))
    return straight, np.maximum.accumulate(other, dtype=np.float32)


def _evened(onset: Float32s, period: float, span: tuple[float, float]) -> tuple[Float32s, Bools]:
    """The onsets with the pairs made even where they mostly divide in this span, and marks on those stretches."""
    whole, phase = np.divmod(onset.astype(np.float64) / period, 1)
    late = marks = _within(phase, span)
    if late.any():
        marks = _nearby(1.0 * late - _within(phase, TRIPLET) - 2 * _within(phase, EVEN)) >= 2
    if not marks.any():
        return onset, marks
    phase = np.interp(phase, (0, np.median(phase[late]), 1), (0, 0.5, 1))
    quarter = np.round(4 * phase) / 4
    moved = period * (whole + np.where(np.abs(phase - quarter) < SLACK, quarter, phase))
    return np.maximum.accumulate(np.where(marks, moved, onset), dtype=np.float32), marks


def _within(phase: Float64s, span: tuple[float, float]) -> Bools:
    return (span[0] < phase) & (phase < span[1])


def _nearby(votes: Float64s) -> Float64s:
    """The sum of the votes within `NEAR_NOTES` of each note."""
    return np.convolve(votes, np.ones(2 * NEAR_NOTES + 1))[NEAR_NOTES:-NEAR_NOTES]
