"""Segments of lines, and their edit distances where all costs are whole numbers: 64 pairs at a time."""

import numpy as np

from screening.arrays import Int8s, Int64s
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import WIDTH_BYTES, load, maximum, minimum, store, where
from screening.notes import offsets, ranges
from screening.similarity.published.edits import BLANK, Strings, aligned_empty

LANES = WIDTH_BYTES
LONGEST = 63
"""The longest segment whose distances fit an int8."""


def cut(start: Int64s, length: int, step: int) -> tuple[Int64s, Strings]:
    """Cut lines into segments of `length` notes, one every `step` notes. Those at a line's end are shorter.

    Returns the index of each line's first segment, followed by the number of all; and the segments.
    """
    counts = -(-np.diff(start) // step)
    first = np.repeat(start[:-1], counts) + step * ranges(np.zeros_like(counts), counts)
    return offsets(counts), Strings(first, np.minimum(length, np.repeat(start[1:], counts) - first))


def whole_distances(query: Int8s, ours: Strings, work: Int8s, theirs: Strings, *, unit: bool) -> Int8s:
    """The edit distances between the query's segments (rows) and the work's (columns), given their pitch symbols.

    An insertion or deletion costs 1. A substitution costs the symbols' difference, or 1 if `unit`.
    """
    kinds, kind = np.unique(query, return_inverse=True)
    count, length = len(theirs.first), int(theirs.size.max(initial=1))
    distances = np.empty((len(ours.first), count + -count % LANES), np.int8)
    symbols, savings, row = (aligned_empty(LANES * size, np.int8) for size in (length + 1, length * len(kinds), length))
    _distances(kinds, kind * length * LANES, ours, work, theirs, 1 if unit else 2, symbols, savings, row, distances)
    return distances[:, :count]


@kernel
def _distances(
    kinds: Int8s,
    savings_at: Int64s,
    ours: Strings,
    work: Int8s,
    theirs: Strings,
    dearest: int,
    symbols: Int8s,
    savings: Int8s,
    row: Int8s,
    distances: Int8s,
) -> None:
    """Fill `distances`, for one query segment against 64 of the work's at a time.

    Deleting one segment and inserting the other costs the sum of their lengths. Pairing two notes instead saves 2 less
    the cost of the substitution, or else nothing. So ``distance = both lengths - the greatest saving``.

    Working with savings is quicker: gaps need no arithmetic, blanks after a short segment change nothing, and a cell
    takes one sum and two maxima. Two rows of the table are filled for each one that is stored.
    """
    span = len(row)
    for block in range(0, len(theirs.first), LANES):
        _gather(work, theirs, block, symbols)
        _tabulate(kinds, dearest, symbols, savings)
        sizes = load(symbols, span)
        zero = sizes - sizes
        for segment in range(len(ours.first)):
            first, size = ours.first[segment], ours.size[segment]
            at, saved = savings_at[first], zero
            for place in range(0, span, LANES):
                if size % 2:
                    saved = maximum(saved, load(savings, at + place))
                store(row, place, saved)
            for note in range(first + size % 2, first + size, 2):
                at, next_at = savings_at[note], savings_at[note + 1]
                diagonal = middle = saved = zero
                for place in range(0, span, LANES):
                    above = load(row, place)
                    saved = maximum(saved, middle + load(savings, next_at + place))
                    middle = maximum(middle, maximum(above, diagonal + load(savings, at + place)))
                    diagonal, saved = above, maximum(saved, middle)
                    store(row, place, saved)
            store(distances, segment * distances.shape[1] + block, sizes + size - saved)


@inline
def _gather(work: Int8s, theirs: Strings, block: int, symbols: Int8s) -> None:
    """Lay a block's segments side by side, one to a lane, with their sizes after them."""
    symbols[:] = BLANK
    for lane in range(min(LANES, len(theirs.first) - block)):
        first, size = theirs.first[block + lane], theirs.size[block + lane]
        symbols[len(symbols) - LANES + lane] = size
        for place in range(size):
            symbols[np.uint64(place * LANES + lane)] = work[np.uint64(first + place)]


@inline
def _tabulate(kinds: Int8s, dearest: int, symbols: Int8s, savings: Int8s) -> None:
    """What each of the query's symbols saves when it is paired with each of the block's."""
    span = len(symbols) - LANES
    for place in range(0, span, LANES):
        theirs = load(symbols, place)
        for kind in range(len(kinds)):
            difference = maximum(theirs, kinds[kind]) - minimum(theirs, kinds[kind])
            store(savings, kind * span + place, where(theirs == BLANK, 0, 2 - minimum(difference, dearest)))
