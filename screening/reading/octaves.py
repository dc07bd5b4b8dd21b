"""Puts stray notes back into the octave of their neighbours."""

from dataclasses import replace

import numpy as np

from screening.arrays import Int64s
from screening.kernels.jit import kernel
from screening.reading.pieces import Part
from screening.reading.stretches import around

MOVE_SEMITONES = 5
"""A note is moved by an octave only if that makes the line's intervals smaller by more than this, in all."""
NEAR_NOTES, LEAST_STRAYS = 12, 4
"""Stray notes must come this thickly: so many within so many notes to either side. Any tune leaps now and then."""


def folded(line: Part) -> Part:
    """The stretches of a line that have many stray octaves, with those put right."""
    octaves = smoothest_octaves(line.pitch)
    thick = around(around(octaves != 0, NEAR_NOTES, LEAST_STRAYS), NEAR_NOTES)
    return replace(line, pitch=(line.pitch + 12 * octaves).clip(0, 127), place=f"{line.place}, octaves folded").take(
        thick
    )


@kernel
def smoothest_octaves(pitch: Int64s) -> Int64s:
    """For each note -1, 0 or 1: the moves that make the sum of the intervals, and of `MOVE_SEMITONES` each, least."""
    total, came_from = np.zeros((len(pitch) + 1, 3)), np.ones((len(pitch) + 1, 3), np.int64)
    for note in range(len(pitch) + 1):  # One step past the end, which any octave reaches for nothing.
        for now in range(3):
            least = np.inf if note else 0.0
            for before in (1, 0, 2):
                leap = abs(pitch[note] - pitch[note - 1] + 12 * (now - before)) if 0 < note < len(pitch) else 0
                if note and total[note - 1, before] + leap < least:
                    least, came_from[note, now] = total[note - 1, before] + leap, before
            total[note, now] = least + MOVE_SEMITONES * (now != 1)
    octaves, now = np.empty(len(pitch), np.int64), 1
    for note in range(len(pitch), 0, -1):
        now = came_from[note, now]
        octaves[note - 1] = now - 1
    return octaves
