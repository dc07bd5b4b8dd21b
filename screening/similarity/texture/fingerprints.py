"""Fingerprints: hashes of a few notes in one register, which are the same in every key and at every tempo."""

from typing import NamedTuple

import numpy as np

from screening.arrays import Int64s
from screening.kernels.hashing import scramble
from screening.kernels.jit import kernel
from screening.similarity.texture.streams import Streams

NOTES = 8
"""The notes that follow a fingerprint's anchor. With a tenth of all notes wrong, two fingerprints in five survive."""
BELOW, ABOVE = 4, 12
"""The semitones around the anchor that those notes lie within. Parts in other registers leave a fingerprint alone."""
REACH = 80
"""They must be among this many places after the anchor."""
FEWEST_PITCHES = 4
"""A trill or a broken triad tells no song from another."""
KEPT_ONE_IN = 4
"""Fingerprints are winnowed by their own hashes, so a piece and any part of it keep the same ones."""
KEY_BITS = 56


class Fingerprints(NamedTuple):
    """Those of one piece, stream by stream and in order of time."""

    key: Int64s
    """A hash of `KEY_BITS` bits."""
    first: Int64s
    """The anchor's place in the streams."""
    last: Int64s
    """The last note's place."""


def fingerprints(streams: Streams) -> Fingerprints:
    return Fingerprints(*_fingerprints(streams.start, streams.pitch[streams.note], streams.chord))


@kernel
def _fingerprints(start: Int64s, pitch: Int64s, chord: Int64s) -> tuple[Int64s, Int64s, Int64s]:
    """Each note is hashed by its interval from the anchor, and whether it starts a chord.

    A pitch that the register's chord before has too is passed over, so strumming does not use up a fingerprint.
    """
    key, first, last = np.zeros(len(pitch), np.int64), np.zeros(len(pitch), np.int64), np.zeros(len(pitch), np.int64)
    size = 0
    for stream in range(len(start) - 1):
        for anchor in range(start[stream], start[stream + 1]):
            code = notes = before = 0
            now = heard = 1 << BELOW
            pitches, sounding, written = 1, chord[anchor], chord[anchor]
            for at in range(anchor + 1, min(anchor + 1 + REACH, start[stream + 1])):
                height = pitch[at] - pitch[anchor] + BELOW
                if height < 0 or height > BELOW + ABOVE:
                    continue
                if chord[at] != sounding:
                    sounding, before, now = chord[at], now, 0
                now |= 1 << height
                if before >> height & 1:
                    continue
                pitches, heard = pitches + 1 - (heard >> height & 1), heard | 1 << height
                code, notes, written = code << 6 | height << 1 | (sounding != written), notes + 1, sounding
                if notes == NOTES:
                    hashed = scramble(scramble(code + 1))
                    if pitches >= FEWEST_PITCHES and sounding != chord[anchor] and hashed % KEPT_ONE_IN == 0:
                        key[size], first[size], last[size] = hashed >> 62 - KEY_BITS, anchor, at
                        size += 1
                    break
    return key[:size], first[:size], last[:size]
