"""What the published methods share: each scores a whole line against a whole line."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.notes import Notes
from screening.similarity.method import HINTS, Bounds, Match, Method, Pairing, Question, Works
from screening.similarity.side import Side

Scorer = Callable[[Notes, Int64s, int], Float64s]
"""``scorer(query, rows, keep)`` gives the scores of one query line against the lines at ``rows``.

Higher is more alike. A line that is provably below the ``keep`` best, ties included, may get minus infinity.
"""


class LineMethod(Method):
    """A method that needs only the notes of two lines."""

    @abstractmethod
    def scorer(self, lines: Notes) -> Scorer:
        """Get ready to score many queries against these lines."""

    @abstractmethod
    def line_matches(self, query: Notes, work: Notes) -> list[Match]:
        """Where two lines are alike, the strongest match first."""

    def questions(self, query: Side) -> list[Question]:
        return [_LineQuestion(self, query, line) for line in range(len(query.work.lines))]

    def matches(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        return self.line_matches(*lines_of(query, work, pairing))


def lines_of(query: Side, work: Side, pairing: Pairing) -> tuple[Notes, Notes]:
    return query.notes.line(pairing.query_line), work.notes.line(pairing.work_line)


class _LineQuestion(Question):
    """One line of a query.

    A work's line is scored whole, and its first window stands for it. There is no cheaper bound than the score, so
    `ceilings` already works the scores out, and `scores` hands them back.
    """

    def __init__(self, method: LineMethod, query: Side, line: int) -> None:
        self.method, self.line, self.notes = method, line, query.notes.line(line)
        self.probes = [query.probes[window] for window in np.flatnonzero(query.windows.line == line)]

    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> Bounds:
        lines = works.windows.contours.line
        rows = lines[candidates]
        rows = rows[np.diff(rows, prepend=-1) > 0]
        scores = _scorer(self.method, works)(self.notes, rows, keep) if len(rows) else np.zeros(0)
        scored = np.isfinite(scores)
        return Bounds(np.searchsorted(lines, rows[scored]), scores[scored])

    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Float64s]:
        return ceilings, np.zeros((len(windows), HINTS))


@lru_cache(1)
def _scorer(method: LineMethod, works: Works) -> Scorer:
    return method.scorer(works.notes)
