"""Which stretches of a line are worth a search: those that are like a tune, and those that have not been heard yet."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from screening.arrays import Bools, Int64s
from screening.reading.pieces import Part
from screening.reading.tunefulness import figures

SLOW_QUARTERS = 1.9
CONTEXT_NOTES = 8
"""So many notes on either side of a run that is like a tune are taken with it."""
RUN_NOTES = 8
"""A note has been heard if each run of this many notes that holds it has."""
LEAST_CUT_NOTES = 12
"""A shorter stretch is not cut from the middle of a line: that would save little, and might break a passage."""
WAIT_CLASSES = np.array([0.41, 0.82, 1.64])
"""Waits are alike if none of these lies between them. They are far from the usual note values."""
FIGURE_INTERVALS = 3


class Tune(NamedTuple):
    """What a run of `notes` must be like to pass for a tune. The other fields count its intervals."""

    notes: int
    least_moves: int
    least_steps: int
    most_leaps: int
    """Of more than a fifth."""
    most_slow: int
    """Those that take over `SLOW_QUARTERS`, as the changes of held chords do."""

    def stretches(self, line: Part) -> Part:
        """The notes of a line that lie in or beside such runs."""
        if len(line) < self.notes:
            return line.take(np.zeros(0, np.int64))
        size, slow = np.abs(np.diff(line.pitch)), np.diff(line.onset) > SLOW_QUARTERS
        moves, steps, leaps, slows = (
            np.convolve(marks, np.ones(self.notes - 1), "valid")
            for marks in (size > 0, (size > 0) & (size <= 2), size > 7, slow)
        )
        runs = (moves >= self.least_moves) & (steps >= self.least_steps)
        runs &= (leaps <= self.most_leaps) & (slows <= self.most_slow)
        return line.take(around(_covered(runs, self.notes), CONTEXT_NOTES))


def variety(line: Part) -> int:
    """How many different figures a line has. A pedal note, a trill or a short loop has few."""
    return len(set(figures(np.diff(line.pitch), FIGURE_INTERVALS).tolist()))


@dataclass
class Heard:
    """The runs of notes that are being searched already. A run is the same in any key and at any time."""

    runs: set[int] = field(default_factory=set)

    def add(self, line: Part) -> None:
        self.runs.update(_runs(line).tolist())

    def new_notes(self, line: Part) -> Bools:
        """Marks the notes of a line that neither double what has been heard nor repeat the line itself."""
        if len(line) < RUN_NOTES:
            return np.ones(len(line), np.bool_)
        runs, first = np.unique(_runs(line), return_index=True)
        new = np.zeros(len(line) - RUN_NOTES + 1, np.bool_)
        new[first] = [run not in self.runs for run in runs.tolist()]
        return _bridged(_covered(new, RUN_NOTES))


def around(marks: Bools, notes: int, least: int = 1) -> Bools:
    """Marks the notes that have at least `least` marks within so many notes of them."""
    return np.convolve(np.append(marks, False), np.ones(2 * notes + 1))[notes : -notes - 1] >= least


def _bridged(marks: Bools) -> Bools:
    """The marks, with each gap between them filled if it has under `LEAST_CUT_NOTES` notes."""
    places = np.flatnonzero(marks)
    if not len(places):
        return marks
    long = np.concatenate(([True], np.diff(places) > LEAST_CUT_NOTES, [True]))
    return np.asarray(marks | ~long[np.cumsum(marks)])


def _runs(line: Part) -> Int64s:
    """One number for each run of `RUN_NOTES`, from its intervals and its waits."""
    steps = 4 * np.diff(line.pitch).clip(-31, 31) + WAIT_CLASSES.searchsorted(np.diff(line.onset))
    return figures(steps, RUN_NOTES - 1)


def _covered(runs: Bools, length: int) -> Bools:
    """Marks the notes that lie in a marked run."""
    return np.convolve(runs, np.ones(length)) > 0
