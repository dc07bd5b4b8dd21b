"""The demo's music: read from ABC, and written as the MIDI files that users would bring."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import mido
import numpy as np

from screening.reading.abc import read_abc, split_tunes
from screening.reading.pieces import Piece

TICKS_PER_QUARTER = 480


@dataclass(frozen=True)
class Tune:
    """A tune of one of the demo's ABC books, which say at their top what their fields hold."""

    id: str
    piece: Piece
    metre: str
    borrows: tuple[str, ...]
    derived_from: str
    about: str

    def write_midi(self, path: Path) -> None:
        """A pickup is put after silence, so that the bar lines fall where they are written."""
        (part,), (beats, beat) = self.piece.parts, map(int, self.metre.split("/"))
        times = np.column_stack((part.onset, part.onset + part.duration)).ravel() - self.piece.timeline.bar_onset[0]
        waits = np.diff(np.rint(times * TICKS_PER_QUARTER).astype(int), prepend=0).reshape(-1, 2)
        track = mido.MidiTrack([mido.MetaMessage("time_signature", numerator=beats, denominator=beat)])
        for pitch, (rest, length) in zip(part.pitch.tolist(), waits.tolist(), strict=True):
            track.append(mido.Message("note_on", skip_checks=True, note=pitch, velocity=80, time=rest))
            track.append(mido.Message("note_off", skip_checks=True, note=pitch, time=length))
        mido.MidiFile(tracks=[track], ticks_per_beat=TICKS_PER_QUARTER).save(path)


def load_tunes(book: str) -> list[Tune]:
    """The catalog's tunes from the book "tunes", or the pieces to screen from "new"."""
    text = files(__package__).joinpath(f"demo_{book}.abc").read_text(encoding="utf-8")
    return [_tune(abc) for abc in split_tunes(text)[1].values()]


def _tune(abc: str) -> Tune:
    fields = dict.fromkeys("SBN", "") | dict(re.findall(r"(?m)^([A-Z]):(.*)", abc))
    return Tune(fields["F"], read_abc(abc), fields["M"], tuple(fields["S"].split()), fields["B"], fields["N"])
