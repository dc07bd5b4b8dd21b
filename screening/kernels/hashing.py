"""The hash behind stored keys. Catalogs depend on it, so it must never change."""

import numpy as np

from screening.kernels.jit import inline


@inline
def scramble(number: int) -> int:
    """A hash of 62 bits. It is worked out unsigned, since numba takes a signed overflow to be impossible."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64((mixed ^ mixed >> np.uint64(32)) >> np.uint64(2)))
