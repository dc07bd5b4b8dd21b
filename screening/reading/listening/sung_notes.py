"""Cuts a tracked pitch into notes, which keep their fractions of a semitone and their doubt."""

from typing import NamedTuple

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.notes import Line
from screening.reading.listening.tracking import FRAME_SECONDS, Frames

SCOOP_SECONDS, SCOOP_SEMITONES, SCOOP_RATIO = 0.12, 4.0, 1.5
"""A note this short and this close, which runs into one that is so much longer, is only the way into that."""
SHORTEST_SECONDS = 0.06
STEADY = (0.3, 0.9)
"""The part of a note that gives its pitch. Singers find it late, and fall away at the end."""
STRAY_SEMITONES, SAME_SEMITONES = 1.5, 0.65
"""A frame further than the first from its note is left out. Notes closer than the second repeat one pitch."""


class Sung(NamedTuple):
    """Notes, with one value of each for every note."""

    first: Int64s
    stop: Int64s
    """Both count frames."""
    pitch: Float64s
    confidence: Float64s

    def within(self, first: int, stop: int) -> "Sung":
        """The notes that sound in some of these frames."""
        own = (self.stop > first) & (self.first < stop)
        return Sung(self.first[own], self.stop[own], self.pitch[own], self.confidence[own])

    def tuning(self) -> float:
        """How far the notes lie above the nearest semitones on the whole, from -0.5 to 0.5."""
        return float(np.angle(np.sum((self.stop - self.first) * np.exp(2j * np.pi * self.pitch))) / (2 * np.pi))

    def line(self, name: str, tuning: float) -> Line:
        exact = self.pitch - tuning
        onset, duration = (
            np.float32(FRAME_SECONDS) * n.astype(np.float32) for n in (self.first, self.stop - self.first)
        )
        cents, doubt = (np.round(100 * x).astype(np.int8) for x in (exact - np.round(exact), 1 - self.confidence))
        return Line(name, np.round(exact).astype(np.int16), onset, duration, cents=cents, doubt=doubt)


def sung_notes(frames: Frames, eagerness: float = 0.0, hold_ms: float = 80.0) -> Sung:
    """`eagerness` is added to each frame's log odds of having a pitch, so that fainter notes are taken too.

    A pitch that is a semitone away must last `hold_ms` to be a note of its own.
    """
    notes = []
    for start, first, stop, pitch in _without_scoops(_cut(frames, eagerness, hold_ms)):
        steady = frames.pitch[first + int(STEADY[0] * (stop - first)) : first + round(STEADY[1] * (stop - first))]
        steady = steady[np.abs(steady - pitch) < STRAY_SEMITONES]
        notes.append((start, stop, steady.mean() if len(steady) else pitch, frames.confidence[first:stop].mean()))
    starts, stops, pitches, confidences = np.array(notes, np.float64).reshape(-1, 4).T
    return Sung(starts.astype(np.int64), stops.astype(np.int64), _evened(pitches, stops - starts), confidences)


def _cut(frames: Frames, eagerness: float, hold_ms: float) -> list[tuple[int, int, float]]:
    """swift-f0's own notes: the first frame of each, its stop, and its pitch."""
    from swift_f0 import PitchResult, segment_notes

    raised = frames.confidence * np.exp(eagerness)
    hertz, confidence = 440 * 2 ** ((frames.pitch - 69.0) / 12), raised / (raised + 1 - frames.confidence)
    found = PitchResult(np.arange(len(hertz)) * FRAME_SECONDS, hertz, confidence.clip(0, 1), frames.level_db)
    notes = segment_notes(found, pitch_hold_ms=hold_ms)
    return [
        (round(note.start / FRAME_SECONDS), round(note.end / FRAME_SECONDS), 69 + 12 * np.log2(note.pitch_hz / 440))
        for note in notes
    ]


def _without_scoops(notes: list[tuple[int, int, float]]) -> list[tuple[int, int, int, float]]:
    """The notes that are long enough, each with the frame at which the way into it starts put before it."""
    kept, start = [], None
    for (first, stop, pitch), following in zip(notes, [*notes[1:], None], strict=False):
        start, seconds = first if start is None else start, (stop - first) * FRAME_SECONDS
        if following and seconds <= SCOOP_SECONDS and following[0] <= stop + 1:
            longer = following[1] - following[0] > SCOOP_RATIO * (stop - first)
            if longer and abs(following[2] - pitch) < SCOOP_SEMITONES:
                continue
        if seconds >= SHORTEST_SECONDS:
            kept.append((start, first, stop, pitch))
        start = None
    return kept


def _evened(pitch: Float64s, length: Float64s) -> Float64s:
    """The pitches, with each run of repeated notes on its mean. Rounding could otherwise part them."""
    even, first = pitch.copy(), 0
    for note in range(1, len(pitch)):
        if abs(pitch[note] - even[first]) >= SAME_SEMITONES:
            first = note
        even[first : note + 1] = np.average(pitch[first : note + 1], weights=length[first : note + 1])
    return even
