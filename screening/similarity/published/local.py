"""Local alignment with rules from music theory, from Robine et al., "Adaptation of String Matching Algorithms for
Identification of Near-Duplicate Music Documents" (2007). The rules are theirs; their strengths are ours.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from screening.arrays import AnyArray, Float32s, Float64s, Int64s
from screening.notes import Notes, offsets
from screening.similarity.method import Match
from screening.similarity.published import representations as spelled
from screening.similarity.published.edits import Scoring, Strings, Symbols, best_scores, trace, with_first_notes
from screening.similarity.published.lines import LineMethod, Scorer

REST = -127
"""The pitch symbol of a rest. A leap down the whole MIDI range is spelled a semitone narrower."""
REST_SHARE = 0.5
"""A silence is a rest if it lasts this share of the line's mean time between onsets. Shorter ones are articulation."""
WIDEST_OCTAVES = 2
"""Duration ratios are cut off at 4 and 1/4: the length of a phrase's last note says little."""
ON_BEAT = 0.02
"""The share of a bar by which a played note may miss a beat."""


@dataclass(frozen=True, eq=False)
class Spelled:
    """Lines as strings of notes and rests."""

    symbols: Symbols
    lines: Strings
    note: Int64s
    """The index of each symbol's note; -1 for a rest."""


@dataclass(frozen=True, kw_only=True)
class Align(LineMethod):
    """Smith and Waterman's alignment. Two equal notes of ordinary weight score 1.

    The defaults ranked best on a sample of court cases, tune families, versions and borrowings: see docs/papers.md.
    """

    pitch: spelled.Pitch = "relative"
    duration: spelled.Duration = "relative"
    cost: spelled.Cost = "distance"
    mismatch: float = 0.5
    gap: float = 1.0
    duration_weight: float = 0.5
    rests: bool = True
    passing_weight: float = 1.0
    downbeat_weight: float = 2.0
    peak_weight: float = 1.0
    chord_weight: float = 1.0
    normalise: Literal["none", "shorter", "mean", "chance"] = "none"

    def scorer(self, lines: Notes) -> Scorer:
        catalog = self._spelled(lines)

        def score(query: Notes, rows: Int64s, keep: int) -> Float64s:
            ours, theirs = self._spelled(query), catalog.lines.take(rows)
            scores = best_scores(ours.symbols, ours.lines, catalog.symbols, theirs, self._scoring)[0]
            return self._normalised(scores.astype(np.float64), ours.lines.size, theirs.size)

        return score

    def line_matches(self, query: Notes, work: Notes) -> list[Match]:
        ours, theirs = self._spelled(query), self._spelled(work)
        symbols, score = trace(ours.symbols, theirs.symbols, self._scoring)
        pairs = np.stack((ours.note[symbols[:, 0]], theirs.note[symbols[:, 1]]), axis=1)
        pairs = pairs[(pairs >= 0).all(axis=1)]
        if not len(pairs):
            return []
        score = self._normalised(np.array([score]), ours.lines.size, theirs.lines.size).item()
        return [Match(with_first_notes(pairs) if self.pitch in spelled.INTERVALS else pairs, score)]

    def _normalised(self, scores: Float64s, ours: Int64s, theirs: Int64s) -> Float64s:
        """Allow for the strings' lengths. A string's length is also its score against itself."""
        # The best score of unrelated strings grows with the logarithm of the table's size.
        if self.normalise == "chance":
            return np.asarray(scores - np.log(ours * theirs))
        divisors = {"none": 1, "shorter": np.minimum(ours, theirs), "mean": np.sqrt(ours * theirs)}
        return np.asarray(scores / divisors[self.normalise])

    @cached_property
    def _scoring(self) -> Scoring:
        difference = np.abs(spelled.SYMBOLS[:, None] - spelled.SYMBOLS)
        rest = (spelled.SYMBOLS[:, None] == REST) != (spelled.SYMBOLS == REST)
        if self.cost == "consonance":
            costs = np.where(rest, spelled.REST_COST, spelled.CONSONANCE[spelled.interval_class(difference)])
        else:
            costs = np.minimum(np.where(rest, 2, difference), 1 if self.cost == "unit" else 2)
        table = 1 - (1 + self.mismatch) * costs / costs.max()
        return Scoring(table.astype(np.float32), np.float32(self.duration_weight), local=True)

    def _spelled(self, lines: Notes) -> Spelled:
        step, silence = self._times(lines)
        counts = 1 + (silence > 0)
        place = offsets(counts)
        start, at = place[lines.start], place[:-1]

        def among_rests(notes: AnyArray, rests: Float32s | float) -> AnyArray:
            values = np.repeat(np.broadcast_to(rests, len(at)).astype(notes.dtype), counts)
            values[at] = notes
            return values

        pitch = among_rests(np.maximum(spelled.pitch_symbols(lines.pitch, lines.start, self.pitch), REST + 1), REST)
        duration = spelled.duration_symbols(among_rests(step - silence, silence), start, self.duration)
        if self.duration != "contour":
            limit = WIDEST_OCTAVES if self.duration == "relative" else np.inf
            duration = np.clip(np.log2(duration), -limit, limit)
        # Weights average 1 in each line, or a work would gain just by having known bars or chords.
        weight, size = among_rests(self._weights(lines), 1), np.diff(start)
        weight /= np.repeat(np.add.reduceat(weight, start[:-1]) / size, size)
        symbols = Symbols(pitch, duration, np.sqrt(weight).astype(np.float32), (self.gap * weight).astype(np.float32))
        return Spelled(symbols, Strings(start[:-1], size), among_rests(np.arange(len(at)), -1))

    def _times(self, lines: Notes) -> tuple[Float32s, Float32s]:
        """The time from each note to the next, and how much of it is a rest."""
        first, last = lines.start[:-1], lines.start[1:] - 1
        step = np.roll(lines.onset, -1) - lines.onset
        step[last] = lines.duration[last]
        mean = np.repeat((lines.onset[last] - lines.onset[first]) / np.maximum(last - first, 1), np.diff(lines.start))
        silence = step - lines.duration
        return step, silence * (self.rests & (silence >= REST_SHARE * mean))

    def _weights(self, lines: Notes) -> Float64s:
        """How much each note matters to its melody."""
        arriving = lines.pitch - spelled.previous(lines.pitch, lines.start)
        leaving = np.roll(arriving, -1)  # 0 at a line's last note, as the next line's first interval is.
        passing = (arriving * leaving > 0) & (np.abs(arriving) <= 2) & (np.abs(leaving) <= 2)
        weight = np.ones(len(arriving))
        for notes, factor in (
            (passing, self.passing_weight),
            (arriving * leaving < 0, self.peak_weight),
            (np.abs(lines.phase - 0.5) > 0.5 - ON_BEAT, self.downbeat_weight),
            (np.abs(lines.phase - 0.5) < ON_BEAT, self.downbeat_weight**0.5),
            ((lines.chord >> (lines.pitch % 12)) & 1 == 1, self.chord_weight),
        ):
            weight[notes] *= factor
        return weight
