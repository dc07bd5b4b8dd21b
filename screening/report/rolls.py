"""The geometry of piano rolls: a whole line in a box with its passages, and both sides of one passage close up."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Float64s, Floats, Int64s
from screening.beats import EARLY
from screening.notes import Line, Timeline
from screening.report.wording import clock
from screening.search.hits import Hit, Passage, Span

WIDTH, HEIGHT = 1000, 56
"""The size of one roll, in the picture's units."""
MOST_TICKS = 10
TICK_SECONDS = (1, 2, 5, 10, 20, 30, 60, 120)
LEAST_SEMITONES = 14
"""A narrow melody is not stretched over the whole height."""
SEMITONE = 2.5
"""The height of a note in an excerpt."""
ROW_CHORDS, MOST_ROWS = 96, 3
"""An excerpt has a row for about this many of the query's onsets, and at most so many rows."""


@dataclass(frozen=True, eq=False)
class Roll:
    """One line, drawn from the bar of its first note to the end of its last."""

    line: Line
    timeline: Timeline
    matching: Collection[int] | None = None
    """The notes to pick out in a passage, if not all. One of the arrangement has others among those that match."""

    @cached_property
    def _extent(self) -> tuple[float, float]:
        start = float(self.timeline.bars(self.line.onset[:1]).start[0])
        return start, max(float((self.line.onset + self.line.duration).max()), start + 1)

    @cached_property
    def _semitone(self) -> float:
        return HEIGHT / (max(int(np.ptp(self.line.pitch)), LEAST_SEMITONES) + 4)

    @cached_property
    def _strokes(self) -> list[str]:
        line = self.line
        left, right = self._x(line.onset), self._x(line.onset + line.duration)
        y = HEIGHT / 2 - (line.pitch - (line.pitch.min() + line.pitch.max()) / 2) * self._semitone
        # A gap keeps repeated notes apart.
        boxes = np.stack((left, y, np.maximum(right - left - 0.8, 0.8)), axis=1)
        return [f"M{x:.1f} {y:.1f}h{width:.1f}" for x, y, width in boxes.tolist()]

    @property
    def thickness(self) -> float:
        """A wide range has thinner notes, or its chords would run together."""
        return round(max(self._semitone, 2 if self._semitone >= 1 else 1), 1)

    def path(self, span: Span | None = None) -> str:
        """SVG path data with a stroke for each note of a passage, or of the whole line."""
        if span is None:
            return "".join(self._strokes)
        return "".join(self._strokes[n] for n in range(*span.notes) if self.matching is None or n in self.matching)

    def edges(self, span: Span) -> tuple[float, float]:
        """Where a passage starts and ends."""
        first, last = span.notes[0], span.notes[1] - 1
        left, right = self._x(np.array([self.line.onset[first], self.line.onset[last] + self.line.duration[last]]))
        return round(float(left), 1), round(max(float(right), float(left) + 2), 1)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        """The places and labels of some bar lines, 1, 2, 4, 8 or more bars apart. A sung line has only times."""
        start, stop = self._extent
        if self.line.cents is not None:
            return time_ticks(start, stop)
        length = float(self.timeline.bars(np.array([(start + stop) / 2])).length[0])
        step = length * 2 ** max(math.ceil(math.log2((stop - start) / length / MOST_TICKS)), 0)
        numbers, onsets, _ = self.timeline.bars(np.arange(start, stop - (stop - start) / MOST_TICKS * 0.7, step))
        times = map(clock, self.timeline.seconds(onsets).tolist())
        labels = [f"{bar} · {time[:-2]}" for bar, time in zip(numbers.tolist(), times, strict=True)]
        return list(zip(self._x(onsets).round(1).tolist(), [f"bar {labels[0]}", *labels[1:]], strict=True))

    def _x(self, onset: Floats) -> Floats:
        start, stop = self._extent
        return np.asarray((onset - start) * (WIDTH / (stop - start)))


def time_ticks(start: float, stop: float) -> list[tuple[float, str]]:
    """The places and labels of some round times, in a picture of these seconds."""
    step = next((step for step in TICK_SECONDS if step * MOST_TICKS >= stop - start), TICK_SECONDS[-1])
    times = np.arange(math.ceil(start / step) * step, stop - (stop - start) / MOST_TICKS * 0.3, step).tolist()
    return [(round((time - start) * WIDTH / (stop - start), 1), clock(time)[:-2]) for time in times]


class Strip(NamedTuple):
    """One side of one row of an excerpt."""

    notes: list[tuple[int, str, bool]]
    """Each note's index in its line, its SVG path data, and whether the other side has it too."""
    ticks: list[tuple[float, int]]
    """The place and number of some bar lines."""


@dataclass(frozen=True)
class Excerpt:
    """A passage of the arrangement in rows. The work is in the query's key, and its notes lie below their partners."""

    rows: list[dict[str, Strip]]
    height: float
    whole: bool

    @classmethod
    def of(cls, hit: Hit, passage: Passage) -> Self:
        query, work = hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]
        ours, theirs = np.array(passage.same).T
        times = np.sort(query.onset[ours]).astype(np.float64), np.sort(work.onset[theirs]).astype(np.float64)
        sides = {
            "query": _Side(query, hit.query.timeline, passage.query, 0, ours, times[0], times[0]),
            "work": _Side(work, hit.work.timeline, passage.work, passage.transposition, theirs, times[1], times[0]),
        }
        pitch = np.concatenate([side.line.pitch[slice(*side.span.notes)] + side.shift for side in sides.values()])
        count = math.ceil(len(np.unique(np.round(times[0] * 8))) / ROW_CHORDS)
        edges = np.linspace(times[0][0], times[0][-1] + max(np.ptp(times[0]) / count / 30, 0.01), count + 1).tolist()
        top = int(pitch.max()) + 2
        rows = [
            {name: side.strip(start, stop, top) for name, side in sides.items()}
            for start, stop in pairwise(edges[: MOST_ROWS + 1])
        ]
        return cls(rows, (top - int(pitch.min()) + 2) * SEMITONE, count <= MOST_ROWS)


@dataclass(frozen=True, eq=False)
class _Side:
    line: Line
    timeline: Timeline
    span: Span
    shift: int
    same: Int64s
    own_times: Float64s
    query_times: Float64s
    """The onsets of the matching notes, on this side and in the query."""

    def strip(self, start: float, stop: float, top: int) -> Strip:
        """The notes that start between two of the query's times, below the pitch `top`."""
        notes, scale = np.arange(*self.span.notes), WIDTH / (stop - start)
        left = (np.interp(self.line.onset[notes], self.own_times, self.query_times) - start) * scale
        notes, left = notes[(left >= 0) & (left < WIDTH)], left[(left >= 0) & (left < WIDTH)]
        pace = np.ptp(self.query_times) / (np.ptp(self.own_times) or 1)
        width = np.minimum(self.line.duration[notes] * pace * scale - 1, WIDTH - left).clip(2)
        boxes = np.stack((left, (top - self.line.pitch[notes] - self.shift) * SEMITONE, width), axis=1).tolist()
        strokes = (f"M{x:.1f} {y:.1f}h{length:.1f}" for x, y, length in boxes)
        drawn = zip(notes.tolist(), strokes, np.isin(notes, self.same).tolist(), strict=True)
        numbers, onsets, _ = self.timeline.bars(self.line.onset[notes] + EARLY)
        first = np.flatnonzero((np.diff(onsets, prepend=-np.inf) > 0) & (onsets >= self.own_times[0] - EARLY))
        places = (np.interp(onsets[first], self.own_times, self.query_times) - start) * scale
        ticks = [(round(x, 1), bar) for x, bar in zip(places.tolist(), numbers[first].tolist(), strict=True) if x >= 0]
        return Strip(list(drawn), ticks[:: len(ticks) // (2 * MOST_TICKS) + 1])
