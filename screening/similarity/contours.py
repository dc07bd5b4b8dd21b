"""Lines as the default method reads them: three bytes a note, which no change of tempo alters."""

from dataclasses import dataclass

import numpy as np

from screening.jit import inline, kernel
from screening.notes import Array, offsets, ranges
from screening.similarity.rarity import information, prior

DOUBLING = 16
"""Times are stored as logarithms, in steps of which this many make a time twice as long."""
LONGEST_TIME = 60
"""In those steps, about 13 times the line's usual time. Longer rests, and shorter notes, all count alike."""
PART_NOTES = 1024
"""A longer line is cut into parts, which bounds every table and keeps the cost of a pair in step with its size."""
PART_OVERLAP = 64
"""Notes that two neighbouring parts share, so that no cut hides a passage."""
LEAST_BITS = 8
"""Added to every part's bits, so that even a drone has a size."""
PADDING = 128
"""Zeros after the last note, for the vector loads that run past it."""


@dataclass(frozen=True, eq=False)
class Contours:
    """The parts of many lines, end to end: part ``k`` is ``start[k]:start[k + 1]``. Most lines are one part."""

    start: Array
    line: Array
    """The line that each part was cut from."""
    first_note: Array
    """Where in its line each part starts."""
    notes: Array
    """int8, with three rows. Pitch; the time since the note before, over the line's median; and the rhythm, which is
    that time over the time before it."""
    keys: Array
    """int8, twelve for each part: how much it dwells on each pitch class, counted up from its first note."""
    size: Array
    """float32: log2 of each part's bits under the shipped prior. A longer, less repetitive part has more chances to
    match by accident."""

    def __len__(self) -> int:
        return len(self.line)

    def part(self, row: int) -> Array:
        """The notes of one part."""
        return self.notes[:, self.start[row] : self.start[row + 1]]

    def sound(self) -> bool:
        """Whether kernels can walk these arrays without leaving them. Stored ones may be damaged, or a stranger's."""
        lengths = np.diff(self.start)
        return bool(
            self.notes.dtype == np.int8
            and self.notes.shape == (3, self.start[-1] + PADDING)
            and self.notes.flags.c_contiguous
            and self.keys.shape == (len(lengths), 12)
            and self.start[0] == 0
            and ((lengths > 0) & (lengths <= PART_NOTES)).all()
        )


def contours(start: Array, pitch: Array, onset: Array) -> Contours:
    """Encode lines that are laid end to end."""
    lengths, stride = np.diff(start), PART_NOTES - PART_OVERLAP
    parts = np.maximum(1, -((PART_OVERLAP - lengths) // stride))
    line = np.repeat(np.arange(len(lengths)), parts)
    first_note = ranges(np.zeros_like(parts), parts) * stride
    part_start = offsets(np.minimum(lengths[line] - first_note, PART_NOTES))
    notes = np.zeros((3, part_start[-1] + PADDING), np.int8)
    dwell = np.zeros((len(line), 12))
    _encode(start[line] + first_note, part_start, np.array(pitch, np.int16), np.array(onset, np.float32), notes, dwell)
    keys = np.round(100 * dwell / np.linalg.norm(dwell, axis=1, keepdims=True)).astype(np.int8)
    size = np.log2(information(part_start, notes, prior().chances) + LEAST_BITS)
    return Contours(part_start, line, first_note, notes, keys, size)


@kernel
def _encode(source: Array, start: Array, pitch: Array, onset: Array, notes: Array, dwell: Array) -> None:
    times = np.empty(PART_NOTES)
    for part in range(len(source)):
        first, at, count = source[part], start[part], start[part + 1] - start[part]
        for note in range(1, count):
            times[note] = np.float64(onset[first + note]) - onset[first + note - 1]
        usual, before = _median(times[1:count]), 0.0
        notes[0, at] = pitch[first]
        for note in range(1, count):
            time = DOUBLING * np.log2(max(times[note] / usual, 1 / 16))
            notes[0, at + note] = pitch[first + note]
            notes[1, at + note] = _steps(time)
            notes[2, at + note] = _steps(time - before) if note > 1 else 0
            dwell[part, (pitch[first + note - 1] - pitch[first]) % 12] += min(max(20 + _steps(time), 8), 56)
            before = time
        dwell[part, (pitch[first + count - 1] - pitch[first]) % 12] += 48


@inline
def _steps(time: float) -> int:
    return min(max(round(time), -LONGEST_TIME), LONGEST_TIME)


@inline
def _median(times: Array) -> float:
    """The middle one of the times above zero. Written out, as numba takes seconds to compile a sort."""
    positive = 0
    for time in times:
        positive += time > 0
    low, high = 0.0, np.inf
    for guess in times:
        if low < guess < high:
            below = equal = 0
            for time in times:
                below += (time > 0) & (time < guess)
                equal += time == guess
            if below > positive // 2:
                high = guess
            elif below + equal <= positive // 2:
                low = guess
            else:
                return float(guess)
    return 1.0
