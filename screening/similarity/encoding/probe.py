"""One window of a query, as the prefilter looks it up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screening.arrays import Bytes, Float32s, Int8s, Int64s
from screening.similarity.encoding import figures, histograms, patterns
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.rarity import Rarity, hear, note_bits

COMMON_BITS = 3.0
"""A seed with no more bits than this is so common that it gets only a token vote."""


@dataclass(frozen=True, eq=False)
class Probe:
    """One window of a query, with its bits, seeds and codes. Each of those is worked out once, when first needed."""

    contours: Contours
    window: int
    rarity: Rarity
    further: bool = False
    """Whether it is of a further line."""

    @cached_property
    def notes(self) -> Int8s:
        """Shape (3, notes), with the rows of `Contours.notes`."""
        return self.contours.window(self.window)

    @cached_property
    def bits(self) -> Float32s:
        """Shape (2, notes): each note's bits of pitch, and of rhythm."""
        return note_bits(*self._heard, self.rarity.listener)

    @cached_property
    def figure_chances(self) -> Float32s:
        """Shape (2, notes): the chance of each note's interval and rhythm, given how many songs have its figures."""
        return figures.revised(self._heard[1], self.contours.notes, self._bounds[0], self.rarity.figures)

    @cached_property
    def figure_bits(self) -> Float32s:
        """Its `bits` under the `figure_chances`."""
        return note_bits(self._heard[0], self.figure_chances, self.rarity.listener)

    @cached_property
    def seeds(self) -> tuple[Int64s, Float32s]:
        """The hashes of its patterns and their bits, the rarest first."""
        return patterns.seeds(self.contours.notes, *self._bounds, self.bits)

    @cached_property
    def votes(self) -> tuple[Int64s, Float32s]:
        """Its seeds' hashes, and each one's vote: ``max(bits - COMMON_BITS, 0.1) ** 2``.

        The square makes one rare seed count for more than two with half its bits.
        """
        hashes, bits = self.seeds
        return hashes, np.maximum(bits - COMMON_BITS, 0.1) ** 2

    @cached_property
    def codes(self) -> Bytes:
        """The codes of the segments that start at each of its notes, the rarest first. Shape (segments, 4 bytes)."""
        first, intervals, rhythms = histograms.cut(np.array(self._bounds), self.contours.notes, stride=1)
        first, bits = first - self._bounds[0], self.bits.sum(axis=0).cumsum()
        held = bits[first + histograms.SEGMENT_NOTES - 1] - bits[first + 1]
        return np.asarray(histograms.fold(intervals, rhythms)[np.argsort(-held, kind="stable")])

    @cached_property
    def _heard(self) -> tuple[Float32s, Float32s]:
        return hear(self.contours.notes, *self._bounds, self.rarity.chances)

    @property
    def _bounds(self) -> tuple[int, int]:
        return self.contours.start[self.window], self.contours.start[self.window + 1]
