"""Short exact patterns of intervals and rhythms, and posting lists of the parts that hold them."""

import numpy as np

from screening.jit import inline, kernel
from screening.notes import Array

KINDS = ((4, 3, 1), (6, 0, 1), (3, 5, 2), (12, 0, 4))
"""Each kind's intervals, its rhythms, and every how many notes the catalog lists one. All end at the same note."""
SURE = len(KINDS) - 1
"""The kind that is always looked up: a verbatim passage of 12 + 4 notes holds one that the catalog lists."""
SURE_PITCHES = 3
"""A pattern with fewer pitches, a drone or a trill, is too common to promise anything about."""
RHYTHM_CLASS = np.clip(np.round(np.arange(-128, 128) * 1.5 / 16), -3, 3).astype(np.int8)
"""Rhythms in steps of two thirds of a doubling, which puts the usual ratios well clear of the edges."""


@inline
def _key(notes: Array, at: int, kind: int) -> int:
    intervals, rhythms, _ = KINDS[kind]
    key = kind
    for back in range(intervals):
        key = key * 251 + notes[0, at - back] - notes[0, at - back - 1] + 125
    for back in range(rhythms):
        key = key * 11 + RHYTHM_CLASS[notes[2, at - back] + 128]
    key *= 0x2545F4914F6CDD1D
    return int(((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & 0x7FFFFFFF)


@inline
def _reach(kind: int) -> int:
    """How many notes must come before a pattern's last."""
    return max(KINDS[kind][0], KINDS[kind][1] + 1)


def posting_lists(start: Array, notes: Array) -> tuple[Array, Array]:
    """A hash table of the parts that hold each pattern: bucket ``k`` is ``parts[buckets[k]:buckets[k + 1]]``."""
    buckets = np.zeros((1 << max(int(start[-1]) // 4, 1).bit_length()) + 1, np.int32)
    latest = np.full(len(buckets), -1, np.int32)
    _post(start, notes, buckets, latest, np.empty(0, np.int32))
    np.cumsum(buckets, out=buckets)
    parts, latest[:] = np.empty(buckets[-1], np.int32), -1
    _post(start, notes, buckets, latest, parts)
    return buckets, parts


@kernel
def _post(start: Array, notes: Array, buckets: Array, latest: Array, parts: Array) -> None:
    """Count each bucket's parts or, given room for them, fill the buckets from their ends. A part is listed once."""
    for part in range(len(start) - 2, -1, -1):
        for kind in range(len(KINDS)):
            for at in range(start[part] + _reach(kind), start[part + 1], KINDS[kind][2]):
                bucket = _key(notes, at, kind) & (len(buckets) - 2)
                if latest[bucket] != part:
                    latest[bucket] = part
                    buckets[bucket] += -1 if len(parts) else 1
                    if len(parts):
                        parts[buckets[bucket]] = part


def seeds(notes: Array, first: int, stop: int, bits: Array) -> tuple[Array, Array]:
    """The keys of a query part's patterns and their bits, the rarest first. Those of the sure kind have no limit."""
    keys, weights = _seeds(notes, first, stop, bits)
    order = np.argsort(-weights, kind="stable")
    order = order[np.sort(np.unique(keys[order], return_index=True)[1])]
    return keys[order], weights[order]


@kernel
def _seeds(notes: Array, first: int, stop: int, bits: Array) -> tuple[Array, Array]:
    keys, weights = np.empty(len(KINDS) * (stop - first), np.int64), np.zeros(len(KINDS) * (stop - first), np.float32)
    count = 0
    for kind, (intervals, rhythms, _) in enumerate(KINDS):
        for note in range(_reach(kind), stop - first):
            keys[count] = _key(notes, first + note, kind)
            for back in range(max(intervals, rhythms)):
                weights[count] += bits[0, note - back] * (back < intervals) + bits[1, note - back] * (back < rhythms)
            if kind == SURE and _varied(notes[0, first + note - intervals : first + note + 1]):
                weights[count] = np.inf
            count += 1
    return keys[:count], weights[:count]


@inline
def _varied(pitch: Array) -> bool:
    pitches = 0
    for note in range(len(pitch)):
        new = True
        for before in range(note):
            new &= pitch[before] != pitch[note]
        pitches += new
    return pitches >= SURE_PITCHES


@kernel
def vote(keys: Array, weights: Array, buckets: Array, parts: Array, budget: int, votes: Array) -> None:
    """Add each seed's weight to the parts that hold it, until `budget` entries of the lists have been read.

    Seeds are taken by their rarity and not by the length of their lists, so many copies of a song cannot hide it.
    """
    for seed in range(len(keys)):
        if budget <= 0 and weights[seed] < np.inf:
            return
        bucket = keys[seed] & (len(buckets) - 2)
        listed = parts[buckets[bucket] : buckets[bucket + 1]]
        budget -= len(listed) if weights[seed] < np.inf else 0
        for part in listed:
            if 0 <= part < len(votes):  # A damaged file must not reach outside the array.
                votes[part] += weights[seed]


@kernel
def most_listed(keys: Array, buckets: Array, parts: Array, count: int, most: int) -> Array:
    """Up to `most` of `count` parts that are in a third of these keys' lists or more, the first to get there."""
    votes, found, length = np.zeros(count, np.uint8), np.empty(most, np.int64), 0
    for key in keys:
        bucket = key & (len(buckets) - 2)
        for part in parts[buckets[bucket] : buckets[bucket + 1]]:
            if 0 <= part < count and length < most:
                votes[part] += 1
                if votes[part] == len(keys) // 3 + 1:
                    found[length], length = part, length + 1
    return found[:length]
