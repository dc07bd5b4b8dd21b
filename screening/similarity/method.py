"""What the search asks of a published scoring method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from screening.notes import Array, Notes

Scorer = Callable[[Notes, Array, int], Array]
"""``scorer(query, rows, keep)`` gives the float64 scores of one query line against the lines at ``rows``.

Higher is more alike. A line that is provably below the ``keep`` best, ties included, may get minus infinity.
"""


@dataclass(frozen=True, eq=False)
class Match:
    """A stretch of one line set against a stretch of another."""

    pairs: Array
    """Shape (n, 2): the indexes of the query's and the work's notes that correspond, rising in both."""
    score: float
    """What it adds to the pair's score, in the method's own unit."""


class Method(ABC):
    """A way to score pairs of lines. Subclasses are frozen dataclasses whose fields are the method's parameters."""

    def fit(self, catalog: Iterable[Notes]) -> Self:
        """The method with whatever it has to count over the whole catalog. Most read nothing."""
        return self

    @abstractmethod
    def scorer(self, lines: Notes) -> Scorer:
        """Get ready to score many queries against these lines."""

    @abstractmethod
    def matches(self, query: Notes, work: Notes) -> list[Match]:
        """Where two lines are alike, the strongest match first."""

    def matching(self, query: Notes, work: Notes) -> tuple[Array, float] | None:
        """The edge weights between two lines' segments and our maximum-weight matching's total, if there is one."""
        return None
