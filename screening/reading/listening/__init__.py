"""Hears the melody in a recording's samples. It needs the extra `audio`, which is imported only when it listens."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from screening.arrays import Float32s
from screening.notes import MIN_NOTES, Line, ranges
from screening.reading.listening.judging import why_inconclusive
from screening.reading.listening.sung_notes import Sung, sung_notes
from screening.reading.listening.tracking import FRAME_SECONDS, SAMPLE_RATE, Frames, track

__all__ = ["FRAME_SECONDS", "MODEL", "SAMPLE_RATE", "Heard", "listen"]

MODEL = "swift-f0 0.3, notes 4"
"""The version of the listening. It changes whenever the same samples may give other notes."""
EAGERNESS, MORE_NOTES = 1.25, 1.15
"""A second line takes fainter notes too. It is kept if that gives it so many times as many."""
LONG_HOLD_MS = 130.0
"""Otherwise the second takes a pitch for a note only if it lasts this long. It suits a singer who slides."""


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
    frames = track(blocks)
    sure, faint = sung_notes(frames), sung_notes(frames, EAGERNESS)
    versions = {"melody": sure} if len(sure.pitch) >= MIN_NOTES else {}
    if len(faint.pitch) >= max(MORE_NOTES * len(sure.pitch), MIN_NOTES):
        versions["melody, with faint notes"] = faint
    elif MIN_NOTES <= len((plain := sung_notes(frames, hold_ms=LONG_HOLD_MS)).pitch) < len(sure.pitch):
        versions["melody, in longer notes"] = plain
    lines = tuple(notes.line(name, sure.tuning()) for name, notes in versions.items())
    reason = why_inconclusive(frames, sure, faint) if lines else "no melody was heard"
    curve = _curve(frames, faint) - np.float32(sure.tuning())
    return Heard(lines, curve, len(curve) * FRAME_SECONDS, not reason, reason)


def _curve(frames: Frames, notes: Sung) -> Float32s:
    """The pitch of the frames that lie in a note."""
    curve = np.full(len(frames.pitch), np.nan, np.float32)
    sounding = ranges(notes.first, notes.stop - notes.first)
    curve[sounding] = frames.pitch[sounding]
    return curve
