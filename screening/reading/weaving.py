"""Finds parts that take turns, note by note or phrase by phrase, and joins them into one line."""

from collections.abc import Sequence

import numpy as np

from screening.arrays import Bools, Float64s, Int32s, Int64s
from screening.kernels.jit import kernel
from screening.reading.pieces import Part, together
from screening.reading.stretches import around
from screening.reading.top_line import CHORD_QUARTERS, LEGATO_QUARTERS

TURN_QUARTERS = 4.0
"""A part takes its turn if it starts a note within this time of the end of another part's."""
CLASH_SHARE = 0.1
"""Parts share a tune throughout if they overlap at most this often for each note of the shorter one."""
CLOSE_SEMITONES, CLOSE_TURNS = 5, 16
"""Other parts interlock for a while if they take so many turns at so small an interval, with no chord or long rest."""
CONTEXT_NOTES = 24
"""How many notes are taken on either side of a change of part. A longer turn can be found in its own part."""
MOST_LINES = 128
"""More lines are taken in blocks of so many, since the work grows with the square of their number."""
TURNS, CLASHES, STREAK = range(3)


def woven_lines(lines: Sequence[Part]) -> list[Part]:
    """A line for each group of these lines that share a tune throughout, and for each line and its closest partner."""
    if len(lines) > MOST_LINES:
        return [line for k in range(0, len(lines), MOST_LINES) for line in woven_lines(lines[k : k + MOST_LINES])]
    if len(lines) < 2:
        return []
    whole, lengths = together(lines), np.array([len(line) for line in lines])
    turns, clashes, streaks = meetings(_owners(lines), whole.pitch, whole.onset, whole.duration, len(lines))
    groups = _groups(turns, clashes + clashes.T <= CLASH_SHARE * np.minimum.outer(lengths, lengths))
    pairs = [[one, int(row.argmax())] for one, row in enumerate(streaks) if row.max() >= CLOSE_TURNS]
    groups += [pair for pair in pairs if pair not in groups]
    return [_woven([lines[member] for member in members]) for members in groups]


def _groups(turns: Int32s, apart: Bools) -> list[list[int]]:
    """Lines that all keep `apart` from each other. Those that take the most turns are joined first."""
    group, pairs = np.arange(len(turns)), np.argwhere(apart & (turns > 0))
    for one, other in pairs[np.argsort(-turns[tuple(pairs.T)], kind="stable")]:
        if group[one] != group[other] and apart[np.ix_(group == group[one], group == group[other])].all():
            group[group == group[other]] = group[one]
    return [np.flatnonzero(group == number).tolist() for number in np.flatnonzero(np.bincount(group) > 1)]


@kernel
def meetings(owner: Int64s, pitch: Int64s, onset: Float64s, duration: Float64s, lines: int) -> Int32s:
    """How each two lines meet, from all their notes in order. The shape is (3, lines, lines), the lower line first.

    Where the two are merged, each change of line is a turn, a clash if the notes overlap, or neither. The tables hold
    the turns, the clashes, and the longest streak of changes at a close interval.
    """
    counts, last = np.zeros((3, lines, lines), np.int32), np.full(lines, -1)
    streak = np.zeros((lines, lines), np.int32)
    for note in range(len(owner)):
        own = owner[note]
        for other in range(lines):
            before, i, j = last[other], min(own, other), max(own, other)
            if before > last[own]:
                wait, close = onset[note] - onset[before], abs(pitch[note] - pitch[before]) <= CLOSE_SEMITONES
                chord, rest = wait <= CHORD_QUARTERS, wait - duration[before]
                streak[i, j] = 0 if chord or rest > TURN_QUARTERS else max(streak[i, j] + (1 if close else -1), 0)
                counts[STREAK, i, j] = max(counts[STREAK, i, j], streak[i, j])
                if chord or rest < -LEGATO_QUARTERS:
                    counts[CLASHES, i, j] += 1
                elif rest <= TURN_QUARTERS:
                    counts[TURNS, i, j] += 1
        last[own] = note
    return counts


def _owners(lines: Sequence[Part]) -> Int64s:
    """Which line each note of `together(lines)` comes from."""
    order = np.argsort(np.concatenate([line.onset for line in lines]), kind="stable")
    return np.asarray(np.repeat(np.arange(len(lines)), [len(line) for line in lines])[order])


def _woven(lines: Sequence[Part]) -> Part:
    """The notes of some lines around each change from one to another, but for those that are struck together."""
    whole, owner = together(lines), _owners(lines)
    chord = np.diff(whole.onset) <= CHORD_QUARTERS
    alone: Bools = ~(np.append(chord, False) | np.append(False, chord))
    change = np.append(np.diff(owner) != 0, False) & alone & np.roll(alone, -1)
    change[:-1] &= np.diff(whole.onset) - whole.duration[:-1] <= TURN_QUARTERS
    return whole.take(alone & around(change, CONTEXT_NOTES))
