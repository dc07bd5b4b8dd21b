"""Reads one MIDI file or score as works."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from screening.errors import InputError
from screening.reading import folders
from screening.reading.abc import read_abc, split_tunes
from screening.reading.limits import read_bytes
from screening.reading.melody import find_lines
from screening.reading.midi import read_midi
from screening.reading.pieces import TOO_SHORT, Piece, Reading, reason_for
from screening.reading.text import decode, path_text
from screening.works import Metadata, Skipped, Work


def read_file(path: Path, id: str, metadata: Metadata, track: str | None) -> Iterator[Reading | Skipped]:
    """Each tune of a file, or why it cannot be screened."""
    source = path_text(path)
    tunes = _tunes(path)
    for number, parse in tunes:
        own_id = f"{id}#{number}" if len(tunes) > 1 else id
        try:
            piece = parse()
            choices = find_lines(piece, track)
            if not choices:
                raise InputError(TOO_SHORT)
        except Exception as error:  # Parsers fail in many ways, and no tune may stop the others.
            yield Skipped(source, reason_for(error), own_id)
            continue
        title = (piece.title or metadata.title) if len(tunes) > 1 else (metadata.title or piece.title)
        lines, reasons = tuple(c.line for c in choices), tuple(c.reason for c in choices)
        work = Work(own_id, lines, piece.timeline, replace(metadata, title=title), source)
        yield Reading(work, reasons, piece.repairs, tuple(part.name for part in piece.parts), piece.incomplete)


def _tunes(path: Path) -> list[tuple[str, Callable[[], Piece]]]:
    """Each tune's number, and the function that parses it."""
    data, suffix = read_bytes(path), path.suffix.lower()
    if suffix in folders.MUSICXML:
        from screening.reading.musicxml import read_musicxml  # music21 is slow to import.

        return [("", partial(read_musicxml, data))]
    if suffix in folders.ABC:
        header, tunes = split_tunes(decode(data))
        return [(number, partial(read_abc, header + tune)) for number, tune in tunes.items()]
    if suffix not in folders.MIDI and b"MThd" not in data:
        raise InputError("it is not MIDI, MusicXML, ABC or a melody table; convert it to one of them")
    return [("", partial(read_midi, data))]
