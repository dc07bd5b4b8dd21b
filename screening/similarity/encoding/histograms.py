"""The segments that FAISS indexes, and their codes of 32 bits. The codes of alike segments differ in few bits.

`python -m tests.benchmarks.segments` tries other lengths, strides and allowances.
"""

from typing import NamedTuple

import numpy as np

from screening.arrays import Bytes, Int8s, Int64s, UInt32s
from screening.kernels.hashing import scramble
from screening.kernels.jit import inline, kernel
from screening.similarity.encoding.patterns import RHYTHM_CLASS
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW

SEGMENT_NOTES, SEGMENT_STRIDE = 5, 4
"""Each segment starts on the last note of the one before, so any 8 notes hold a whole one. Segments this short fit
between the changes in a disguised passage."""
CODE_BITS = 32


class Segments(NamedTuple):
    """Segments, one to a row."""

    first: Int64s
    """The column of `Contours.notes` at which each starts."""
    intervals: Int8s
    """Shape (segments, 4): the semitones between its notes."""
    rhythms: Int8s
    """Shape (segments, 3): the `RHYTHM_CLASS` of each of its notes from the third on."""


def cut(start: Int64s, notes: Int8s, stride: int) -> Segments:
    """The segments of some windows. Of a window's equal segments only the first is kept."""
    room = int(start[-1] - start[0]) // stride + len(start)
    first, keys = np.empty(room, np.int64), np.empty(room, np.int64)
    intervals, rhythms = np.empty((room, SEGMENT_NOTES - 1), np.int8), np.empty((room, SEGMENT_NOTES - 2), np.int8)
    count = _cut(start, notes, stride, first, keys, intervals, rhythms)
    return Segments(first[:count], intervals[:count], rhythms[:count])


def fold(intervals: Int8s, rhythms: Int8s) -> Bytes:
    """Each segment's code, in shape (segments, 4 bytes).

    A segment's histogram has bins for each pair of consecutive intervals, for the sum of each such pair, for each
    interval with its rhythm, and for each pair of consecutive rhythms. Every bin that is not empty is hashed to one of
    the 32 bits, and sets it.
    """
    codes = np.zeros(len(intervals), "<u4")
    _fold(np.array(intervals, np.int8), np.array(rhythms, np.int8), codes)
    return codes.view(np.uint8).reshape(len(codes), CODE_BITS // 8)


@kernel
def _cut(
    start: Int64s, notes: Int8s, stride: int, first: Int64s, keys: Int64s, intervals: Int8s, rhythms: Int8s
) -> int:
    count = 0
    for window in range(len(start) - 1):
        own = count
        for at in range(start[window], start[window + 1] - intervals.shape[1], stride):
            key, new = 0, True
            for step in range(intervals.shape[1]):
                intervals[count, step] = notes[PITCH_ROW, at + step + 1] - notes[PITCH_ROW, at + step]
                key = scramble(key + intervals[count, step] + 256)
            for step in range(rhythms.shape[1]):
                rhythms[count, step] = RHYTHM_CLASS[notes[RHYTHM_ROW, at + step + 2] + 128]
                key = scramble(key + rhythms[count, step] + 256)
            for earlier in range(own, count):
                new &= keys[earlier] != key
            first[count], keys[count] = at, key
            count += new
    return count


@kernel
def _fold(intervals: Int8s, rhythms: Int8s, codes: UInt32s) -> None:
    for row in range(len(codes)):
        for step in range(rhythms.shape[1]):
            before, interval, rhythm = intervals[row, step], intervals[row, step + 1], rhythms[row, step]
            codes[row] |= _bit(0, before, interval) | _bit(1, before + interval, 0) | _bit(2, interval, rhythm)
            if step:
                codes[row] |= _bit(3, rhythms[row, step - 1], rhythm)


@inline
def _bit(kind: int, a: int, b: int) -> int:
    return 1 << scramble(scramble((kind * 1024 + a + 512) * 1024 + b + 512)) % CODE_BITS
