"""How sure a rate is that was counted on a sample, and whether two rates differ. docs/audit.md has the formulas."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Float32s, Floats, Integers

Z_95 = 1.959964
DRAWS = 100_000
"""The seeded draws behind a difference. A p-value of 0.05 is then right to about 0.001."""
_NEXT_TO_NONE = 1e-9
"""Stands for a count of 0, which a beta distribution does not take."""


def wilson(flagged: float, judged: float) -> tuple[float, float]:
    """Wilson's 95% interval for a rate. Unlike the normal one, it holds for small counts and for none."""
    if not judged:
        return 0.0, 1.0
    centre, width = flagged + Z_95**2 / 2, Z_95 * math.sqrt(flagged * (judged - flagged) / judged + Z_95**2 / 4)
    low, high = ((centre + sign * width) / (judged + Z_95**2) for sign in (-1, 1))
    return (low if flagged else 0.0), min(high, 1.0)


@dataclass(frozen=True)
class Estimate:
    """The mean of some pieces' values from 0 to 1. Where each is 0 or 1, that is a rate."""

    value: float
    pieces: int
    groups: int
    """How many independent groups they form, such as the samples from one prompt."""
    effective: float
    """How many independent pieces, each 0 or 1, would give a rate that is as sure."""

    @classmethod
    def of(cls, values: Floats, group: Integers) -> Self:
        """From one or more values, and a number for each that those of one group share.

        The effective size is the variance of one 0-or-1 value, over the variance of the mean as the groups' totals
        show it. A few copies show little of how copies cluster, so the ratio is taken as if there were two more groups,
        one all copies and one with none.
        """
        member, values = np.unique(group, return_inverse=True)[1], values.astype(np.float64)
        sizes, pieces, mean = np.bincount(member), len(values), float(values.mean())
        # Grouping never counts as making a mean surer.
        spread = max(np.sum(np.bincount(member, values - mean) ** 2), np.sum((values - mean) ** 2))
        size = np.sum(sizes**2) / pieces
        doubt = size * (mean**2 + (1 - mean) ** 2)
        effective = pieces * (pieces * mean * (1 - mean) + doubt) / (spread + size * doubt)
        return cls(mean, pieces, len(sizes), round(float(effective), 6))

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        return wilson(self.value * self.effective, self.effective)


class Difference(NamedTuple):
    """One estimate less another."""

    value: float
    low: float
    high: float
    """The ends of its 95% interval."""
    p_value: float
    """Two-sided. It is under 0.05 where the interval leaves out 0."""
    cohens_h: float
    """The effect size: the difference of twice the arcsines of the roots."""


@lru_cache(4096)
def difference(one: Estimate, other: Estimate) -> Difference:
    """The mid-p melded interval, on the effective sizes.

    It goes with the mid-p form of Fisher's exact test, and so holds for the few copies that an audit finds.
    """
    draws, value = _draws(one, 0) - _draws(other, 1), one.value - other.value
    low, high = np.quantile(draws, (0.025, 0.975)).tolist()
    beyond = int(np.count_nonzero(draws * np.sign(value) <= 0))
    effect = 2 * (math.asin(math.sqrt(one.value)) - math.asin(math.sqrt(other.value)))
    return Difference(value, min(low, value), max(high, value), min(2 * (beyond + 1) / DRAWS, 1.0), effect)


@lru_cache(32)
def _draws(estimate: Estimate, seed: int) -> Float32s:
    """From the rate's confidence distribution: half from the beta of its exact lower limit, half from the upper."""
    rng = np.random.default_rng(seed)
    counts, upper = estimate.effective * np.array([estimate.value, 1 - estimate.value]), rng.integers(2, size=DRAWS)
    return np.asarray(rng.beta(counts[0] + upper + _NEXT_TO_NONE, counts[1] + 1 - upper + _NEXT_TO_NONE), np.float32)
