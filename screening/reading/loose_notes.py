"""Notes that a program holds in arrays, read as one part of a piece."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from screening.arrays import Float64s
from screening.errors import InputError
from screening.notes import MIN_NOTES, Timeline
from screening.reading.bars import WRITTEN_VELOCITY
from screening.reading.further import all_lines
from screening.reading.pieces import Part, Piece
from screening.reading.texture import texture_of
from screening.reading.top_line import is_monophonic
from screening.textures import Texture
from screening.works import Work

LOUDEST = 127


def in_order(
    pitch: ArrayLike,
    onset: ArrayLike | None,
    duration: ArrayLike | None,
    velocity: ArrayLike | None,
    downbeat: ArrayLike | None,
) -> dict[str, Float64s]:
    """The notes by onset, each chord from the bottom up, with onsets and durations filled in where they are missing."""
    if np.squeeze(pitch).ndim > 1:
        raise InputError("the pitches have several rows; make a melody of each")
    given = {"onset": onset, "pitch": pitch, "duration": duration, "velocity": velocity, "downbeat": downbeat}
    notes = {name: np.asarray(values, float).ravel() for name, values in given.items() if values is not None}
    if uneven := [name for name, values in notes.items() if len(values) != len(notes["pitch"])]:
        raise InputError(f"pitch and {uneven[0]} differ in length")
    if velocity is not None and not np.isin(notes["velocity"], np.arange(LOUDEST + 1)).all():
        raise InputError(f"a velocity is not a MIDI number, 0-{LOUDEST}")
    if onset is None:
        notes["onset"] = np.cumsum(np.append(0, notes.setdefault("duration", np.ones(np.size(pitch)))))[:-1]
        return notes
    if duration is None:
        times, place = np.unique(notes["onset"], return_inverse=True)
        notes["duration"] = np.append(np.diff(times), 1)[place]
    order = np.lexsort([notes[name] for name in reversed(given) if name in notes])
    return {name: values[order] for name, values in notes.items()}


def arranged(notes: dict[str, Float64s], work: Work) -> Work:
    """A work whose line has these valid notes, with its true lines and texture. A monophonic line stays first."""
    (as_given,) = work.lines
    force = notes["velocity"] / LOUDEST if "velocity" in notes else np.full(len(as_given), WRITTEN_VELOCITY)
    part = Part(as_given.name, "", notes["pitch"].astype(np.int64), notes["onset"], notes["duration"], force)
    sounding = part.take(part.duration > 0)
    if len(sounding) < MIN_NOTES and is_monophonic(sounding):
        return replace(work, texture=Texture())
    lines = [choice.line for choice in all_lines(Piece((sounding,), Timeline())).choices]
    lines = [as_given, *lines[1:]] if is_monophonic(sounding) else lines
    return replace(work, lines=tuple(lines), texture=texture_of([sounding]))
