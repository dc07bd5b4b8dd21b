"""Every number that was fitted to music. They are in model.json, which `python -m tests.fitting` writes.

docs/method.md has the formulas that they stand in.
"""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from screening.arrays import Float64s

SHIPPED = Path(__file__).with_name("model.json")


class Listener(NamedTuple):
    """The chances with which a piece repeats itself."""

    fidelity: float
    """That a repeat keeps a note."""
    goes_on: float
    """That it goes on to the next note."""
    starts: float
    """That one starts."""


class Edits(NamedTuple):
    """What a step of the strict alignment earns, in bits."""

    kept: float
    """An interval that agrees earns this besides nine tenths of its bits."""
    other_interval: float
    one_for_two: float
    """A note that is split in two, or merged from two, and leads to the same pitch."""
    changed: float
    changed_bits: float
    """A changed note, after which the tune goes on, earns `changed` plus this share of its two intervals' bits."""
    segment_floor: float
    """The bits that two segments must share before their edge in the matching weighs anything."""


class Weights(NamedTuple):
    """What a step of the loose alignment earns.

    A weight whose name ends in `bits` is earned for each bit of the two notes, and one that ends in `long` for each
    doubling of their length.
    """

    in_key: float
    in_key_bits: float
    in_key_long: float
    off_key: float
    off_key_bits: float
    off_key_long: float
    on_time: float
    on_time_bits: float
    near_time: float
    near_time_bits: float
    off_time: float
    off_time_bits: float
    same_interval_bits: float
    other_interval: float
    """For each semitone between the two intervals, up to eight."""
    same_rhythm_bits: float
    skip: float
    skip_both: float
    opening: float
    """For starting where both works start, which leaves chance fewer places to try."""


class ScanWeights(NamedTuple):
    """The cheap alignment's stand-ins for some of the `Weights`. Their sums are rounded to whole numbers."""

    in_key: float
    in_key_bits: float
    in_key_long: float
    off_key: float
    off_key_bits: float
    off_key_long: float
    on_time: float
    on_time_bits: float
    near_time: float
    near_time_bits: float


class Performance(NamedTuple):
    """What a step of the performed alignment earns, in bits.

    A weight whose name ends in `bits` is the share of a note's bits that is earned besides.
    """

    same_interval: float
    in_other_mode: float
    interval_bits: float
    """For either of those."""
    other_interval: float
    repeats_bits: float
    """Where the note before is repeated as often on both sides: the share of the repeated notes' bits."""
    other_repeats: float
    one_for_two: float
    """An ornament on one side, after which the two are on the same pitch."""
    changed: float
    skip_bits: float
    """For either of those."""
    same_time: float
    in_other_timing: float
    same_time_bits: float
    near_time: float
    near_time_bits: float
    other_time: float


class Singing(NamedTuple):
    """What a step of the sung alignment earns, in bits.

    A weight whose name ends in `bits` is earned for each bit of the sung note, and one that ends in `long` for each
    doubling of a note's length. One that ends in `near` is for a note within about a semitone of its neighbour.
    """

    pitch: float
    pitch_bits: float
    pitch_slope: float
    """What is lost for the square of the semitones that a note is off."""
    pitch_slope_long: float
    """In doublings of that slope."""
    pitch_floor: float
    time: float
    time_bits: float
    time_slope: float
    """What is lost for the square of the doublings that a time is off."""
    time_slope_long: float
    time_floor: float
    repeats: float
    """For each repeated note, up to two, where both sides have as many."""
    other_repeats: float
    """Where the recording has more. It loses half of them, so having fewer costs nothing."""
    added: float
    added_long: float
    added_near: float
    """These are for a sung note that the work lacks."""
    lost: float
    lost_long: float
    lost_near: float
    """These are for a note of the work that was not heard."""
    key_follows: float
    tempo_follows: float
    """The share of what a note is off by which the key and the tempo move."""
    doubt: float
    """The share of its pitch's gains and losses that a wholly doubtful note forgoes."""
    opening: float
    """For starting where both start, as people who hum a tune mostly do."""
    reach: float
    """The most notes that a step advances on either side: 2 or 3. It was chosen and not fitted."""


class Terms(NamedTuple):
    """How a pair's four measures and two sizes make its strict and its loose likeness."""

    matching: float
    """The share of the matching that the strict likeness gets."""
    strict_size: float
    """What it loses when the bits of either window double."""
    loose_size: float
    """The doublings by which the loose measure shrinks when the bits of either window double."""
    strict_in_loose: float
    """The share of the strict alignment that the loose likeness gets."""
    high_backwards: float
    """Few unrelated pairs score more than this backwards."""


class Curve(NamedTuple):
    """From a likeness to bits: straight lines through points, carried on at both ends."""

    likeness: tuple[float, ...]
    bits: tuple[float, ...]
    slopes: tuple[float, float]
    """Below the first point, and above the last."""

    def __call__(self, likeness: Float64s) -> Float64s:
        below, above = np.minimum(likeness - self.likeness[0], 0), np.maximum(likeness - self.likeness[-1], 0)
        within = np.interp(likeness, self.likeness, self.bits)
        return np.asarray(within + self.slopes[0] * below + self.slopes[1] * above)


class Ceiling(NamedTuple):
    """The most that a pair may score, from its cheap alignment."""

    pieces: float
    slack: float
    """These two raise the cheap strict score to a bound on the strict likeness."""
    loose: float
    loose_size: float
    strict: float
    query_size: float
    work_size: float
    unequal_sizes: float
    offset: float
    """These give a bound on the bits of the loose likeness."""


class Caution(NamedTuple):
    """How far a query's cohort is believed when it calibrates one likeness."""

    shift: float
    """The bits that are taken off where there is no cohort. Two works are then taken to be of one style."""
    slope_doubt: float
    """The cohort's slope is averaged with a slope of 1, which counts as much as this many of its songs."""
    tail: float
    """The factor on the slope beyond the cohort."""
    small_tail: float
    """What that factor gains for each halving of a small catalog."""
    plain_tail: float
    """What it gains for the plainest query."""
    weak: float
    """The bits that are taken off where the likeness is no more than chance gives. There, a loose likeness is more
    often a real relative than a strict one is. It was chosen and not fitted."""


@dataclass(frozen=True)
class Model:
    """One set of fitted numbers."""

    version: int
    listener: Listener
    edits: Edits
    weights: Weights
    scan: ScanWeights
    terms: Terms
    strict_curve: Curve
    loose_curve: Curve
    ceiling: Ceiling
    strict_caution: Caution
    loose_caution: Caution
    performance: Performance
    performed_curve: Curve
    singing: Singing
    sung_curve: Curve
    rough_sung_curve: Curve
    produced: Singing
    produced_curve: Curve
    rough_produced_curve: Curve
    sung_caution: Caution

    @cached_property
    def name(self) -> str:
        """The version and a hash of the numbers, as manifests and hits record it."""
        return f"v{self.version}-{hashlib.sha256(self.encode().encode()).hexdigest()[:8]}"

    def sung(self, *, produced: bool) -> tuple[Singing, Curve, Curve]:
        """The sung alignment's weights, its curve, and that of its cheap stand-in."""
        if produced:
            return self.produced, self.produced_curve, self.rough_produced_curve
        return self.singing, self.sung_curve, self.rough_sung_curve

    def encode(self) -> str:
        groups = {field.name: getattr(self, field.name)._asdict() for field in fields(self)[1:]}
        return json.dumps({"version": self.version} | groups, indent=2) + "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = json.loads(path.read_bytes())
        return cls(stored["version"], *(_group(field.type, stored[field.name]) for field in fields(cls)[1:]))


def _group(kind: Any, values: dict[str, Any]) -> Any:
    return kind(**{name: tuple(map(float, v)) if isinstance(v, list) else float(v) for name, v in values.items()})


@cache
def shipped() -> Model:
    """The model that this release uses."""
    return Model.read(SHIPPED)
