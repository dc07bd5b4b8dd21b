"""Finds every stretch of some queries that a shard has note for note, or nearly, by reading all the shard's notes.

No index and no score is involved, so nothing is missed. The queries' runs of `SEED_NOTES` go into a hash table, and one
pass over the shard serves them all.
"""

import numpy as np

from screening.arrays import Bools, Int8s, Int32s, Int64s
from screening.kernels.hashing import scramble
from screening.kernels.jit import inline, kernel
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW

VERBATIM, NEAR = range(2)
"""The kinds of stretch."""
SEED_NOTES = 8
"""The shortest verbatim stretch. Every near one holds such a seed. Its 7 intervals fit one integer, a byte each."""
RHYTHM_STEPS = 2
"""Two stored rhythms are the same if they differ by at most this, which is 9%."""
EDIT_NOTES, RESUME_NOTES = 2, 3
"""A near stretch goes on past up to 2 notes of each side, if at least 3 notes are then verbatim again in its key."""
_SKIPS = np.array(sorted(np.ndindex(EDIT_NOTES + 1, EDIT_NOTES + 1), key=lambda s: (max(s), abs(s[0] - s[1]), s)))
"""How many notes of each side are passed over: the fewest first, and changed notes before added or dropped ones."""
_KEY_MASK = (1 << 8 * (SEED_NOTES - 1)) - 1
_EACH_BYTE = _KEY_MASK // 255


@kernel
def scan(
    ours: Int8s, start: Int64s, barred: Int32s, theirs: Int8s, their_start: Int64s, work: Int32s, live: Bools
) -> tuple[Int32s, Int32s]:
    """For each kind and each query note: the length of the longest stretch that starts there, and its work.

    Both have shape (2, query notes). Only stretches that cannot be extended are entered, and ties go to the first work.

    Args:
        ours, start: The queries' windows, as in `Contours`.
        barred: For each of those, a work that it is not compared with, or -1.
        theirs, their_start: The shard's windows.
        work, live: For each of those, its work, and whether it is searched.
    """
    lengths, sources = np.zeros((2, start[-1]), np.int32), np.full((2, start[-1]), -1, np.int32)
    keys, owner, heads, following = _seeds(ours, start)
    for window in range(len(work)):
        first, stop, key = their_start[window], their_start[window + 1], 0
        for last in range(first + 1, stop if live[window] else 0):
            key = _rolled(key, theirs, last)
            j = last - SEED_NOTES + 1
            i = heads[scramble(key) & len(heads) - 1] if j >= first else -1
            while i >= 0:
                if keys[i] == key and barred[owner[i]] != work[window]:
                    bounds = start[owner[i]], start[owner[i] + 1], first, stop
                    if _opens_a_run(ours, i, theirs, j, bounds, keys):
                        _enter(ours, i, theirs, j, bounds, work[window], lengths, sources)
                i = following[i]
    return lengths, sources


@inline
def _rolled(key: int, notes: Int8s, last: int) -> int:
    return (key << 8 | (int(notes[PITCH_ROW, last]) - int(notes[PITCH_ROW, last - 1])) & 255) & _KEY_MASK


@inline
def _seeds(notes: Int8s, start: Int64s) -> tuple[Int64s, Int64s, Int64s, Int64s]:
    """The key (or -1) and the window of the seed that starts at each note; and a chained hash table of those notes.

    One interval throughout, as in a repeated note, makes no seed: most works would have it.
    """
    keys, owner, following, slots = np.full(start[-1], -1), np.zeros(start[-1], np.int64), np.full(start[-1], -1), 1024
    while slots < 8 * start[-1]:
        slots *= 2
    heads = np.full(slots, -1)
    for window in range(len(start) - 1):
        key = 0
        for last in range(start[window] + 1, start[window + 1]):
            key, i = _rolled(key, notes, last), last - SEED_NOTES + 1
            if i >= start[window] and key != (key & 255) * _EACH_BYTE:
                slot = scramble(key) & slots - 1
                keys[i], owner[i], following[i] = key, window, heads[slot]
                heads[slot] = i
    return keys, owner, heads, following


Bounds = tuple[int, int, int, int]
"""The first note and the stop of the query's window, and of the work's."""


@inline
def _run(ours: Int8s, i: int, theirs: Int8s, j: int, bounds: Bounds, way: int, shift: int, most: int) -> int:
    """How many notes are verbatim from these two on, up to `most`. `way` is 1 for forwards and -1 for backwards."""
    room = min(bounds[1] - i, bounds[3] - j) if way > 0 else min(i - bounds[0], j - bounds[2]) + 1
    count = 0
    while count < min(room, most):
        step = way * count
        if int(ours[PITCH_ROW, i + step]) - theirs[PITCH_ROW, j + step] != shift:
            break
        latest = step if way > 0 else step + 2  # A rhythm is of three notes, and is stored with the latest.
        if count > 1 and abs(int(ours[RHYTHM_ROW, i + latest]) - theirs[RHYTHM_ROW, j + latest]) > RHYTHM_STEPS:
            break
        count += 1
    return count


@inline
def _opens_a_run(ours: Int8s, i: int, theirs: Int8s, j: int, bounds: Bounds, keys: Int64s) -> bool:
    """Whether a seed has the rhythm too, and is not just the sequel of one that starts a note earlier."""
    shift = int(ours[PITCH_ROW, i]) - theirs[PITCH_ROW, j]
    if i > bounds[0] and keys[i - 1] >= 0 and _run(ours, i + 1, theirs, j + 1, bounds, -1, shift, 3) == 3:
        return False
    return _run(ours, i, theirs, j, bounds, 1, shift, SEED_NOTES) == SEED_NOTES


@inline
def _enter(
    ours: Int8s, i: int, theirs: Int8s, j: int, bounds: Bounds, work: int, lengths: Int32s, sources: Int32s
) -> None:
    shift, most = int(ours[PITCH_ROW, i]) - theirs[PITCH_ROW, j], bounds[1]
    before = _run(ours, i + 1, theirs, j + 1, bounds, -1, shift, most) - 2
    after = _run(ours, i, theirs, j, bounds, 1, shift, most) - 1
    first, last = i - before, i + after
    for kind in (VERBATIM, NEAR):
        if kind == NEAR:
            first = _near_end(ours, first, theirs, j - before, bounds, -1, shift)
            last = _near_end(ours, last, theirs, j + after, bounds, 1, shift)
        if last + 1 - first > lengths[kind, first]:
            lengths[kind, first], sources[kind, first] = last + 1 - first, work


@inline
def _near_end(ours: Int8s, i: int, theirs: Int8s, j: int, bounds: Bounds, way: int, shift: int) -> int:
    """The query's note at which a near stretch ends, given the pair at the end of its verbatim run."""
    skip = 0
    while skip < len(_SKIPS):
        next_i, next_j = i + way * (1 + _SKIPS[skip, 0]), j + way * (1 + _SKIPS[skip, 1])
        notes, skip = _run(ours, next_i, theirs, next_j, bounds, way, shift, bounds[1]), skip + 1
        if notes >= RESUME_NOTES:
            i, j, skip = next_i + way * (notes - 1), next_j + way * (notes - 1), 0
    return i
