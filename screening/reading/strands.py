"""Follows the voices of a part by their registers, so that a voice stays whole where the others rest or move."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.kernels.jit import kernel
from screening.reading.pieces import Part
from screening.reading.stretches import around
from screening.reading.top_line import CHORD_QUARTERS, LEGATO_QUARTERS

MOST_STRANDS = 4
SHORTEST_QUARTERS, LONGEST_QUARTERS, QUARTER_WORTH = 0.7, 2.0, 4.0
"""A note is worth this much for each quarter note that it lasts, within those limits. Worth goes by time and not by
notes, or a strand would go wherever most happens."""
FREE_SEMITONES, MOST_COST = 4, 14.0
"""A third costs nothing, and each further semitone 1, up to this."""
REACH = 64
"""How many earlier notes a note may follow for less than `MOST_COST`."""
NEAR_NOTES, LEAST_FREE = 12, 13
"""A strand is kept where `LEAST_FREE` of the notes within `NEAR_NOTES` have a rhythm of their own. Voices that move
together are told apart better by their places in the chords."""
TWIN_QUARTERS = 0.1
"""Two notes move together if they start and end this close."""


def strands(part: Part) -> Iterator[Part]:
    """The smoothest line through the part, then the smoothest through what is left, and so on."""
    free = np.ones(len(part), np.bool_)
    for apart in range(1, 4):
        starts, lengths = (np.abs(times[apart:] - times[:-apart]) for times in (part.onset, part.duration))
        twins = np.flatnonzero(np.maximum(starts, lengths) < TWIN_QUARTERS)
        free[twins] = free[twins + apart] = part.drums
    for number in range(1, MOST_STRANDS + 1):
        if np.count_nonzero(free) < LEAST_FREE:
            return
        rows = smoothest(part.pitch, part.onset, part.duration)
        kept = rows[around(around(free[rows], NEAR_NOTES, LEAST_FREE), NEAR_NOTES // 2)]
        yield replace(part.take(kept), place=f"{part.place}, strand {number}")
        rest = np.delete(np.arange(len(part)), rows)
        part, free = part.take(rest), free[rest]


@kernel
def smoothest(pitch: Int64s, onset: Float64s, duration: Float64s) -> Int64s:
    """The notes that have the most worth, less the cost of their leaps, without overlapping."""
    total, came_from = np.zeros(len(pitch)), np.full(len(pitch), -1)
    last = earlier = -1
    for note in range(len(pitch)):
        if note > REACH and (earlier < 0 or total[note - REACH - 1] > total[earlier]):
            earlier = note - REACH - 1
        if earlier >= 0 and total[earlier] > MOST_COST:
            total[note], came_from[note] = total[earlier] - MOST_COST, earlier
        for before in range(max(note - REACH, 0), note):
            wait = onset[note] - onset[before]
            if wait > CHORD_QUARTERS and wait >= min(duration[before], LONGEST_QUARTERS) - LEGATO_QUARTERS:
                reached = total[before] - min(max(abs(pitch[note] - pitch[before]) - FREE_SEMITONES, 0), MOST_COST)
                if reached > total[note]:
                    total[note], came_from[note] = reached, before
        total[note] += QUARTER_WORTH * min(max(duration[note], SHORTEST_QUARTERS), LONGEST_QUARTERS)
        last = note if last < 0 or total[note] > total[last] else last
    rows, count = np.empty(len(pitch), np.int64), 0
    while last >= 0:
        count += 1
        rows[-count], last = last, came_from[last]
    return rows[len(rows) - count :]
