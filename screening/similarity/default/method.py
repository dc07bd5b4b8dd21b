"""The default method, as the search sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from screening.arrays import Float32s, Float64s, Int16s, Int64s
from screening.notes import Notes
from screening.similarity import model as models
from screening.similarity.default import calibration, passages, plain, significance
from screening.similarity.default.copies import Steps
from screening.similarity.default.corrections import corrected
from screening.similarity.default.exact import MATCHING_MEASURE
from screening.similarity.default.features import best_shift
from screening.similarity.default.query import QueryWindow
from screening.similarity.method import Bounds, Graph, Match, Method, Pairing, Question, Works
from screening.similarity.side import Side

LOOSE_BITS = 5.5
"""The bits from which the loose alignment is shown as a passage. Below this it is long even between unrelated tunes.
Above it, it may be most of the 6.6 bits that flag a single pair, and a flagged hit must show what it rests on."""
LOOSE_LEAD = 2.0
"""It must also lead the strict likeness by this, since calibration takes more off it."""
OTHER_WINDOWS_BITS = 30.0
"""In long lines, the bits from which another pair of windows adds its passages to those of the best pair."""


@dataclass(frozen=True, kw_only=True)
class Default(Method):
    """Scores each window of a query against each window of a work. It has no parameters."""

    model: models.Model = field(default_factory=lambda: models.shipped(), repr=False)
    works: int = field(default=0, repr=False)
    """How many the catalog has."""

    def fitted(self, works: int, lines: Iterable[Notes]) -> Self:
        return replace(self, works=works)

    def questions(self, query: Side) -> list["WindowQuestion"]:
        own = zip(self._windows(query), query.windows.line.tolist(), query.windows.handicap, strict=True)
        return [WindowQuestion(self, *one) for one in own]

    def matches(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        """The windows' alignments, corrected by what the whole lines have note for note."""
        questions = self.questions(query)
        others = [
            one for one in questions if one.line == pairing.query_line and one is not questions[pairing.query_window]
        ]
        also = sorted((one.best(work, pairing.work_line) for one in others), key=lambda found: -found.score)
        free, aligned = np.ones(len(query.work.lines[pairing.query_line]), np.bool_), []
        for one in (pairing, *(found for found in also if max(found.hints) >= OTHER_WINDOWS_BITS)):
            for match in self._aligned(query, work, one):
                if len(pairs := match.pairs[free[match.pairs[:, 0]]]) > 1:  # Windows overlap, and may share notes.
                    free[pairs[0, 0] : pairs[-1, 0] + 1] = False
                    aligned.append(Match(pairs, match.score))
        found = corrected(aligned, _steps(query, pairing.query_line), _steps(work, pairing.work_line))
        return sorted(found, key=lambda match: -match.score)

    def graph(self, query: Side, work: Side, pairing: Pairing) -> Graph:
        ours = self._windows(query)[pairing.query_window]
        total = ours.measure(work.windows.contours, np.array([pairing.work_window]))[MATCHING_MEASURE, 0]
        notes = _excerpt(query, pairing.query_window), _excerpt(work, pairing.work_window)
        edges = partial(plain.segment_edges, *notes, ours.probe.figure_chances, self.model)
        return Graph(float(total), edges, plain.TOLERANCE)

    def evalue(self, score: float, works: int) -> float:
        return float(works / (1 + 2.0 ** min(score, 1000)))

    def least_score(self, evalue: float, works: int) -> float:
        return float(np.log2(works / evalue - 1)) if evalue < works else -np.inf

    def _windows(self, side: Side) -> list[QueryWindow]:
        if self.model.name not in side.prepared:
            side.prepared[self.model.name] = [QueryWindow(probe, self.model) for probe in side.probes]
        return list(side.prepared[self.model.name])

    def _aligned(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        """The passages of two windows. Notes are counted within the two lines."""
        ours, theirs = self._windows(query)[pairing.query_window], self._windows(work)[pairing.work_window]
        shift = best_shift(ours.profile.key, work.windows.contours.keys, pairing.work_window)
        strict, loose = pairing.hints
        found = passages.matches(
            ours.gains, theirs.features, shift, self.model, loose=loose > max(strict + LOOSE_LEAD, LOOSE_BITS)
        )
        origin = [one.probe.contours.first_note[one.probe.window] for one in (ours, theirs)]
        return [Match(match.pairs + origin, match.score) for match in found]


class WindowQuestion(Question):
    """One window of a query. A pairing's hints are its strict and its loose bits, less the work's handicap."""

    def __init__(self, method: Default, query: QueryWindow, line: int, handicap: float) -> None:
        self.model, self.works, self.query, self.handicap = method.model, method.works, query, handicap
        self.line, self.probes = line, [query.probe]
        self.cautions = self.model.strict_caution, self.model.loose_caution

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
        standings = (calibration.Standing.of(songs, self.works) for songs in cohort.T)
        both = self._tempered(map(calibration.levelled, hints.T, standings, self.cautions))
        return np.asarray(np.minimum(np.logaddexp2(*both) - calibration.SHARED_BITS - self.handicap, scores))

    def _tempered(self, both: Iterable[Float64s]) -> Float64s:
        own = zip(both, self.cautions, strict=True)
        return np.array([calibration.tempered(bits, self.works, self._plainness, caution) for bits, caution in own])

    @cached_property
    def _plainness(self) -> float:
        return calibration.plainness_of(self.query.probe.figure_chances)


def _steps(side: Side, line: int) -> Steps:
    """One of a work's lines, whole, with the bits that its windows give each note."""
    bits = np.zeros(len(side.work.lines[line]))
    for window in np.flatnonzero(side.windows.line == line)[::-1]:
        first, own = side.windows.contours.first_note[window], side.probes[window].bits.sum(axis=0)
        bits[first : first + len(own)] = own
    return Steps.of(side.work.lines[line], bits)


def _excerpt(side: Side, window: int) -> tuple[Int16s, Float32s]:
    """The pitches and onsets that a window was made from."""
    line, first = side.work.lines[side.windows.line[window]], side.windows.contours.first_note[window]
    notes = slice(first, first + side.probes[window].notes.shape[1])
    return line.pitch[notes], line.onset[notes]
