"""Finds the few lines of a piece that are likeliest to be its melody."""

from dataclasses import dataclass

import numpy as np

from screening.notes import MIN_NOTES, Line
from screening.reading.pieces import Piece
from screening.works import MAX_LINES


@dataclass(frozen=True, eq=False)
class Choice:
    """A line, and why it was kept."""

    line: Line
    reason: str


def find_lines(piece: Piece, track: str | None = None) -> list[Choice]:
    """The top notes of the highest parts."""
    choices = []
    for part in sorted(piece.parts, key=lambda part: -part.pitch.mean()):
        order = np.lexsort((-part.pitch, part.onset))
        top = order[np.unique(part.onset[order], return_index=True)[1]]
        onset = part.onset[top]
        duration = np.minimum(part.duration[top], np.diff(onset, append=np.inf))
        line = Line(part.name, part.pitch[top].astype(np.int16), onset.astype(np.float32), duration.astype(np.float32))
        if len(line) >= MIN_NOTES and (track is None or track == part.title):
            choices.append(Choice(line, "a high part"))
    return choices[:MAX_LINES]
