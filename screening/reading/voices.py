"""Follows the melody through a part that accompanies itself, such as a piano's.

A voice is a chain of notes. It scores the sum of a gain for each note and one for each link between two, and a
note is taken if the chains that hold it are likely enough (a conditional random field). The search runs a few
times, and each round learns from the last what this piece's melody is like: its register, touch and repeats.

The weights come from ``python -m tests.benchmarks.melody_weights``.
"""

import numpy as np

from screening.arrays import Bools, Float64s, Int64s
from screening.kernels.jit import kernel
from screening.reading.pieces import Part
from screening.reading.top_line import CHORD_QUARTERS, LEGATO_QUARTERS

NEAR_NOTES = 24
"""How many neighbours on either side a note is compared with. A voice that skips more notes counts as entering anew."""
BLOCK_NOTES = 8000
"""A longer part is taken in blocks, to bound the memory."""
ROUNDS = 5
LIKELY = 0.4
"""The chance from which a note is taken for melody. It is under a half, as a missing note harms a search more than a
stray one."""

WEIGHTS = {
    "any note": 0.96,
    "height": 0.68,
    "in the bass": -1.41,
    "alone": -0.31,
    "top of its chord": 1.25,
    "doubled below": 0.52,
    "under a held note": -0.91,
    "as long as its chord": -1.79,
    "as loud as its chord": -1.24,
    "softer than its chord": -0.66,
    "force": 1.01,
    "length": 1.01,
    "staccato": 2.12,
    "above its register": -2.27,
    "away from it nearby": -1.17,
    "off its grid": -4.4,
    "its velocity": 2.25,
    "its length": 1.37,
    "its pitch on this beat": 2.07,
    "repeat": 0.58,
    "step": 1.29,
    "leap": -2.77,
    "touching": -2.63,
    "overlap": -5.16,
    "gap": -3.64,
    "wait": -1.54,
    "hurried": -6.51,
    "same velocity": 1.54,
    "new entry": -6.8,
}

Features = dict[str, Bools | Float64s]


def melody_notes(part: Part, weights: dict[str, float] = WEIGHTS) -> Bools:
    """Whether each note belongs to the melody."""
    blocks = np.array_split(np.arange(len(part)), len(part) // BLOCK_NOTES + 1)
    return np.concatenate([melody_chances(part.take(rows), weights) for rows in blocks]) > LIKELY


def melody_chances(part: Part, weights: dict[str, float]) -> Float64s:
    gain = weigh(note_features(part), weights)
    links = np.where(can_link(part), weigh(link_features(part), weights), -np.inf)
    chances = chain_chances(gain, links, weights["new entry"])[0]
    for _ in range(ROUNDS - 1):
        chances = chain_chances(gain + weigh(learned_features(part, chances), weights), links, weights["new entry"])[0]
    return chances


def weigh(features: Features, weights: dict[str, float]) -> Float64s:
    return np.asarray(sum(weights[name] * values for name, values in features.items()))


def _neighbours(part: Part, steps: Int64s) -> tuple[Int64s, Bools]:
    """The indexes that lie `steps` away from each note, and whether each is within the part.

    Both are (notes, steps).
    """
    rows = np.arange(len(part))[:, None] + steps
    return rows.clip(0, len(part) - 1), (rows >= 0) & (rows < len(part))


def _earlier(part: Part) -> tuple[Int64s, Bools]:
    return _neighbours(part, -np.arange(1, NEAR_NOTES + 1))


def note_features(part: Part) -> Features:
    other, exists = _neighbours(part, np.delete(np.arange(-NEAR_NOTES, NEAR_NOTES + 1), NEAR_NOTES))
    force = (part.velocity - part.velocity.mean()) / (part.velocity.std() + 0.05)
    length = np.log(np.minimum(part.duration, 4) + 0.03)
    wait, interval, louder = (values[other] - values[:, None] for values in (part.onset, part.pitch, force))
    chord = exists & (np.abs(wait) <= CHORD_QUARTERS)
    held = ~chord & exists & (wait < 0) & (part.duration[other] + wait > LEGATO_QUARTERS)
    return {
        "any note": np.ones(len(part)),
        "height": (part.pitch - part.pitch.mean()) / 12,
        "in the bass": (60 - part.pitch).clip(0) / 12,
        "alone": ~chord.any(1),
        "top of its chord": ~(chord & (interval > 0)).any(1),
        "doubled below": (chord & (interval == -12)).any(1),
        "under a held note": (held & (interval > 0)).any(1),
        "as long as its chord": (chord & (np.abs(length[other] - length[:, None]) < 0.15) & (interval % 12 > 0)).any(1),
        "as loud as its chord": (chord & (np.abs(louder) < 0.3)).any(1) & (np.ptp(part.velocity) > 0),
        "softer than its chord": (louder * chord).max(1).clip(0),
        "force": force,
        "length": length,
        "staccato": (-1.8 - length).clip(0),
    }


def can_link(part: Part) -> Bools:
    """Whether each note can follow each earlier one in a voice.

    The shape is (notes, `NEAR_NOTES`), with the nearest earlier note first.
    """
    other, exists = _earlier(part)
    return np.asarray(exists & (part.onset[:, None] - part.onset[other] > CHORD_QUARTERS))


def link_features(part: Part) -> Features:
    other = _earlier(part)[0]
    wait = (part.onset[:, None] - part.onset[other]).clip(CHORD_QUARTERS)
    size, overlap = np.abs(part.pitch[:, None] - part.pitch[other]), part.duration[other] - wait
    return {
        "repeat": size == 0,
        "step": (size > 0) & (size <= 2),
        "leap": size.clip(0, 18) / 12,
        "touching": overlap > 0.01,
        "overlap": (4 * overlap - 0.2).clip(0, 1),
        "gap": (-overlap).clip(0, 1),
        "wait": np.log(wait.clip(0, 8)),
        "hurried": wait < 0.15,
        "same velocity": (part.velocity[:, None] == part.velocity[other]) & (np.ptp(part.velocity) > 0),
    }


def learned_features(part: Part, chances: Float64s) -> Features:
    """How each note compares with the melody as it is known so far."""
    chances = chances + 1e-6
    first, stop = np.searchsorted(part.onset, part.onset - 8), np.searchsorted(part.onset, part.onset + 8, "right")
    mass, moment = (np.append(0, np.cumsum(values)) for values in (chances, chances * part.pitch))
    phase = np.exp(2j * np.pi * 12 * part.onset)  # On a grid that holds both sixteenths and triplets.
    grid = chances @ phase / mass[-1]
    return {
        "above its register": (part.pitch - moment[-1] / mass[-1]).clip(0) / 12,
        "away from it nearby": np.abs(part.pitch - (moment[stop] - moment[first]) / (mass[stop] - mass[first])) / 12,
        "off its grid": abs(grid) ** 2 * np.abs(np.angle(phase * grid.conjugate())).clip(0, 1),
        "its velocity": _log_lift(part.velocity, chances),
        "its length": _log_lift(np.round(4 * np.log2(part.duration + 0.02)), chances),
        "its pitch on this beat": _log_lift(16 * part.pitch + np.round(4 * part.onset) % 16, chances),
    }


def _log_lift(values: Float64s, chances: Float64s, prior_notes: float = 2.0) -> Float64s:
    """For each note, the log of how much likelier than usual the other notes with its value are to be melody."""
    kind, usual = np.unique(values, return_inverse=True)[1], chances.mean()
    others = np.bincount(kind, chances)[kind] - chances + prior_notes * usual
    return np.asarray(np.log(others / (np.bincount(kind)[kind] - 1 + prior_notes) / usual))


@kernel
def chain_chances(gain: Float64s, links: Float64s, entry: float) -> tuple[Float64s, Float64s]:
    """The chance of each note and each link, where a chain's chance is proportional to exp(its score).

    ``links[k, j]`` is the gain of going from note ``k - 1 - j`` to note ``k``. The first note of a chain, and one
    that follows a note further back than `links` reaches, gains `entry`.
    """
    count, reach = links.shape
    total, distant = np.empty(count), np.zeros(count)  # Log sums over chains that end at a note, or out of its reach.
    share = np.zeros((count, reach))  # The share of a note's total that comes through each link.
    for k in range(count):
        if k > reach:
            distant[k] = np.logaddexp(distant[k - 1], total[k - 1 - reach])
        most = distant[k] + entry
        for j in range(min(k, reach)):
            most = max(most, total[k - 1 - j] + links[k, j])
        mass = np.exp(distant[k] + entry - most)
        for j in range(min(k, reach)):
            share[k, j] = np.exp(total[k - 1 - j] + links[k, j] - most)
            mass += share[k, j]
        share[k] /= mass
        total[k] = gain[k] + most + np.log(mass)
    chances = np.exp(total - total.max())
    chances /= chances.sum()
    entering = 0.0
    for k in range(count - 1, -1, -1):
        entering += chances[k] * (1 - share[k].sum())
        for j in range(min(k, reach)):
            share[k, j] *= chances[k]
            chances[k - 1 - j] += share[k, j]
        if k > reach:
            leaving = entering * np.exp(total[k - 1 - reach] - distant[k])
            chances[k - 1 - reach] += leaving
            entering -= leaving
    return chances.clip(0, 1), share
