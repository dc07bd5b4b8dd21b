"""A work's texture: the notes of all its parts, packed into a few bytes each."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from screening.arrays import AnyArray, Float64s, Floats, Int64s, Integers

TICKS_PER_QUARTER = 96
"""Fine enough for triplets and 32nd notes, and for 5 ms of a performance at the usual tempo."""
DRUMS = 255
"""The part of every drum hit. Pitched parts are numbered from 0."""
DIGEST_BYTES, COUNT_BYTES = 12, 4
NOTE = np.dtype([("wait", "<i4"), ("duration", "<u2"), ("pitch", "u1"), ("part", "u1")])
"""A note as it is stored. Its wait is the time since the note before, and both times are in ticks."""


class TextureNotes(NamedTuple):
    """Notes by onset and then by pitch. Times are in quarter notes."""

    pitch: Int64s
    onset: Float64s
    duration: Float64s
    part: Int64s


@dataclass(frozen=True)
class Texture:
    """All the notes of a piece. It is empty, and false, if they make a single line, which the work has anyway."""

    packed: bytes = field(default=b"", repr=False)
    """The digest, the number of notes, and then a Zstandard frame: the first byte of every `NOTE`, the second, and so
    on."""

    @classmethod
    def of(cls, pitch: Integers, onset: Floats, duration: Floats, part: Integers) -> Self:
        """Pack notes that are in any order."""
        if not len(pitch):
            return cls()
        tick = np.round(onset * TICKS_PER_QUARTER).astype(np.int64)
        length = np.round(duration * TICKS_PER_QUARTER).clip(0, 0xFFFF).astype(np.int64)
        sound = ((tick << 8 | pitch) << 16 | length) << 1 | (part == DRUMS)
        order, notes = np.argsort(sound, kind="stable"), np.empty(len(pitch), NOTE)
        for name, values in zip(NOTE.names or (), (tick, length, pitch, part), strict=True):
            notes[name] = values[order]
        notes["wait"] = np.diff(tick[order], prepend=0)
        digest = hashlib.sha256(sound[order].astype("<i8").data).digest()[:DIGEST_BYTES]
        planes = notes.view(np.uint8).reshape(len(notes), -1).T.tobytes()
        return cls(digest + len(notes).to_bytes(COUNT_BYTES, "little") + pa.compress(planes, "zstd", asbytes=True))

    def __len__(self) -> int:
        return int.from_bytes(self.packed[DIGEST_BYTES : DIGEST_BYTES + COUNT_BYTES], "little")

    @property
    def digest(self) -> str:
        """A hash of the notes, whichever pitched parts play them. Empty if there are none."""
        return self.packed[:DIGEST_BYTES].hex()

    def notes(self) -> TextureNotes:
        """Unpack it."""
        notes: AnyArray = np.zeros(0, NOTE)
        if self:
            planes = pa.decompress(self.packed[DIGEST_BYTES + COUNT_BYTES :], len(self) * NOTE.itemsize, "zstd")
            notes = np.frombuffer(planes, np.uint8).reshape(NOTE.itemsize, -1).T.copy().view(NOTE).ravel()
        onset, duration = np.cumsum(notes["wait"]) / TICKS_PER_QUARTER, notes["duration"] / TICKS_PER_QUARTER
        return TextureNotes(notes["pitch"].astype(np.int64), onset, duration, notes["part"].astype(np.int64))

    def since(self, onset: float) -> "Texture":
        """Without the notes that start before an onset, such as those of a prompt. The others keep their times."""
        notes = self.notes()
        later = notes.onset >= round(onset * TICKS_PER_QUARTER) / TICKS_PER_QUARTER
        return Texture.of(notes.pitch[later], notes.onset[later], notes.duration[later], notes.part[later])
