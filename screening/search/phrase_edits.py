"""The kernel that counts how many notes beside an exact piece of a phrase are changed, added or dropped."""

import numpy as np

from screening.arrays import Int8s, Int64s
from screening.kernels.jit import kernel

FAR = 1 << 20


@kernel
def follow(
    pitch: Int8s,
    at: Int64s,
    step: int,
    room: Int64s,
    shift: Int64s,
    wanted: Int8s,
    most: int,
    gaps: int,
    any_octave: bool,
) -> tuple[Int64s, Int64s]:
    """For each start, the least edit distance from `wanted` to the next notes, and how many notes that takes in.

    Args:
        at: The first note to read. Reading goes on by `step`, which is 1 or -1, for at most `room` notes.
        shift: The semitones that are added to `wanted`.
        most: Any distance above this is given as `FAR`.
        gaps: By how many notes the two may be out of step.
    """
    distance, taken = np.full(len(at), FAR, np.int64), np.zeros(len(at), np.int64)
    costs = np.full(2 * gaps + 2, FAR, np.int64)  # At `gaps`, as many notes have been read as wanted.
    for start in range(len(at)):
        for lane in range(2 * gaps + 1):
            costs[lane] = lane - gaps if 0 <= lane - gaps <= room[start] else FAR
        least = 0
        for done in range(1, len(wanted) + 1):
            least = previous = FAR
            for lane in range(2 * gaps + 1):
                read, cost = done + lane - gaps, FAR
                if 0 <= read <= room[start]:
                    cost = min(costs[lane + 1], previous) + 1
                    if read:
                        off = pitch[at[start] + step * (read - 1)] - shift[start] - wanted[done - 1]
                        cost = min(cost, costs[lane] + (off % 12 != 0 if any_octave else off != 0))
                costs[lane] = previous = cost
                least = min(least, cost)
            if least > most:
                break
        if least <= most:
            best = -FAR
            for lane in range(2 * gaps + 1):
                if costs[lane] == least and abs(lane - gaps) < abs(best):
                    best = lane - gaps
            distance[start], taken[start] = least, len(wanted) + best
    return distance, taken
