"""The demo's music: read from its text form in demo_tunes.toml, and written as MIDI files."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import mido

TICKS_PER_QUARTER = 480
MIDDLE_C = 60
SEMITONES = dict(zip("CDEFGABcdefgab", (0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 17, 19, 21, 23), strict=True))
SIGNS = {"^": 1, "_": -1, "'": 12, ",": -12}
NOTE = re.compile(r"([\^_]?[A-Ga-gz][,']?)(\d*)")


@dataclass(frozen=True)
class Tune:
    """An entry of demo_tunes.toml, which explains the notation."""

    id: str
    title: str
    metre: list[int]
    unit: int
    notes: str
    semitones: int = 0
    borrows: tuple[str, ...] = ()
    derived_from: str = ""
    about: str = ""

    def bars(self) -> list[list[tuple[int | None, int]]]:
        """The pitch (None for a rest) and the ticks of each note, between one written bar line and the next."""
        return [
            [
                (self._pitch(name), int(units or 1) * 4 * TICKS_PER_QUARTER // self.unit)
                for name, units in NOTE.findall(bar)
            ]
            for bar in self.notes.split("|")
        ]

    def write_midi(self, path: Path) -> None:
        """A pickup is put after silence, so that the bar lines fall where they are written."""
        bars, (beats, beat) = self.bars(), self.metre
        track = mido.MidiTrack([mido.MetaMessage("time_signature", numerator=beats, denominator=beat)])
        wait = -sum(ticks for _, ticks in bars[0]) % (beats * 4 * TICKS_PER_QUARTER // beat)
        for pitch, ticks in (note for bar in bars for note in bar):
            if pitch is None:
                wait += ticks
                continue
            track.append(mido.Message("note_on", note=pitch, velocity=80, time=wait))
            track.append(mido.Message("note_off", note=pitch, time=ticks))
            wait = 0
        mido.MidiFile(tracks=[track], ticks_per_beat=TICKS_PER_QUARTER).save(path)

    def _pitch(self, name: str) -> int | None:
        return None if name == "z" else MIDDLE_C + self.semitones + sum((SEMITONES | SIGNS)[sign] for sign in name)


def load_tunes() -> dict[str, list[Tune]]:
    """The catalog's tunes under "tunes", and the pieces to screen under "new"."""
    sections = tomllib.loads(files(__package__).joinpath("demo_tunes.toml").read_text(encoding="utf-8"))
    return {name: [Tune(id, **entry) for id, entry in entries.items()] for name, entries in sections.items()}
