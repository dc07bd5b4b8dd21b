"""A shard's index of fingerprints, at about four bytes each, and the votes that a query gives its works."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Bools, Float64s, Int32s, Int64s, UInt32s
from screening.kernels.jit import inline, kernel, shared
from screening.similarity.texture.fingerprints import KEY_BITS

ENTRY_BITS = 32
STOCK_SONGS = 16
"""A fingerprint that more songs of one shard have gives no votes, and its songs are estimated from the first few."""
FADING = 1 / 16
"""What a work's votes lose with each of the query's fingerprints, so that only those of one stretch add up."""
FEWEST_WORKS = 250
"""A smaller catalog shows too little of what is common, and is judged as if it had this many works."""


class Postings(NamedTuple):
    """A key's first bits are its bucket. An entry has as many of the next bits as fit, and then a work's row."""

    start: UInt32s
    """Bucket ``k`` has the entries ``start[k]:start[k + 1]``, which rise. There are four to eight on average."""
    entries: UInt32s

    @classmethod
    def of(cls, keys: Sequence[Int64s]) -> Self:
        """From each work's different keys."""
        row = np.repeat(np.arange(len(keys)), [len(own) for own in keys])
        bucket_bits, row_bits = max(len(row).bit_length() - 3, 0), len(keys).bit_length()
        whole = np.sort(np.concatenate(keys) >> KEY_BITS - bucket_bits - ENTRY_BITS + row_bits << row_bits | row)
        start = np.searchsorted(whole, np.arange((1 << bucket_bits) + 1) << ENTRY_BITS)
        return cls(start.astype(np.uint32), whole.astype(np.uint32))

    def well_formed(self) -> bool:
        return self.start.dtype == self.entries.dtype == np.uint32 and (len(self.start) - 1).bit_count() == 1

    def look_up(self, keys: Int64s, song: Int32s, live: Bools) -> tuple[Float64s, Float64s]:
        """How many songs have each key, and each work's votes. `song` and `live` have a value for each work."""
        bits = (len(self.start) - 1).bit_length() - 1, len(song).bit_length()
        return _look_up(keys, self.start, self.entries, *bits, song, live)


@shared
def weight(songs: float, works: int) -> float:
    """What a fingerprint counts: 1 if one or two songs have it, and less the more do, down to 0 if all the works do."""
    return 1 - float(np.log(min(max(songs - 1, 1), works)) / np.log(max(works, FEWEST_WORKS)))


@kernel
def _look_up(
    keys: Int64s, start: UInt32s, entries: UInt32s, bucket_bits: int, row_bits: int, song: Int32s, live: Bools
) -> tuple[Float64s, Float64s]:
    songs, best, running = np.zeros(len(keys)), np.zeros(len(song)), np.zeros(len(song))
    seen, rows = np.zeros(STOCK_SONGS + 1, np.int32), (1 << row_bits) - 1
    for number in range(len(keys)):
        whole = keys[number] >> KEY_BITS - bucket_bits - ENTRY_BITS + row_bits << row_bits
        bucket, least = whole >> ENTRY_BITS, whole & (1 << ENTRY_BITS) - 1
        end = min(int(np.int64(start[bucket + 1])), len(entries))
        first = _first_from(entries, int(np.int64(start[bucket])), end, least)
        holders = entries[first : _first_from(entries, first, end, least + rows + 1)]
        songs[number] = _songs(holders, rows, song, live, seen)
        if 0 < songs[number] <= STOCK_SONGS:
            vote, faded = weight(songs[number], len(song)), FADING * number
            for entry in holders:
                row = entry & rows
                if row < len(song) and live[row]:
                    running[row] = max(running[row], faded) + vote
                    best[row] = max(best[row], running[row] - faded)
    return songs, best


@inline
def _songs(holders: UInt32s, rows: int, song: Int32s, live: Bools, seen: Int32s) -> float:
    """How many songs some entries are of. `rows` is the mask of an entry's row, and `seen` is scratch space."""
    count = 0
    for at in range(len(holders)):
        row = holders[at] & rows
        if row < len(song) and live[row]:
            seen[count], place = song[row], 0
            while seen[place] != song[row]:
                place += 1
            count += place == count
            if count > STOCK_SONGS:
                return count * len(holders) / (at + 1)
    return float(count)


@inline
def _first_from(entries: UInt32s, low: int, high: int, least: int) -> int:
    """The first place from `low` to `high` whose entry is at least so large."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle] < least else (low, middle)
    return low
