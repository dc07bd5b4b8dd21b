"""Takes the swing out of a line's onsets, so that a swung passage has the rhythm of a straight one."""

import numpy as np

from screening.arrays import Bools, Float32s, Float64s

PERIODS = (1.0, 0.5)
"""The quarter notes that a swung pair of notes may fill: eighths are swung, or sixteenths."""
LATE, EVEN, TRIPLET = (0.57, 0.72), (0.45, 0.55), (0.32, 0.35)
"""Where in its period the second note starts: of a swung pair, an even pair and a triplet. A dotted pair has 0.75."""
NEAR_NOTES = 12
"""A note is taken to be swung if, within so many notes to either side, the late notes outnumber the triplets and twice
the even pairs, by two or more. So a swung passage is straightened inside a straight line."""
SLACK = 0.08
"""A straightened onset that is this close to a quarter of its period is put on it."""


def straightened(onset: Float32s) -> Float32s:
    """The onsets, with the swung ones moved back. If none is swung, this is the array that was given."""
    straight = onset
    for period in PERIODS:
        whole, phase = np.divmod(straight.astype(np.float64) / period, 1)
        if np.count_nonzero(late := _within(phase, LATE)) < 2:
            continue
        swung = _nearby(late) >= _nearby(_within(phase, TRIPLET)) + 2 * _nearby(_within(phase, EVEN)) + 2
        phase = np.interp(phase, (0, np.median(phase[late]), 1), (0, 0.5, 1))
        quarter = np.round(4 * phase) / 4
        moved = period * (whole + np.where(np.abs(phase - quarter) < SLACK, quarter, phase))
        if swung.any():
            straight = np.maximum.accumulate(np.where(swung, moved, straight), dtype=np.float32)
    return straight


def _within(phase: Float64s, span: tuple[float, float]) -> Bools:
    return (span[0] < phase) & (phase < span[1])


def _nearby(marks: Bools) -> Float64s:
    """How many notes are marked within `NEAR_NOTES` of each."""
    return np.convolve(marks, np.ones(2 * NEAR_NOTES + 1))[NEAR_NOTES:-NEAR_NOTES]
