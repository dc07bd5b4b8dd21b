"""Scans all of a shard's lines for a phrase. It uses no shortcut that could miss a place."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from screening.arrays import Int8s, Int64s
from screening.notes import offsets
from screening.search.phrase import Phrase
from screening.similarity.encoding.contours import DOUBLING, WINDOW_OVERLAP, Contours
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW
from screening.similarity.encoding.windows import Windows

CHUNK_NOTES = 1 << 17
"""So many notes are compared at a time, which keeps them in the processor's cache."""
FIRST_INTERVALS = 4
"""These are compared at every note. Few places are left after them, and only those are followed up."""


@dataclass(frozen=True, eq=False)
class WholeLines:
    """Lines end to end, with their windows joined again: line ``k`` is ``start[k]:start[k + 1]``."""

    contours: Contours

    @cached_property
    def start(self) -> Int64s:
        later = self.contours.first_note > 0
        return np.asarray(offsets(np.diff(self.contours.start) - WINDOW_OVERLAP * later)[np.append(~later, True)])

    @cached_property
    def pitch(self) -> Int8s:
        return self._joined(PITCH_ROW)

    @cached_property
    def rhythm(self) -> Int8s:
        return self._joined(RHYTHM_ROW)

    def _joined(self, row: int) -> Int8s:
        """A row of `Contours.notes`, without the notes that each window shares with the one before."""
        start, notes = self.contours.start, self.contours.notes[row]
        cuts = start[:-1][self.contours.first_note > 0]
        kept = [notes[first:stop] for first, stop in zip([0, *cuts + WINDOW_OVERLAP], [*cuts, start[-1]], strict=True)]
        return np.concatenate(kept) if kept[1:] else kept[0]

    def holding(self, notes: Int64s) -> Int64s:
        """The line of each of these notes."""
        return np.searchsorted(self.start, notes, "right") - 1


class Occurrences(NamedTuple):
    """Places in the order of the lines. `first` and `stop` count the notes of their own line."""

    line: Int64s
    first: Int64s
    stop: Int64s
    differences: Int64s


def occurrences(lines: WholeLines, phrase: Phrase) -> Occurrences:
    """Every exact place, and the closest of each cluster of inexact ones.

    With k differences, one of k + 1 pieces of the phrase must be there exactly. So the pieces are looked for, and each
    is followed outwards.
    """
    cuts = np.arange(phrase.differences + 2) * len(phrase.notes) // (phrase.differences + 1)
    pieces = [_around(lines, phrase, first, stop) for first, stop in pairwise(cuts.tolist())]
    line, first, stop, differences = _distinct(pieces, phrase.differences) if pieces[1:] else pieces[0]
    return Occurrences(line, first - lines.start[line], stop - lines.start[line], differences)


def _around(lines: WholeLines, phrase: Phrase, first: int, stop: int) -> Occurrences:
    """The places at which these notes of the phrase are unchanged. Notes are counted through all lines."""
    pitch, wanted = lines.pitch, phrase.notes.pitch.astype(np.int8)
    at = _exactly(pitch, wanted[first:stop], any_octave=phrase.any_octave)
    line = lines.holding(at)
    before, after = at - lines.start[line], lines.start[line + 1] - at - (stop - first)
    fits = np.flatnonzero((before >= first) & (after >= len(wanted) - stop) if phrase.rhythm else after >= 0)
    if phrase.rhythm:
        fits = fits[_in_rhythm(lines.rhythm, at[fits] - first, phrase)]
    at, line = at[fits], line[fits]
    if not phrase.differences:
        return Occurrences(line, at, at + len(wanted), np.zeros(len(at), np.int64))
    from screening.search.phrase_edits import follow

    shift, end = pitch[at].astype(np.int64) - int(wanted[first]), at + stop - first
    rules = phrase.differences, 0 if phrase.rhythm else phrase.differences, phrase.any_octave
    left, back = follow(pitch, at - 1, -1, before[fits], shift, wanted[:first][::-1].copy(), *rules)
    right, on = follow(pitch, end, 1, after[fits], shift, wanted[stop:], *rules)
    close = left + right <= phrase.differences
    return Occurrences(*(values[close] for values in (line, at - back, end + on, left + right)))


def _exactly(pitch: Int8s, wanted: Int8s, *, any_octave: bool) -> Int64s:
    """Where the wanted intervals start, whatever lines the notes belong to."""

    def intervals(notes: Int8s) -> Int8s:
        steps = notes[1:] - notes[:-1]
        return steps - steps // 12 * 12 if any_octave else steps  # NumPy's remainder is ten times slower.

    found, sought = [np.zeros(0, np.int64)], intervals(wanted)
    for chunk in range(0, len(pitch) - len(sought), CHUNK_NOTES):
        steps = intervals(pitch[chunk : chunk + CHUNK_NOTES + len(sought)])
        count = len(steps) - len(sought) + 1
        marks = steps[:count] == sought[0]
        for k in range(1, min(FIRST_INTERVALS, len(sought))):
            marks &= steps[k : k + count] == sought[k]
        at = np.flatnonzero(marks)
        for k in range(FIRST_INTERVALS, len(sought)):
            if not len(at := at[steps[at + k] == sought[k]]):
                break
        found.append(at + chunk)
    return np.concatenate(found)


def _in_rhythm(rhythm: Int8s, starts: Int64s, phrase: Phrase) -> Int64s:
    """The indexes of the starts from which the rhythm is the phrase's."""
    from screening.similarity.default.alignment import SAME_TIME

    wanted, kept = Windows.of_lines([phrase.notes]).contours.window(0)[RHYTHM_ROW], np.arange(len(starts))
    for k in range(2, len(wanted)):
        kept = kept[np.abs(rhythm[starts[kept] + k] - wanted[k]) < SAME_TIME * DOUBLING]
    return kept


def _distinct(pieces: list[Occurrences], reach: int) -> Occurrences:
    """Places that start within `reach` notes of each other are readings of one, unless they are exact."""
    found = np.concatenate(pieces, axis=1)
    line, first, _, differences = found = found[:, np.lexsort((found[3], found[1]))]
    apart = np.diff(first, prepend=-reach - 1)
    cluster = np.cumsum((apart > reach) | (np.diff(line, prepend=-1) != 0))
    order = np.lexsort((differences, cluster))
    kept = (differences == 0) & (apart > 0)
    kept[order[np.diff(cluster[order], prepend=0) > 0]] = True
    return Occurrences(*found[:, kept])
