"""How many songs of a catalog have each figure, and what that makes of a note's chance.

A figure is a note's interval or rhythm together with its context: the few intervals and rhythms that lead up to it.
Cadences, stock figures and bass patterns are in many songs, so their notes are likely, and earn few bits.
"""

from collections.abc import Iterable

import numpy as np

from screening.arrays import Float32s, Float64s, Int8s, Int32s, Int64s
from screening.kernels.hashing import scramble
from screening.kernels.jit import inline, kernel
from screening.kernels.searching import last_not_above
from screening.similarity.encoding.rarity import SYMBOLS, symbols
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM
from screening.similarity.encoding.songs import SONG_BITS

KINDS = ((OF_PITCH, 3, 0), (OF_PITCH, 3, 3), (OF_PITCH, 4, 4), (OF_RHYTHM, 0, 3), (OF_RHYTHM, 0, 4), (OF_RHYTHM, 2, 4))
"""The kinds of figure, each building on the one before: what it predicts, and the intervals and rhythms in its context.
A note's rhythm is known before its interval, so the rhythms that predict an interval include the note's own."""
FREE_SONGS = 3
"""So many songs of a shard may have a figure before it counts. They may be the source, the query and another
borrower."""
BACK_OFF = 2.0
"""The weight, in songs, of the shorter figure's chance."""
LEAST_SHARE = 0.7
"""A note keeps at least this share of its bits, so that a passage is not lost because other works quote it."""
SYMBOL_BITS, ALL = 5, SYMBOLS
"""An entry of a table holds a context's hash, a symbol and a count, from its high bits to its low ones. With the symbol
`ALL`, the count is of all the context's figures, less one."""
COUNT_MASK = (1 << SONG_BITS) - 1


def count(start: Int64s, notes: Int8s, song: Int32s) -> Int64s:
    """A shard's table: the sorted entries of the figures that over `FREE_SONGS` songs have, counting only the rest."""
    entries, tables = np.empty(start[-1], np.int64), []
    for kind in range(len(KINDS)):
        own = entries[: _occurrences(start, notes, song, kind, entries)]
        own.sort()
        tables.append(own[: _tally(own)].copy())
    return np.sort(np.concatenate(tables))


def revised(chances: Float32s, notes: Int8s, first: int, tables: Iterable[Int64s]) -> Float32s:
    """The chances of the notes from `first` on, in shape (2, notes), revised by some shards' tables."""
    figures, tallies = _figures(notes, first, chances.shape[1]), np.zeros((3, len(KINDS) * chances.shape[1]))
    for table in tables:
        _look_up(table, figures, tallies)
    likelier, by_kind = chances.astype(np.float64), tallies.reshape(3, len(KINDS), -1).swapaxes(0, 1)
    for (row, _, _), (own, counted, in_all) in zip(KINDS, by_kind, strict=True):
        likelier[row] = (own + (in_all + BACK_OFF - counted) * likelier[row]) / (in_all + BACK_OFF)
    return np.asarray(np.minimum(likelier, chances**LEAST_SHARE), np.float32)


@inline
def _figure(intervals: int, rhythms: int, note: int, kind: int) -> int:
    """A note's figure, as an entry with no count, or -1 if too few notes lead up to it.

    `intervals` and `rhythms` hold the symbols so far, the note's own in the lowest bits.
    """
    row, back, rhythms_back = KINDS[kind]
    if note <= max(back, rhythms_back + row):
        return -1
    context = intervals >> SYMBOL_BITS & (1 << SYMBOL_BITS * back) - 1
    context = context << 30 | rhythms >> SYMBOL_BITS * row & (1 << SYMBOL_BITS * rhythms_back) - 1
    hashed = scramble(scramble(context * len(KINDS) + kind)) >> SYMBOL_BITS + SONG_BITS
    return (hashed << SYMBOL_BITS | (rhythms if row == OF_RHYTHM else intervals) & ALL) << SONG_BITS


@inline
def _silence() -> tuple[int, int]:
    """No symbols yet. numba cannot infer the types in a loop that starts from a literal 0."""
    return int(np.int64(0)), int(np.int64(0))


@inline
def _heard(intervals: int, rhythms: int, notes: Int8s, at: int) -> tuple[int, int]:
    """The last six symbols of each sort, with those of one more note."""
    interval, rhythm = symbols(notes, at)
    return (intervals << SYMBOL_BITS | interval) & (1 << 30) - 1, (rhythms << SYMBOL_BITS | rhythm) & (1 << 30) - 1


@kernel
def _occurrences(start: Int64s, notes: Int8s, song: Int32s, kind: int, entries: Int64s) -> int:
    """Write each note's figure, with its song in place of a count. Returns how many were written."""
    written = 0
    for window in range(len(start) - 1):
        intervals, rhythms = _silence()
        for at in range(start[window] + 1, start[window + 1]):
            intervals, rhythms = _heard(intervals, rhythms, notes, at)
            entries[written] = _figure(intervals, rhythms, at - start[window], kind) | song[window]
            written += entries[written] >= 0
    return written


@kernel
def _tally(entries: Int64s) -> int:
    """Turn sorted occurrences into a table, in place. Returns its length."""
    written = context_start = own = in_all = 0
    for at in range(len(entries)):
        entry, following = entries[at], entries[at + 1] if at + 1 < len(entries) else -1
        own += entry != following
        if entry >> SONG_BITS != following >> SONG_BITS:
            if own > FREE_SONGS:
                entries[written], written = entry & ~COUNT_MASK | own - FREE_SONGS, written + 1
            own, in_all = 0, in_all + own
        if entry >> SYMBOL_BITS + SONG_BITS != following >> SYMBOL_BITS + SONG_BITS:
            if written > context_start:
                entries[written] = (entry >> SONG_BITS | ALL) << SONG_BITS | min(in_all - 1, COUNT_MASK)
                written += 1
            context_start, in_all = written, 0
    return written


@kernel
def _figures(notes: Int8s, first: int, count: int) -> Int64s:
    """The figure of each kind at each note, kind after kind."""
    figures, (intervals, rhythms) = np.full(len(KINDS) * count, -1), _silence()
    for note in range(1, count):
        intervals, rhythms = _heard(intervals, rhythms, notes, first + note)
        for kind in range(len(KINDS)):
            figures[kind * count + note] = _figure(intervals, rhythms, note, kind)
    return figures


@kernel
def _look_up(table: Int64s, figures: Int64s, tallies: Float64s) -> None:
    """Add three counts to `tallies` for each figure: its own, the sum of those in its context, and that of `ALL`."""
    places = last_not_above(table, figures | (ALL << SONG_BITS | COUNT_MASK))
    for k in range(len(figures) if len(table) else 0):
        at = places[k]
        while at >= 0 and table[at] >> SYMBOL_BITS + SONG_BITS == figures[k] >> SYMBOL_BITS + SONG_BITS:
            tallies[2 if table[at] >> SONG_BITS & ALL == ALL else 1, k] += table[at] & COUNT_MASK
            if table[at] >> SONG_BITS == figures[k] >> SONG_BITS:
                tallies[0, k] += table[at] & COUNT_MASK
            at -= 1
