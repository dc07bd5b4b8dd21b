"""Searches version 1 of the segment index, which the first release wrote, until a write to its catalog replaces it."""

import hashlib
from functools import lru_cache

import numpy as np

from screening.arrays import AnyArray, Bytes
from screening.catalog.segments import SegmentIndex
from screening.similarity.encoding.patterns import RHYTHM_CLASS
from screening.similarity.encoding.probe import Probe

NOTES, BINS, BITS = 10, 2048, 64
PLANES = 2 * np.unpackbits(np.frombuffer(hashlib.shake_128(b"melscreen").digest(BINS * 8), np.uint8)).view(np.int8) - 1
"""For each bin of a histogram, 64 fixed random signs. Bit k of a code says whether the histogram's sum under the k-th
signs is above 0."""


class FirstSegmentIndex(SegmentIndex):
    """An index of segments of 10 notes, with codes of 64 bits."""

    def codes(self, query: Probe) -> Bytes:
        return _codes(query)


@lru_cache(256)
def _codes(query: Probe) -> Bytes:
    """The query's codes, the rarest first. They are cached, as each query of a batch is asked again for each shard."""
    pitch, _, rhythm = query.notes.astype(np.int64)
    interval, before, rhythm = np.diff(pitch)[1:], np.diff(pitch)[:-1], RHYTHM_CLASS[rhythm[2:] + 128]
    planes, half = PLANES.reshape(BINS, BITS), BINS // 2
    paired = planes[(interval * 31 + before) % half] * (1 + (abs(interval) > 2) + (abs(before) > 2))[:, None]
    timed = planes[(interval * 7 + rhythm) % half + half] * (1 + (rhythm != 0))[:, None]
    rarest = np.argsort(-_sums(query.bits.sum(axis=0)[2:]), kind="stable")
    return np.asarray(np.packbits(_sums(paired + timed) > 0, axis=1, bitorder="little")[rarest])


def _sums(values: AnyArray) -> AnyArray:
    """The sum over each segment of `values`, which has a row for each note from the third on."""
    running = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
    return np.asarray(running[NOTES - 2 :] - running[: 2 - NOTES])
