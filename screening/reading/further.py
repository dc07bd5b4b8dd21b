"""Finds every line of a piece that a query is searched by, and accounts for the notes that are in none.

The kept lines come from `melody`. The further ones are the other places where a tune could be: each part's top notes
and inner voices, parts that take turns, drums, and a line with its stray octaves put right. Each costs a search, so it
has only the notes that no earlier line has.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from screening.arrays import Int64s
from screening.errors import InputError
from screening.notes import MIN_NOTES, offsets
from screening.reading.layers import LEAST_OWN, beneath, is_drum_loop, peeled, without_backing
from screening.reading.limits import check_limit
from screening.reading.melody import Choice, find_lines
from screening.reading.octaves import folded
from screening.reading.pace import scaled, usual_scale
from screening.reading.pieces import TOO_SHORT, Account, Fate, Part, Piece, together
from screening.reading.strands import strands
from screening.reading.stretches import Heard, Tune, around, variety
from screening.reading.timing import on_the_grid
from screening.reading.top_line import CHORD_QUARTERS, top_line
from screening.reading.tunefulness import SHAPE_WEIGHTS, measure, score
from screening.reading.weaving import woven_lines
from screening.works import MAX_FURTHER_LINES

SINGLE_NOTES = 1.1
"""A part plays single notes if it has at most this many for each note of its top line. Folding the octaves of any
other would make tunes of its broken chords."""
FATES = list(Fate)
ONLY_DRUMS = "it has only drums, so there is no melody to screen"


class _Kind(NamedTuple):
    """A way to draw further lines."""

    reason: str
    least_figures: int
    """The `variety` that a line's new notes must have."""
    context_notes: int = 0
    """How many notes stay on either side of the new ones, where other lines hold only pieces of its tune."""


TOP = _Kind("it is the top of a part", 8)
WOVEN = _Kind("its parts take turns to play a tune", 10, 16)
DRUMS = _Kind("it is like a tune, though it is given to drums", 9)
VOICE = _Kind("it is an inner voice with a tune", 12)
STRAND = _Kind("it is a tune in a register of its own", 12, 16)
FOLDED = _Kind("it is a tune if its stray octaves are put right", 12, 4)
LOOSE = Tune(notes=16, least_moves=5, least_steps=1, most_leaps=4, most_slow=15)
STRICT = Tune(notes=20, least_moves=7, least_steps=2, most_leaps=3, most_slow=9)
"""Nearly any tune passes `LOOSE`. `STRICT` is for the places where real bands would give many lines."""


class Lines(NamedTuple):
    """A piece's lines, the kept ones first, and what became of each part's notes."""

    choices: list[Choice]
    accounts: tuple[Account, ...]


@dataclass(frozen=True)
class _Ledger:
    """For each note of a piece by its serial number, the place in `FATES` of the best fate that it has had."""

    fates: Int64s

    def enter(self, notes: Part, fate: Fate) -> None:
        self.fates[notes.serial] = np.minimum(self.fates[notes.serial], FATES.index(fate))

    def has_kept(self, notes: Part) -> bool:
        return bool((self.fates[notes.serial] == FATES.index(Fate.KEPT)).all())

    def account(self, part: Part) -> Account:
        counts = np.bincount(self.fates[part.serial], minlength=len(FATES)).tolist()
        return Account(part.name, {fate: count for fate, count in zip(FATES, counts, strict=True) if count})


def all_lines(piece: Piece, track: str | None = None, *, alone: bool = True, further: bool = True) -> Lines:
    """The lines of a piece. The arguments are those of `find_lines`, and a track that is named `alone` has no others.

    A piece that is only to be stored is read sooner without `further`. Raises `InputError` if there is no line at all.
    """
    first = offsets(np.array([len(part) for part in piece.parts], np.int64))
    parts = tuple(replace(part, serial=np.arange(*first[k : k + 2])) for k, part in enumerate(piece.parts))
    piece, one_track = replace(piece, parts=parts), track is not None and alone
    choices, ledger = find_lines(piece, track, alone=alone), _Ledger(np.full(first[-1], FATES.index(Fate.NOT_NAMED)))
    for choice in choices:
        ledger.enter(choice.notes, Fate.KEPT)
    if first[-1] and not one_track and (further or not choices):
        for part in parts:
            ledger.enter(part, Fate.DRUMS if part.drums else Fate.NO_TUNE)
        choices += _further(piece, tuple(choices), ledger)
    if not choices and track is None and (tops := _chord_tops(parts)) is not None:
        ledger.enter(tops, Fate.KEPT)
        choices = [Choice.of(tops, "it has no melody, so the top of each chord stands for it", piece)]
    if not choices:
        only_drums = parts and all(part.drums for part in parts)
        raise InputError(ONLY_DRUMS if only_drums else TOO_SHORT)
    return Lines(choices, tuple(map(ledger.account, parts)))


def _chord_tops(parts: Sequence[Part]) -> Part | None:
    """The highest pitched note at each onset, if there are enough. They let a piece be searched by its texture."""
    if not (pitched := [part for part in parts if not part.drums]):
        return None
    whole = together(pitched)
    order = np.lexsort((-whole.pitch, whole.onset))
    tops = whole.take(order[np.diff(whole.onset[order], prepend=-np.inf) > CHORD_QUARTERS])
    return tops if len(tops) >= MIN_NOTES else None


def _further(piece: Piece, kept: Sequence[Choice], ledger: _Ledger) -> Iterator[Choice]:
    """What is new in each place where a tune could be, the most tuneful first. If no line is kept yet, that one is."""
    scale, heard, count = usual_scale(piece.parts), Heard(), 0
    for choice in kept:
        heard.add(scaled(choice.notes, scale))
    drawn = _candidates([scaled(part, scale) for part in piece.parts if len(part)], ledger)
    for line, kind in sorted((one for one in drawn if len(one[0]) >= MIN_NOTES), key=_turn):
        new = line.take(around(heard.new_notes(line), kind.context_notes))
        if variety(new) < kind.least_figures:
            ledger.enter(line, Fate.REPEATED if variety(line) >= kind.least_figures else Fate.TOO_PLAIN)
            continue
        further, count = bool(kept or count), count + 1
        new = new if further else line
        check_limit(count, MAX_FURTHER_LINES, "further lines")
        heard.add(line)
        ledger.enter(line, Fate.REPEATED)
        ledger.enter(new, Fate.FURTHER if further else Fate.KEPT)
        yield Choice.of(scaled(on_the_grid(new), 1 / scale), kind.reason, piece, further=further)


def _candidates(parts: Sequence[Part], ledger: _Ledger) -> Iterator[tuple[Part, _Kind]]:
    """Each line that might hold a tune."""
    tops = [top_line(part) for part in parts]
    for line in woven_lines([top for top in tops if not top.drums]):
        yield LOOSE.stretches(line), WOVEN
        yield STRICT.stretches(folded(line)), FOLDED
    for part, top in zip(parts, tops, strict=True):
        single = len(part) <= SINGLE_NOTES * len(top)
        if part.drums:
            drawn = [((LOOSE if single else STRICT).stretches(top), DRUMS)]
            drawn += [] if single else [(LOOSE.stretches(voice), kind) for voice, kind in _voices(part, DRUMS)]
            yield from (one for one in drawn if not is_drum_loop(one[0]))
            continue
        if not ledger.has_kept(top):
            ledger.enter(top, Fate.TOO_PLAIN)
            yield top, TOP
        if single:
            yield STRICT.stretches(folded(top)), FOLDED
        if len(part) >= len(top) + LEAST_OWN:
            yield from ((STRICT.stretches(beneath(voice, top)), kind) for voice, kind in _voices(part, VOICE))


def _voices(part: Part, kind: _Kind) -> list[tuple[Part, _Kind]]:
    """A part's voices by their places in its chords, and by their registers."""
    rest = without_backing(part)
    return [*((voice, kind) for voice in peeled(rest)), *((voice, STRAND) for voice in strands(rest))]


def _turn(drawn: tuple[Part, _Kind]) -> tuple[bool, float]:
    """Strands come last. One that has most of a tune would leave only scraps to a line that has all of it."""
    line, kind = drawn
    return kind is STRAND, -score(measure(line, len(line), 1), SHAPE_WEIGHTS)
