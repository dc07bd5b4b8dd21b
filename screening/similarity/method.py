"""What the search asks of a method. tests/similarity/test_methods.py holds every method to it."""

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
    """Where in the two works the score was reached, each counted from its own first window."""
    work_window: int
    hint: float
    """Whatever else the method wants to remember."""


@dataclass(frozen=True, eq=False)
class Match:
    """A stretch of one line set against a stretch of another."""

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
    """As much of a query's line as a method scores at a time."""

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
        """Windows with their scores and hints, the highest ceilings first, until no ceiling reaches the floor.

        The first round has `count` of them, and each later one twice as many. The floor may rise meanwhile.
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
        """The method for searching one catalog. As it is made, it is for two works with no catalog."""
        return self

    @abstractmethod
    def questions(self, query: Side) -> Sequence[Question]:
        """A query made ready. Every window of it is in one question."""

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
        """The score below which no hit has so low an evalue, or None likewise."""
        return None

    def best(self, query: Side, work: Side, lines: tuple[int, int] | None = None) -> Pairing:
        """The best pairing of two works, or of one line of each."""
        questions = [one for one in self.questions(query) if lines is None or one.line == lines[0]]
        return max((one.best(work, lines[1] if lines else None) for one in questions), key=lambda found: found.score)
