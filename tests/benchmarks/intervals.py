"""How often the audit's 95% intervals hold the true value, in simulated sets.

    python -m tests.benchmarks.intervals [TRIALS]

Each prompt has its own chance of a copy, from a beta distribution with the given mean and correlation. The baseline is
500 independent pieces at the same rate, so the true difference is 0.
"""

import sys
from typing import NamedTuple

import numpy as np

from screening.workflows.rates import Estimate, difference
from tests.benchmarks.page import table

DESIGNS = [
    (0.02, 500, 1, 0),
    (0.02, 10, 1, 0),
    (0.02, 50, 10, 0.5),
    (0.02, 50, 10, 0.95),
    (0.1, 20, 50, 0.2),
    (0.1, 5, 100, 0.5),
    (0.5, 10, 20, 0.5),
]
"""The rate, the prompts, the samples from each on average, and the correlation between two samples from one."""


class Coverage(NamedTuple):
    grouped: float
    ungrouped: float
    """If the samples were taken as independent."""
    share: float
    """Of a mean share, where a copy has any share from 0 to 1."""
    difference: float | None


def coverage(rate, prompts, samples, correlation, trials, differences):
    """The difference, which is slower, is taken in the first `differences` trials."""
    rng, held, level = np.random.default_rng(0), [], []
    for trial in range(trials):
        group = np.repeat(np.arange(prompts), rng.integers(1, 2 * samples, prompts))
        weight = 1 / max(correlation, 1e-9) - 1
        copies = rng.random(len(group)) < rng.beta(rate * weight, (1 - rate) * weight, prompts)[group]
        found = Estimate.of(copies, group), Estimate.of(copies, np.arange(len(group)))
        shares = Estimate.of(copies * rng.random(len(group)), group)
        held.append([holds(one.interval, rate) for one in found] + [holds(shares.interval, rate / 2)])
        if trial < differences:
            level.append(holds(difference(found[0], Estimate.of(rng.random(500) < rate, np.arange(500)))[1:3], 0))
    return Coverage(*np.mean(held, axis=0), np.mean(level) if level else None)


def holds(interval, value):
    return interval[0] <= value <= interval[1]


def intervals_table(trials=1000):
    header = (
        "Rate",
        "Prompts",
        "Samples of each",
        "Correlation",
        "A rate",
        "Ignoring prompts",
        "A share",
        "A difference",
    )
    rows = [(*design, *(f"{one:.2f}" for one in coverage(*design, trials, trials // 4))) for design in DESIGNS]
    return table(header, rows)


if __name__ == "__main__":
    print(intervals_table(*map(int, sys.argv[1:])), end="")
