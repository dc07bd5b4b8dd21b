"""The default method, as the search sees it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from screening.arrays import Bools, Float32s, Float64s, Int16s, Int64s
from screening.similarity import model as models
from screening.similarity.default import passages, plain, significance
from screening.similarity.default.copies import Steps
from screening.similarity.default.corrections import corrected
from screening.similarity.default.exact import BACKWARDS_MEASURE, MATCHING_MEASURE
from screening.similarity.default.features import best_shift
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding.probe import Probe
from screening.similarity.method import Census, Graph, Match, Method, Pairing, Question, Works
from screening.similarity.side import Side

ASSUMED_SAMENESS = 8.0
"""The sameness that `compare` assumes. Without a catalog it cannot be measured, and two works that someone compares are
usually of one style. With this, about 1% of unrelated pop songs of a style are flagged
(tests.benchmarks.false_flags)."""
SAMPLED_PAIRS = 48
"""How many pairs of a catalog's windows its sameness is measured on."""
LOOSE_BITS = 5.5
"""The bits from which the loose alignment is shown as a passage. Below this it is long even between unrelated tunes.
Above it, it may be most of the 6.6 bits that flag a single pair, and a flagged hit must show what it rests on."""
FURTHER_WINDOWS_BITS = 30.0
"""In long lines, the score from which a further pair of windows adds its passages to those of the best pair."""


@dataclass(frozen=True, kw_only=True)
class Default(Method):
    """Scores each window of a query against each window of a work. It has no parameters."""

    model: models.Model = field(default_factory=lambda: models.shipped(), repr=False)
    sameness: float = field(default=ASSUMED_SAMENESS, repr=False)
    """How alike any two of the catalog's works are: see `significance.sameness`."""

    def fitted(self, census: Census) -> Self:
        if census.sample is None:
            return replace(self, sameness=0.0)
        works = census.sample.windows.contours
        sample = np.unique(np.linspace(0, len(works) - 1, SAMPLED_PAIRS).astype(np.int64))
        others = np.roll(sample, len(sample) // 2)
        queries = (QueryWindow(Probe(works, window, census.rarity), self.model) for window in sample)
        backwards = np.array(
            [query.measure(works, others[[k]])[BACKWARDS_MEASURE, 0] for k, query in enumerate(queries)]
        )
        sameness = significance.sameness(self.model, backwards, works.size[sample], works.size[others])
        return replace(self, sameness=sameness)

    def questions(self, query: Side) -> list["WindowQuestion"]:
        own = zip(self._windows(query), query.windows.line.tolist(), query.windows.handicap, strict=True)
        return [WindowQuestion(self, *one) for one in own]

    def matches(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        """The windows' alignments, corrected by what the whole lines have note for note."""
        questions = self.questions(query)
        others = [
            one for one in questions if one.line == pairing.query_line and one is not questions[pairing.query_window]
        ]
        further = sorted((one.best(work, pairing.work_line) for one in others), key=lambda found: -found.score)
        free, aligned = np.ones(len(query.work.lines[pairing.query_line]), np.bool_), []
        for one in (pairing, *(found for found in further if found.score >= FURTHER_WINDOWS_BITS)):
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
        return Graph(float(total), partial(plain.segment_edges, *notes, query.rarity), plain.TOLERANCE)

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
        found = passages.matches(ours.features, theirs.features, shift, self.model.weights, loose=bool(pairing.hint))
        origin = [one.probe.contours.first_note[one.probe.window] for one in (ours, theirs)]
        return [Match(match.pairs + origin, match.score) for match in found]


class WindowQuestion(Question):
    """One window of a query. A pairing's hint is 1 if the loose alignment should be shown as a passage, and else 0."""

    def __init__(self, method: Default, query: QueryWindow, line: int, handicap: float) -> None:
        self.model, self.sameness, self.query, self.handicap = method.model, method.sameness, query, handicap
        self.line, self.probes = line, [query.probe]

    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> tuple[Int64s, Float64s]:
        contours = works.windows.contours
        scans, notes = (
            self.query.profile.scan(contours, candidates),
            contours.start[candidates + 1] - contours.start[candidates],
        )
        most = significance.ceiling(self.model, scans, self.query.size, contours.size[candidates], notes)
        return candidates, most - self._handicaps(works, candidates)

    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Bools]:
        contours = works.windows.contours
        measures, sizes = self.query.measure(contours, windows), (self.query.size, contours.size[windows])
        strict, loose = significance.strict_and_loose(self.model, measures, *sizes, self.sameness)
        scores = np.minimum(np.logaddexp2(strict, loose) - self._handicaps(works, windows), ceilings)
        return scores, loose > np.maximum(strict, LOOSE_BITS)

    def _handicaps(self, works: Works, windows: Int64s) -> Float32s:
        return np.asarray(works.windows.handicap[windows] + self.handicap)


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
