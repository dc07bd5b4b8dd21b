"""Short patterns of intervals and rhythms, and posting lists of the windows that hold them."""

from typing import NamedTuple

import numpy as np

from screening.arrays import Float32s, Int8s, Int32s, Int64s, UInt16s
from screening.kernels.hashing import scramble
from screening.kernels.jit import inline, kernel
from screening.kernels.searching import last_not_above
from screening.similarity.encoding.outlines import outlines
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM, PITCH_ROW, RHYTHM_ROW

KINDS = ((4, 3, 1, 1), (5, 0, 1, 1), (3, 2, 2, 1), (2, 4, 2, 2), (11, 0, 1, 5), (4, 2, 2, 1))
"""The kinds of pattern. They are plain tuples, as named ones make the kernels slower."""
INTERVALS, RHYTHMS, SEMITONES, STRIDE = range(4)
"""The fields of a kind.

- `INTERVALS`, `RHYTHMS`: how many of each a pattern has. All end at the same note.
- `SEMITONES`: intervals are rounded up to a multiple of this. 1 is exact, for copies; 2 is rough, for variants.
- `STRIDE`: the catalog lists one pattern for every so many notes.
"""
WRITTEN, ROUGH, OUTLINE = range(5), range(2, 4), range(5, 6)
"""The kinds that are taken from a window's own notes, the rough ones among those, and the kind of its outline."""
SURE = 4
"""The long kind, which guarantees that a verbatim passage of 16 notes is found.

Its patterns span 12 notes, and the catalog lists every fifth, so any 16 notes hold a listed one. A query looks all of
them up, whatever its budget.
"""
SURE_PITCHES = 3
"""A pattern with fewer different pitches, such as a drone or a trill, is too common for that guarantee."""
RHYTHM_CLASS = np.digitize(np.arange(-128, 128), [-28.5, -12.5, -3.5, 3.5, 12.5, 28.5]).astype(np.int8) - 3
"""The class, from -3 to 3, of each stored rhythm. Index it with the rhythm plus 128.

0 is even, 1 about 3:2, 2 is 2:1 or 3:1, and 3 is wider. Negative classes are the same ratios the other way. The edges
lie between the usual ratios, so loose timing seldom crosses one.
"""
BLOCK = 1 << 16
"""Each block of this many windows has posting lists of its own, so that a window's number in a list takes two bytes."""


class Postings(NamedTuple):
    """The windows that hold the pattern with ``keys[k]`` are ``windows[start[k]:start[k + 1]]``. Keys are sorted."""

    keys: Int32s
    start: Int32s
    windows: UInt16s


def postings(start: Int64s, notes: Int8s) -> Postings:
    """List every window under each of its patterns, once."""
    entries = np.empty(sum(int(start[-1]) // kind[STRIDE] + len(start) for kind in KINDS), np.int64)
    count = _entries(start, notes, WRITTEN.start, WRITTEN.stop, entries)
    entries = entries[: count + _entries(*outlines(start, notes), OUTLINE.start, OUTLINE.stop, entries[count:])]
    entries.sort()
    keys, first, windows = (
        np.empty(len(entries), np.int32),
        np.empty(len(entries) + 1, np.int32),
        entries.view(np.uint16),
    )
    lists, length = _lists(entries, keys, first, windows)
    return Postings(keys[:lists], first[: lists + 1], windows[:length].copy())


@inline
def _hash(notes: Int8s, at: int, kind: int) -> int:
    intervals, rhythms, semitones, _ = KINDS[kind]
    pitches, rhythm = kind // (SURE + 1), 0
    for back in range(intervals):
        interval = int(notes[PITCH_ROW, at - back]) - notes[PITCH_ROW, at - back - 1]
        pitches = pitches * 23 + (interval if semitones == 1 else (interval + (interval > 0)) >> 1)
    for back in range(rhythms):
        rhythm = rhythm * 7 + RHYTHM_CLASS[notes[RHYTHM_ROW, at - back] + 128]
    return scramble(scramble(pitches) + rhythm * (SURE + 1) + kind)


@inline
def _key(hashed: int, block: int) -> int:
    return scramble(hashed + block) & 0x7FFFFFFF


@inline
def _reach(kind: int) -> int:
    """How many notes a pattern of this kind needs before its last one."""
    return max(KINDS[kind][INTERVALS], KINDS[kind][RHYTHMS] + 1)


@kernel
def _entries(start: Int64s, notes: Int8s, first_kind: int, stop_kind: int, entries: Int64s) -> int:
    """Write ``key * BLOCK + window`` for every pattern of every window. Returns how many were written."""
    count = 0
    for window in range(len(start) - 1):
        for kind in range(first_kind, stop_kind):
            for at in range(start[window] + _reach(kind), start[window + 1], KINDS[kind][STRIDE]):
                entries[count] = _key(_hash(notes, at, kind), window // BLOCK) * BLOCK + window % BLOCK
                count += 1
    return count


@kernel
def _lists(entries: Int64s, keys: Int32s, start: Int32s, windows: UInt16s) -> tuple[int, int]:
    """Split sorted entries into posting lists, dropping repeats. Returns the number of lists, and their total length.

    `windows` may share memory with `entries`, since no value is overwritten before it has been read.
    """
    lists, length, last = 0, 0, -1
    for entry in entries:
        if entry // BLOCK != last // BLOCK:
            keys[lists], start[lists], lists = entry // BLOCK, length, lists + 1
        if entry != last:
            windows[length], length, last = entry % BLOCK, length + 1, entry
    start[lists] = length
    return lists, length


def seeds(notes: Int8s, first: int, stop: int, bits: Float32s, kinds: range = WRITTEN) -> tuple[Int64s, Float32s]:
    """A query's seeds: the hashes of its window's different patterns, and the bits of each, the rarest first.

    A pattern's bits are the sum of those of its intervals and rhythms, from `bits`, of shape (2, notes). A pattern of
    the kind `SURE` with enough pitches gets infinity instead. That puts it first, exempts it from the budget of `vote`,
    and makes every window that holds it a candidate.
    """
    return rarest_first(*_seeds(notes, first, stop, bits, kinds.start, kinds.stop))


def rarest_first(hashes: Int64s, weights: Float32s) -> tuple[Int64s, Float32s]:
    """Each different hash with the highest of its weights, the highest first."""
    order = np.argsort(-weights, kind="stable")
    order = order[np.sort(np.unique(hashes[order], return_index=True)[1])]
    return hashes[order], weights[order]


@kernel
def _seeds(
    notes: Int8s, first: int, stop: int, bits: Float32s, first_kind: int, stop_kind: int
) -> tuple[Int64s, Float32s]:
    hashes, weights = np.empty(len(KINDS) * (stop - first), np.int64), np.zeros(len(KINDS) * (stop - first), np.float32)
    count = 0
    for kind in range(first_kind, stop_kind):
        intervals, rhythms, _, _ = KINDS[kind]
        for note in range(_reach(kind), stop - first):
            hashes[count] = _hash(notes, first + note, kind)
            for back in range(max(intervals, rhythms)):
                of_pitch, of_rhythm = bits[OF_PITCH, note - back], bits[OF_RHYTHM, note - back]
                weights[count] += of_pitch * (back < intervals) + of_rhythm * (back < rhythms)
            if kind == SURE and _varied(notes, first + note - intervals, first + note + 1):
                weights[count] = np.inf
            count += 1
    return hashes[:count], weights[:count]


@inline
def _varied(notes: Int8s, first: int, stop: int) -> bool:
    pitches = 0
    for note in range(first, stop):
        new = True
        for before in range(first, note):
            new &= notes[PITCH_ROW, before] != notes[PITCH_ROW, note]
        pitches += new
    return pitches >= SURE_PITCHES


@kernel
def vote(
    hashes: Int64s, weights: Float32s, keys: Int32s, start: Int32s, windows: UInt16s, budget: int, votes: Float32s
) -> None:
    """Add each seed's weight to the `votes` of the windows that hold it, until `budget` windows have been read.

    `keys`, `start` and `windows` are the `Postings`. Seeds are taken in the order given, the rarest first. Taking the
    shortest lists first would be cheaper, but would miss a song of which the catalog has many copies.
    """
    for first in range(0, len(votes) if len(keys) else 0, BLOCK):
        own, places = votes[first : first + BLOCK], _find(hashes, first // BLOCK, keys)
        left = budget * len(own) // len(votes)
        for seed, place in enumerate(places):
            if place >= 0 and (left >= 0 or weights[seed] == np.inf):
                listed = windows[start[place] : start[place + 1]]
                left -= len(listed) * (weights[seed] < np.inf)
                for window in listed:
                    if window < len(own):  # Two blocks' keys may collide.
                        own[window] += weights[seed]


@inline
def _find(hashes: Int64s, block: int, keys: Int32s) -> Int64s:
    """Each seed's index among the keys, or -1."""
    wanted = np.empty(len(hashes), np.int64)
    for seed in range(len(hashes)):
        wanted[seed] = _key(hashes[seed], block)
    places = last_not_above(keys, wanted)
    for seed in range(len(hashes)):
        places[seed] = places[seed] if keys[places[seed]] == wanted[seed] else -1
    return places
