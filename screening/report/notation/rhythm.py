"""Writes notes on a grid as bars of note values, with rests, ties and triplets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from screening.notes import Line, Timeline
from screening.report.notation.grid import DOTTED_QUARTER, EIGHTH, QUARTER, Beat, GridBar, GridNote, quantise

VALUES = {
    4 * QUARTER // fraction * (2 + dots) // 2: (fraction, dots)
    for fraction in (1, 2, 4, 8, 16, 32)
    for dots in (1, 0)
    if (fraction, dots) != (32, 1)
}
"""Each length in ticks that one symbol can have, the longest first: its fraction of a whole note, and its dots."""
HALF = 2 * QUARTER


@dataclass(frozen=True)
class Symbol:
    """One note head or rest."""

    note: int | None
    """The index in the line, or None for a rest."""
    ticks: int
    """The written value, a key of `VALUES`, or 0 for a grace note. In a triplet it sounds for two thirds of this."""
    tied_from: bool = False
    tied_on: bool = False


@dataclass(frozen=True)
class Group:
    """The symbols that start in one beat."""

    symbols: tuple[Symbol, ...]
    triplet: bool


@dataclass(frozen=True)
class Bar:
    number: int
    metre: tuple[int, int]
    groups: tuple[Group, ...]
    stands_for: int
    """More than 1 for a run of silent bars."""
    onset: float
    """In quarter notes from the start of the work."""

    @property
    def quarters(self) -> float:
        return 4 * self.metre[0] / self.metre[1]

    @property
    def notes(self) -> list[int]:
        """The note of each head in the bar."""
        return [symbol.note for group in self.groups for symbol in group.symbols if symbol.note is not None]


def write_bars(line: Line, timeline: Timeline, notes: range) -> list[Bar]:
    """The whole bars in which these notes of a line sound."""
    grid, placed = quantise(line, timeline, notes)
    bars = [_write_bar(bar, placed) for bar in grid]
    holding = [place for place, bar in enumerate(bars) if any(note in notes for note in bar.notes)]
    return [_untied(bars[holding[0]]), *bars[holding[0] + 1 : holding[-1] + 1]]


def _untied(bar: Bar) -> Bar:
    """The first bar that is shown. A note that is held into it starts there, and so gets its accidental."""
    first, *groups = bar.groups
    opening, *symbols = first.symbols
    return replace(bar, groups=(replace(first, symbols=(replace(opening, tied_from=False), *symbols)), *groups))


def _write_bar(bar: GridBar, placed: list[GridNote]) -> Bar:
    start, stop = bar.beats[0].start, bar.beats[-1].stop
    sounding = [note for note in placed if note.start < stop and (note.stop > start or note.start == start)]
    beats = _join_triplets(bar.beats, {edge for note in sounding for edge in (note.start, note.stop)})
    symbols = [
        written for left, right, note in _events(start, stop, sounding) for written in _write(left, right, note, beats)
    ]
    groups = [Group(tuple(s for at, s in symbols if beat.start <= at < beat.stop), beat.triplet) for beat in beats]
    return Bar(bar.number, _metre(stop - start, compound=_compound(beats)), tuple(groups), bar.stands_for, bar.onset)


def _compound(beats: list[Beat]) -> bool:
    return beats[0].stop - beats[0].start == DOTTED_QUARTER


def _metre(ticks: int, *, compound: bool) -> tuple[int, int]:
    unit = next(unit for unit in (8 if compound else 4, 8, 16, 32) if ticks * unit % (4 * QUARTER) == 0)
    return ticks * unit // (4 * QUARTER), unit


def _join_triplets(beats: tuple[Beat, ...], edges: set[int]) -> list[Beat]:
    """Make one triplet of quarter notes out of two beats that hold nothing shorter."""
    joined: list[Beat] = []
    for place, beat in enumerate(beats):
        start, third = beat.start - QUARTER, HALF // 3
        pairable = place % 2 and beat.triplet and joined[-1].triplet
        if pairable and all((edge - start) % third == 0 for edge in edges if start < edge < beat.stop):
            joined[-1] = Beat(start, beat.stop, beat.step)
        else:
            joined.append(beat)
    return joined


def _events(start: int, stop: int, sounding: list[GridNote]) -> Iterator[tuple[int, int, GridNote | None]]:
    """The notes and the rests that fill a bar."""
    for note in sounding:
        if note.start > start:
            yield start, note.start, None
        yield max(note.start, start), min(note.stop, stop), note
        start = note.stop
    if start < stop:
        yield start, stop, None


def _write(start: int, stop: int, note: GridNote | None, beats: list[Beat]) -> Iterator[tuple[int, Symbol]]:
    """One note or rest as the fewest symbols that leave the beats plain to see, each with its position."""
    if note and start == stop:
        yield start, Symbol(note.index, 0)
    cuts = {edge for beat in beats if beat.triplet for edge in (beat.start, beat.stop) if start < edge < stop}
    for at, until in pairwise([start, *sorted(cuts), stop]):
        while at < until:
            beat = next(beat for beat in beats if at < beat.stop)
            if beat.triplet:
                ticks = next(value for value in VALUES if value <= (until - at) * 3 // 2 and value % 6 == 0)
            else:
                ticks = next(v for v in VALUES if v <= until - at and _legible(at, v, beat, beats, rest=not note))
            end = at + (ticks * 2 // 3 if beat.triplet else ticks)
            yield at, Symbol(note.index, ticks, at > note.start, end < note.stop) if note else Symbol(None, ticks)
            at = end


def _legible(at: int, ticks: int, beat: Beat, beats: list[Beat], *, rest: bool) -> bool:
    """Whether engravers would let this value start here."""
    if at + ticks <= beat.stop:
        return True
    into_bar, bar_ticks = at - beats[0].start, beats[-1].stop - beats[0].start
    if _compound(beats):
        return at == beat.start and ticks % DOTTED_QUARTER == 0
    if rest:
        return ticks % HALF == 0 and into_bar % ticks == 0
    if at == beat.start:
        hides_the_middle = bar_ticks == 2 * HALF and into_bar == QUARTER and ticks == DOTTED_QUARTER
        return not hides_the_middle
    return into_bar % HALF == EIGHTH and ticks in (QUARTER, DOTTED_QUARTER)
