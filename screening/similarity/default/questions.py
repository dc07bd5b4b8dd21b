"""What the default method asks of each window of a query: as it is written and as a performance, or as it was sung."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.similarity.default import calibration, significance
from screening.similarity.default.performed import Outline
from screening.similarity.default.query import QueryWindow
from screening.similarity.default.sung import Singer
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.probe import PerformedProbe, Probe
from screening.similarity.encoding.sung_probe import SungProbe
from screening.similarity.method import HINTS, Bounds, Question, Works
from screening.similarity.model import Caution, Model

WRITTEN, PERFORMED, SUNG = range(3)
"""The values of `Question.kind`."""
PERFORMED_BITS = 2.0
"""The handicap of the performed question. It is a second try, which is to add only a quarter to the chance hits."""
EXACT_WORKS, MOST_ROUGH_BITS, SHORT_NOTES = 5000, 4.0, 30
"""About so many works of a catalog pass the sung question's cheap alignment, and at least one in 16. For an outline of
over `SHORT_NOTES` both shrink in proportion, so that the cost stays level."""


class _OfWindow(Question):
    """A question about one window. A pairing's hints are the bits of its likenesses, less the work's handicap."""

    cautions: tuple[Caution, ...]
    """One for each likeness."""

    def __init__(self, model: Model, works: int, probe: Probe, line: int, handicap: float) -> None:
        self.model, self.works, self.probes, self.line, self.handicap = model, works, [probe], line, handicap

    def _tempered(self, likenesses: Iterable[Float64s]) -> Float64s:
        own = zip(likenesses, self.cautions, strict=False)
        return np.array([calibration.tempered(bits, self.works, self._plainness, caution) for bits, caution in own])

    def _levelled(self, hints: Float64s, cohort: Float64s) -> Float64s:
        """The bits of each likeness, levelled by the cohort and then tempered."""
        standings = (calibration.Standing.of(songs, self.works) for songs in cohort.T)
        return self._tempered(map(calibration.levelled, hints.T, standings, self.cautions))

    @cached_property
    def _plainness(self) -> float:
        return calibration.plainness_of(self.probes[0].figure_chances)


class WrittenQuestion(_OfWindow):
    """Has the strict and the loose likeness."""

    kind = WRITTEN

    def __init__(self, query: QueryWindow, works: int, line: int, handicap: float) -> None:
        super().__init__(query.model, works, query.probe, line, handicap)
        self.query, self.cautions = query, (self.model.strict_caution, self.model.loose_caution)

    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> Bounds:
        contours = works.windows.contours
        scans, sizes = self.query.profile.scan(contours, candidates), (self.query.size, contours.size[candidates])
        notes = contours.start[candidates + 1] - contours.start[candidates]
        both = significance.bounds(self.model, scans, *sizes, notes) - works.windows.handicap[candidates]
        return Bounds(candidates, significance.ceiling(self._tempered(both), scans, *sizes) - self.handicap, both.T)

    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Float64s]:
        contours = works.windows.contours
        measures, sizes = self.query.measure(contours, windows), (self.query.size, contours.size[windows])
        both = significance.strict_and_loose(self.model, measures, *sizes) - works.windows.handicap[windows]
        return np.minimum(np.logaddexp2(*self._tempered(both)) - self.handicap, ceilings), both.T

    def calibrated(self, scores: Float64s, hints: Float64s, cohort: Float64s) -> Float64s:
        both = np.logaddexp2(*self._levelled(hints, cohort))
        return np.asarray(np.minimum(both - calibration.SHARED_BITS - self.handicap, scores))


class _OfOutline(_OfWindow):
    """Has one likeness, which fills all its hints. It is so cheap that ceilings are scores."""

    @abstractmethod
    def _bits(self, contours: Contours, windows: Int64s) -> Float64s: ...

    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> Bounds:
        contours, probe = works.windows.contours, self.probes[0]
        bits = self._bits(contours, candidates) - works.windows.handicap[candidates]
        most = significance.most_bits(probe.contours.size[probe.window], contours.size[candidates])
        scores = np.minimum(self._tempered([bits])[0], most) - self.handicap
        return Bounds(candidates, scores, bits[:, None].repeat(HINTS, axis=1))

    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Float64s]:
        _, scores, hints = self.ceilings(works, windows, len(windows))
        return scores, np.asarray(hints)

    def calibrated(self, scores: Float64s, hints: Float64s, cohort: Float64s) -> Float64s:
        return np.asarray(np.minimum(self._levelled(hints, cohort)[0] - self.handicap, scores))


class PerformedQuestion(_OfOutline):
    """Has the performed likeness."""

    kind = PERFORMED

    def __init__(self, model: Model, works: int, probe: PerformedProbe, line: int, handicap: float) -> None:
        super().__init__(model, works, probe, line, handicap + PERFORMED_BITS)
        self.probe, self.cautions = probe, (model.strict_caution,)

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.probe, self.model.performance)

    def _bits(self, contours: Contours, windows: Int64s) -> Float64s:
        sizes = self.probe.contours.size[self.probe.window], contours.size[windows]
        half_bits = self.outline.scan(contours, windows)
        return self.model.performed_curve(significance.performed_likeness(self.model.terms, half_bits, *sizes))


class SungQuestion(_OfOutline):
    """Has the sung likeness. It is asked of a recording's window, in place of the other two.

    Only the windows that pass a cheap alignment are aligned exactly. The rest keep the bits that it gives them.
    """

    kind = SUNG

    def __init__(self, model: Model, works: int, probe: SungProbe, line: int, handicap: float) -> None:
        super().__init__(model, works, probe, line, handicap)
        self.probe, self.cautions = probe, (model.sung_caution,)
        self.weights, self.curve, self.rough_curve = model.sung(produced=probe.produced)

    @cached_property
    def outline(self) -> Singer:
        return Singer.of(self.probe, self.weights)

    def _bits(self, contours: Contours, windows: Int64s) -> Float64s:
        sizes = significance.sung_size(self.probe), contours.size[windows]
        half_bits = self.outline.rough.scan(contours, windows)
        bits = self.rough_curve(significance.sung_likeness(half_bits / 2, *sizes))
        least = min(np.log2(max(self.works, 1) / EXACT_WORKS), MOST_ROUGH_BITS)
        passed = bits >= least + np.log2(max(len(self.probe.sung.pitch) / SHORT_NOTES, 1))
        likeness = significance.sung_likeness(
            self.outline.measure(contours, windows[passed]), sizes[0], sizes[1][passed]
        )
        bits[passed] = self.curve(likeness)
        return bits
