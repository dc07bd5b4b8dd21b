"""The default method, as the search sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from screening.arrays import Float32s, Int16s
from screening.notes import Notes
from screening.similarity import model as models
from screening.similarity.default import passages, plain
from screening.similarity.default.copies import Steps
from screening.similarity.default.corrections import corrected
from screening.similarity.default.exact import MATCHING_MEASURE
from screening.similarity.default.features import best_shift
from screening.similarity.default.query import QueryWindow
from screening.similarity.default.questions import PerformedQuestion, SungQuestion, WrittenQuestion
from screening.similarity.encoding.windows import shared_handicaps
from screening.similarity.method import Graph, Match, Method, Pairing, Question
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

    def questions(self, query: Side) -> list[Question]:
        """Each window as it is written, and then each as a performance. A recording's are asked as they were sung."""
        if query.work.lines[0].cents is not None:
            return [*self._sung(query)]
        return [*self._written(query), *self._performed(query)]

    def matches(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        """The windows' alignments, corrected by what the whole lines have note for note."""
        questions = self._of_kind(query, pairing.kind)
        others = [
            one for one in questions if one.line == pairing.query_line and one is not questions[pairing.query_window]
        ]
        also = sorted((one.best(work, pairing.work_line) for one in others), key=lambda found: -found.score)
        free, aligned = np.ones(len(query.work.lines[pairing.query_line]), np.bool_), []
        for one in (pairing, *(found for found in also if max(found.hints) >= OTHER_WINDOWS_BITS)):
            origin = (
                query.windows.contours.first_note[one.query_window],
                work.windows.contours.first_note[one.work_window],
            )
            for match in self._aligned(query, work, one):
                pairs = match.pairs + origin
                if len(pairs := pairs[free[pairs[:, 0]]]) > 1:  # Windows overlap, and may share notes.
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

    def _written(self, side: Side) -> list[WrittenQuestion]:
        own = zip(self._windows(side), side.windows.line.tolist(), side.windows.handicap, strict=True)
        return [WrittenQuestion(window, self.works, line, handicap) for window, line, handicap in own]

    def _performed(self, side: Side) -> list[PerformedQuestion]:
        own = zip(side.performed_probes, side.windows.line.tolist(), side.windows.handicap, strict=True)
        return [PerformedQuestion(self.model, self.works, *one) for one in own]

    def _sung(self, side: Side) -> list[SungQuestion]:
        """Its lines are hearings of one melody, so they share its chances."""
        lines = side.windows.line
        handicaps = (shared_handicaps(len(side.work.lines)) + np.log2(np.bincount(lines)))[lines]
        own = zip(side.sung_probes, lines.tolist(), handicaps, strict=True)
        return [SungQuestion(self.model, self.works, *one) for one in own]

    def _of_kind(self, side: Side, kind: int) -> Sequence[Question]:
        return (self._written, self._performed, self._sung)[kind](side)

    def _aligned(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        """The passages of two windows. Notes are counted within the windows."""
        question = self._of_kind(query, pairing.kind)[pairing.query_window]
        if isinstance(question, PerformedQuestion | SungQuestion):
            return question.outline.matches(work.windows.contours, pairing.work_window)
        ours, theirs = self._windows(query)[pairing.query_window], self._windows(work)[pairing.work_window]
        shift = best_shift(ours.profile.key, work.windows.contours.keys, pairing.work_window)
        strict, loose = pairing.hints
        return passages.matches(
            ours.gains, theirs.features, shift, self.model, loose=loose > max(strict + LOOSE_LEAD, LOOSE_BITS)
        )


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
