"""Segments' interval histograms, folded into codes of 64 bits whose Hamming distance follows the angle between them."""

import hashlib

import numpy as np

from screening.jit import inline, kernel
from screening.notes import Array
from screening.similarity.lanes import load, store
from screening.similarity.patterns import RHYTHM_CLASS

SEGMENT_NOTES, SEGMENT_STRIDE = 10, 7
"""Any passage of 16 notes holds a whole segment."""
CODE_BYTES = 8
BINS = 2048


def _planes() -> Array:
    """Each bin's side of 64 planes through the origin. From a hash, since stored codes must outlive any generator."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"melscreen").digest(BINS * CODE_BYTES), np.uint8))
    return 2 * bits.astype(np.int8) - 1


PLANES = _planes()


def segments(start: Array, notes: Array, stride: int = SEGMENT_STRIDE) -> tuple[Array, Array]:
    """Where each segment starts, and its code. Of a part's segments with one code only the first is kept."""
    room = int(start[-1] - start[0]) // stride + len(start)
    first, codes = np.empty(room, np.int64), np.empty(room, np.int64)
    count = _segments(start, notes, stride, PLANES, first, codes)
    return first[:count], codes[:count].view(np.uint8).reshape(count, CODE_BYTES)


@kernel
def _segments(start: Array, notes: Array, stride: int, planes: Array, first: Array, codes: Array) -> int:
    count, sides = 0, np.empty(64, np.int8)
    for part in range(len(start) - 1):
        own = count
        for at in range(start[part], start[part + 1] - SEGMENT_NOTES + 1, stride):
            first[count], codes[count], new = at, _code(notes, at, planes, sides), True
            for earlier in range(own, count):
                new &= codes[earlier] != codes[count]
            count += new
    return count


@inline
def _code(notes: Array, first: int, planes: Array, sides: Array) -> int:
    """Bins count each interval with the one before it, and with its rhythm. Leaps are rarer, and count double."""
    sums = load(planes, 0) * 0
    for at in range(first + 2, first + SEGMENT_NOTES):
        interval, before = int(notes[0, at]) - notes[0, at - 1], int(notes[0, at - 1]) - notes[0, at - 2]
        rhythm = RHYTHM_CLASS[notes[2, at] + 128]
        paired = load(planes, 64 * ((interval * 31 + before) % (BINS // 2)))
        timed = load(planes, 64 * ((interval * 7 + rhythm) % (BINS // 2) + BINS // 2))
        sums = sums + paired * (1 + (abs(interval) > 2) + (abs(before) > 2)) + timed * (1 + (rhythm != 0))
    store(sides, 0, sums)
    code = 0
    for plane in range(64):
        code |= int(sides[plane] > 0) << plane
    return code
