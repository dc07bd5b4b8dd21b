"""How surprising each note is, in bits: to the catalog, and to a listener who has heard the piece so far.

The catalog's view is a pair of order-2 Markov models, of intervals and of rhythm. The listener also expects the piece
to repeat itself, so a repeated bar, a sequence, a scale or a drone soon costs almost nothing.
"""

from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Self

import numpy as np

from screening.jit import inline, kernel
from screening.notes import Array
from screening.similarity.lanes import load, store, total, where

SYMBOLS = 31
"""Intervals from -15 to 15 semitones, or rhythms in quarters of a doubling. Wider ones count as the widest."""
COUNTS_SHAPE = (2, SYMBOLS, SYMBOLS, SYMBOLS)
"""Intervals, then rhythms; by the two symbols before, and the symbol."""
PRIOR_NOTES = 200_000
"""The shipped counts weigh as much as this many notes of the catalog."""
BACK_OFF = 30.0
"""A context seen this often is trusted as much as the shorter one."""
COPY_NOTES = 14
"""A note is not counted if this many intervals up to it were met before: copies of a song then count once."""
MOST_PITCH_BITS, MOST_RHYTHM_BITS = 7.0, 5.0
"""No note earns more, so that one odd leap or long rest cannot make a match."""
SURE_BITS = 0.3
"""What the listener still pays for a note deep inside a repeat, since any repeat may end."""
COPY_FIDELITY, COPY_GOES_ON, COPY_STARTS = 0.985, 0.88, 0.17
"""The chances that a repeat keeps a note, that it goes on, and that one starts. Fitted by maximum likelihood."""


@dataclass(frozen=True, eq=False)
class Rarity:
    """The chance of each interval and rhythm after the two before it."""

    chances: Array

    @classmethod
    def fit(cls, counts: Array | int = 0) -> Self:
        """The model for a catalog with these counts, on top of the shipped prior."""
        counts = counts + _prior() * (PRIOR_NOTES / _prior()[0].sum())
        chances: Array = np.array(1 / SYMBOLS)
        for seen in (counts.sum(axis=(1, 2), keepdims=True), counts.sum(axis=1, keepdims=True), counts):
            chances = (seen + BACK_OFF * chances) / (seen.sum(axis=-1, keepdims=True) + BACK_OFF)
        return cls(chances.astype(np.float32))


def count(start: Array, notes: Array) -> Array:
    """How often each interval and rhythm follows each two, leaving out whatever repeats an earlier line or bar."""
    counts = np.zeros(COUNTS_SHAPE, np.int32)
    met = np.zeros(1 << (int(start[-1]).bit_length() + 3), np.bool_)
    _count(start, notes, met, counts)
    return counts


@cache
def _prior() -> Array:
    with resources.files(__package__).joinpath("prior.npz").open("rb") as file:
        return np.asarray(np.load(file)["counts"])


@inline
def _symbols(notes: Array, at: int) -> tuple[int, int]:
    edge = SYMBOLS // 2
    interval, rhythm = int(notes[0, at]) - int(notes[0, at - 1]), (int(notes[2, at]) + 2) >> 2
    return min(max(interval, -edge), edge) + edge, rhythm + edge


@kernel
def _count(start: Array, notes: Array, met: Array, counts: Array) -> None:
    for part in range(len(start) - 1):
        for at in range(start[part] + 3, start[part + 1]):
            key = 0
            for before in range(max(start[part], at - COPY_NOTES), at):
                key = (key + notes[0, before] - notes[0, at] + 256) * 0x2545F4914F6CDD1D
            key = (key >> 32) & (len(met) - 1)
            if not met[key]:
                met[key] = True
                a, b, c = _symbols(notes, at - 2), _symbols(notes, at - 1), _symbols(notes, at)
                counts[0, a[0], b[0], c[0]] += 1
                counts[1, a[1], b[1], c[1]] += 1


@kernel
def surprisal(notes: Array, first: int, stop: int, chances: Array) -> Array:
    """The bits of each note of one part, in two rows: pitch and rhythm.

    They are the mean of the catalog's view and the listener's, but fall to nothing where the listener is sure.
    """
    count = stop - first
    chance, heard = np.ones((5, count), np.float32), np.zeros((3, count), np.float32)
    a = b = (SYMBOLS // 2, SYMBOLS // 2)
    heard[0, 0] = notes[0, first]
    for note in range(1, count):
        c = _symbols(notes, first + note)
        chance[0, note] = chances[0, a[0], b[0], c[0]]
        chance[1, note] = chances[1, a[1], b[1], c[1]] if note > 1 else 1
        heard[0, note], heard[1, note] = notes[0, first + note], notes[1, first + note] / 3
        heard[2, note] = heard[0, note] - heard[0, note - 1]
        a, b = b, c
    for kind in range(3):
        _expect_repeats(heard[kind], chance[kind % 2], chance[2 + kind])
    for note in range(count):
        chance[2, note] = (chance[2, note] + chance[4, note]) / 2
        for row, most in ((0, MOST_PITCH_BITS), (1, MOST_RHYTHM_BITS)):
            fresh, expected = min(-np.log2(chance[row, note]), most), min(-np.log2(chance[2 + row, note]), most)
            chance[row, note] = min((fresh + expected) / 2, max(2.5 * (expected - SURE_BITS), 0))
    return chance[:2]


@kernel
def information(start: Array, notes: Array, chances: Array) -> Array:
    """The bits in each part: its length, with repeats and stock figures counting for little."""
    bits = np.zeros(len(start) - 1, np.float32)
    for part in range(len(bits)):
        each = surprisal(notes, start[part], start[part + 1], chances)
        for note in range(each.shape[1]):
            bits[part] += each[0, note] + each[1, note]
    return bits


@kernel
def _expect_repeats(heard: Array, fresh: Array, chance: Array) -> None:
    """Each note's chance if the piece is either fresh or repeating what it had some notes ago: a forward algorithm.

    `belief` holds the chance of each lag. Lags that reach before the first note meet padding, and are kept at zero.
    """
    count = len(heard)
    belief, backwards = np.zeros(count + 16, np.float32), np.full(count + 16, np.inf, np.float32)
    for note in range(count):
        backwards[count - 1 - note] = heard[note]
    going_on, starting, unheard = 0.0, 0.0, 1.0
    for note in range(1, count):
        slip, sums = (1 - COPY_FIDELITY) * fresh[note], load(belief, count)
        for lag in range(0, note, 16):
            apart = abs(load(backwards, count - note + lag) - heard[note])
            fit = where(apart < 0.9, COPY_FIDELITY + slip, where(apart < np.inf, slip, 0))
            updated = (load(belief, lag) * going_on + starting) * fit
            store(belief, lag, updated)
            sums = sums + updated
        repeating = total(sums)
        chance[note] = repeating + unheard * fresh[note]
        going_on = COPY_GOES_ON / chance[note]
        free = 1 - repeating * going_on
        starting, unheard = free * COPY_STARTS / (note + 1), free * (1 - COPY_STARTS)
