"""What the alignments' steps earn."""

from typing import NamedTuple


class Weights(NamedTuple):
    """All but the first are the loose alignment's, fitted by `python -m tests.benchmarks.loose_weights`.

    A name that ends in `bits` or `long` is earned for each of the two notes' bits, or doublings of their length.
    """

    strict_bonus: float = 0.05
    """For each interval that agrees, so that the strict alignment does not end inside a repeat."""
    in_key: float = 0.5
    in_key_bits: float = 1.45
    in_key_long: float = 0.5
    off_key: float = -2.1
    off_key_bits: float = 0.55
    off_key_long: float = -0.5
    on_time: float = 0.85
    on_time_bits: float = 0.85
    near_time: float = -0.45
    near_time_bits: float = 0.65
    off_time: float = -1.3
    off_time_bits: float = 0.25
    same_interval_bits: float = 0.35
    other_interval: float = -0.35
    """For each semitone between the two intervals, up to eight."""
    same_rhythm_bits: float = 0.75
    skip: float = -2.05
    skip_both: float = -2.9
    opening: float = 5.0
    """For starting where both works start, which leaves chance fewer places to try."""


FITTED = Weights()
