"""The stretches of some lines that a catalog has too, verbatim or nearly. Unlike hits, they depend on no score."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import call
from typing import NamedTuple

import numpy as np

from screening.arrays import Bools, Int32s
from screening.catalog.index import searching
from screening.catalog.shard import Shard
from screening.cluster import Runner
from screening.notes import Line, offsets
from screening.search.copied_scan import NEAR, SEED_NOTES, VERBATIM, scan
from screening.search.runs import intervals
from screening.similarity.encoding.contours import Contours, contours

PATTERN_NOTES = 4
NOTES_PER_PATTERN, VARIED_PATTERNS = 4, 16
"""A stretch with fewer than 16 different patterns counts as at most 4 notes for each. So a repeated note or a broken
chord is no long copy, however long it goes on."""
QUERIES_PER_TASK = 125
NOTE_SECONDS = 1e-8
"""Rough seconds that one task takes for each note of the catalog."""


class Stretch(NamedTuple):
    """Consecutive notes of a query's line that one work has too."""

    line: int
    first: int
    stop: int
    notes: int
    """Its `counted_notes`."""
    work_id: str


class Copied(NamedTuple):
    """A query's stretches of each kind, in order. None lies within another of its kind and window."""

    verbatim: list[Stretch]
    near: list[Stretch]


class Query(NamedTuple):
    """Lines to look for."""

    lines: Sequence[Line]
    own_id: str | None = None
    """A work of the catalog that they are not compared with."""


def find_copied(shards: Sequence[Shard], queries: Sequence[Query], runner: Runner) -> Iterator[Copied]:
    """Each query's stretches, in the queries' order."""
    starts = range(0, len(queries), QUERIES_PER_TASK)
    tasks = [_Task(shards, queries[first : first + QUERIES_PER_TASK]) for first in starts]
    for found in runner.map(call, tasks, seconds=len(tasks) * NOTE_SECONDS * sum(shard.notes for shard in shards)):
        yield from found


def copied_from(lines: Sequence[Line], sources: Sequence[Line]) -> Copied:
    """The stretches that some lines share with others."""
    ours, theirs = _contours(lines), _contours(sources)
    barred, work = np.full(len(ours), -1, np.int32), np.zeros(len(theirs), np.int32)
    lengths, _ = scan(ours.notes, ours.start, barred, theirs.notes, theirs.start, work, np.ones(len(work), np.bool_))
    return _by_query([Query(lines)], ours, lengths, np.full(lengths.shape, "", object))[0]


def counted_notes(line: Line, first: int, stop: int) -> int:
    """The length of a stretch, or less if it only repeats a short figure."""
    return discounted(intervals(line.pitch[first:stop]))


def discounted(steps: Sequence[Hashable]) -> int:
    """The same, given the steps from each note or chord to the next."""
    length, width = len(steps) + 1, PATTERN_NOTES - 1
    patterns = len({steps[at : at + width] for at in range(len(steps) - width + 1)})
    return length if patterns >= VARIED_PATTERNS else min(length, NOTES_PER_PATTERN * patterns)


def covered(lines: Sequence[Line], stretches: Iterable[Stretch]) -> list[Bools]:
    """For each line, marks the notes that lie in any of the stretches."""
    marks = [np.zeros(len(line), np.bool_) for line in lines]
    for stretch in stretches:
        marks[stretch.line][stretch.first : stretch.stop] = True
    return marks


@dataclass(frozen=True)
class _Task:
    shards: Sequence[Shard]
    queries: Sequence[Query]

    def __call__(self) -> list[Copied]:
        import pyarrow as pa
        import pyarrow.compute as pc

        ours = _contours([line for query in self.queries for line in query.lines])
        own_ids = pa.array([query.own_id for query in self.queries for _ in query.lines], pa.string()).take(ours.line)
        lengths, work_ids = np.zeros((2, ours.start[-1]), np.int32), np.full((2, ours.start[-1]), "", object)
        for shard in self.shards:
            ids = shard.columns("id")["id"]
            live_ids = pc.if_else(shard.live(), ids, None)  # A removed row may have the id of a live one.
            barred = np.array(pc.index_in(own_ids, value_set=live_ids, skip_nulls=True).fill_null(-1), np.int32)
            with searching(shard, keep=False) as index:
                theirs = index.windows.contours.notes, index.windows.contours.start, index.windows.work, index.live
                found, rows = scan(ours.notes, ours.start, barred, *theirs)
            longer = found > lengths
            lengths[longer], work_ids[longer] = found[longer], ids.take(rows[longer]).to_pylist()
        return _by_query(self.queries, ours, lengths, work_ids)


def _contours(lines: Sequence[Line]) -> Contours:
    start = offsets(np.array([len(line) for line in lines]))
    return contours(start, np.concatenate([one.pitch for one in lines]), np.concatenate([one.onset for one in lines]))


def _by_query(queries: Sequence[Query], ours: Contours, lengths: Int32s, work_ids: np.ndarray) -> list[Copied]:
    """From what `scan` gives for each note of the queries' windows."""
    found = [Copied([], []) for _ in queries]
    places = [(own, *line) for own, query in zip(found, queries, strict=True) for line in enumerate(query.lines)]
    for kind in (VERBATIM, NEAR):
        starts = np.flatnonzero(lengths[kind])
        stops = starts + lengths[kind, starts]
        starts = starts[stops > np.maximum.accumulate(np.append(0, stops))[:-1]]
        windows = np.searchsorted(ours.start, starts, "right") - 1
        firsts = starts - ours.start[windows] + ours.first_note[windows]
        rows = ours.line[windows].tolist(), firsts.tolist(), lengths[kind, starts].tolist(), work_ids[kind, starts]
        for place, first, length, work_id in zip(*rows, strict=True):
            own, number, line = places[place]
            if (notes := counted_notes(line, first, first + length)) >= SEED_NOTES:
                own[kind].append(Stretch(number, first, first + length, notes, work_id))
    return found
