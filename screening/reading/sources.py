"""From the paths that a user gives to works: find the sources, which is cheap, then read them anywhere."""

import logging
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path

import pyarrow as pa

from screening.errors import InputError
from screening.reading.bounded import bounded
from screening.reading.files import read_file
from screening.reading.folders import Found, list_files
from screening.reading.formats import NOT_MUSIC, TABLE, format_of, seconds_per_byte
from screening.reading.metadata import Entry, match_entries, read_metadata
from screening.reading.pieces import Reading, reason_for
from screening.reading.tables import Slice, find_slices, read_slice
from screening.reading.text import first_few, path_text
from screening.works import Batch, Metadata, Skipped, Work

SECONDS_PER_TABLE_NOTE = 1e-7
SECONDS_PER_FILE = 5e-4
"""Rough costs of reading, which only decide how work is cut into tasks."""
NEVER_MUSIC = frozenset(".csv .md .log .yaml .yml .toml .ini .py .sh .html .png .jpg .jpeg .svg".split())  # noqa: SIM905
"""The suffixes of files that often lie beside generated pieces, but are never pieces. Text, JSON and arrays may be."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """One music file, or a slice of a melody table."""

    path: Path
    """Absolute, as workers have other working directories."""
    id: str = ""
    """The id of a file's work. Empty for a table."""
    metadata: Metadata = field(default_factory=Metadata)
    track: str | None = None
    """The part that the user names as the melody."""
    slice: Slice | None = None
    seconds: float = 0.0
    """An estimate of the time to read it."""
    track_alone: bool = True
    """Whether a named part is the only line. One that a sender names must not hide the others."""

    @property
    def works(self) -> int:
        """How many works it holds, as far as is known before reading it."""
        return len(self.slice.rows) if self.slice else 1

    def skipped(self, reason: str) -> Skipped:
        rows = f"rows {self.slice.rows.start + 1} to {self.slice.rows.stop}: " if self.slice else ""
        return Skipped(path_text(self.path), rows + reason, self.id)


def find_sources(
    paths: Iterable[PathLike[str] | str],
    *,
    metadata: Path | None = None,
    track: str | None = None,
    strict: bool = False,
) -> tuple[list[Source], list[Skipped]]:
    """The sources in files and folders, and what must be left out, rows of the metadata that match no file included.

    A file that is not music is only named in a warning, unless a row describes it or `strict` is set.

    Raises `InputError` if a path does not exist, or the metadata CSV cannot be read.
    """
    listing = list_files(map(Path, paths))
    entries, unmatched = match_entries(read_metadata(Path(metadata)) if metadata else [], listing.music)
    described, unmatched = match_entries(unmatched, [*listing.refused, *listing.others])
    sources, unusable = sources_of(listing.music, entries, track=track)
    unread = [Skipped(path_text(file.path), file.reason) for file in listing.refused]
    stems, names = {file.path.with_suffix("") for file in listing.music}, []
    for file in listing.others:
        companion = file.path.with_suffix("") in stems or file.path.suffix.lower() in NEVER_MUSIC
        if file.path in described or (strict and file.reason == NOT_MUSIC and not companion):
            unread.append(Skipped(path_text(file.path), file.reason, file.id))
        elif file.reason == NOT_MUSIC and file.path.suffix.lower() != ".csv":
            names.append(file.name)
    if names:
        log.warning("Passed over as not music: %s", first_few(names))
    strays = [
        Skipped(path_text(row.csv), f"line {row.line}: {row.file!r} matches no file", row.id) for row in unmatched
    ]
    return sources, unread + unusable + strays


def find_music(
    paths: Sequence[PathLike[str] | str], *, metadata: Path | None = None, track: str | None = None
) -> tuple[list[Source], list[Skipped]]:
    """As `find_sources`, for paths that are meant to hold music: it is an error if they hold none at all."""
    sources, skipped = find_sources(paths, metadata=metadata, track=track)
    if paths and not sources and not skipped:
        raise InputError(f"found no music files or melody tables in {', '.join(map(str, paths))}")
    return sources, skipped


def sources_of(
    files: Iterable[Found], entries: dict[Path, Entry], *, track: str | None = None
) -> tuple[list[Source], list[Skipped]]:
    """The sources in listed files, given their rows of metadata. Of files that would share an id, the first is kept."""
    sources, skipped = [], []
    owners: dict[str, Path] = {}
    for file in files:
        own: list[Source] = []
        try:
            own = _sources(file, entries.get(file.path), track)
            if own and own[0].id and (owner := owners.setdefault(own[0].id, file.path)) != file.path:
                raise InputError(f"its id {own[0].id!r} is taken by {path_text(owner)}; rename it, or give it an id")
            sources += own
        except (InputError, OSError, pa.ArrowException) as error:
            skipped.append(Skipped(path_text(file.path.absolute()), reason_for(error), own[0].id if own else ""))
    return sources, skipped


def _sources(file: Found, entry: Entry | None, track: str | None) -> list[Source]:
    path, status = file.path.absolute(), file.path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is not a regular file")
    if entry and entry.fault:
        raise InputError(entry.fault)
    if format_of(path) is TABLE:
        if entry:
            raise InputError(f"{entry.place} describes it, but a table's metadata goes in its own columns")
        return [Source(path, slice=one, seconds=one.notes * SECONDS_PER_TABLE_NOTE) for one in find_slices(path)]
    seconds = SECONDS_PER_FILE + status.st_size * seconds_per_byte(path)
    if entry:
        return [Source(path, entry.id or file.id, entry.metadata, entry.track or track, seconds=seconds)]
    return [Source(path, file.id, track=track, seconds=seconds)]


def read_sources(sources: Iterable[Source]) -> tuple[Batch, list[Skipped]]:
    """The works of some sources in order, and those that cannot be read. A bad file never raises."""
    batches, skipped = [], []
    for kind, group in groupby((item for source in sources for item in _read(source)), type):
        items = list(group)
        skipped += [item for item in items if isinstance(item, Skipped)]
        batches += [item for item in items if isinstance(item, Batch)]
        if kind not in (Skipped, Batch):
            batches.append(Batch.of([item.work for item in items if not isinstance(item, Skipped | Batch)]))
    return Batch.concat(batches), skipped


def _read(source: Source) -> Sequence[Batch | Reading | Skipped]:
    try:
        items = bounded(partial(_parse, source), source.path)
    except (InputError, OSError) as error:
        return [source.skipped(reason_for(error))]
    if any(isinstance(item, Reading) and item.incomplete for item in items):
        log.warning("warning: %r is damaged, and some of its notes may be missing: inspect it", path_text(source.path))
    return items


def _parse(source: Source) -> Iterable[Batch | Reading | Skipped]:
    if source.slice:
        batch, skipped = read_slice(source.path, source.slice)
        return [batch, *skipped]
    return read_file(source.path, source.id, source.metadata, source.track, track_alone=source.track_alone)


def explain(
    path: PathLike[str] | str, *, track: str | None = None, work: str | None = None
) -> tuple[list[Reading], list[Skipped]]:
    """The works of one file, or the one with this id, each with an account of its reading; and those left out."""
    if Path(path).is_dir():
        raise InputError(f"{path_text(Path(path))}: it is a folder; name one file")
    sources, skipped = find_sources([path], track=track)
    readings: list[Reading] = []
    for item in (item for source in sources for item in _read(source)):
        if isinstance(item, Skipped):
            skipped += [item] if work in (None, item.id) else []
        elif isinstance(item, Batch):
            rows = [row for row, id in enumerate(item.works["id"].to_pylist()) if work in (None, id)]
            readings += [Reading(one, ("a table's row is taken as it stands",)) for one in item.take(rows)]
        elif work in (None, item.work.id):
            readings.append(item)
    return readings, skipped


def read(path: PathLike[str] | str, *, track: str | None = None) -> list[Work]:
    """The works of one file. Raises `InputError` unless all of them can be read."""
    readings, skipped = explain(path, track=track)
    if skipped or not readings:
        where = f" ({skipped[0].id})" if skipped and readings else ""
        raise InputError(f"{path_text(Path(path))}{where}: {skipped[0].reason if skipped else 'it holds no works'}")
    return [reading.work for reading in readings]
