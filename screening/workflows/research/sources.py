"""Goes back to the file that a work came from, for what a catalog does not store: lyrics, chord symbols and a hash."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from screening.errors import InputError
from screening.reading.chord_names import chord_name
from screening.reading.folders import holds_many
from screening.reading.one_file import explain
from screening.reading.pieces import Reading
from screening.report.exhibit import Shown
from screening.report.notation.lead_sheet import LeadSheet
from screening.search.excerpts import Excerpt
from screening.workflows.research.naming import is_there
from screening.works import Work


def shown(excerpt: Excerpt, reading: Reading | None, *, in_catalog: bool, moved: Sequence[Path]) -> Shown:
    """`reading` is the work's own, if it was read just now. `moved` are files that may hold a catalog's work."""
    work, unread = excerpt.work, ""
    if not (reading := reading or next(_readings(work, moved), None)):
        there = Path(work.source).is_absolute() and is_there(Path(work.source))
        unread = "no longer gives these notes" if there else "is not at hand"
    lyrics: Mapping[int, str] = {}
    chords, sha256, file = _stored_chords(excerpt), "", reading.work.source if reading else ""
    if reading and reading.sheet:
        lyrics, chords, sha256 = reading.sheet.lyrics[excerpt.line], reading.sheet.chords, reading.sheet.sha256
    elif reading:  # A row of a melody table.
        with Path(file).open("rb") as table:
            sha256 = hashlib.file_digest(table, "sha256").hexdigest()
    return Shown(excerpt, LeadSheet.of(excerpt, lyrics, chords), in_catalog, file, sha256, unread)


def _readings(work: Work, moved: Sequence[Path]) -> Iterator[Reading]:
    """The files' pieces that have the work's very notes. It may have been added with its melody's track named."""
    for path in [*moved, *filter(Path.is_absolute, [Path(work.source)])]:
        pick = work.id if holds_many(path) else None
        for track in (None, work.lines[0].name):
            with suppress(InputError, OSError):
                readings, _ = explain(path, track=track, work=pick, sheet=True)
                yield from (reading for reading in readings if reading.work.digest == work.digest)


def _stored_chords(excerpt: Excerpt) -> tuple[tuple[float, str], ...]:
    """A catalog knows only the chord under each note."""
    line = excerpt.work.lines[excerpt.line]
    if line.chord is None:
        return ()
    changes = np.flatnonzero(np.diff(line.chord, prepend=0))
    return tuple((float(line.onset[note]), chord_name(int(line.chord[note]))) for note in changes)
