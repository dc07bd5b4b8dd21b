"""A score's bars as they are printed, and the piece that results from playing them in a given order."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from screening.beats import BAR_TOLERANCE
from screening.notes import Timeline
from screening.reading.limits import MAX_NOTES, MAX_QUARTERS, MAX_SCORE_NOTES, check_limit
from screening.reading.pieces import CHORD_SYMBOL, Part, Piece, Printed

WRITTEN_VELOCITY = 0.7
MOST_UNISONS = 8
"""How many voices of a part may hold a tie on one pitch. It keeps the search for a tie's end short."""


class Mark(StrEnum):
    """Signs that steer the playing. A jump is made at the end of its bar, to the start of another."""

    REPEAT_START = auto()
    SEGNO = auto()
    CODA = auto()
    TO_CODA = auto()
    FINE = auto()
    DA_CAPO = auto()
    DAL_SEGNO = auto()


EVERY_PASS = frozenset[int]()


class Jump(NamedTuple):
    """A da capo or dal segno that says more than its `Mark` does. It names bars by their marks."""

    to: str = ""
    """Empty for the start."""
    until: str = ""
    """Empty for whichever Fine or "to coda" comes first."""
    then: str = Mark.CODA
    repeats: bool = False
    """Whether repeats are played again after it."""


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
    voice: int = 0


class Words(NamedTuple):
    """A syllable or, if it is of no part, a chord symbol. See `Printed`."""

    part: int | None
    onset: float
    text: str
    verse: int = 1

    @classmethod
    def sung(cls, part: int, onset: float, text: str, verse: str, *, goes_on: bool) -> "Words":
        """From a score's XML, in which a verse may be called "2" or "part1verse2"."""
        number = verse[len(verse.rstrip("0123456789")) :][:4]
        return cls(part, onset, text.strip().rstrip("-") + "-" if goes_on else text, int(number or 1))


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
    words: list[Words] = field(default_factory=list)
    tempos: dict[float, float] = field(default_factory=dict)
    marks: set[str] = field(default_factory=set)
    """Each is a `Mark`, or the file's own name for a sign that a `Jump` refers to."""
    jump: Jump | None = None
    times: int = 1
    """If it ends with a repeat sign, how often the repeated section is played."""
    passes: frozenset[int] = EVERY_PASS
    """The passes on which it is played, if it lies in a numbered ending."""


def perform(
    order: Iterator[Bar], names: Sequence[str], title: str, repairs: Sequence[str] = (), drums: Container[int] = ()
) -> Piece:
    """The piece that these bars make, in parts with these names. `drums` has the numbers of those for drums."""
    played = list(islice(order, MAX_SCORE_NOTES + 1))
    check_limit(len(played), MAX_SCORE_NOTES, "bars, with its repeats")
    check_limit(sum(len(bar.notes) + len(bar.chords) for bar in played), MAX_NOTES, "notes, with its repeats")
    starts = np.cumsum([0.0, *(bar.length for bar in played)]).tolist()
    check_limit(starts[-1], MAX_QUARTERS, "quarter notes")
    timed = list(zip(starts, played, strict=False))
    notes: list[list[Note]] = [[] for _ in names]
    for start, bar in timed:
        for note in bar.notes:
            notes[note.part].append(Note(note.part, start + note.onset, *note[2:]))
    parts = [_part(k, names[k], own, k in drums) for k, own in enumerate(notes) if own]
    chords = sorted((start + at, mask) for start, bar in timed for at, mask in bar.chords.items())
    tempos = sorted((start + at, qpm) for start, bar in timed for at, qpm in bar.tempos.items() if qpm > 0)
    tempos = [next(same) for _, same in groupby(tempos, itemgetter(1))]
    timeline = Timeline(*_columns(list(_runs(timed)), 3), *_columns(tempos, 2))
    return Piece(tuple(parts), timeline, title, tuple(repairs), chords=tuple(chords), printed=partial(_printed, timed))


def _printed(timed: Sequence[tuple[float, Bar]]) -> Iterator[Printed]:
    """Each pass through a bar takes the next verse. A later pass or an ending that has none takes the bar's first."""
    passes, first_verse = Counter[int](), dict[int | None, int]()
    for bar in {id(bar): bar for _, bar in timed}.values():
        for words in bar.words:
            first_verse[words.part] = min(words.verse, first_verse.get(words.part, words.verse))
    for start, bar in timed:
        for part in dict.fromkeys(words.part for words in bar.words):
            own, verse = [words for words in bar.words if words.part == part], first_verse[part] + passes[id(bar)]
            if (passes[id(bar)] or bar.passes) and all(words.verse != verse for words in own):
                verse = min(words.verse for words in own)
            place = CHORD_SYMBOL if part is None else _place(part)
            yield from (Printed(place, start + words.onset, words.text) for words in own if words.verse == verse)
        passes[id(bar)] += 1


def _place(part: int) -> str:
    return f"part {part + 1}"


def _columns(rows: Sequence[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    return [tuple(row[k] for row in rows) for k in range(width)]


def _part(index: int, title: str, written: list[Note], drums: bool) -> Part:
    notes = _join_ties(sorted(written))
    _, onset, duration, pitch, _, sung, _ = np.array(notes, np.float64).T.copy()
    velocity, pitch = np.full(len(notes), WRITTEN_VELOCITY), pitch.clip(0, 127).astype(np.int64)
    return Part(
        _place(index), title, pitch, onset, duration, velocity, syllables=np.unique(onset[sung > 0]), drums=drums
    )


def _join_ties(written: list[Note]) -> list[Note]:
    """A tie leads to the note of its pitch that starts as it ends. If several do, it keeps to its own voice."""
    notes: list[Note] = []
    open_ties: dict[int, list[int]] = {}
    starts = {(note.onset, note.pitch, note.voice) for note in written}
    for note in written:
        row = None
        if waiting := open_ties.get(note.pitch):
            waiting[:] = [k for k in waiting if notes[k].onset + notes[k].duration > note.onset - BAR_TOLERANCE]
            for k in waiting:
                tied = notes[k]
                own = tied.voice == note.voice or (note.onset, note.pitch, tied.voice) not in starts
                if own and tied.onset + tied.duration < note.onset + BAR_TOLERANCE:
                    notes[row := k] = tied._replace(duration=tied.duration + note.duration)
                    waiting.remove(k)
                    break
        if row is None:
            row = len(notes)
            notes.append(note)
        if note.tied:
            open_ties[note.pitch] = [*(waiting or ())[1 - MOST_UNISONS :], row]
    return notes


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
