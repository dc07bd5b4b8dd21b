"""From a pair's measures to its bits: minus log2 of the chance that an unrelated pair of these sizes does as well.

The model's curves come from real melodies screened against real melodies, whose tail is far heavier than any Markov
model gives. docs/method.md has the formulas.
"""

import numpy as np

from screening.arrays import Float32s, Float64s, Floats, Int32s, Int64s
from screening.similarity.default.scan import FULL, SCAN_FRAGMENTS, SCAN_LOOSE, SCAN_STRICT
from screening.similarity.encoding.contours import LEAST_BITS
from screening.similarity.encoding.sung_probe import SungProbe
from screening.similarity.model import Ceiling, Model, Terms

USUAL_SIZE = 7.5
"""The `Contours.size` of a hook of about 50 notes. The formulas use a size's difference from this."""
SMALLEST_SIZE = -1.2
"""The loose measure is scaled up for small windows, but no further than for one this far from `USUAL_SIZE`."""
FRESH_BITS = 4.0
"""The bits of a usual note that is not a repeat."""
LOWEST_CEILING = 6.0
"""The cheap alignment sets no ceiling below this. One unrelated pair in 64 scores as much, so nothing weaker
matters."""
MOST_SHARE = 0.55
"""No pair scores more than this share of the bits in whichever of its two windows has fewer."""
SUNG_SIZE = 1.2
"""What the sung likeness loses when the bits of either window double."""


def likenesses(
    terms: Terms, measures: Float64s, query_size: Float32s | float, work_size: Float32s
) -> tuple[Float64s, Float64s]:
    """Each pair's strict and loose likeness: its rows of `exact.measure`, combined and corrected for its sizes."""
    strict, matching, loose, backwards = measures
    scale = loose_scale(terms, query_size, work_size)
    # What the work earns backwards is owed to scale and style. Relatives share those too, so only half is taken off,
    # but all of what is unusually high.
    style = np.maximum(backwards * scale / 2, backwards * scale - terms.high_backwards / 2)
    sizes = query_size + work_size - 2 * USUAL_SIZE
    strict_likeness = strict + terms.matching * matching - terms.strict_size * sizes
    return strict_likeness, loose * scale - style + terms.strict_in_loose * strict


def strict_and_loose(model: Model, measures: Float64s, query_size: Float32s | float, work_size: Float32s) -> Float64s:
    """The bits of the two likenesses, each read off its curve, in shape (2, pairs)."""
    strict, loose = likenesses(model.terms, measures, query_size, work_size)
    return np.array([model.strict_curve(strict), model.loose_curve(loose)])


def performed_likeness(terms: Terms, half_bits: Int32s, query_size: Float32s | float, work_size: Float32s) -> Float64s:
    """The scores of `Outline.scan` in bits, corrected for the pairs' sizes as the strict likeness is."""
    return np.asarray(half_bits / 2 - terms.strict_size * (query_size + work_size - 2 * USUAL_SIZE))


def sung_size(probe: SungProbe) -> float:
    """As `Contours.size`, which would take a singer's wavering for news."""
    pitch, rhythm, new = probe.sung_bits
    return float(np.log2(np.sum((pitch + rhythm) * new) + LEAST_BITS))


def sung_likeness(bits: Float64s, query_size: float, work_size: Float32s) -> Float64s:
    """The scores of the sung alignment, or of its cheap stand-in, corrected for the pairs' sizes."""
    return np.asarray(bits - SUNG_SIZE * (query_size + work_size - 2 * USUAL_SIZE))


def bounds(
    model: Model, scans: Int32s, query_size: Float32s | float, work_size: Float32s, work_notes: Int64s
) -> Float64s:
    """Upper bounds on the bits of the two likenesses, from the rows of `Profile.scan`, in shape (2, pairs)."""
    strict = strict_bound(model.ceiling, model.terms, scans, query_size, work_size, work_notes)
    return np.array([model.strict_curve(strict), loose_bound(model.ceiling, scans, query_size, work_size)])


def ceiling(both: Float64s, scans: Int32s, query_size: Float32s | float, work_size: Float32s) -> Float64s:
    """The most that a pair may score, from `both` of its `bounds`.

    It is part of the score's definition, so a search may skip a pair whose ceiling is too low and lose nothing.
    """
    most = np.where(scans[SCAN_STRICT] == FULL, np.inf, np.maximum(both.max(axis=0), LOWEST_CEILING))
    return np.asarray(np.minimum(most, most_bits(query_size, work_size)))


def most_bits(query_size: Float32s | float, work_size: Float32s) -> Floats:
    """The most that two windows of these sizes may score, however alike they are."""
    return np.asarray(MOST_SHARE * (2.0 ** np.minimum(query_size, work_size) - LEAST_BITS))


def strict_bound(
    ceiling: Ceiling, terms: Terms, scans: Int32s, query_size: Float32s | float, work_size: Float32s, work_notes: Int64s
) -> Float64s:
    """An upper bound on the strict likeness, from the cheap alignment. It is fitted so that few pairs exceed it."""
    # In a repetitive work the same fragment is found again and again, so only the share of new notes counts.
    fragments = scans[SCAN_FRAGMENTS] * np.minimum(2.0**work_size / (FRESH_BITS * work_notes), 1)
    sizes = query_size + work_size - 2 * USUAL_SIZE
    likeness = scans[SCAN_STRICT] / 2 + ceiling.pieces * np.sqrt(fragments)
    return np.asarray(likeness + ceiling.slack - terms.strict_size * sizes)


def loose_bound(ceiling: Ceiling, scans: Int32s, query_size: Float32s | float, work_size: Float32s) -> Float64s:
    """An upper bound on the bits of the loose likeness, from the cheap alignment. Few pairs exceed it."""
    query, work = query_size - USUAL_SIZE, work_size - USUAL_SIZE
    loose = ceiling.loose * scans[SCAN_LOOSE] * _shrunk(ceiling.loose_size, query_size, work_size)
    likeness = loose + ceiling.strict * scans[SCAN_STRICT]
    sizes = ceiling.query_size * query + ceiling.work_size * work
    return np.asarray(likeness - sizes - ceiling.unequal_sizes * np.minimum((query - work) ** 2, 6) + ceiling.offset)


def loose_scale(terms: Terms, query_size: Float32s | float, work_size: Float32s) -> Floats:
    """The factor that makes a loose alignment's score comparable with that of two windows of the usual size."""
    return _shrunk(terms.loose_size, query_size, work_size)


def _shrunk(rate: float, query_size: Float32s | float, work_size: Float32s) -> Floats:
    sizes = np.maximum(query_size - USUAL_SIZE, SMALLEST_SIZE) + np.maximum(work_size - USUAL_SIZE, SMALLEST_SIZE)
    return np.asarray(2 ** (-rate * sizes))
