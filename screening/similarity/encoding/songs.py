"""Tells which works of a shard are versions of one song, so that a song with many versions counts once."""

import numpy as np

from screening.arrays import Int8s, Int32s, Int64s
from screening.kernels.hashing import scramble
from screening.kernels.jit import inline, kernel
from screening.similarity.encoding.rows import PITCH_ROW
from screening.similarity.encoding.windows import Windows

RUN_INTERVALS = 10
"""Works are compared by their runs of this many intervals. Unrelated songs seldom share one."""
SHARED, FEWEST_RUNS = 0.2, 6
"""A work belongs to an earlier song if that has this share of its different runs, and this many of them or else all."""
SONG_BITS = 21
"""A song's number has this many bits."""


def songs(windows: Windows) -> Int32s:
    """For each window, a number that stands for its work's song.

    Only the start of each work's first line is compared, since different songs share bass lines. The number is a hash
    of the song's first work, so its copies in other shards get the same one.
    """
    _, first, owner = np.unique(windows.work, return_index=True, return_inverse=True)
    start, stop = windows.contours.start[first], windows.contours.start[first + 1]
    owners = np.zeros(2 << int((stop - start).sum()).bit_length(), np.int64)
    return np.asarray(_songs(start, stop, windows.contours.notes, owners)[owner])


@kernel
def _songs(start: Int64s, stop: Int64s, notes: Int8s, owners: Int64s) -> Int32s:
    """`owners` is an empty hash table. An entry is a run's hash, with the last work that had it in the low bits."""
    founder, number = np.arange(len(start)), np.zeros(len(start), np.int32)
    votes, voted = np.zeros(len(start), np.int32), np.zeros(len(start), np.int64)
    for work in range(len(start)):
        run = runs = rivals = 0
        best, least = work, 1 << 62
        for at in range(start[work] + 1, stop[work]):
            run = (run << 6 | (notes[PITCH_ROW, at] - notes[PITCH_ROW, at - 1]) & 63) & (1 << 6 * RUN_INTERVALS) - 1
            if at < min(start[work] + RUN_INTERVALS, stop[work] - 1):
                continue
            hashed = scramble(scramble(run + 1))
            last_owner = _take_over(owners, hashed, work)
            if last_owner != work:
                runs, least = runs + 1, min(least, hashed)
                if last_owner >= 0:
                    song = founder[last_owner]
                    voted[rivals], rivals = song, rivals + (votes[song] == 0)
                    votes[song] += 1
                    best = song if votes[song] > votes[best] else best
        if votes[best] >= max(SHARED * runs, min(FEWEST_RUNS, runs)):
            founder[work] = best
        number[work] = least & (1 << SONG_BITS) - 1 if founder[work] == work else number[best]
        for song in voted[:rivals]:
            votes[song] = 0
    return number


@inline
def _take_over(owners: Int64s, hashed: int, work: int) -> int:
    """Note that a work has a run. Returns the last work that had it, or -1."""
    slot, tag = hashed & len(owners) - 1, hashed >> 24 | 1
    while owners[slot] != 0 and owners[slot] >> 24 != tag:
        slot = slot + 1 & len(owners) - 1
    before, owners[slot] = owners[slot], tag << 24 | work
    return int(before & (1 << 24) - 1) if before else -1
