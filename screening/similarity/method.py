"""The protocol between the search and a method. tests/similarity/test_methods.py holds every method to it.

The search has the `Method` turn a query into `Question`s. For each shard it asks each question for the ceilings of the
prefilter's candidates, and then for the scores of those whose ceilings are high enough. A work's best score becomes a
`Pairing`. Once all shards are searched, the question calibrates its scores by its cohort: the songs most like it. For a
listed hit the method turns the pairing into `Match`es, which become passages.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.notes import Notes
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.windows import Windows
from screening.similarity.side import Side

HINTS = 2
"""How many numbers there are in `Pairing.hints`."""


class Works(Hashable, Protocol):
    """Some works to search: a shard's index, or one `Side`. Equal ones hold the same works."""

    @property
    def windows(self) -> Windows: ...

    @property
    def notes(self) -> Notes:
        """All their lines. A shard must read its tables for these."""


class Bounds(NamedTuple):
    """What a question knows of some windows before it scores them."""

    windows: Int64s
    ceilings: Float64s
    """The most that each can score."""
    closeness: Float64s | None = None
    """Shape (windows, `HINTS`): a guess at each one's hints. The highest of each column make up the cohort. A method
    that needs no cohort leaves this out."""


class Pairing(NamedTuple):
    """A scored pair of lines, with all that a method needs to find its passages without scoring it again."""

    score: float
    query_line: int
    work_line: int
    query_window: int
    """The two windows in which the score was reached. Each is counted from its own work's first window."""
    work_window: int
    hints: Sequence[float] = (0.0,) * HINTS
    """Numbers that the method passes from scoring to `Question.calibrated` and `Method.matches`, for its own use."""
    kind: int = 0
    """That of the question which gave it."""


@dataclass(frozen=True, eq=False)
class Match:
    """A passage as a method gives it: just the notes that correspond, with no bars, times or prior art yet."""

    pairs: Int64s
    """Shape (n, 2): the indexes of the query's and the work's notes that correspond, rising in both."""
    score: float
    """What it adds to the pair's score, in the method's own unit."""


@dataclass(frozen=True)
class Graph:
    """The bipartite graph of two lines' segments, for `verify`."""

    total: float
    """The weight of the matching that the score used."""
    edges: Callable[[], Float64s]
    """Works out the weights again from the notes, with none of the kernels. Shape (query segments, work segments)."""
    tolerance: float = 0.0
    """By how much the kernels' rounding may change an edge."""


class Question(ABC):
    """The stretch of a query that is scored at a time: a window for the default method, a line for the others."""

    line: int
    probes: Sequence[Probe]
    """Its windows, for the prefilter."""
    kind: int = 0
    """Tells apart the questions that a method asks of the same stretch."""

    @abstractmethod
    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> Bounds:
        """The candidate windows that are to be scored, and the most that each can score.

        A window that cannot be among the `keep` best may get minus infinity.
        """

    @abstractmethod
    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Float64s]:
        """The scores of some of those windows, and their hints, in shape (windows, `HINTS`). Higher is more alike."""

    def calibrated(self, scores: Float64s, hints: Float64s, cohort: Float64s) -> Float64s:
        """What some scores are worth, given the hints of its cohort. None may rise: a search drops the lower ones."""
        return scores

    def rounds(
        self, works: Works, windows: Int64s, ceilings: Float64s, floor: Callable[[], float], count: int
    ) -> Iterator[tuple[Int64s, Float64s, Float64s]]:
        """Score windows in rounds, the highest ceilings first. Yields each round's windows, scores and hints.

        The first round has `count` windows, and each later one twice as many. `floor` gives the least score that is
        still of use, which may rise between rounds. A window whose ceiling is below it is never scored.
        """
        waiting = np.argsort(-ceilings, kind="stable")
        while len(waiting := waiting[ceilings[waiting] >= floor()]):
            now, waiting, count = waiting[:count], waiting[count:], 2 * count
            yield windows[now], *self.scores(works, windows[now], ceilings[now])

    def best(self, work: Side, line: int | None = None) -> Pairing:
        """Its best pairing with a work, or with one of that work's lines, before calibration."""
        lines, best = work.windows.line, Pairing(-np.inf, self.line, 0, 0, 0)
        candidates = np.arange(len(lines)) if line is None else np.flatnonzero(lines == line)
        to_beat = lambda: float(np.nextafter(best.score, np.inf))  # noqa: E731
        for windows, scores, hints in self.rounds(work, *self.ceilings(work, candidates, 1)[:2], to_beat, 1):
            if scores[at := int(scores.argmax())] > best.score:
                place = int(lines[windows[at]]), self.probes[0].window, int(windows[at])
                best = Pairing(float(scores[at]), self.line, *place, hints[at].tolist(), self.kind)
        return best


class Method(ABC):
    """A way to score pairs of lines. Subclasses are frozen dataclasses.

    Their fields are the parameters that a user may set, and, marked ``repr=False``, what they learn from a catalog.
    """

    def fitted(self, works: int, lines: Iterable[Notes]) -> Self:
        """A copy for a catalog of so many works. Their lines are read a shard at a time, if they are asked for."""
        return self

    @abstractmethod
    def questions(self, query: Side) -> Sequence[Question]:
        """The questions that a query is scored as. Each of its windows is in exactly one of each kind."""

    @abstractmethod
    def matches(self, query: Side, work: Side, pairing: Pairing) -> list[Match]:
        """Where a pairing's two lines are alike, the strongest match first."""

    def graph(self, query: Side, work: Side, pairing: Pairing) -> Graph | None:
        """The graph behind a pairing's score, if the method matches segments."""
        return None

    def evalue(self, score: float, works: int) -> float | None:
        """How many of so many unrelated works would score as high. None if the method is not calibrated."""
        return None

    def least_score(self, evalue: float, works: int) -> float | None:
        """The score that has this evalue among so many works. None if the method is not calibrated."""
        return None

    def best(
        self,
        query: Side,
        work: Side,
        lines: tuple[int, int] | None = None,
        cohort_of: Callable[[Question], Float64s] = lambda question: np.zeros((0, HINTS)),
    ) -> Pairing:
        """The best pairing of two works, or of one line of each, calibrated."""
        pairings = []
        for question in self.questions(query):
            if lines is None or question.line == lines[0]:
                found = question.best(work, lines[1] if lines else None)
                scores = question.calibrated(np.array([found.score]), np.array([found.hints]), cohort_of(question))
                pairings.append(found._replace(score=float(scores[0])))
        return max(pairings, key=lambda found: found.score)
