"""The geometry of piano rolls: a whole line in a box, and where its passages lie."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screening.arrays import Floats
from screening.notes import Line, Timeline
from screening.report.wording import clock
from screening.search.hits import Span

WIDTH, HEIGHT = 1000, 56
"""The size of one roll, in the picture's units."""
MOST_TICKS = 10
LEAST_SEMITONES = 14
"""A narrow melody is not stretched over the whole height."""


@dataclass(frozen=True, eq=False)
class Roll:
    """One line, drawn from the bar of its first note to the end of its last."""

    line: Line
    timeline: Timeline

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
        return round(max(self._semitone, 2), 1)

    def path(self, span: Span | None = None) -> str:
        """SVG path data with a stroke for each note of a passage, or of the whole line."""
        return "".join(self._strokes[slice(*span.notes)] if span else self._strokes)

    def edges(self, span: Span) -> tuple[float, float]:
        """Where a passage starts and ends."""
        first, last = span.notes[0], span.notes[1] - 1
        left, right = self._x(np.array([self.line.onset[first], self.line.onset[last] + self.line.duration[last]]))
        return round(float(left), 1), round(max(float(right), float(left) + 2), 1)

    @cached_property
    def ticks(self) -> list[tuple[float, int, str]]:
        """Some bar lines, each with its place, number and time. They are 1, 2, 4, 8 or more bars apart."""
        start, stop = self._extent
        length = float(self.timeline.bars(np.array([(start + stop) / 2])).length[0])
        step = length * 2 ** max(math.ceil(math.log2((stop - start) / length / MOST_TICKS)), 0)
        numbers, onsets, _ = self.timeline.bars(np.arange(start, stop - (stop - start) / MOST_TICKS * 0.7, step))
        times = map(clock, self.timeline.seconds(onsets).tolist())
        return list(zip(self._x(onsets).round(1).tolist(), numbers.tolist(), times, strict=True))

    def _x(self, onset: Floats) -> Floats:
        start, stop = self._extent
        return np.asarray((onset - start) * (WIDTH / (stop - start)))
