"""The plain reading of a part: its top notes, as one clean line."""

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.kernels.jit import kernel
from screening.reading.pieces import Part

CHORD_QUARTERS = 0.07
"""Notes that follow each other this closely are struck together, as in a played or rolled chord."""
LEGATO_QUARTERS = 0.15
"""How far a played note may reach into the next."""
GRACE_QUARTERS = 0.13
GRACE_RATIO = 3.5
"""A grace note leads to a note at least this many times as long."""
TOUCH_QUARTERS = 0.01
"""An overlap below this is rounding."""


def is_monophonic(part: Part) -> bool:
    wait = np.diff(part.onset)
    return bool(((wait > 0) & (part.duration[:-1] <= wait + TOUCH_QUARTERS)).all())


def top_line(part: Part) -> Part:
    """One note at a time: the top of each chord, without grace notes or the notes that a higher one covers."""
    rows, onset = _top_notes(part.pitch, part.onset, part.duration)
    return _without_grace_notes(part.take(rows, onset))


@kernel
def _top_notes(pitch: Int64s, onset: Float64s, duration: Float64s) -> tuple[Int64s, Float64s]:
    """The indexes of the notes to keep, and for each the onset of the chord that it tops."""
    rows, start = np.zeros(len(pitch), np.int64), onset.copy()
    last = 0
    for note in range(1, len(pitch)):
        top = rows[last]
        held = onset[top] + duration[top] - onset[note]
        struck_together = (
            onset[note] - onset[note - 1] <= CHORD_QUARTERS and onset[note] - start[last] <= 4 * CHORD_QUARTERS
        )
        if onset[note] == onset[top] or (struck_together and held > min(CHORD_QUARTERS, duration[top] / 2)):
            if pitch[note] > pitch[top]:
                rows[last] = note
        elif pitch[note] >= pitch[top] or held < max(LEGATO_QUARTERS, 0.9 * duration[note]):
            last += 1
            rows[last], start[last] = note, onset[note]
    return rows[: last + 1], start[: last + 1]


def _without_grace_notes(line: Part) -> Part:
    """The line without grace notes. Where one fell on the beat, the note that it leads to takes its onset."""
    wait = np.append(np.diff(line.onset), line.duration[-1])
    before = np.append(np.inf, wait[:-2])
    grace = np.flatnonzero(
        (wait[:-1] <= GRACE_QUARTERS) & (wait[1:] >= GRACE_RATIO * wait[:-1]) & (before > GRACE_QUARTERS)
    )
    if not len(grace):
        return line
    onset = line.onset.copy()
    on_beat = grace[_off_grid(onset[grace]) < _off_grid(onset[grace + 1])]
    onset[on_beat + 1] = onset[on_beat]
    rows = np.delete(np.arange(len(onset)), grace)
    return line.take(rows, onset[rows])


def _off_grid(onset: Float64s) -> Float64s:
    return np.asarray(np.abs(onset * 4 - np.round(onset * 4)))
