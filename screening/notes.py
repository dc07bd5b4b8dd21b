"""Melodic lines and their place in time. Onsets and durations are in quarter notes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from screening.arrays import Bools, Float32s, Float64s, Floats, Int8s, Int16s, Int64s, Integers
from screening.beats import BAR_TOLERANCE, bars_passed, run_holding

MIN_NOTES = 5
"""The shortest line that can be screened."""
ASSUMED_BAR_LENGTH = 4.0
ASSUMED_TEMPO_QPM = 120.0


@dataclass(frozen=True, eq=False)
class Line:
    """One melodic line. Each array has one value for each note.

    Pitches are MIDI numbers, 0 to 127. Onsets never decrease. Onsets and durations are in quarter notes.
    A recording has a tempo of 60, so its are seconds too.
    """

    name: str
    pitch: Int16s
    onset: Float32s
    duration: Float32s
    downbeat: Bools | None = None
    """Whether each note starts on a bar line or is held across one, if the input marks this. Otherwise bars decide."""
    chord: Int16s | None = None
    """The harmony under each note as a mask of pitch classes (bit 0 is C; 0 is no chord), where the input has it."""
    further: bool = False
    """Whether it is a further line: one that is searched when its work is a query, but is not stored or hashed."""
    cents: Int8s | None = None
    """How far above `pitch` each note was sung, from -50 to 50. None for written music."""
    doubt: Int8s | None = None
    """How unsure the listening is of each note, from 0 (sure) to 100. None for written music."""

    def __len__(self) -> int:
        return len(self.pitch)

    @property
    def exact_pitch(self) -> Float64s:
        """`pitch` with its `cents`, as fractional MIDI numbers."""
        return self.pitch + (np.zeros(len(self)) if self.cents is None else self.cents / 100)


class Bars(NamedTuple):
    """The bar that holds each of some onsets: its printed number, and its start and length in quarter notes."""

    number: Int64s
    start: Float64s
    length: Float64s


@dataclass(frozen=True)
class Timeline:
    """Bars and tempo. Where the input gives none the tuples are empty, and 4/4 at 120 is assumed.

    Bars come in runs: from ``bar_onset[k]`` on they last ``bar_length[k]`` and count up from ``bar_number[k]``.
    The first run also reaches back, so a pickup is bar 0. Tempo is ``tempo_qpm[k]`` from ``tempo_onset[k]`` on.
    """

    bar_onset: tuple[float, ...] = ()
    bar_length: tuple[float, ...] = ()
    bar_number: tuple[int, ...] = ()
    tempo_onset: tuple[float, ...] = ()
    tempo_qpm: tuple[float, ...] = ()

    def bars(self, onset: Floats) -> Bars:
        """The bar that holds each onset."""
        starts = np.array(self.bar_onset or (0.0,))
        time = np.asarray(onset, np.float64)
        run = run_holding(starts, time)
        length = np.array(self.bar_length or (ASSUMED_BAR_LENGTH,))[run]
        passed = bars_passed(time - starts[run], length)
        number = np.array(self.bar_number or (1,))[run] + passed.astype(np.int64)
        return Bars(number, starts[run] + passed * length, length)

    def bar_runs(self, first_onset: float, last_onset: float) -> tuple[tuple[int, int], ...]:
        """The bars from one onset to another in the order played, as the first and last number of each unbroken run.

        A repeat or a jump starts a new run: bars 5 to 8 and then back to 1 and 2 are ``((5, 8), (1, 2))``.
        """
        starts = np.unique(self.bar_onset[1:])
        starts = starts[(starts > first_onset + BAR_TOLERANCE) & (starts <= last_onset + BAR_TOLERANCE)]
        firsts = self.bars(np.append(first_onset, starts)).number.tolist()
        lasts, last_start, length = self.bars(np.append(starts - 2 * BAR_TOLERANCE, last_onset))
        unfinished = starts < (last_start + length)[:-1] - BAR_TOLERANCE
        runs = [(firsts[0], int(lasts[0]))]
        for first, last, split in zip(firsts[1:], lasts[1:].tolist(), unfinished, strict=True):
            # A change of metre is no jump, and nor is the second half of a bar that is printed in two.
            if first == runs[-1][1] + 1 or (split and first == runs[-1][1]):
                first = runs.pop()[0]
            runs.append((first, last))
        return tuple(runs)

    def seconds(self, onset: Floats) -> Float64s:
        """The seconds from the start of the work to each onset."""
        starts = np.array((0.0, *self.tempo_onset[1:]))
        pace = 60.0 / np.array(self.tempo_qpm or (ASSUMED_TEMPO_QPM,))
        elapsed = np.concatenate(([0.0], np.cumsum(np.diff(starts) * pace[:-1])))
        run = np.maximum(np.searchsorted(starts, onset, side="right") - 1, 0)
        return np.asarray(elapsed[run] + (onset - starts[run]) * pace[run])


@dataclass(frozen=True, eq=False)
class Notes:
    """Many lines laid end to end, as the kernels take them: line ``k`` is ``start[k]:start[k + 1]``."""

    start: Int64s
    """Shape (lines + 1,). Each of the other arrays has one value for each note."""
    pitch: Int16s
    """MIDI numbers."""
    onset: Float32s
    """In quarter notes from the start of the work."""
    duration: Float32s
    """In quarter notes."""
    downbeat: Bools
    """Whether the note starts on a bar line or is held across one. False where bars are unknown."""
    phase: Float32s
    """How far into its bar the note starts, from 0 to 1. NaN where bars are unknown."""
    chord: Int16s
    """The harmony under the note, as in `Line.chord`; 0 where it is unknown."""

    def __len__(self) -> int:
        return len(self.start) - 1

    def line(self, row: int) -> "Notes":
        """One of the lines, alone."""
        first, stop = self.start[row : row + 2]
        own = slice(first, stop)
        played = self.pitch[own], self.onset[own], self.duration[own]
        return Notes(
            np.array([0, stop - first], np.int64), *played, self.downbeat[own], self.phase[own], self.chord[own]
        )


def offsets(lengths: Integers | Bools) -> Int64s:
    """Where each of several runs starts when they are laid end to end, and where the last one stops."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def ranges(first: Int64s, lengths: Integers) -> Int64s:
    """The indexes ``first[k]`` up to ``first[k] + lengths[k]``, for each ``k`` in turn."""
    start = offsets(lengths)
    return np.asarray(np.arange(start[-1]) + np.repeat(first - start[:-1], lengths))
