"""What a MIDI file or a score holds before its melody is looked for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from screening.arrays import Bools, Float64s, Int64s
from screening.errors import InputError
from screening.notes import MIN_NOTES, Timeline
from screening.works import Work

TOO_SHORT = f"too short to screen: it has no line of {MIN_NOTES} notes or more"
MOST_PLACES = 6
"""How many parts are named in the place of a line that joins them."""


def reason_for(error: Exception) -> str:
    """What to tell the user about an input that could not be read."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, BadZipFile):
        return f"it is damaged or cut off: {error}"
    return f"it cannot be read: {getattr(error, 'strerror', None) or str(error) or type(error).__name__}"


@dataclass(frozen=True, eq=False)
class Part:
    """The notes of one instrument, sorted by onset. They may overlap. Times are in quarter notes."""

    place: str
    """Where it stands in the file, such as "track 2, channel 1"."""
    title: str
    """The name that the file gives it, or empty."""
    pitch: Int64s
    onset: Float64s
    duration: Float64s
    velocity: Float64s
    """How hard each note is struck, from 0 to 1."""
    pan: float = 0.0
    """Its distance from the centre of the mix, from 0 to 1."""
    syllables: Float64s = field(default_factory=lambda: np.empty(0))
    """The sorted onsets of the lyrics that it might sing."""
    drums: bool = False
    """The file gives it to a drum kit, so its pitches are only the numbers of keys."""
    serial: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    """Each note's number in its piece, which it keeps in any line. Empty until the lines are looked for."""

    def __len__(self) -> int:
        return len(self.pitch)

    def take(self, rows: Int64s | Bools, onset: Float64s | None = None) -> "Part":
        """Some of its notes, moved to new onsets if these are given."""
        onset = self.onset[rows] if onset is None else onset
        serial = self.serial[rows] if len(self.serial) else self.serial
        pitch, duration, velocity = self.pitch[rows], self.duration[rows], self.velocity[rows]
        return replace(self, pitch=pitch, onset=onset, duration=duration, velocity=velocity, serial=serial)

    @property
    def name(self) -> str:
        return f"{self.title} ({self.place})" if self.title else self.place


def together(parts: Sequence[Part]) -> Part:
    """The notes of several parts as one, with the first part's title."""
    if len(parts) == 1:
        return parts[0]
    names = ("pitch", "onset", "duration", "velocity", "serial")
    notes: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    whole = replace(parts[0], place=" + ".join(part.place for part in parts[:MOST_PLACES]), **notes)
    return whole.take(np.argsort(whole.onset, kind="stable"))


ANY_PART, CHORD_SYMBOL = "any part", "chord symbol"


class Printed(NamedTuple):
    """A syllable or a chord symbol. A syllable ends in a hyphen if its word goes on."""

    place: str
    """That of the part that sings it, or `ANY_PART`, or `CHORD_SYMBOL`."""
    onset: float
    text: str


@dataclass(frozen=True, eq=False)
class Piece:
    """One piece of music, with all its parts."""

    parts: tuple[Part, ...]
    timeline: Timeline
    title: str = ""
    repairs: tuple[str, ...] = ()
    """What was wrong with the file, and what was done about it."""
    incomplete: bool = False
    """The file breaks off, so some of the music is missing."""
    chords: tuple[tuple[float, int], ...] = ()
    """The onset of each chord symbol in order, and its pitch classes as in `Line.chord`."""
    printed: Callable[[], Iterable[Printed]] = tuple
    """Gives its lyrics and chord symbols as they are played through. A screening never asks for them."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """What a file holds of a work besides the notes."""

    sha256: str
    """Of the file, the member of an archive, or the row of a data set."""
    lyrics: tuple[Mapping[int, str], ...]
    """For each line, the syllables by the indexes of their notes."""
    chords: tuple[tuple[float, str], ...]
    """The onset of each chord symbol in order, and its name at sounding pitch."""


class Fate(StrEnum):
    """What became of a note. It has the first of these that is true of it."""

    KEPT = "in kept lines"
    FURTHER = "in further lines"
    REPEATED = "left out as repeats or doublings"
    TOO_PLAIN = "left out as too few or too plain"
    NO_TUNE = "left out as chord notes or grace notes"
    DRUMS = "left out as drum hits"
    NOT_NAMED = "left out as a track was named"

    @property
    def left_out(self) -> bool:
        return self not in (Fate.KEPT, Fate.FURTHER)


class Account(NamedTuple):
    """How many of a part's notes had each fate."""

    part: str
    notes: dict[Fate, int]


@dataclass(frozen=True, eq=False)
class Reading:
    """A work, and how it was read."""

    work: Work
    reasons: tuple[str, ...]
    """Why each line was kept."""
    repairs: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """The names of all the pitched parts, kept or not."""
    incomplete: bool = False
    accounts: tuple[Account, ...] = ()
    """One for each part, drums too."""
    sheet: Sheet | None = None
    """If it was asked for, and the work is not a row of a melody table."""
