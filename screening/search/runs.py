"""A quick test of whether two lines are the same song: how many short runs of intervals they share."""

import numpy as np

from screening.arrays import Integers

RUN_INTERVALS = 6


def intervals(pitch: Integers) -> bytes:
    """The semitones from each note to the next, a byte each. They are the same in every key."""
    return np.diff(pitch).astype(np.int8).tobytes()


def interval_runs(pitch: Integers) -> set[bytes]:
    """Each different run of `RUN_INTERVALS` consecutive intervals in a line."""
    steps = intervals(pitch)
    return {steps[at : at + RUN_INTERVALS] for at in range(len(steps) - RUN_INTERVALS + 1)}
