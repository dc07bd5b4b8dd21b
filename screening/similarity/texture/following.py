"""Follows a stream of one piece through all the notes of another, outwards from a fingerprint that both have."""

from typing import NamedTuple

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.kernels.jit import kernel
from screening.similarity.texture.streams import Streams

MISS, HIGH_MISS = 2.0, 0.75
"""What a note with no partner costs, where one with a partner earns 1. It costs less if it lies above the notes that
were last matched, as a new melody over an old accompaniment does."""
SINKING = 0.5
"""The semitones by which that upper edge sinks with each matched note below it."""
GIVE_UP = 16.0
"""Following stops when the total has fallen this far below its best."""
DRIFT = 0.12
"""The share of a wait by which a note may come early or late, besides the streams' spread."""
PULL, INERTIA = 0.5, 16.0
"""A partner that comes early or late moves the expected time by `PULL` of that. It moves the tempo as if the change had
built up over its wait and `INERTIA` spreads more."""


class Trace(NamedTuple):
    """A stretch of a stream that another piece has too."""

    places: Int64s
    """The stream's places that have partners, rising."""
    partners: Int64s
    """The other piece's notes."""
    total: float
    """The number of those, less the cost of the misses between them."""


def follow(ours: Streams, theirs: Streams, place: int, partner: int, ratio: float, slack: float) -> Trace:
    """The best stretch around a place whose partner is known.

    `ratio` is their time over ours there, and `slack` how far from its expected time a partner may lie, in their time.
    """
    stream = ours.start.searchsorted(place, "right")
    first, stop = ours.start[stream - 1 : stream + 1].tolist()
    partners = np.full(stop - first, -1)
    notes = ours.note[first:stop], ours.pitch, ours.onset, theirs.pitch, theirs.onset
    partners[place - first] = partner
    (low, before), (high, after) = (_follow(*notes, partners, place - first, step, ratio, slack) for step in (-1, 1))
    found = low + (partners[low : high + 1] >= 0).nonzero()[0]
    return Trace(first + found, partners[found], before + 1 + after)


@kernel
def _follow(
    note: Int64s,
    pitch: Int64s,
    onset: Float64s,
    their_pitch: Int64s,
    their_onset: Float64s,
    partners: Int64s,
    seed: int,
    step: int,
    ratio: float,
    slack: float,
) -> tuple[int, float]:
    """Fill in `partners` in one direction. Returns the place where the total is best, and that total."""
    near, edge = partners[seed], float(pitch[note[seed]])
    shift, here, there = their_pitch[near] - pitch[note[seed]], onset[note[seed]], their_onset[near]
    used = np.full(256, -1)
    used[their_pitch[near]] = near
    total, best, end = 0.0, 0.0, seed
    for at in range(seed + step, len(note) if step > 0 else -1, step):
        own, wait = pitch[note[at]], (onset[note[at]] - here) * ratio
        due, reach = there + wait, slack + min(DRIFT * abs(wait), 2 * slack)
        while near > 0 and their_onset[near - 1] >= due - reach:
            near -= 1
        while near < len(their_onset) and their_onset[near] < due - reach:
            near += 1
        found, late = -1, np.inf
        for other in range(near, len(their_onset)):
            if their_onset[other] > due + reach:
                break
            if (
                their_pitch[other] == own + shift
                and used[own + shift] != other
                and abs(their_onset[other] - due) < abs(late)
            ):
                found, late = other, their_onset[other] - due
        if found < 0:
            total -= HIGH_MISS if own > edge else MISS
            if total < best - GIVE_UP:
                break
            continue
        partners[at] = used[own + shift] = found
        here, there, edge = onset[note[at]], due + PULL * late, max(float(own), edge - SINKING)
        ratio *= 1 + step * PULL * late / (abs(wait) + INERTIA * slack)
        total += 1
        if total > best:
            best, end = total, at
    return end, best
