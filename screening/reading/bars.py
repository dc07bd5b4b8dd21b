"""A score's bars as they are printed, and the piece that results from playing them, repeats and jumps included."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from screening.beats import BAR_TOLERANCE
from screening.notes import Timeline
from screening.reading.limits import MAX_NOTES, MAX_QUARTERS, MAX_SCORE_NOTES, check_limit
from screening.reading.pieces import Part, Piece

WRITTEN_VELOCITY = 0.7


class Mark(Enum):
    """Signs that steer the playing. A jump is made at the end of its bar, to the start of another."""

    REPEAT_START = auto()
    SEGNO = auto()
    CODA = auto()
    FINE = auto()
    DA_CAPO = auto()
    DAL_SEGNO = auto()


class Note(NamedTuple):
    """A written note at its sounding pitch."""

    part: int
    onset: float
    """In quarter notes from the start of its bar."""
    duration: float
    pitch: int
    tied: bool
    """Whether it is tied to the next note of its pitch."""
    sung: bool = False


@dataclass
class Bar:
    """One bar of all parts. Readers fill it in as they go."""

    number: int = 0
    length: float = 0.0
    """The length of the music in it, in quarter notes. A pickup is shorter than its metre."""
    metre: float = 0.0
    """The length of a full bar, in quarter notes. 0 where there is no time signature."""
    notes: list[Note] = field(default_factory=list)
    chords: dict[float, int] = field(default_factory=dict)
    tempos: dict[float, float] = field(default_factory=dict)
    marks: set[Mark] = field(default_factory=set)
    times: int = 1
    """If it ends with a repeat sign, how often the repeated section is played."""
    passes: frozenset[int] = frozenset()
    """The passes on which it is played, if it lies in a numbered ending."""


def playing_order(bars: Sequence[Bar]) -> Iterator[Bar]:
    """The bars as a player takes them. After a da capo or dal segno nothing is repeated, and last endings are taken."""
    codas = [k for k, bar in enumerate(bars) if Mark.CODA in bar.marks]
    at, start, current, jumped = 0, 0, 1, False
    while at < len(bars):
        bar = bars[at]
        after_endings = at > 0 and bars[at - 1].passes and not bar.passes
        if at != start and (Mark.REPEAT_START in bar.marks or after_endings):
            start, current = at, 1
        at += 1
        if bar.passes and (_leads_back(bars, at - 1) if jumped else current not in bar.passes):
            continue
        yield bar
        if not jumped and bar.times > 1 and (bar.passes or current < bar.times):
            at, current = start, current + 1
        elif jumped and Mark.FINE in bar.marks:
            return
        elif jumped and len(codas) > 1 and at - 1 == codas[0]:
            at = codas[-1]
        elif not jumped and bar.marks & {Mark.DA_CAPO, Mark.DAL_SEGNO}:
            signs = (k for k, one in enumerate(bars) if Mark.SEGNO in one.marks and Mark.DAL_SEGNO in bar.marks)
            at, jumped = next(signs, 0), True
        elif bar.times > 1:
            start, current = at, 1


def _leads_back(bars: Sequence[Bar], at: int) -> bool:
    """Whether the ending that holds this bar closes with a repeat sign."""
    passes = bars[at].passes
    while bars[at].times == 1 and at + 1 < len(bars) and bars[at + 1].passes == passes:
        at += 1
    return bars[at].times > 1


def perform(order: Iterator[Bar], names: Sequence[str], title: str, repairs: Sequence[str] = ()) -> Piece:
    """The piece that these bars make, in parts with these names."""
    played = list(islice(order, MAX_SCORE_NOTES + 1))
    check_limit(len(played), MAX_SCORE_NOTES, "bars, with its repeats")
    check_limit(sum(len(bar.notes) + len(bar.chords) for bar in played), MAX_NOTES, "notes, with its repeats")
    starts = np.cumsum([0.0, *(bar.length for bar in played)]).tolist()
    check_limit(starts[-1], MAX_QUARTERS, "quarter notes")
    timed = list(zip(starts, played, strict=False))
    notes: list[list[Note]] = [[] for _ in names]
    for start, bar in timed:
        for note in bar.notes:
            notes[note.part].append(note._replace(onset=start + note.onset))
    parts = [_part(k, names[k], own) for k, own in enumerate(notes) if own]
    chords = sorted((start + at, mask) for start, bar in timed for at, mask in bar.chords.items())
    tempos = sorted((start + at, qpm) for start, bar in timed for at, qpm in bar.tempos.items() if qpm > 0)
    tempos = [next(same) for _, same in groupby(tempos, itemgetter(1))]
    timeline = Timeline(*_columns(list(_runs(timed)), 3), *_columns(tempos, 2))
    return Piece(tuple(parts), timeline, title, tuple(repairs), chords=tuple(chords))


def _columns(rows: Sequence[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    return [tuple(row[k] for row in rows) for k in range(width)]


def _part(index: int, title: str, written: list[Note]) -> Part:
    notes: list[Note] = []
    open_ties: dict[int, int] = {}
    for note in sorted(written):
        row = open_ties.pop(note.pitch, None)
        if row is not None and abs(notes[row].onset + notes[row].duration - note.onset) < BAR_TOLERANCE:
            notes[row] = notes[row]._replace(duration=notes[row].duration + note.duration)
        else:
            row = len(notes)
            notes.append(note)
        if note.tied:
            open_ties[note.pitch] = row
    _, onset, duration, pitch, _, sung = np.array(notes, np.float64).T.copy()
    velocity, pitch = np.full(len(notes), WRITTEN_VELOCITY), pitch.clip(0, 127).astype(np.int64)
    return Part(f"part {index + 1}", title, pitch, onset, duration, velocity, syllables=np.unique(onset[sung > 0]))


def _runs(timed: Sequence[tuple[float, Bar]]) -> Iterator[tuple[float, float, int]]:
    """The start, length and first number of each run of bars that `Timeline` can count through."""
    first, length, number = 0.0, 0.0, 0
    for start, bar in timed:
        own = max(bar.length, bar.metre)
        same = abs(own - length) < BAR_TOLERANCE
        into = start - first - (bar.number - number) * length
        if bar.length and not (same and -BAR_TOLERANCE < into < length - bar.length + BAR_TOLERANCE):
            pickup = not start and len(timed) > 1
            first, length, number = bar.length - own if pickup else start, own, bar.number
            yield first, length, number
