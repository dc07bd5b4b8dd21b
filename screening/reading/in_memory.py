"""Pieces that a program holds: bytes, open files, text, and the objects of mido, pretty_midi and symusic.

An object is asked for the MIDI file that it would save, so it is read exactly as that file is. None of those libraries
is imported.
"""

import hashlib
import io
import os
import re
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from screening.errors import InputError
from screening.reading.folders import holds_many
from screening.reading.limits import MAX_RECORDING_BYTES
from screening.reading.pieces import reason_for
from screening.reading.signatures import suffix_for
from screening.reading.suffixes import without_suffix
from screening.reading.text import as_file, path_text

ID_DIGITS = 12
LONGEST_PATH, LONGEST_NAME = 4095, 255
HOLDS_MANY = re.compile(rb'PK\x03\x04|PAR1|\x1f\x8b|BZh|\xfd7zXZ|.{257}ustar|\{ *"', re.DOTALL)
"""How archives and tables begin."""


class MidoFile(Protocol):
    ticks_per_beat: Any

    def save(self, *, file: Any) -> None: ...


class PrettyMidi(Protocol):
    instruments: Any

    def write(self, filename: Any, /) -> None: ...


class SymusicScore(Protocol):
    def dumps_midi(self) -> bytes: ...


Music = PathLike[str] | str | bytes | bytearray | memoryview | IO[Any] | MidoFile | PrettyMidi | SymusicScore
"""A path, or a piece in memory. Text of several lines is a piece."""


class Held(NamedTuple):
    """A piece in memory, as a file's content."""

    name: Path
    """Its file's path if it has one, or else what it is and its place among the inputs, such as `<bytes 3>`."""
    id: str
    data: bytes
    fault: str = ""


def is_music(item: object) -> bool:
    """Whether it is one of `Music`. Several of those can be iterated, but they are not collections of pieces."""
    return isinstance(item, PathLike | str | bytes | bytearray | memoryview) or any(
        hasattr(item, name) for name in ("read", "ticks_per_beat", "instruments", "dumps_midi")
    )


def hold(item: object, number: int = 1) -> Path | Held:
    """The path that an input names, or its content. `number` is its place among the inputs."""
    if not is_music(item):
        raise InputError(
            f"input {number} is of the type {type(item).__name__}; give a path, bytes, an open file, ABC text, "
            "a work, or an object of mido, pretty_midi or symusic. `screening.melody` makes a work from notes"
        )
    if isinstance(item, PathLike) or (isinstance(item, str) and not _is_text(item)):
        return Path(item)
    name = getattr(item, "name" if hasattr(item, "read") else "filename", None)
    path = Path(name) if isinstance(name, str | PathLike) and Path(name).suffix else None
    if path and holds_many(path) and path.is_file() and isinstance(item, io.BufferedReader | io.TextIOWrapper):
        return path
    try:
        data, fault = _content(item), ""
    except Exception as error:  # The object's own library raises it.
        data, fault = b"", reason_for(error)
    named_as_score = path and path.suffix.lower() in (".mxl", ".mscz")  # A damaged one looks like any zip archive.
    if HOLDS_MANY.match(data) and not named_as_score and suffix_for(data) not in (".mid", ".mxl", ".mscz"):
        fault = "it is an archive or a table, which is read only from its path"
    if path:
        return Held(path, without_suffix(path_text(path.name)), data, fault)
    label = Path(f"<{'text' if isinstance(item, str) else type(item).__name__} {number}>")
    return Held(label, f"piece-{hashlib.sha256(data).hexdigest()[:ID_DIGITS]}", data, fault)


def _is_text(text: str) -> bool:
    no_path = "\n" in text or len(text) > LONGEST_PATH or max(map(len, text.split("/"))) > LONGEST_NAME
    return not os.path.lexists(text) and (no_path or bool(suffix_for(_encoded(text))))


def _encoded(content: Any) -> bytes:
    return as_file(content) if isinstance(content, str) else bytes(content)


def _content(item: Any) -> bytes:
    if isinstance(item, str | bytes | bytearray | memoryview):
        return _encoded(item)
    if hasattr(item, "read"):
        if not (data := _rest(item)) and item.seekable():  # It has just been written, or read before.
            item.seek(0)
            data = _rest(item)
        return data
    if hasattr(item, "dumps_midi"):
        return _encoded(item.dumps_midi())
    file = io.BytesIO()
    if hasattr(item, "instruments"):
        item.write(file)
    else:
        item.save(file=file)
    return file.getvalue()


def _rest(file: IO[Any]) -> bytes:
    """What is left of a file, or enough of it to show that it is over the limit."""
    data = bytearray()
    try:
        while len(data) <= MAX_RECORDING_BYTES and (chunk := file.read(io.DEFAULT_BUFFER_SIZE)):
            data += _encoded(chunk)
    except UnicodeDecodeError:
        raise InputError('it is not text in the encoding that it was opened with; open it with the mode "rb"') from None
    return bytes(data)
