"""The notes in some bars or seconds of a work."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from screening.arrays import Int64s
from screening.beats import EARLY
from screening.errors import UsageError
from screening.notes import Line
from screening.search.hits import Span
from screening.search.spans import spans
from screening.works import Work

BarChoice = str | int | tuple[int, int]
"""Bars by their printed numbers: 5, (5, 8), "5-8", or runs across a repeat as the report gives them, "5 to 8, 1"."""
SecondsChoice = str | tuple[float, float]
"""A stretch of time: (12, 18.5), "12-18.5", or as the report gives it, "0:12.0 to 0:18.5"."""
PRINTED_SECONDS = 0.05
"""A time that is printed to a tenth may be this much after its note."""
_TIME = r"\s*(?:([0-9]{1,4}):)?([0-9]{1,9}(?:\.[0-9]+)?)\s*"
_TIMES = re.compile(f"{_TIME}(?:-|\u2013|to){_TIME}")
_RUN = re.compile(r"\s*([0-9]{1,9})\s*(?:(?:-|\u2013|\.\.|:|to)\s*([0-9]{1,9})\s*)?")


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A stretch of one line of a work."""

    work: Work
    line: int
    """The index in ``work.lines``."""
    span: Span

    @classmethod
    def of_notes(cls, work: Work, line: int, notes: tuple[int, int]) -> Self:
        return cls(work, line, spans(work.lines[line], work.timeline, np.array([notes]))[0])

    @classmethod
    def of_bars(cls, work: Work, bars: BarChoice | None, line: int = 0) -> Self:
        """The notes that start in these bars, or all. Bars that are played twice are taken by the shortest way."""
        if not 0 <= line < len(work.lines):
            names = "; ".join(f"{number}: {one.name}" for number, one in enumerate(work.lines, 1))
            raise UsageError(f"{work.id!r} has no line {line + 1}. Its lines are {names}")
        number = work.timeline.bars(work.lines[line].onset + EARLY).number
        if bars is None:
            return cls.of_notes(work, line, (0, len(number)))
        if work.recording:
            raise UsageError(f"{work.id!r} is a recording, which has no bars: choose its notes with --seconds")
        first_note = np.flatnonzero(np.diff(number, prepend=number[0] - 1))
        way = _shortest_way(number[first_note], _runs(bars))
        if way is None:
            raise UsageError(
                f"{work.id!r} plays no notes through bars {bars}: "
                f"its line {line + 1} has notes in bars {number.min()} to {number.max()}"
            )
        edges = np.append(first_note, len(number))
        return cls.of_notes(work, line, (int(edges[way[0]]), int(edges[way[1] + 1])))

    @classmethod
    def of_seconds(cls, work: Work, seconds: SecondsChoice, line: int = 0) -> Self:
        """The notes that start in a stretch of time."""
        text = "-".join(map(str, seconds)) if isinstance(seconds, tuple) else seconds
        if not (times := _TIMES.fullmatch(text)):
            raise UsageError(f"{text!r} names no stretch of time: write it as 12-18.5 or 1:02-1:10")
        start, end = (60 * int(times[k] or 0) + float(times[k + 1]) for k in (1, 3))
        onsets = work.timeline.seconds(cls.of_bars(work, None, line).notes.onset)
        first, stop = np.searchsorted(onsets, [start - PRINTED_SECONDS, end]).tolist()
        if first >= stop:
            raise UsageError(f"{work.id!r} has no notes at {text}, only from {onsets[0]:.1f} to {onsets[-1]:.1f} s")
        return cls.of_notes(work, line, (first, stop))

    def whole_bars(self) -> "Excerpt":
        """With the other notes of its first and last bar."""
        start = self.work.timeline.bars(self.work.lines[self.line].onset + EARLY).start
        first, stop = self.span.notes
        while first and start[first - 1] == start[first]:
            first -= 1
        while stop < len(start) and start[stop] == start[stop - 1]:
            stop += 1
        return self.of_notes(self.work, self.line, (first, stop))

    @property
    def notes(self) -> Line:
        whole, own = self.work.lines[self.line], slice(*self.span.notes)
        return Line(whole.name, whole.pitch[own], whole.onset[own], whole.duration[own])


def _runs(bars: BarChoice) -> list[tuple[int, int]]:
    text = "-".join(map(str, bars)) if isinstance(bars, tuple) else str(bars)
    runs = []
    for run in map(_RUN.fullmatch, text.split(",")):
        if not run or int(run[1]) > int(run[2] or run[1]):
            raise UsageError(f"{text!r} names no bars: write them as 5-8 or, across a repeat, as 7-8,1-2")
        runs.append((int(run[1]), int(run[2] or run[1])))
    return runs


def _shortest_way(played: Int64s, runs: list[tuple[int, int]]) -> tuple[int, int] | None:
    """The first and last index of the shortest stretch that passes each run's ends in turn, and no bar outside them."""
    within = [(played >= first) & (played <= last) for first, last in runs]
    if not all(own.any() for own in within):
        return None
    ends = list(chain.from_iterable((played[own].min(), played[own].max()) for own in within))
    first = last = np.flatnonzero(played == ends[0])
    for bar in ends[1:]:
        visits = np.flatnonzero(played == bar)
        following = np.searchsorted(visits, last)
        first, last = first[following < len(visits)], visits[following[following < len(visits)]]
    strays = np.cumsum(~np.any(within, axis=0))
    direct = strays[first] == strays[last]
    first, last = first[direct], last[direct]
    return (int(first[best := (last - first).argmin()]), int(last[best])) if len(first) else None
