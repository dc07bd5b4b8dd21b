"""The protocol between the search and a method. tests/similarity/test_methods.py holds every method to it.

The search has the `Method` turn a query into `Question`s. For each shard it asks each question for the ceilings of the
prefilter's candidates, and then for the scores of those whose ceilings are high enough. A work's best score becomes a
`Pairing`, and for a listed hit the method turns that into `Match`es, which become passages.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from screening.arrays import Bools, Float64s, Int64s
from screening.notes import Notes
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.rarity import Rarity
from screening.similarity.encoding.windows import Windows
from screening.similarity.side import Side

Hints = Bools | Float64s
"""A `Pairing.hint` for each of some windows."""


class Works(Hashable, Protocol):
    """Some works to search: a shard's index, or one `Side`. Equal ones hold the same works."""

    @property
    def windows(self) -> Windows: ...

    @property
    def notes(self) -> Notes:
        """All their lines. A shard must read its tables for these."""


@dataclass(frozen=True)
class Census:
    """What a method may learn from a catalog."""

    rarity: Rarity
    sample: Works | None
    """The largest shard. None in an empty catalog."""
    notes: Iterable[Notes]
    """The lines of all works, read a shard at a time if they are asked for."""


class Pairing(NamedTuple):
    """A scored pair of lines, with all that a method needs to find its passages without scoring it again."""

    score: float
    query_line: int
    work_line: int
    query_window: int
    """The two windows in which the score was reached. Each is counted from its own work's first window."""
    work_window: int
    hint: float
    """One number that the method passes from scoring to `Method.matches`, for its own use."""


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

    @abstractmethod
    def ceilings(self, works: Works, candidates: Int64s, keep: int) -> tuple[Int64s, Float64s]:
        """The candidate windows that are to be scored, and the most that each can score.

        A window that cannot be among the `keep` best may get minus infinity.
        """

    @abstractmethod
    def scores(self, works: Works, windows: Int64s, ceilings: Float64s) -> tuple[Float64s, Hints]:
        """The scores of some of those windows, and their hints. Higher is more alike."""

    def rounds(
        self, works: Works, windows: Int64s, ceilings: Float64s, floor: Callable[[], float], count: int
    ) -> Iterator[tuple[Int64s, Float64s, Hints]]:
        """Score windows in rounds, the highest ceilings first. Yields each round's windows, scores and hints.

        The first round has `count` windows, and each later one twice as many. `floor` gives the least score that is
        still of use, which may rise between rounds. A window whose ceiling is below it is never scored.
        """
        waiting = np.argsort(-ceilings, kind="stable")
        while len(waiting := waiting[ceilings[waiting] >= floor()]):
            now, waiting, count = waiting[:count], waiting[count:], 2 * count
            yield windows[now], *self.scores(works, windows[now], ceilings[now])

    def best(self, work: Side, line: int | None = None) -> Pairing:
        """Its best pairing with a work, or with one of that work's lines."""
        lines, best = work.windows.line, Pairing(-np.inf, self.line, 0, 0, 0, 0.0)
        candidates = np.arange(len(lines)) if line is None else np.flatnonzero(lines == line)
        to_beat = lambda: float(np.nextafter(best.score, np.inf))  # noqa: E731
        for windows, scores, hints in self.rounds(work, *self.ceilings(work, candidates, 1), to_beat, 1):
            if scores[at := int(scores.argmax())] > best.score:
                place = int(lines[windows[at]]), self.probes[0].window, int(windows[at])
                best = Pairing(float(scores[at]), self.line, *place, float(hints[at]))
        return best


class Method(ABC):
    """A way to score pairs of lines. Subclasses are frozen dataclasses.

    Their fields are the parameters that a user may set, and, marked ``repr=False``, what they learn from a catalog.
    """

    def fitted(self, census: Census) -> Self:
        """A copy that has learned from a catalog, to search it with. An unfitted method compares two works alone."""
        return self

    @abstractmethod
    def questions(self, query: Side) -> Sequence[Question]:
        """The questions that a query is scored as. Each of its windows is in exactly one."""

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

    def best(self, query: Side, work: Side, lines: tuple[int, int] | None = None) -> Pairing:
        """The best pairing of two works, or of one line of each."""
        questions = [one for one in self.questions(query) if lines is None or one.line == lines[0]]
        return max((one.best(work, lines[1] if lines else None) for one in questions), key=lambda found: found.score)
