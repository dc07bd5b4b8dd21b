"""Notes that a MIDI file writes with the pitch wheel.

A wheel that jumps from one semitone to another spells notes, as keys do. One that glides or shakes is expression, and
changes no note, even where it happens to jump.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.reading import midi_events as ev
from screening.reading.limits import MAX_NOTES, check_limit

Clock = Callable[[Int64s | Float64s], Float64s]
"""Turns ticks into quarter notes."""

IN_TUNE_SEMITONES = 0.2
"""How far from a whole semitone the wheel may stand, and still name it."""
JUMP_SHARE = 0.9
"""A wheel spells notes if this share of its moves are jumps. Small moves about its resting place do not count."""
SHORTEST_QUARTERS = 0.16
"""A pitch that is held for less than a triplet sixteenth is an ornament, or the wheel moving a little early or late."""
CHANNEL_BITS = 32
SHARED = -1 << CHANNEL_BITS
"""Stands for the tracks that bend a channel on which they have no notes."""


class Steps(NamedTuple):
    """The changes of the whole semitones by which one wheel moves notes. The first is 0, before the first tick."""

    tick: Int64s
    shift: Int64s


def follow_wheels(notes: Int64s, moves: Int64s, semitones: Float64s, quarters: Clock) -> Int64s:
    """The table of notes at their bent pitches, with a new note wherever the wheel jumps within one.

    Programs often export every track on one channel, so a track that has notes there bends only its own.
    """
    if not (len(notes) and (np.abs(semitones) > 0.5).any()):
        return notes
    lane = notes[:, ev.TRACK] << CHANNEL_BITS | notes[:, ev.CHANNEL]
    wheel = moves[:, ev.TRACK] << CHANNEL_BITS | moves[:, ev.CHANNEL]
    playing = np.isin(wheel, lane[np.flatnonzero(np.diff(lane, prepend=-1))])
    wheel = np.where(playing, wheel, SHARED | moves[:, ev.CHANNEL])
    if not (wheels := dict(_spelling(wheel, moves[:, ev.ON], semitones))):
        return notes
    added: list[list[int]] = []
    order = np.argsort(lane, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(lane[order])) + 1):
        if steps := wheels.get(lane[rows[0]]) or wheels.get(SHARED | notes[rows[0], ev.CHANNEL]):
            _bend(notes, rows[notes[rows, ev.DRUM] == 0], steps, quarters, added)
    if not added:
        return notes
    notes = np.concatenate((notes, added))
    return notes[np.lexsort((notes[:, ev.ON], notes[:, ev.TRACK]))]


def _spelling(wheel: Int64s, tick: Int64s, semitones: Float64s) -> Iterator[tuple[int, Steps]]:
    """The wheels that spell notes, from the moves of all."""
    order = np.lexsort((tick, wheel))
    wheel, tick, semitones = wheel[order], tick[order], semitones[order]
    first = np.append(True, np.diff(wheel) != 0)
    whole = np.round(semitones).astype(np.int64)
    in_tune = np.abs(semitones - whole) <= IN_TUNE_SEMITONES
    before = np.where(first, 0, np.roll(semitones, 1))
    moved = whole != np.round(before)
    counted = moved | ((whole != 0) & (semitones != before))
    jumped = moved & in_tune & (first | np.roll(in_tune, 1))
    starts = np.flatnonzero(first)
    jumps, changes = (np.add.reduceat(marked, starts, dtype=np.int64) for marked in (jumped, counted))
    for k in np.flatnonzero((jumps > 0) & (jumps >= JUMP_SHARE * changes)).tolist():
        rows = starts[k] + np.flatnonzero(moved[starts[k] : starts[k + 1] if k + 1 < len(starts) else None])
        yield int(wheel[starts[k]]), Steps(np.append(-1, tick[rows]), np.append(0, whole[rows] * jumped[rows]))


def _bend(notes: Int64s, rows: Int64s, steps: Steps, quarters: Clock, added: list[list[int]]) -> None:
    """Bend these notes of one track and channel in place, and add the further notes that they are split into."""
    on = notes[rows, ev.ON]
    first = np.searchsorted(steps.tick, on, side="right")
    stop = np.maximum(np.searchsorted(steps.tick, notes[rows, ev.OFF]), first)
    check_limit(len(notes) + len(added) + (stop - first).sum(), MAX_NOTES, "notes, with those that bends make")
    steady = first == stop
    notes[rows[steady], ev.PITCH] = (notes[rows[steady], ev.PITCH] + steps.shift[first[steady] - 1]).clip(0, 127)
    struck = quarters(on)
    for row, a, b in zip(rows[~steady].tolist(), first[~steady].tolist(), stop[~steady].tolist(), strict=True):
        note = notes[row].tolist()
        edges = np.array([note[ev.ON], *steps.tick[a:b], note[ev.OFF]])
        starts, shifts = _pieces(edges, steps.shift[a - 1 : b], quarters(edges), struck)
        pieces = [
            [*note[: ev.ON], start, end, min(max(note[ev.PITCH] + shift, 0), 127), *note[ev.PITCH + 1 :]]
            for start, end, shift in zip(starts, [*starts[1:], note[ev.OFF]], shifts, strict=True)
        ]
        notes[row] = pieces[0]
        added += pieces[1:]


def _pieces(edges: Int64s, shift: Int64s, times: Float64s, struck: Float64s) -> tuple[list[int], list[int]]:
    """The first tick and the shift of each note that one key sounds. `times` are the `edges` in quarter notes.

    A jump that comes with another key is meant for that key, though this one may still ring.
    """
    held = np.diff(times)
    near = np.searchsorted(struck, times[:-1] + np.array([[-SHORTEST_QUARTERS], [SHORTEST_QUARTERS]]) / 2)
    long = np.flatnonzero(held >= min(SHORTEST_QUARTERS, held.max())).tolist()
    starts, shifts = [int(edges[0])], [int(shift[long[0]])]
    for k in long[1:]:
        if held[k] >= SHORTEST_QUARTERS and shift[k] != shifts[-1] and near[0, k] == near[1, k]:
            starts.append(int(edges[k]))
            shifts.append(int(shift[k]))
    return starts, shifts
