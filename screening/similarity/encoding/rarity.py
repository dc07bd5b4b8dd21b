"""How surprising each note is, in bits: to the catalog, and to a listener who has heard the piece so far.

The catalog's view is a pair of order-2 Markov models, of intervals and of rhythm. The listener also expects the piece
to repeat itself, so a repeated bar, a sequence, a scale or a drone soon costs almost nothing.
"""

from collections.abc import Iterable
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from screening.arrays import Bools, Float32s, Floats, Int8s, Int32s, Int64s, Integers
from screening.kernels.hashing import scramble
from screening.kernels.jit import inline, kernel
from screening.kernels.lanes import load, store, total, where
from screening.similarity import model
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM, PITCH_ROW, RHYTHM_ROW, TIME_ROW
from screening.similarity.model import Listener

SYMBOLS = 31
"""Intervals from -15 to 15 semitones, or rhythms in quarters of a doubling. Wider ones count as the widest."""
COUNTS_SHAPE = (2, SYMBOLS, SYMBOLS, SYMBOLS)
"""The axes are: `OF_PITCH` or `OF_RHYTHM`, the symbol two notes before, the symbol one before, and the symbol."""
BACK_OFF = 40.0
"""The weight, in notes, of the earlier estimate when counts are laid over it. After two symbols that have been seen
this often, the counts and the earlier estimate weigh the same."""
COPY_NOTES = 14
"""A note is not counted if the run of this many intervals that leads to it has occurred before. So many copies of a
song count as one."""
MOST_PITCH_BITS, MOST_RHYTHM_BITS = 7.0, 5.0
"""No note earns more, so that one odd leap or long rest cannot make a match."""
RUN_NOTES = 2.0
"""The k-th interval of a scale or an arpeggio earns ``min(RUN_NOTES / k, 1) ** 2`` of its bits."""
SURE_BITS = 0.3
"""The listener's surprise at a note deep inside a repeat. It is not 0, since any repeat may end. A note that is no more
surprising than this earns nothing."""
SIZE_LISTENER = Listener(0.985, 0.88, 0.17)
"""The listener that window sizes are measured with. Catalogs store the sizes, so refitting the model leaves this
alone."""
PITCHES, TIMES, INTERVALS = range(3)
"""The three things that a listener follows, as rows. A row's lowest bit is its row of bits: `OF_RHYTHM` for times."""
GOING_ON, STARTING, UNHEARD = range(3)
"""What the listener carries from one note to the next, for each of those: the factor on the chance of each repeat that
is under way, the chance that a repeat starts at any one lag, and the chance that the next note is new."""
LOG2_MANTISSA = np.log2(1 + np.arange(1024) / 1024).astype(np.float32)


class Rarity(NamedTuple):
    """What a note's bits are worked out from: the catalog's chances, and the listener's habits."""

    chances: Float32s
    """In the shape `COUNTS_SHAPE`: the chance of each interval and rhythm after the two before it."""
    listener: Listener
    figures: Iterable[Int64s] = ()
    """Each shard's table from `figures.count`."""


def learned(counts: Int64s | None = None) -> Rarity:
    """The rarity in a catalog with these counts, which are laid over the shipped prior.

    Without counts, the prior alone.
    """
    return Rarity(prior() if counts is None else _believed(counts, prior()), model.shipped().listener)


@cache
def prior() -> Float32s:
    """The chances that ship with melscreen, in the shape `COUNTS_SHAPE`. They were counted from real melodies."""
    with resources.files(__package__).joinpath("prior.npz").open("rb") as file:
        counts = np.load(file)["counts"]
    chances = np.array(1 / SYMBOLS)
    for seen in (counts.sum(axis=(1, 2), keepdims=True), counts.sum(axis=1, keepdims=True), counts):
        chances = _believed(seen, chances)
    return chances


def _believed(seen: Integers, before: Floats) -> Float32s:
    """Chances from counts and an earlier estimate: ``(seen + BACK_OFF * before) / (all seen + BACK_OFF)``."""
    return np.asarray((seen + BACK_OFF * before) / (seen.sum(axis=-1, keepdims=True) + BACK_OFF), np.float32)


def count(start: Int64s, notes: Int8s) -> Int32s:
    """How often each interval and rhythm follows each two, in the shape `COUNTS_SHAPE`. Repeated music counts once."""
    counts = np.zeros(COUNTS_SHAPE, np.int32)
    met = np.zeros(1 << (int(start[-1]).bit_length() + 3), np.bool_)
    _count(start, notes, met, counts)
    return counts


@inline
def symbols(notes: Int8s, at: int) -> tuple[int, int]:
    """A note's interval and its rhythm, each from 0 to ``SYMBOLS - 1``."""
    edge = SYMBOLS // 2
    interval, rhythm = int(notes[PITCH_ROW, at]) - int(notes[PITCH_ROW, at - 1]), (int(notes[RHYTHM_ROW, at]) + 2) >> 2
    return min(max(interval, -edge), edge) + edge, rhythm + edge


@kernel
def _count(start: Int64s, notes: Int8s, met: Bools, counts: Int32s) -> None:
    for window in range(len(start) - 1):
        for at in range(start[window] + 3, start[window + 1]):
            key = 0
            for before in range(max(start[window], at - COPY_NOTES), at):
                key = scramble(key + notes[PITCH_ROW, before] - notes[PITCH_ROW, at] + 256)
            key &= len(met) - 1
            if not met[key]:
                met[key] = True
                a, b, c = symbols(notes, at - 2), symbols(notes, at - 1), symbols(notes, at)
                counts[OF_PITCH, a[OF_PITCH], b[OF_PITCH], c[OF_PITCH]] += 1
                counts[OF_RHYTHM, a[OF_RHYTHM], b[OF_RHYTHM], c[OF_RHYTHM]] += 1


@kernel
def surprisal(notes: Int8s, first: int, stop: int, chances: Float32s, listener: Listener) -> Float32s:
    """The bits of each note of the window ``first:stop``."""
    heard, fresh = hear(notes, first, stop, chances)
    return note_bits(heard, fresh, listener)


@kernel
def note_bits(heard: Float32s, fresh: Float32s, listener: Listener) -> Float32s:
    """Each note's bits, in shape (2, notes): `OF_PITCH` and `OF_RHYTHM`. See `hear` for the arguments.

    They are the mean of the catalog's surprise and the listener's, but fall to 0 for a note that the listener was sure
    of.
    """
    count = fresh.shape[1]
    expected, bits = expect_repeats(heard, fresh, listener), np.zeros((2, count), np.float32)
    run = 0
    for note in range(1, count):
        run = run + 1 if _runs_on(heard[INTERVALS, count - note], heard[INTERVALS, count - 1 - note]) else 0
        worth = min(RUN_NOTES / (run + 1), 1.0) ** 2
        pitch_expected = (expected[PITCHES, note] + expected[INTERVALS, note]) / 2
        bits[OF_PITCH, note] = worth * _bits(fresh[OF_PITCH, note], pitch_expected, MOST_PITCH_BITS)
        bits[OF_RHYTHM, note] = _bits(fresh[OF_RHYTHM, note], expected[TIMES, note], MOST_RHYTHM_BITS)
    return bits


@kernel
def hear(notes: Int8s, first: int, stop: int, chances: Float32s) -> tuple[Float32s, Float32s]:
    """The two arrays that `expect_repeats` takes, for the window ``first:stop``.

    `heard` has the rows `PITCHES`, `TIMES` and `INTERVALS`, from the last note back to the first, then infinities as
    padding. `fresh`, of shape (2, notes), has the catalog's chance of each note's interval and of its rhythm.
    """
    count = stop - first
    fresh, heard = np.ones((2, count), np.float32), np.full((3, count + 16), np.inf, np.float32)
    a = b = (SYMBOLS // 2, SYMBOLS // 2)
    heard[PITCHES, count - 1] = notes[PITCH_ROW, first]
    heard[TIMES, count - 1] = heard[INTERVALS, count - 1] = 0
    for note in range(1, count):
        at, back, c = first + note, count - 1 - note, symbols(notes, first + note)
        fresh[OF_PITCH, note] = chances[OF_PITCH, a[OF_PITCH], b[OF_PITCH], c[OF_PITCH]]
        fresh[OF_RHYTHM, note] = chances[OF_RHYTHM, a[OF_RHYTHM], b[OF_RHYTHM], c[OF_RHYTHM]] if note > 1 else 1
        heard[PITCHES, back], heard[TIMES, back] = notes[PITCH_ROW, at], notes[TIME_ROW, at] / 3
        heard[INTERVALS, back] = notes[PITCH_ROW, at] - notes[PITCH_ROW, at - 1]
        a, b = b, c
    return heard, fresh


@inline
def _runs_on(before: float, interval: float) -> bool:
    """Whether two intervals are steps of a scale, or skips of an arpeggio, in one direction."""
    return before * interval > 0 and max(abs(before), abs(interval)) <= 5 and (abs(before) > 2) == (abs(interval) > 2)


@inline
def _bits(fresh: float, expected: float, most: float) -> float:
    """A note's bits, from its chance in the catalog's view (`fresh`) and in the listener's (`expected`)."""
    listener = min(-_log2(expected), most)
    return min((min(-_log2(fresh), most) + listener) / 2, max(2.5 * (listener - SURE_BITS), 0))


@inline
def _log2(chance: float) -> float:
    """log2 to a thousandth, from the float's exponent and a table. It is quick, and the same on every machine."""
    stored = np.float32(chance).view(np.int32)
    return float((stored >> 23) - 127 + LOG2_MANTISSA[stored >> 13 & 1023])


@kernel
def information(start: Int64s, notes: Int8s, chances: Float32s, listener: Listener) -> Float32s:
    """The bits in each window: its length, with repeats and stock figures counting for little."""
    bits = np.zeros(len(start) - 1, np.float32)
    for window in range(len(bits)):
        each = surprisal(notes, start[window], start[window + 1], chances, listener)
        for note in range(each.shape[1]):
            bits[window] += each[OF_PITCH, note] + each[OF_RHYTHM, note]
    return bits


@kernel
def expect_repeats(heard: Float32s, fresh: Float32s, listener: Listener) -> Float32s:
    """The listener's chance of each note, in shape (3, notes): as one of `PITCHES`, of `TIMES` and of `INTERVALS`.

    This is the forward algorithm of a hidden Markov model. At each note the piece is either new, or repeats what it had
    some number of notes ago: the lag. `belief` holds each row's chance of each lag. The three rows are worked on in
    turn, so that the processor need not wait for one row's sum. See `hear` for the arguments.
    """
    count, row = fresh.shape[1], heard.shape[1]
    belief, chance, state = np.zeros(3 * row, np.float32), np.ones((3, count), np.float32), np.zeros((3, 3), np.float32)
    state[PITCHES, UNHEARD] = state[TIMES, UNHEARD] = state[INTERVALS, UNHEARD] = 1
    for note in range(1, count):
        for kind in range(3):
            going_on, starting, unheard = state[kind, GOING_ON], state[kind, STARTING], state[kind, UNHEARD]
            now, slip = heard[kind, count - 1 - note], (1 - listener.fidelity) * fresh[kind & 1, note]
            sums = load(belief, kind * row + count)
            for lag in range(kind * row, kind * row + note, 16):
                apart = abs(load(heard, lag + count - note) - now)
                fit = where(apart < 0.9, listener.fidelity + slip, where(apart < np.inf, slip, 0))
                updated = (load(belief, lag) * going_on + starting) * fit
                store(belief, lag, updated)
                sums = sums + updated
            repeating = total(sums)
            chance[kind, note] = repeating + unheard * fresh[kind & 1, note]
            state[kind, GOING_ON] = listener.goes_on / chance[kind, note]
            free = 1 - repeating * state[kind, GOING_ON]
            state[kind, STARTING] = free * listener.starts / (note + 1)
            state[kind, UNHEARD] = free * (1 - listener.starts)
    return chance
