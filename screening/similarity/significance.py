"""From a pair's measures to its score: minus log2 of the chance that an unrelated pair of these sizes does as well.

The curves were read off real melodies screened against real melodies, whose tail is far heavier than any Markov model
gives. The strict and the loose measure share the chance between them. The loose one gets most of it among weak hits,
where it ranks better, and the strict one among strong hits, so that a short copied passage can be flagged.
"""

from dataclasses import dataclass

import numpy as np

from screening.notes import Array
from screening.similarity.contours import LEAST_BITS, Contours
from screening.similarity.scan import FULL

USUAL_SIZE = 7.5
"""The size of a hook of about 50 notes. Sizes are counted from here."""
SMALLEST_SIZE = -1.2
"""The loose measure is scaled up for small parts, but no further than for this one."""
HIGH_BACKWARDS = 80.0
"""What the work earns played backwards is owed to scale and style, which relatives share too. So half of it is taken
off, and all of what is above this, which few unrelated pairs of hooks reach."""
MIXED_BACKWARDS = 52.0
"""A catalog of mixed styles averages about 45 backwards."""
FRESH_BITS = 4.0
"""The bits of a usual note that is not a repeat."""
EXTRA_LINE_BITS = 3.0
"""What a line besides the likeliest melody pays: a work has up to three, and accompaniments resemble each other."""


@dataclass(frozen=True)
class Curve:
    """Straight lines through points, carried on at both ends."""

    measure: tuple[float, ...]
    bits: tuple[float, ...]
    slopes: tuple[float, float]

    def __call__(self, measure: Array) -> Array:
        below, above = np.minimum(measure - self.measure[0], 0), np.maximum(measure - self.measure[-1], 0)
        return np.asarray(np.interp(measure, self.measure, self.bits) + self.slopes[0] * below + self.slopes[1] * above)


STRICT = Curve((14, 26, 29.5, 33, 36.5), (0, 11.8, 15.5, 18.5, 21.8), (0.8, 0.3))
LOOSE = Curve((29.5, 42, 61, 82, 99), (1.4, 5.2, 11.8, 18.2, 21.8), (0.2, 0.25))


def strict_and_loose(measures: Array, query_size: float, work_size: Array, sameness: float = 0) -> tuple[Array, Array]:
    """The bits of the two kinds of likeness, from `exact.measure`, in a catalog of this `sameness`."""
    strict, matching, loose, backwards = measures
    query, work = query_size - USUAL_SIZE, work_size - USUAL_SIZE
    scale = _loose_scale(query, work)
    beyond_style = loose * scale - np.maximum(backwards * scale / 2, backwards * scale - HIGH_BACKWARDS / 2)
    return STRICT(strict + 0.7 * matching - 1.4 * (query + work)), LOOSE(beyond_style - sameness + 0.43 * strict)


def ceiling(scans: Array, query_size: float, work_size: Array, work_notes: Array) -> Array:
    """The most that a pair may score, from its cheap alignment and its sizes.

    It is part of the score's definition, so a search may skip a pair whose ceiling is too low and lose nothing. It is
    set so high that it lowers few scores. No pair scores much over half of the bits that its plainer side holds.
    """
    strict, pieces, loose = scans
    query, work = query_size - USUAL_SIZE, work_size - USUAL_SIZE
    pieces = pieces * np.minimum(2.0**work_size / (FRESH_BITS * work_notes), 1)  # A repeated piece counts once.
    likeness = 0.142 * loose * _loose_scale(query, work) ** 0.47 + 0.22 * strict
    likeness -= 2.35 * query + 0.85 * work + 1.15 * np.minimum((query - work) ** 2, 6)
    most = np.maximum(STRICT(strict / 2 + 0.7 * np.sqrt(pieces) + 4 - 1.4 * (query + work)), 1.4 * likeness - 2)
    most = np.where(strict == FULL, np.inf, np.maximum(most, 6))
    return np.asarray(np.minimum(most, 0.55 * (2.0 ** np.minimum(query_size, work_size) - LEAST_BITS)))


def sameness(backwards: Array, query_size: Array, work_size: Array) -> float:
    """What the loose measure must give up in a catalog of one style, from a sample of its pairs aligned backwards."""
    mean = np.mean(backwards * _loose_scale(query_size - USUAL_SIZE, work_size - USUAL_SIZE))
    return float(max(mean - MIXED_BACKWARDS, 0) * 0.6 * len(backwards) / (len(backwards) + 8))


def _loose_scale(query: Array | float, work: Array) -> Array:
    return np.asarray(2 ** (-0.32 * (np.maximum(query, SMALLEST_SIZE) + np.maximum(work, SMALLEST_SIZE))))


def score(measures: Array, ceilings: Array, query_size: float, work_size: Array, sameness: float) -> Array:
    """The bits of pairs of parts."""
    return np.asarray(np.minimum(np.logaddexp2(*strict_and_loose(measures, query_size, work_size, sameness)), ceilings))


def handicaps(lines: Contours, first_line: Array) -> Array:
    """The bits that each part pays for being one of several tries that its work gets."""
    counts = np.diff(first_line)
    extra = np.arange(first_line[-1]) != np.repeat(first_line[:-1], counts)
    of_line = np.where(extra, EXTRA_LINE_BITS, np.repeat(np.log2(1 + (counts - 1) * 2**-EXTRA_LINE_BITS), counts))
    return np.asarray((of_line + np.log2(np.bincount(lines.line)))[lines.line], np.float32)


def evalue(bits: float, works: int) -> float:
    """How many of so many unrelated works would score as high."""
    return float(works / (1 + 2.0 ** min(bits, 1000)))


def least_score(max_evalue: float, works: int) -> float:
    """The score below which no hit has so low an evalue."""
    return float(np.log2(works / max_evalue - 1)) if max_evalue < works else -np.inf
