"""The two questions that the default method asks of each window of a query: as it is written, and as a performance."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.similarity.default import calibration, significance
from screening.similarity.default.performed import Outline
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding.probe import PerformedProbe, Probe
from screening.similarity.method import HINTS, Bounds, Question, Works
from screening.similarity.model import Caution, Model

WRITTEN, PERFORMED = range(2)
"""The two values of `Question.kind`."""
PERFORMED_BITS = 2.0
"""The handicap of the performed question. It is a second try, which is to add only a quarter to the chance hits."""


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


class PerformedQuestion(_OfWindow):
    """Has the performed likeness alone, which fills all its hints. It is so cheap that ceilings are scores."""

    kind = PERFORMED

    def __init__(self, model: Model, works: int, probe: PerformedProbe, line: int, handicap: float) -> None:
        super().__init__(model, works, probe, line, handicap + PERFORMED_BITS)
        self.probe, self.cautions = probe, (model.strict_caution,)

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.probe, self.model.performance)

    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> Bounds:
        contours, probe = works.windows.contours, self.probe
        sizes = probe.contours.size[probe.window], contours.size[candidates]
        likeness = significance.performed_likeness(self.model.terms, self.outline.scan(contours, candidates), *sizes)
        bits = self.model.performed_curve(likeness) - works.windows.handicap[candidates]
        scores = np.minimum(self._tempered([bits])[0], significance.most_bits(*sizes)) - self.handicap
        return Bounds(candidates, scores, bits[:, None].repeat(HINTS, axis=1))

    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Float64s]:
        _, scores, hints = self.ceilings(works, windows, len(windows))
        return scores, np.asarray(hints)

    def calibrated(self, scores: Float64s, hints: Float64s, cohort: Float64s) -> Float64s:
        return np.asarray(np.minimum(self._levelled(hints, cohort)[0] - self.handicap, scores))
