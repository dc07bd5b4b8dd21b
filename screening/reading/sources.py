"""From the paths that a user gives to works: find the sources, which is cheap, then read them anywhere."""

import logging
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path

import pyarrow as pa

from screening.errors import InputError
from screening.reading.archives import NOT_REGULAR, Archive, Member, unpack
from screening.reading.bounded import bounded
from screening.reading.data_sets import DataSet, read_rows, survey
from screening.reading.files import read_file
from screening.reading.folders import Found, list_files
from screening.reading.formats import NOT_MUSIC, RECORDING, TABLE, format_of, is_recording, seconds_per_byte
from screening.reading.in_memory import Held
from screening.reading.limits import most_bytes
from screening.reading.metadata import Entry, match_entries, read_metadata
from screening.reading.pieces import Reading, reason_for
from screening.reading.recording import read_recording
from screening.reading.tables import Slice, find_slices, read_slice
from screening.reading.text import first_few, path_text
from screening.works import Batch, Metadata, Skipped, Work

SECONDS_PER_TABLE_NOTE = 1e-7
SECONDS_PER_FILE = 5e-4
"""Rough costs of reading, which only decide how work is cut into tasks."""
NEVER_MUSIC = frozenset(".csv .md .log .yaml .yml .toml .ini .py .sh .html .png .jpg .jpeg .svg".split())  # noqa: SIM905
"""The suffixes of files that often lie beside generated pieces, but are never pieces. Text, JSON and arrays may be."""
NO_METADATA = Metadata()

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Source:
    """One music file, a slice of a melody table, a data set, or one row of it."""

    path: Path
    """Absolute, as workers have other working directories. Only a name, if `member` or `data` has the content."""
    id: str = ""
    """The id of a file's work. Empty for a table."""
    metadata: Metadata = NO_METADATA
    track: str | None = None
    """The part that the user names as the melody."""
    slice: Slice | None = None
    seconds: float = 0.0
    """An estimate of the time to read it."""
    track_alone: bool = True
    """Whether a named part is the only line. One that a sender names must not hide the others."""
    member: Member | None = None
    data_set: DataSet | None = None
    """`unpacked` turns a member, and each row of a data set, into a source with `data` or a `fault`."""
    data: bytes | None = None
    fault: str = ""
    place: str = ""
    """Which rows of its table it is."""
    further: bool = True
    """Whether its further lines are wanted. A catalog does not store them."""
    sheet: bool = False
    """Whether its lyrics, chord symbols and hash are wanted, in `Reading.sheet`."""
    stored: Work | None = None
    """The catalog's recording with its id. If the audio is the same, what was heard then stands."""

    @classmethod
    def of(cls, held: Held, track: str | None) -> "Source":
        """The source of a piece in memory."""
        return cls(held.name, held.id, track=track).holding(held.data, held.fault)

    @property
    def works(self) -> int:
        """How many works it holds, as far as is known before reading it."""
        return len(self.slice.rows) if self.slice else self.data_set.rows if self.data_set else 1

    def holding(self, data: bytes, fault: str = "") -> "Source":
        seconds = SECONDS_PER_FILE + len(data) * seconds_per_byte(self.path, data)
        return replace(self, member=None, data_set=None, data=data, fault=fault, seconds=seconds)

    def placed(self, skipped: Skipped) -> Skipped:
        return replace(skipped, reason=f"{self.place}: {skipped.reason}") if self.place else skipped

    def skipped(self, reason: str) -> Skipped:
        return self.placed(Skipped(path_text(self.path), reason, self.id))


def find_sources(
    paths: Iterable[PathLike[str] | str],
    *,
    metadata: Path | None = None,
    track: str | None = None,
    strict: bool = False,
) -> tuple[list[Source], list[Skipped]]:
    """The sources at some paths, and what must be left out, rows of the metadata that match no file included.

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
    """The sources in listed files, given their rows of metadata.

    Of files that would share an id, the first is kept. Recordings come last, since a score is the better witness.
    """
    sources, skipped = [], []
    owners: dict[str, Path] = {}
    for file in sorted(files, key=lambda file: format_of(file.path) is RECORDING):
        own: list[Source] = []
        try:
            own = _sources(file, entries.get(file.path), track)
            if own and own[0].id and (owner := owners.setdefault(own[0].id, file.path)) != file.path:
                raise InputError(f"its id {own[0].id!r} is taken by {path_text(owner)}; rename it, or give it an id")
            sources += own
        except (InputError, OSError, pa.ArrowException) as error:
            skipped.append(Skipped(path_text(file.path.absolute()), reason_for(error), own[0].id if own else ""))
    return in_stored_order(sources), skipped


def in_stored_order(sources: Sequence[Source]) -> list[Source]:
    """The sources with each tar's members together and as they are stored, so that one pass unpacks them."""
    first: dict[Archive, int] = {}

    def order(at: int) -> tuple[int, int]:
        if (member := sources[at].member) and not member.archive.is_zip:
            return first.setdefault(member.archive, at), member.position
        return at, 0

    return [sources[at] for at in sorted(range(len(sources)), key=order)]


def _sources(file: Found, entry: Entry | None, track: str | None) -> list[Source]:
    path = file.path.absolute()
    if not (file.member or stat.S_ISREG(path.stat().st_mode)):
        raise InputError(NOT_REGULAR)
    if entry and entry.fault:
        raise InputError(entry.fault)
    if format_of(path) is TABLE:
        if entry:
            raise InputError(f"{entry.place} describes it, but a table's metadata goes in its own columns")
        return _table_sources(path, file, track)
    size = min(file.member.size if file.member else path.stat().st_size, most_bytes(path))
    seconds = SECONDS_PER_FILE + size * seconds_per_byte(path)
    id, metadata, track = (entry.id, entry.metadata, entry.track or track) if entry else ("", NO_METADATA, track)
    return [Source(path, id or file.id, metadata, track, seconds=seconds, member=file.member)]


def _table_sources(path: Path, file: Found, track: str | None) -> list[Source]:
    if data_set := survey(path, file.id, file.column):
        seconds = data_set.rows * (SECONDS_PER_FILE + data_set.seconds_per_row)
        return [Source(path, track=track, seconds=seconds, data_set=data_set)]
    places = {one: f"rows {one.rows.start + 1} to {one.rows.stop}" for one in find_slices(path)}
    return [Source(path, slice=one, seconds=one.notes * SECONDS_PER_TABLE_NOTE, place=places[one]) for one in places]


def unpacked(sources: Collection[Source]) -> Iterator[Source]:
    """The sources, with members and rows as the bytes that they hold. Few of those are in memory at once."""

    def runs() -> Iterator[tuple[Archive | None, Iterator[Source]]]:
        return groupby(sources, lambda source: source.member.archive if source.member else None)

    wanted = [[one.member.place for one in run if one.member] for _, run in runs()]
    for (archive, run), places in zip(runs(), wanted, strict=True):
        if not archive:
            yield from (row for source in run for row in _rows_of(source))
            continue
        for source, content in zip(run, unpack(archive, places), strict=True):
            yield source.holding(content) if isinstance(content, bytes) else source.holding(b"", str(content))


def _rows_of(source: Source) -> Iterator[Source]:
    if not source.data_set:
        yield source
        return
    for row in read_rows(source.path, source.data_set):
        yield replace(source, id=row.id, metadata=row.metadata, place=row.place).holding(row.data, row.fault)


def read_sources(sources: Collection[Source]) -> tuple[Batch, list[Skipped]]:
    """The works of some sources in order, and those that cannot be read. A bad file never raises."""
    batches, skipped = [], []
    for kind, group in groupby((item for source in unpacked(sources) for item in read_source(source)), type):
        items = list(group)
        skipped += [item for item in items if isinstance(item, Skipped)]
        batches += [item for item in items if isinstance(item, Batch)]
        if kind not in (Skipped, Batch):
            batches.append(Batch.of([item.work for item in items if not isinstance(item, Skipped | Batch)]))
    return Batch.concat(batches), skipped


def read_source(source: Source, only: str | None = None) -> Sequence[Batch | Reading | Skipped]:
    """What an unpacked source holds, read within the limits. `only` is the id of the one tune to read."""
    if source.fault:
        return [source.skipped(source.fault)]
    content = source.path if source.data is None else source.data
    try:
        items = bounded(partial(_parse, source, content, only), content)
    except (InputError, OSError) as error:
        return [source.skipped(reason_for(error))]
    if any(isinstance(item, Reading) and item.incomplete for item in items):
        name = repr(path_text(source.path)) + f", {source.place}," * bool(source.place)
        log.warning("warning: %s is damaged, and some of its notes may be missing: inspect it", name)
    return items


def _parse(source: Source, content: Path | bytes, only: str | None) -> Iterable[Batch | Reading | Skipped]:
    if source.slice:
        batch, skipped = read_slice(source.path, source.slice)
        return [batch, *skipped]
    if is_recording(source.path, content):
        blank = Work(source.id, (), metadata=source.metadata, source=path_text(source.path))
        return read_recording(content, blank, stored=source.stored, further=source.further)
    tunes = read_file(
        source.path,
        content,
        source.id,
        source.metadata,
        source.track,
        track_alone=source.track_alone,
        only=only,
        further=source.further,
        sheet=source.sheet,
    )
    return (source.placed(item) if isinstance(item, Skipped) else item for item in tunes)
