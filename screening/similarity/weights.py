"""What the alignments' steps earn."""

from typing import NamedTuple


class Weights(NamedTuple):
    """All but the first are the loose alignment's, fitted by `python -m tests.benchmarks.loose_weights`.

    Its loss is flat near them, so a refit gives other weights that rank about as well.
    A name that ends in `bits` or `long` is earned for each of the two notes' bits, or doublings of their length.
    """

    strict_bonus: float = 0.05
    """For each interval that agrees, so that the strict alignment does not end inside a repeat."""
    in_key: float = 0.25
    in_key_bits: float = 1.14
    in_key_long: float = 0.63
    off_key: float = -2.06
    off_key_bits: float = 1.03
    off_key_long: float = -0.6
    on_time: float = 0.63
    on_time_bits: float = 0.73
    near_time: float = -0.55
    near_time_bits: float = 0.55
    off_time: float = -1.43
    off_time_bits: float = 0.21
    same_interval_bits: float = 0.4
    other_interval: float = -0.25
    """For each semitone between the two intervals, up to eight."""
    same_rhythm_bits: float = 0.49
    skip: float = -2.37
    skip_both: float = -2.88
    opening: float = 5.02
    """For starting where both works start, which leaves chance fewer places to try."""


FITTED = Weights()
