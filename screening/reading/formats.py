"""The formats that melscreen reads. A new one needs a reader, and an entry in `FORMATS` and one in `SIGNATURES`.

Readers import their parsers when they are called, as some take longer to import than a file takes to read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from screening.errors import InputError
from screening.reading.pieces import Piece
from screening.reading.signatures import SIGNATURE_BYTES, suffix_for
from screening.reading.suffixes import AUDIO, JSON_LINES, PARQUET, UNCOMPRESSED, suffix_of
from screening.reading.text import decode

Tunes = dict[str, Callable[[], Piece]]
"""The function that parses each tune of a file, by the tune's number. One may fail without harm to the others."""


@dataclass(frozen=True)
class Format:
    """A kind of file."""

    name: str
    suffixes: Mapping[str, float]
    """Each with the rough seconds that a byte takes to read, which only decide how work is cut into tasks."""
    reader: Callable[[bytes], Tunes] | None
    """None for melody tables and data sets, and for recordings, which are never loaded whole: see `tables`, `data_sets`
    and `recording`."""


def _midi(data: bytes) -> Tunes:
    from screening.reading.midi import read_midi

    return {"": partial(read_midi, data)}


def _single(piece: Piece) -> Tunes:
    """A score is read at once, so that one over a limit is refused before anything else is loaded."""
    return {"": lambda: piece}


def _musicxml(data: bytes) -> Tunes:
    from screening.reading.musicxml import read_musicxml

    if b"//www.music-encoding.org/" in data[:2000]:  # MEI is often saved as .xml too.
        return _mei(data)
    return _single(read_musicxml(data))


def _musescore(data: bytes) -> Tunes:
    from screening.reading.musescore import read_musescore

    return _single(read_musescore(data))


def _mei(data: bytes) -> Tunes:
    from screening.reading.mei import read_mei

    return _single(read_mei(data))


def _humdrum(data: bytes) -> Tunes:
    from screening.reading.humdrum import read_kern, split_pieces

    return {str(number): partial(read_kern, text) for number, text in enumerate(split_pieces(decode(data)), 1)}


def _abc(data: bytes) -> Tunes:
    from screening.reading.abc import abc_text, read_abc, split_tunes

    header, tunes = split_tunes(abc_text(data))
    return {number: partial(read_abc, header + tune) for number, tune in tunes.items()}


FORMATS = (
    MIDI := Format("MIDI", dict.fromkeys((".mid", ".midi", ".kar", ".rmi", ".smf"), 1e-7), _midi),
    Format("MusicXML", {".musicxml": 6e-8, ".xml": 6e-8, ".mxl": 1.5e-6}, _musicxml),
    Format("MuseScore", {".mscx": 6e-8, ".mscz": 1e-6}, _musescore),
    Format("MEI", {".mei": 2e-7}, _mei),
    Format("Humdrum", dict.fromkeys((".krn", ".kern", ".hum"), 2e-6), _humdrum),
    Format("ABC", {".abc": 1e-5}, _abc),
    RECORDING := Format("audio", dict.fromkeys(AUDIO, 5e-7) | dict.fromkeys(UNCOMPRESSED, 1e-7), None),
    TABLE := Format("a melody table", dict.fromkeys((*PARQUET, *JSON_LINES), 0.0), None),
)
NOT_MUSIC = (
    f"it is not {', '.join(one.name for one in FORMATS[:-1])} or {FORMATS[-1].name}; "
    "if it holds music, convert it to one of them"
)
_BY_SUFFIX = {suffix: one for one in FORMATS for suffix in one.suffixes}


def format_of(path: PurePath) -> Format | None:
    """The format that a file's name declares."""
    return _BY_SUFFIX.get(suffix_of(path))


def seconds_per_byte(path: PurePath, data: bytes = b"") -> float:
    """The rough cost of reading a file. One of no known format is tried as MIDI."""
    suffix = _suffix(path, data) or ".mid"
    return _BY_SUFFIX[suffix].suffixes[suffix]


def is_recording(path: PurePath, content: Path | bytes) -> bool:
    """Whether a file, or a row of the data set at this path, is audio."""
    if isinstance(content, Path) and not format_of(path):
        with content.open("rb") as file:
            content = file.read(SIGNATURE_BYTES)
    return _suffix(path, b"" if isinstance(content, Path) else content[:SIGNATURE_BYTES]) in AUDIO


def tunes_in(path: PurePath, data: bytes) -> Tunes:
    """The tunes of a file, or of a row of the data set at this path."""
    if not data:
        raise InputError("the file is empty")
    found = _BY_SUFFIX.get(_suffix(path, data)) or (MIDI if b"MThd" in data else None)
    if not (found and found.reader):
        raise InputError(NOT_MUSIC)
    return found.reader(data)


def _suffix(path: PurePath, data: bytes) -> str:
    """The suffix of a piece's format: the one in its name or, failing that, the one for its content."""
    suffix = suffix_for(data) if format_of(path) in (None, TABLE) else suffix_of(path)
    return suffix if suffix in _BY_SUFFIX else ""
