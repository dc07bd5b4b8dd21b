"""Binary search for many values at once."""

import numpy as np

from screening.arrays import Int64s, Integers
from screening.kernels.jit import inline


@inline
def last_not_above(table: Integers, wanted: Int64s) -> Int64s:
    """For each wanted value, the last place in a sorted table that holds no more than it, or else 0.

    The searches go in step, so that their cache misses overlap.
    """
    places, span = np.zeros(len(wanted), np.int64), len(table)
    while span > 1:
        half = span // 2
        for k in range(len(wanted)):
            places[k] += half * (table[places[k] + half] <= wanted[k])
        span -= half
    return places
