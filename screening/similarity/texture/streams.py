"""A texture as the search reads it: each pitched part as a stream of chords, and all of them together as one more."""

from typing import NamedTuple

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.kernels.jit import inline, kernel
from screening.notes import Line, offsets
from screening.textures import DRUMS, TextureNotes
from screening.works import Work

CHORD_SHARE, CHORD_QUARTERS = 0.25, 0.12
"""A stream's spread is this share of its usual wait, and at most this long: just under a 32nd note."""
LONG_QUARTERS = 2.0
"""A longer wait, such as a rest, weighs no more than this in the usual wait."""
LINE_NAME = "all pitched notes"


class Streams(NamedTuple):
    """The pitched notes of a piece, and the streams that they are played in."""

    pitch: Int64s
    """For each note, by onset. Notes of one pitch in one chord are one note."""
    onset: Float64s
    duration: Float64s
    start: Int64s
    """Stream ``k`` has the places ``start[k]:start[k + 1]``. The last stream has all the notes."""
    note: Int64s
    """For each place, its note. A stream runs chord by chord, each from the bottom up."""
    chord: Int64s
    """For each place, the first place of its chord. A lone note is a chord too."""
    spread: Float64s
    """For each stream, the quarter notes within which notes start together."""

    def line(self) -> Line:
        """The notes as hits show them."""
        times = self.onset.astype(np.float32), self.duration.astype(np.float32)
        return Line(LINE_NAME, self.pitch.astype(np.int16), *times, further=True)


def streams_of(work: Work) -> Streams:
    """The streams of a work's texture or, if it has none, of its first line."""
    if work.texture:
        return streams(work.texture.notes())
    line = work.lines[0]
    times = line.onset.astype(np.float64), line.duration.astype(np.float64)
    return streams(TextureNotes(line.pitch.astype(np.int64) & 0xFF, *times, np.zeros(len(line), np.int64)))


def streams(notes: TextureNotes) -> Streams:
    """Drums are left out."""
    pitched = notes.part != DRUMS
    pitch, onset, duration, part = (
        notes.pitch[pitched],
        notes.onset[pitched],
        notes.duration[pitched],
        notes.part[pitched],
    )
    rows, sizes = np.arange(len(pitch)), np.array([len(pitch)])
    if np.count_nonzero(counts := np.bincount(part)) > 1:
        rows = np.append(np.argsort(part.astype(np.uint8), kind="stable"), rows)
        sizes = np.append(counts[counts > 0], sizes)
    start, row, chord, spread, twin = _chords(pitch, onset, rows, offsets(sizes))
    own = twin == np.arange(len(twin))
    return Streams(pitch[own], onset[own], duration[own], start, (np.cumsum(own) - 1)[twin[row]], chord, spread)


@kernel
def _chords(
    pitch: Int64s, onset: Float64s, rows: Int64s, first: Int64s
) -> tuple[Int64s, Int64s, Int64s, Float64s, Int64s]:
    """Group each stream's `rows` into chords.

    Returns `start`, each place's row, `chord` and `spread`; and for each row, the row that stands for it in the last
    stream.
    """
    start, spread = np.zeros(len(first), np.int64), np.zeros(len(first) - 1)
    row, chord, twin = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64), np.zeros(len(pitch), np.int64)
    size = 0
    for stream in range(len(spread)):
        spread[stream] = within = _spread(onset, rows[first[stream] : first[stream + 1]])
        opened, began, last = size, -np.inf, -np.inf
        for new in rows[first[stream] : first[stream + 1]]:
            if onset[new] - last > within or onset[new] - began > 1.5 * within:
                opened, began = size, onset[new]
            last, at = onset[new], size
            while at > opened and pitch[row[at - 1]] > pitch[new]:
                at -= 1
            if at > opened and pitch[row[at - 1]] == pitch[new]:
                twin[new] = row[at - 1]
                continue
            for moved in range(size, at, -1):
                row[moved] = row[moved - 1]
            row[at], chord[size], twin[new] = new, opened, new
            size += 1
        start[stream + 1] = size
    return start, row[:size], chord[:size], spread, twin


@inline
def _spread(onset: Float64s, rows: Int64s) -> float:
    """The usual wait is a geometric mean in which each wait weighs its own length, so those within chords hardly do."""
    total = weights = 0.0
    for at in range(1, len(rows)):
        wait = min(onset[rows[at]] - onset[rows[at - 1]], LONG_QUARTERS)
        if wait > 0:
            total, weights = total + wait * np.log(wait), weights + wait
    return min(CHORD_SHARE * float(np.exp(total / weights)), CHORD_QUARTERS) if weights else CHORD_QUARTERS
