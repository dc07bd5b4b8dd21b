"""One window of a recording: its outline as it was sung, and how surprising each note of that is."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Bytes, Float32s, Float64s
from screening.notes import Line
from screening.similarity.encoding.contours import DOUBLING
from screening.similarity.encoding.outlines import run_starts
from screening.similarity.encoding.probe import PerformedProbe, Probe
from screening.similarity.encoding.rarity import SYMBOLS
from screening.similarity.encoding.rows import OF_PITCH, OF_RHYTHM, RHYTHM_ROW

INTERVAL_SPREAD, RHYTHM_SPREAD, STRAY = 0.75, 1.3, 0.003
"""How far sung intervals and rhythms lie from the meant ones, in semitones and in quarters of a doubling; and the
weight that is left for one that has nothing to do with what was meant."""
MOST_PITCH_BITS, MOST_RHYTHM_BITS = 4.5, 3.0
REPEAT_NOTES, SAME, OTHER = 5, 0.5, 1.5
"""A note is judged with the four before it. If they come within a mean square of `SAME` of an earlier stretch it is a
repeat, and from `OTHER` on it is new. The squares are of semitones, and of halves of a doubling."""
PRODUCED_DOUBT = 0.125
"""Nearly all humming is heard with less doubt than this on average, and nearly all mixes and stems with more."""


class SungOutline(NamedTuple):
    """With one value of each for every note of an outline."""

    pitch: Float64s
    seconds: Float64s
    doubt: Float64s
    """From 0 to 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SungProbe(PerformedProbe):
    """It is the only probe of its window, so it has the whole allowance, and FAISS too."""

    sung: SungOutline

    @classmethod
    def heard(cls, written: Probe, line: Line) -> Self:
        """From the window as its rounded notes make it, and the line that it was cut from."""
        first, runs = written.contours.first_note[written.window], run_starts(written.notes)
        own = slice(first, first + runs[-1])
        weights = np.maximum(line.duration[own], 0.01, dtype=np.float64)
        seconds = np.add.reduceat(weights, runs[:-1])

        def mean(values: Float64s) -> Float64s:
            return np.asarray(np.add.reduceat(values[own] * weights, runs[:-1]) / seconds)

        cents, doubt = (np.zeros(len(line)) if values is None else values / 100 for values in (line.cents, line.doubt))
        sung = SungOutline(mean(line.pitch + cents), seconds, mean(doubt))
        return cls(written.contours, written.window, written.rarity, other=written.contours, sung=sung)

    @property
    def share(self) -> float:
        return 1.0

    @property
    def produced(self) -> bool:
        """Whether it is taken for produced music, which keeps its key and tempo, but is heard with gaps and errors."""
        return bool(self.sung.doubt.mean() >= PRODUCED_DOUBT)

    @cached_property
    def codes(self) -> Bytes:
        return Probe(self.contours, self.window, self.rarity).codes

    @cached_property
    def sung_bits(self) -> Float64s:
        """Shape (3, outline notes): the bits of each interval and each rhythm, and how new the note is, from 0 to 1."""
        intervals, rhythms = np.diff(self.sung.pitch), self.outlines[0][RHYTHM_ROW, 1:] / DOUBLING
        moving = self.rarity.chances[OF_PITCH] * (np.arange(SYMBOLS) != SYMBOLS // 2)
        bits = np.zeros((3, len(self.sung.pitch)))
        bits[OF_PITCH, 1:] = _surprise(intervals, moving / moving.sum(-1, keepdims=True), INTERVAL_SPREAD)
        bits[OF_RHYTHM, 2:] = _surprise(4 * rhythms[1:], self.rarity.chances[OF_RHYTHM], RHYTHM_SPREAD)
        bits[2, 1:] = _novelty(intervals, 2 * rhythms)
        return np.asarray(np.minimum(bits.T, (MOST_PITCH_BITS, MOST_RHYTHM_BITS, 1.0)).T)


def _surprise(sung: Float64s, chances: Float32s, spread: float) -> Float64s:
    """The bits of each value, summed over all that the singer may have meant, by the forward algorithm."""
    edge = SYMBOLS // 2
    fits = np.exp(-0.5 * ((np.arange(-edge, edge + 1) - sung.clip(-edge, edge)[:, None]) / spread) ** 2) + STRAY
    belief, likely = np.zeros((SYMBOLS, SYMBOLS), np.float32), np.empty(len(sung))
    belief[edge, edge] = 1
    for note, fit in enumerate(fits.astype(np.float32)):
        belief = np.einsum("ab,abc->bc", belief, chances) * fit
        likely[note] = belief.sum()
        belief /= likely[note]
    return np.asarray(-np.log2(likely))


def _novelty(intervals: Float64s, rhythms: Float64s) -> Float64s:
    """The listener of rarity.py would miss these repeats, since nobody sings one twice the same."""
    squares = sum(np.minimum(np.subtract.outer(values, values) ** 2, 4) for values in (intervals, rhythms))
    novelty, count = np.ones(len(intervals)), len(intervals) - REPEAT_NOTES + 1
    if count > 1:
        apart = sum(np.asarray(squares)[k : k + count, k : k + count] for k in range(REPEAT_NOTES)) / REPEAT_NOTES
        nearest = np.where(np.tri(count, k=-1, dtype=np.bool_), apart, np.inf).min(axis=1)
        novelty[REPEAT_NOTES - 1 :] = ((nearest - SAME) / (OTHER - SAME)).clip(0, 1)
    return novelty
