"""Reads one MIDI file or score as works."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from screening.reading.formats import tunes_in
from screening.reading.limits import MAX_EXPANSION, MAX_NOTES, check_limit, read_bytes
from screening.reading.pieces import Reading, reason_for
from screening.reading.reader_process import leave_compiling_untimed
from screening.reading.sheet import sheet_of
from screening.reading.text import path_text
from screening.works import Metadata, Skipped, Work


def read_file(
    path: Path,
    content: Path | bytes,
    id: str,
    metadata: Metadata,
    track: str | None,
    *,
    track_alone: bool = True,
    only: str | None = None,
    further: bool = True,
    sheet: bool = False,
) -> Iterator[Reading | Skipped]:
    """Each tune of a file, or why it cannot be screened. `only` is the id of the one to read. See `Source`.

    A query whose track is named is searched by that alone, so it gets no texture.
    """
    source, data = path_text(path), read_bytes(content)
    tunes, notes = tunes_in(path, data), 0
    leave_compiling_untimed()
    from screening.reading.further import all_lines  # A file that is refused at once need not wait for numba.
    from screening.reading.texture import texture_of

    for done, (number, parse) in enumerate(tunes.items()):
        check_limit(notes, MAX_NOTES + MAX_EXPANSION * len(data) * done / len(tunes), "notes for its size")
        own_id = f"{id}#{number}" if len(tunes) > 1 else id
        if only not in (None, own_id, f"{id}#{number}"):
            continue
        try:
            piece = parse()
            notes += sum(map(len, piece.parts))
            choices, accounts = all_lines(piece, track, alone=track_alone, further=further)
            texture = None if track is not None and track_alone and further else texture_of(piece.parts)
        except Exception as error:  # Parsers fail in many ways, and no tune may stop the others.
            yield Skipped(source, reason_for(error), own_id)
            continue
        title = (piece.title or metadata.title) if len(tunes) > 1 else (metadata.title or piece.title)
        lines, reasons = tuple(c.line for c in choices), tuple(c.reason for c in choices)
        work = Work(own_id, lines, piece.timeline, replace(metadata, title=title), source, texture)
        pitched = tuple(part.name for part in piece.parts if not part.drums)
        printed = sheet_of(data, piece, lines) if sheet else None
        yield Reading(work, reasons, piece.repairs, pitched, piece.incomplete, accounts, printed)
