"""Hears the melody in a recording's samples. It needs the extra `audio`, which is imported only when it listens."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from screening.arrays import Float32s, Floats
from screening.notes import MIN_NOTES, Line

SAMPLE_RATE = 16000
FRAME_SECONDS = 0.016
MODEL = "swift-f0 0.3, notes 1"
"""The version of the listening. It changes whenever the same samples may give other notes."""
VOICED = 0.5
"""The confidence from which a frame has a pitch."""
FEWEST_NOTES, MOST_DOUBT = 12, 25
"""A shorter melody cannot stand out from chance, and one with more doubt on average is mostly guessed."""


@dataclass(frozen=True, eq=False)
class Heard:
    """What was heard in a recording."""

    lines: tuple[Line, ...]
    """The likeliest melody first, with times in seconds. Empty if under `MIN_NOTES` notes were heard."""
    curve: Float32s
    """The sung pitch of each frame as a fractional MIDI number, on the tuning of the lines. NaN where there is none."""
    seconds: float
    conclusive: bool
    """Whether the melody was heard well enough that finding nothing means something."""
    reason: str = ""
    """Why it is not conclusive, in a few words."""


def listen(blocks: Iterable[Float32s]) -> Heard:
    """Hear a recording, given as consecutive blocks of the shape (samples, 2) at `SAMPLE_RATE`."""
    from swift_f0 import SwiftF0, concat, segment_notes

    stream = SwiftF0(threads=1, spin=False).stream()
    frames = concat([*(stream.push(block, SAMPLE_RATE) for block in blocks), stream.flush()])
    curve = np.where(frames.confidence >= VOICED, _midi(frames.pitch_hz), np.nan).astype(np.float32)
    seconds, notes = len(curve) * FRAME_SECONDS, segment_notes(frames)
    if len(notes) < MIN_NOTES:
        return Heard((), curve, seconds, False, "no melody was heard")
    start, end, hertz = np.array([(note.start, note.end, note.pitch_hz) for note in notes], np.float32).T
    sung = _midi(hertz)
    sure = [frames.confidence[round(n.start / FRAME_SECONDS) : round(n.end / FRAME_SECONDS)].mean() for n in notes]
    doubt = np.round(100 * (1 - np.array(sure))).astype(np.int8)
    cents = np.round(100 * (sung - np.round(sung))).astype(np.int8)
    line = Line("melody", np.round(sung).astype(np.int16), start.copy(), end - start, cents=cents, doubt=doubt)
    if len(line) < FEWEST_NOTES:
        return Heard((line,), curve, seconds, False, "too few notes were heard")
    clear = bool(doubt.mean() <= MOST_DOUBT)
    return Heard((line,), curve, seconds, clear, "" if clear else "the melody is unclear")


def _midi(hertz: Floats) -> Floats:
    return np.asarray(69 + 12 * np.log2(hertz / 440))
