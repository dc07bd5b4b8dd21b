"""Corrects a likeness's bits for one query in one catalog, from the query's cohort: the songs most like it.

If the bits were right, the song at rank r among N would have about log2(N / r) of them. Where the cohort lies higher,
or falls off more steeply, chance does more for this query than the model's curve expects. docs/method.md has the
formulas.
"""

from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Float32s, Float64s, Int64s
from screening.similarity.model import Caution

LAST_RANK = 16
"""The cohort is read from its second song to this rank. The first is most often the hit that is being judged."""
PLAIN_RANK, RELATED_BITS = 24, 15.0
"""A song with so many bits more than the one at this rank is taken for a relative of the query, and left out. Otherwise
the sources of a medley would hide each other."""
MOST_LIFT, MOST_SLOPE = 6.0, 1.8
"""Chance seldom gives a cohort more than these. Relatives of the query do, and they must not hide a copy."""
CROWDED_BITS, CROWDED_ROOM = 6.0, 5.0
"""Where the whole cohort lies this high, as in a catalog made of a few loops, both limits grow by this factor."""
LARGE_BITS = 15.0
"""log2 of the works from which a catalog is large. A smaller one knows fewer of its style's stock figures."""
USUAL_SURPRISE, PLAINEST_SURPRISE, MOST_SURPRISE = 4.3, 3.5, 5.0
"""The mean bits of a pop song's notes under the catalog's figures, those of a reel, and the most that an interval or a
rhythm adds to that mean."""
SHARED_BITS = 0.25
"""What a pair pays for its two chances, the strict and the loose. It is well under 1, since they often go together."""
WEAK_SPAN = 4.0
"""The bits, around those that are due at rank 2, over which `Caution.weak` fades out."""
PAIR_BITS = 6.6
"""The bits that flag a single pair. Without a catalog, the tail starts here."""


class Standing(NamedTuple):
    """How a cohort's bits of one likeness compare with those that are due at its ranks."""

    songs: int
    """How many of its songs are read."""
    pivot: float
    """The bits that are due to them, on average."""
    excess: float
    """The sum of what they have above their due."""
    steps: float
    """The sum, from each song to the next, of the step down over the step that is due."""
    crowded: bool
    """Even the song at `PLAIN_RANK` lies `CROWDED_BITS` above its due. Those above it are too many to be relatives."""

    @classmethod
    def of(cls, cohort: Float64s, works: int) -> Self:
        bits = -np.sort(-cohort)
        if len(bits):
            bits = bits[bits < bits[min(PLAIN_RANK, len(bits)) - 1] + RELATED_BITS]
        plain = min(len(bits), works // 2) >= PLAIN_RANK
        crowded = plain and bits[PLAIN_RANK - 1] > _due(np.array(PLAIN_RANK), works) + CROWDED_BITS
        ranks = np.arange(2, min(LAST_RANK, len(bits), works // 2) + 1)
        bits, due = bits[ranks - 1], _due(ranks, works)
        pivot, steps = due.sum() / max(len(ranks), 1), np.sum(np.diff(bits) / np.diff(due))
        return cls(len(ranks), pivot, np.sum(bits - due), steps, bool(crowded))


def levelled(bits: Float64s, standing: Standing, caution: Caution) -> Float64s:
    """The bits on the straight line that brings the cohort back to its due. With no cohort, they are only shifted."""
    room = np.where(standing.crowded, CROWDED_ROOM, 1)
    lift = np.minimum((standing.excess + caution.shift) / (standing.songs + 1), room * MOST_LIFT)
    slope = (standing.steps + caution.slope_doubt) / (np.maximum(standing.songs - 1, 0) + caution.slope_doubt)
    return np.asarray(standing.pivot + (bits - standing.pivot - lift) / np.minimum(slope, room * MOST_SLOPE))


def tempered(bits: Float64s, works: int, plainness: float, caution: Caution) -> Float64s:
    """The bits, with those beyond what is due at rank 2 counting for less.

    A cohort shows nothing of that tail, and real music is more alike there than a straight line would have it.
    """
    knee = _due(np.array(2), works) if works >= 4 else PAIR_BITS
    smallness = max(LARGE_BITS - np.log2(max(works, 1)), 0)
    tail = caution.tail + caution.small_tail * smallness + caution.plain_tail * plainness
    weakness = np.clip(0.5 + (knee - bits) / WEAK_SPAN, 0, 1)
    return np.minimum(bits, knee + (bits - knee) / tail) - caution.weak * weakness


def plainness_of(chances: Float32s) -> float:
    """How predictable a query is, from 0 to 1, given `Probe.figure_chances`.

    Predictable tunes are put together from formulas. Now and then two of them share many in a row, far more often than
    the cohort would suggest.
    """
    surprise = np.minimum(-np.log2(chances[:, 2:], dtype=np.float64), MOST_SURPRISE).sum(axis=0).mean()
    return float(np.clip((USUAL_SURPRISE - surprise) / (USUAL_SURPRISE - PLAINEST_SURPRISE), 0, 1))


def _due(ranks: Int64s, works: int) -> Float64s:
    return np.asarray(np.log2(works / (ranks - 0.5) - 1))
