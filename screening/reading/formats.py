"""The formats that melscreen reads. A new one needs a reader, and an entry in `FORMATS`.

Readers import their parsers when they are called, as some take longer to import than a file takes to read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

from screening.errors import InputError
from screening.reading.pieces import Piece

Tunes = dict[str, Callable[[], Piece]]
"""The function that parses each tune of a file, by the tune's number. One may fail without harm to the others."""


@dataclass(frozen=True)
class Format:
    """A kind of file."""

    name: str
    suffixes: Mapping[str, float]
    """Each with the rough seconds that a byte takes to read, which only decide how work is cut into tasks."""
    reader: Callable[[bytes], Tunes] | None
    """None for melody tables, which are never loaded whole: `tables` reads them in slices, costed by their notes."""


def _midi(data: bytes) -> Tunes:
    from screening.reading.midi import read_midi

    return {"": partial(read_midi, data)}


def _single(piece: Piece) -> Tunes:
    """A score is read at once, so that one over a limit is refused before anything else is loaded."""
    return {"": lambda: piece}


def _musicxml(data: bytes) -> Tunes:
    from screening.reading.musicxml import read_musicxml

    return _single(read_musicxml(data))


def _abc(data: bytes) -> Tunes:
    from screening.reading.abc import abc_text, read_abc, split_tunes

    header, tunes = split_tunes(abc_text(data))
    return {number: partial(read_abc, header + tune) for number, tune in tunes.items()}


FORMATS = (
    MIDI := Format("MIDI", dict.fromkeys((".mid", ".midi", ".kar", ".rmi", ".smf"), 1e-7), _midi),
    Format("MusicXML", {".musicxml": 6e-8, ".xml": 6e-8, ".mxl": 1.5e-6}, _musicxml),
    Format("ABC", {".abc": 1e-5}, _abc),
    TABLE := Format("a melody table", dict.fromkeys((".parquet", ".pq"), 0.0), None),
)
NOT_MUSIC = (
    f"it is not {', '.join(one.name for one in FORMATS[:-1])} or {FORMATS[-1].name}; "
    "if it holds music, convert it to one of them"
)
_BY_SUFFIX = {suffix: one for one in FORMATS for suffix in one.suffixes}


def format_of(path: PurePath) -> Format | None:
    """The format that a file's name declares."""
    return _BY_SUFFIX.get(path.suffix.lower())


def seconds_per_byte(path: PurePath) -> float:
    """The rough cost of reading a file. One that declares no format is tried as MIDI."""
    return (format_of(path) or MIDI).suffixes.get(path.suffix.lower(), MIDI.suffixes[".mid"])


def tunes_in(path: PurePath, data: bytes) -> Tunes:
    """The tunes of a file that is not a table. MIDI is known by its header too, whatever the file's name."""
    found = format_of(path) or (MIDI if b"MThd" in data else None)
    if not (found and found.reader):
        raise InputError(NOT_MUSIC)
    return found.reader(data)
