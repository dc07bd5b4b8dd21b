"""MIDI bytes and parts written out by hand, so that they can be wrong in chosen ways."""

import struct

import numpy as np
from mido.midifiles.meta import encode_variable_int

from screening.notes import Timeline
from screening.reading.pieces import Part, Piece

PITCHES = [60, 62, 64, 65, 67, 69, 67, 64]
END = b"\0\xff\x2f\0"


def event(delta, *content):
    return bytes([*encode_variable_int(delta), *content])


def meta(kind, content, delta=0):
    return event(delta, 0xFF, kind, len(content), *content)


def notes(pitches=PITCHES, channel=0, ticks=96):
    return b"".join(event(0, 0x90 + channel, pitch, 80) + event(ticks, 0x80 + channel, pitch, 0) for pitch in pitches)


def chunk(body, name=b"MTrk", error=0):
    return name + struct.pack(">I", len(body) + error) + body


def midi(*chunks, kind=1, count=None, division=96):
    return chunk(struct.pack(">HHh", kind, len(chunks) if count is None else count, division), b"MThd") + b"".join(
        chunks
    )


def part(line, place="track 1", title="", shift=0, **more):
    return rows(zip(line.onset, line.pitch + shift, line.duration, strict=True), place, title, **more)


def rows(listed, place="track 1", title="", **more):
    """A part from (onset, pitch, duration) rows."""
    onset, pitch, duration = np.array(sorted(listed), np.float64).T.copy()
    return Part(place, title, pitch.astype(np.int64), onset, duration, np.full(len(pitch), 0.7), **more)


def piece(*parts):
    return Piece(parts, Timeline())
