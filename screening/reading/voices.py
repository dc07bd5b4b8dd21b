"""Follows the melody through a part that accompanies itself, such as a piano's.

A voice is a chain of notes. It scores the sum of a gain for each note and one for each link between two, and a
note is taken if the chains that hold it are likely enough (a conditional random field). A note's gain comes from its
features through a small neural network. The search runs a few times, and each round learns from the last what this
piece's melody is like: its register, touch and repeats.

``python -m tests.benchmarks.melody_weights`` writes the weights.
"""

import json
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from screening.arrays import Bools, Float32s, Float64s
from screening.kernels.jit import kernel
from screening.reading.pace import scaled, usual_scale
from screening.reading.pieces import Part
from screening.reading.voice_features import Features, Texture

WEIGHTS_FILE = "voice_weights.json"
BLOCK_NOTES = 8000
"""A longer part is taken in blocks, to bound the memory."""
ROUNDS = 3
LIKELY = 0.4
"""The chance from which a note is taken for melody. It is under a half, as a missing note harms a search more than a
stray one."""
LOW_SHARE, OWN_REGISTER_SHARE = 0.1, 0.88
"""The melody's register starts above the lowest `LOW_SHARE` of its notes. If it has `OWN_REGISTER_SHARE` of the notes
there, the accompaniment stays below, and the others are melody too."""


class Weights(NamedTuple):
    """The network. Its first unit is linear, and the others are rectified."""

    notes: Float32s
    """Shape (features, units), for the features of `Texture.notes` in their order."""
    learned: Float32s
    """The same for `Texture.learned`."""
    units: Float32s
    """What each unit adds to a note's gain."""
    links: Float32s
    """The gain of each feature of `Texture.links`."""
    entry: Float32s
    """One number: the gain of a voice's entering anew."""


@cache
def shipped() -> Weights:
    stored = json.loads(resources.files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
    return Weights(**{name: np.array(values, np.float32) for name, values in stored.items()})


def melody_notes(part: Part) -> Bools:
    """Whether each note belongs to the melody."""
    part, melody = scaled(part, usual_scale([part], always=True)), np.zeros(len(part), np.bool_)
    for rows in np.array_split(np.lexsort((part.pitch, part.onset)), len(part) // BLOCK_NOTES + 1):
        melody[rows] = _chances(Texture(part.take(rows)), shipped()) > LIKELY
    if not melody.any():
        return melody
    register = part.pitch >= np.quantile(part.pitch[melody], LOW_SHARE)
    return melody | register if melody[register].mean() >= OWN_REGISTER_SHARE else melody


def _chances(texture: Texture, weights: Weights) -> Float64s:
    links, entry = link_gains(stacked(texture.links()), texture.can_link(), weights), weights.entry.item()
    fixed = weights.notes.T @ stacked(texture.notes())
    chances = chain_chances(note_gains(fixed, weights), links, entry)[0]
    for _ in range(ROUNDS - 1):
        inputs = fixed + weights.learned.T @ stacked(texture.learned(chances))
        chances = chain_chances(note_gains(inputs, weights), links, entry)[0]
    return chances


def stacked(features: Features) -> Float32s:
    """The features as one array, with a row for each."""
    return np.array(list(features.values()), np.float32)


def active(inputs: Float32s) -> Bools:
    """Which units pass their input on. `inputs` has the shape (units, notes)."""
    return np.asarray((inputs > 0) | (np.arange(len(inputs)) == 0)[:, None])


def note_gains(inputs: Float32s, weights: Weights) -> Float64s:
    return np.asarray(weights.units @ (inputs * active(inputs)), np.float64)


def link_gains(links: Float32s, possible: Bools, weights: Weights) -> Float64s:
    """The links as `chain_chances` takes them."""
    return np.ascontiguousarray(np.where(possible, np.tensordot(weights.links, links, 1), -np.inf).T, np.float64)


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
