"""Finds a question's cohort: the songs of the catalog that are most like it, by which its scores are calibrated.

Its nominees are picked from the usual candidates of the catalog's own shards. So no setting and no other query changes
it. They are scored only if the question has a leader, which most do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from screening.arrays import Bools, Float64s, Int32s, Int64s
from screening.catalog.index import Index, searching
from screening.kernels.jit import kernel
from screening.search import prefilter
from screening.search.scope import Scope
from screening.search.settings import USUAL_TOP
from screening.similarity.method import HINTS, Bounds, Question

SONGS = 32
"""How many songs are picked by each column of `Bounds.closeness`. Calibration needs the best 16 by their true hints.
Closeness only estimates those, so twice as many are scored."""
NOMINEE = np.dtype(
    [("shard", "i4"), ("window", "i4"), ("song", "i4"), ("closeness", "f8", HINTS), ("hints", "f8", HINTS)]
)
"""The hints are NaN until the window has been scored."""


@dataclass
class Nominees:
    """The windows that would make up a cohort if no further shard were searched, in the catalog's order."""

    rows: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, NOMINEE))

    def offer(self, shard: int, index: Index, bounds: Bounds) -> None:
        """Take in the usual candidates of the next shard."""
        if bounds.closeness is not None:
            rows = np.empty(len(bounds.windows), NOMINEE)
            rows["shard"], rows["window"], rows["closeness"] = shard, bounds.windows, bounds.closeness
            rows["song"], rows["hints"] = index.song[bounds.windows], np.nan
            self.join(Nominees(rows[_picked(rows)]))

    def scored(self, shard: int, windows: Int64s, hints: Float64s) -> None:
        """Keep the hints of those among some windows that are nominees, so that they are not scored again."""
        here = np.flatnonzero(self.rows["shard"] == shard)
        _, ours, theirs = np.intersect1d(self.rows["window"][here], windows, assume_unique=True, return_indices=True)
        self.rows["hints"][here[ours]] = hints[theirs]

    def join(self, later: "Nominees") -> None:
        """Take in the nominees from later shards."""
        rows = np.concatenate((self.rows, later.rows))
        self.rows = rows[_picked(rows)]


def cohorts(scope: Scope, asked: Sequence[tuple[Question, Nominees]], *, keep: bool) -> list[Float64s]:
    """Each question's cohort: the hints of its nominees' songs, in shape (songs, `HINTS`)."""
    hints = [nominees.rows["hints"].copy() for _, nominees in asked]
    for shard in sorted({shard for _, nominees in asked for shard in nominees.rows["shard"].tolist()}):
        with searching(scope.shards[shard], keep=keep) as index:
            for (question, nominees), own in zip(asked, hints, strict=True):
                here = (nominees.rows["shard"] == shard) & np.isnan(own[:, 0])
                if len(windows := nominees.rows["window"][here].astype(np.int64)):
                    own[here] = question.scores(index, windows, np.zeros(len(windows)))[1]
    return [by_song(nominees.rows["song"], own) for (_, nominees), own in zip(asked, hints, strict=True)]


def cohort_of(scope: Scope, question: Question) -> Float64s:
    """The cohort that a search would give a question, without the search."""
    nominees = Nominees()
    for shard in range(scope.registered if scope.calibrated else 0):
        with searching(scope.shards[shard], keep=True) as index:
            usual = prefilter.candidates(question.probes[0], index, scope.share(shard), USUAL_TOP)
            nominees.offer(shard, index, question.ceilings(index, usual, SONGS))
    return cohorts(scope, [(question, nominees)], keep=True)[0]


def by_song(songs: Int32s, hints: Float64s) -> Float64s:
    """The highest hints of each different song."""
    distinct, places = np.unique(songs, return_inverse=True)
    highest = np.full((len(distinct), HINTS), -np.inf)
    np.maximum.at(highest, places, hints)
    return highest


def _picked(rows: NDArray[np.void]) -> Bools:
    return closest_songs(rows["closeness"].copy(), rows["song"].copy(), SONGS)


@kernel
def closest_songs(closeness: Float64s, song: Int32s, count: int) -> Bools:
    """For each column, marks the closest row of each of the `count` closest songs. Ties go to the first row."""
    marks, leading = np.zeros(len(song), np.bool_), np.zeros(count + 1, np.int64)
    for column in range(closeness.shape[1]):
        values, held = closeness[:, column], 0
        for row in range(len(song)):
            if held == count and values[row] <= values[leading[held - 1]]:
                continue
            place = 0
            while place < held and song[leading[place]] != song[row]:
                place += 1
            if place == held or values[row] > values[leading[place]]:
                held = min(max(held, place + 1), count)
                while place > 0 and values[leading[place - 1]] < values[row]:
                    leading[place], place = leading[place - 1], place - 1
                leading[place] = row
        for place in range(held):
            marks[leading[place]] = True
    return marks
