"""Lines as the indexes and the default method read them: three bytes a note, the same at any tempo."""

from dataclasses import dataclass, replace

import numpy as np

from screening.arrays import Float32s, Float64s, Int8s, Int16s, Int64s
from screening.kernels.jit import inline, kernel
from screening.notes import offsets, ranges
from screening.similarity.encoding.rarity import SIZE_LISTENER, information, prior
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW, TIME_ROW

DOUBLING = 16
"""A ratio of two times is stored as ``round(DOUBLING * log2(ratio))``, so 16 means twice as long."""
LONGEST_TIME = 60
"""Stored times and rhythms are clipped to plus or minus this: about 13 times as long, or as short."""
WINDOW_NOTES = 1024
"""A longer line is cut into windows, which bounds every table and keeps the cost of a pair in step with its size."""
WINDOW_OVERLAP = 64
"""Notes that two neighbouring windows share, so that no cut hides a passage."""
LEAST_BITS = 8
"""Added to a window's bits before their logarithm is taken, so that a drone, which has none, still has a size."""
PADDING = 128
"""Zeros after the last note, for the vector loads that run past it."""


@dataclass(frozen=True, eq=False)
class Contours:
    """The windows of many lines, end to end: window ``k`` is ``start[k]:start[k + 1]``. Most lines are one window."""

    start: Int64s
    line: Int64s
    """The line that each window was cut from."""
    first_note: Int64s
    """The index in its line of each window's first note."""
    notes: Int8s
    """Shape (3, notes + `PADDING`). With ``wait`` as the time from the onset before to a note's own, the rows are:

    - `PITCH_ROW`: the MIDI number.
    - `TIME_ROW`: ``DOUBLING * log2(wait / the window's median wait)``. It is 0 for a window's first note.
    - `RHYTHM_ROW`: ``DOUBLING * log2(wait / the wait before)``. It is 0 for the first two.
    """
    keys: Int8s
    """Shape (windows, 12): how much each window dwells on each pitch class, in semitones above its first note.

    Long notes count more. Each row is scaled to a Euclidean length of 100.
    """
    size: Float32s
    """For each window, ``log2(its bits under the shipped prior + LEAST_BITS)``. A longer, less repetitive window is
    larger, and has more chances to match by accident."""

    def __len__(self) -> int:
        return len(self.line)

    def window(self, row: int) -> Int8s:
        """The notes of one window, in shape (3, notes)."""
        return self.notes[:, self.start[row] : self.start[row + 1]]

    def well_formed(self) -> bool:
        """Whether kernels can index these arrays without going out of bounds. Stored ones may be damaged or forged."""
        lengths = np.diff(self.start)
        return bool(
            self.notes.dtype == np.int8
            and self.notes.shape == (3, self.start[-1] + PADDING)
            and self.notes.flags.c_contiguous
            and self.keys.shape == (len(lengths), 12)
            and self.start[0] == 0
            and ((lengths > 0) & (lengths <= WINDOW_NOTES)).all()
        )


def contours(start: Int64s, pitch: Int16s, onset: Float32s) -> Contours:
    """Encode lines that are laid end to end: line ``k`` is ``start[k]:start[k + 1]`` of the pitches and onsets."""
    lengths, stride = np.diff(start), WINDOW_NOTES - WINDOW_OVERLAP
    windows = np.maximum(1, -((WINDOW_OVERLAP - lengths) // stride))
    line = np.repeat(np.arange(len(lengths)), windows)
    first_note = ranges(np.zeros_like(windows), windows) * stride
    window_start = offsets(np.minimum(lengths[line] - first_note, WINDOW_NOTES))
    notes = np.zeros((3, window_start[-1] + PADDING), np.int8)
    dwell = np.zeros((len(line), 12))
    _encode(
        start[line] + first_note, window_start, np.array(pitch, np.int16), np.array(onset, np.float32), notes, dwell
    )
    keys = np.round(100 * dwell / np.linalg.norm(dwell, axis=1, keepdims=True)).astype(np.int8)
    size = np.log2(information(window_start, notes, prior(), SIZE_LISTENER) + LEAST_BITS)
    return Contours(window_start, line, first_note, notes, keys, size)


def retimed(lines: Contours, start: Int64s, pitch: Int16s, onset: Float32s) -> Contours:
    """The contours of the same lines with other onsets. They keep their keys and sizes."""
    notes = np.zeros_like(lines.notes)
    _encode(start[lines.line] + lines.first_note, lines.start, pitch, onset, notes, np.zeros((len(lines), 12)))
    return replace(lines, notes=notes)


@kernel
def _encode(source: Int64s, start: Int64s, pitch: Int16s, onset: Float32s, notes: Int8s, dwell: Float64s) -> None:
    """Fill `notes` and `dwell`. Window ``k`` is read from ``source[k]`` on, and written from ``start[k]`` on."""
    times = np.empty(WINDOW_NOTES)
    for window in range(len(source)):
        first, at, count = source[window], start[window], start[window + 1] - start[window]
        for note in range(1, count):
            times[note] = np.float64(onset[first + note]) - onset[first + note - 1]
        usual, before = _median(times[1:count]), 0.0
        notes[PITCH_ROW, at] = pitch[first]
        for note in range(1, count):
            time = DOUBLING * np.log2(max(times[note] / usual, 1 / 16))
            notes[PITCH_ROW, at + note] = pitch[first + note]
            notes[TIME_ROW, at + note] = _steps(time)
            notes[RHYTHM_ROW, at + note] = _steps(time - before) if note > 1 else 0
            dwell[window, (pitch[first + note - 1] - pitch[first]) % 12] += min(max(20 + _steps(time), 8), 56)
            before = time
        dwell[window, (pitch[first + count - 1] - pitch[first]) % 12] += 48


@inline
def _steps(time: float) -> int:
    return min(max(round(time), -LONGEST_TIME), LONGEST_TIME)


@inline
def _median(times: Float64s) -> float:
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
