"""One window of a query, as the prefilter looks it up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from screening.arrays import Bytes, Float32s, Int8s, Int64s
from screening.similarity.encoding import figures, histograms, outlines, patterns
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.rarity import Rarity, hear, note_bits, surprisal

COMMON_BITS = 3.0
"""A seed with no more bits than this is so common that it gets only a token vote."""
FURTHER_SHARE, PERFORMED_SHARE = 1 / 16, 1 / 8
"""The shares of the prefilter's allowances that a further line gets, and a window that is taken as a performance. With
their handicaps only a close copy can be flagged, which needs few candidates."""


@dataclass(frozen=True, eq=False)
class Probe:
    """One window of a query, with its bits, seeds and codes. Each of those is worked out once, when first needed."""

    contours: Contours
    window: int
    rarity: Rarity
    further: bool = False
    """Whether it is of a further line."""

    @property
    def share(self) -> float:
        """Its share of the prefilter's allowances."""
        return FURTHER_SHARE if self.further else 1.0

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


@dataclass(frozen=True, eq=False, kw_only=True)
class PerformedProbe(Probe):
    """A window that is taken as a performance. It is looked up by what another mode or other syllables leave alone."""

    other: Contours
    """`contours` has the first of `swing.timings`, and this the second."""

    @classmethod
    def of(cls, written: Probe, straight: Contours, other: Contours) -> Self:
        """A window without swing shares the written one's bits, so that they are worked out once."""
        own = cls(straight, written.window, written.rarity, written.further, other=other)
        if np.array_equal(own.notes, written.notes):
            vars(own).update({name: getattr(written, name) for name in ("bits", "figure_chances", "figure_bits")})
        return own

    @property
    def share(self) -> float:
        return PERFORMED_SHARE * super().share

    @cached_property
    def outlines(self) -> list[Int8s]:
        """Its outline in each timing, in shape (`outlines.ROWS`, outline notes)."""
        both = (outlines.outlines(np.array(self._bounds), lines.notes) for lines in (self.contours, self.other))
        return [np.ascontiguousarray(rows[:, : start[-1]]) for start, rows in both]

    @cached_property
    def outline_bits(self) -> Float32s:
        """Shape (2, outline notes): their bits, to a listener who hears the outline alone."""
        outline = self.outlines[0]
        return surprisal(outline, 0, outline.shape[1], self.rarity.chances, self.rarity.listener)

    @cached_property
    def seeds(self) -> tuple[Int64s, Float32s]:
        rough = patterns.seeds(self.contours.notes, *self._bounds, self.bits, patterns.ROUGH)
        of_outlines = (
            patterns.seeds(one, 0, one.shape[1], self.outline_bits, patterns.OUTLINE) for one in self.outlines
        )
        hashes, bits = zip(rough, *of_outlines, strict=True)
        return patterns.rarest_first(np.concatenate(hashes), np.concatenate(bits))

    @cached_property
    def codes(self) -> Bytes:
        """None, since a code holds exact intervals."""
        return np.zeros((0, histograms.CODE_BITS // 8), np.uint8)
