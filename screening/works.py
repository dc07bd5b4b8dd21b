"""Works, one at a time (`Work`) and in bulk (`Batch`). A batch holds the same two tables as a catalog's shard."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from screening.arrays import AnyArray, Float32s, Float64s, Int16s, Int64s
from screening.beats import BAR_TOLERANCE, bars_passed, run_holding
from screening.notes import Line, Notes, Timeline, offsets, ranges
from screening.recordings import ADVICE, Recording, inconclusive
from screening.textures import Texture

MAX_LINES = 4
"""The most lines that a catalog keeps of a work."""
DIGEST_DIGITS = 24
MAX_FURTHER_LINES = 1000
"""The most further lines that a query may have. A band file has about ten."""


def column(name: str, kind: pa.DataType, description: str, *, nullable: bool = False) -> pa.Field:
    """A table's column, with the description that its published schema shows."""
    return pa.field(name, kind, nullable=nullable, metadata={"description": description})


RECORDING = pa.struct(
    [
        column("digest", pa.string(), "A hash of the encoded audio, without tags.", nullable=True),
        column("model", pa.string(), "The version of the listening that gave the notes.", nullable=True),
        column("seconds", pa.float64(), "Its length.", nullable=True),
        column("unheard", pa.string(), "Why it is inconclusive. Empty if its melody was heard well.", nullable=True),
        column("curve", pa.binary(), "The sung pitch, packed.", nullable=True),
        column("sound", pa.binary(), "A small copy to play, or empty. A shard has none.", nullable=True),
    ]
)
WORKS = pa.schema(
    [
        column("id", pa.string(), "The work's id."),
        column("digest", pa.string(), "A hash of the notes of all its lines, or of a recording's audio."),
        column("source", pa.string(), "The file that it was read from."),
        column("lines", pa.int32(), "How many rows of the lines table are its own. Both tables are in one order."),
        column("title", pa.string(), "Its title, or empty."),
        column("writers", pa.list_(pa.string()), "Its writers' names."),
        column("iswc", pa.string(), "Its ISWC as T and ten digits, or empty."),
        column("registered", pa.date32(), "The day it was registered.", nullable=True),
        column("derived_from", pa.list_(pa.string()), "The ids or ISWCs of the works that it declares as sources."),
        column("public_domain", pa.bool_(), "Whether it is in the public domain."),
        column("claimed_date", pa.date32(), "An earlier day that its sender gives, not confirmed.", nullable=True),
        column("claimed_public_domain", pa.bool_(), "Whether its sender calls it public domain, not confirmed."),
        column("bar_onset", pa.list_(pa.float64()), "Where each run of equal bars starts. Empty if bars are unknown."),
        column("bar_length", pa.list_(pa.float64()), "The length of each run's bars, in quarter notes."),
        column("bar_number", pa.list_(pa.int32()), "The printed number of each run's first bar."),
        column("tempo_onset", pa.list_(pa.float64()), "Where each tempo starts. Empty if the tempo is unknown."),
        column("tempo_qpm", pa.list_(pa.float64()), "Each tempo, in quarter notes a minute."),
        column("recording", RECORDING, "The recording that it was heard in. Null for written music.", nullable=True),
    ]
)
LINES = pa.schema(
    [
        column("work_id", pa.string(), "The work that it belongs to. A work's likeliest melody comes first."),
        column("name", pa.string(), "The line's name."),
        column("pitch", pa.list_(pa.int16()), "MIDI note numbers."),
        column("onset", pa.list_(pa.float32()), "Onsets, in quarter notes from the start of the work."),
        column("duration", pa.list_(pa.float32()), "Durations, in quarter notes."),
        column("downbeat", pa.list_(pa.bool_()), "Whether each note sounds across a bar line.", nullable=True),
        column("chord", pa.list_(pa.int16()), "The chord under each note: bit 0 is C, 11 is B.", nullable=True),
        column("cents", pa.list_(pa.int8()), "How far above its pitch each note was sung, -50 to 50.", nullable=True),
        column("doubt", pa.list_(pa.int8()), "How unsure the listening is of each note, 0 to 100.", nullable=True),
    ]
)
FURTHER_LINES = column(
    "further_lines", pa.list_(pa.struct(LINES)), "The lines that are searched but not registered.", nullable=True
)
TEXTURE = column(
    "texture",
    pa.binary(),
    "The notes of all its parts, packed. Empty if they make a single line, and null if they are not known.",
    nullable=True,
)
LATER_COLUMNS = {"claimed_date": None, "claimed_public_domain": False, "recording": None, "cents": None, "doubt": None}
"""The columns that earlier catalogs lack, with the value that stands in."""
NOTE_COLUMNS = {
    "pitch": np.int16,
    "onset": np.float32,
    "duration": np.float32,
    "downbeat": np.bool_,
    "chord": np.int16,
    "cents": np.int8,
    "doubt": np.int8,
}


@dataclass(frozen=True)
class Metadata:
    """What is declared about a work."""

    title: str = ""
    writers: tuple[str, ...] = ()
    iswc: str = ""
    registered: date | None = None
    derived_from: tuple[str, ...] = ()
    public_domain: bool = False
    claimed_date: date | None = None
    """An earlier day of registration that its sender gives. Neither claim counts until an operator confirms it."""
    claimed_public_domain: bool = False


@dataclass(frozen=True, eq=False)
class Work:
    """A piece of music: its melodic lines, the likeliest melody first, and any further lines last."""

    id: str
    lines: tuple[Line, ...] = field(repr=False)
    timeline: Timeline = field(default_factory=Timeline, repr=False)
    metadata: Metadata = field(default_factory=Metadata)
    source: str = ""
    texture: Texture | None = field(default=None, repr=False)
    """The notes of all its parts. None if only its lines are known, as for a row of a melody table."""
    recording: Recording | None = field(default=None, repr=False)
    """The recording that its lines were heard in. None for written music."""

    @property
    def kept_lines(self) -> tuple[Line, ...]:
        """The lines that a catalog stores: all but the further ones."""
        return tuple(line for line in self.lines if not line.further)

    @property
    def further_lines(self) -> tuple[Line, ...]:
        """The lines that are only searched."""
        return tuple(line for line in self.lines if line.further)

    @cached_property
    def digest(self) -> str:
        """A hash that is equal for works with the same notes in their kept lines, or heard in the same audio."""
        if self.recording:
            return self.recording.digest
        return digest_notes([(line.pitch, line.onset, line.duration) for line in self.kept_lines])

    @property
    def inconclusive(self) -> str:
        """For a recording that was too poorly heard to rule copying out: why, and what to do. Otherwise empty."""
        return inconclusive(self.recording.unheard) if self.recording and self.recording.unheard else ""

    def without_sound(self) -> "Work":
        """Without the copy of its recording that a page would play."""
        recording = self.recording
        return replace(self, recording=replace(recording, sound=b"")) if recording and recording.sound else self

    @property
    def texture_digest(self) -> str:
        """A hash of the notes of all its parts. Empty if they make a single line, or are not known."""
        return self.texture.digest if self.texture else ""

    def has_notes_beyond(self, known: "Work") -> bool:
        """Whether it has notes, in its kept lines or its texture, that a known work is not sure to have."""
        return self.digest != known.digest or self.texture_digest not in ("", known.texture_digest)


@dataclass(frozen=True)
class Skipped:
    """An input that was left out, and why."""

    source: str
    reason: str
    id: str = ""

    @property
    def inconclusive(self) -> bool:
        """Whether it is a recording whose melody was not heard well enough."""
        return ADVICE in self.reason


def digest_notes(lines: Sequence[tuple[Int16s, Float32s, Float32s]]) -> str:
    """Hash the pitches, onsets and durations of a work's lines. Catalogs store this, so it must never change."""
    digest = hashlib.sha256()
    for pitch, onset, duration in lines:
        digest.update(len(pitch).to_bytes(4, "little"))
        for values, kind in ((pitch, "<i2"), (onset, "<f4"), (duration, "<f4")):
            digest.update(np.ascontiguousarray(values, kind).data)
    return digest.hexdigest()[:DIGEST_DIGITS]


def completed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A table with blanks for those of the schema's `LATER_COLUMNS` that it lacks."""
    for name, blank in LATER_COLUMNS.items():
        if name in schema.names and name not in table.column_names:
            place, wanted = min(schema.get_field_index(name), table.num_columns), schema.field(name)
            table = table.add_column(place, wanted, pa.repeat(pa.scalar(blank, wanted.type), len(table)))
    return table


def flatten(lists: pa.ChunkedArray) -> tuple[Int64s, AnyArray]:
    """A list column as two arrays: where each list starts (and the last stops), and all values end to end.

    A null list counts as empty.
    """
    chunks = lists.chunks or [pa.array([], lists.type)]
    lengths = [chunk.value_lengths().fill_null(0).to_numpy() for chunk in chunks]
    values = [chunk.flatten().to_numpy(zero_copy_only=False) for chunk in chunks]
    return offsets(np.concatenate(lengths)), np.concatenate(values)


@dataclass(frozen=True, eq=False)
class Batch:
    """Works as two Arrow tables, with the schemas `WORKS` and `LINES`."""

    works: pa.Table
    lines: pa.Table
    """The kept lines."""
    further: pa.ChunkedArray | None = None
    """Each work's `FURTHER_LINES`, or None if no work has any. They only ride along: no shard or index holds them."""
    textures: pa.ChunkedArray | None = None
    """Each work's `TEXTURE`, or None if none is known."""

    @classmethod
    def of(cls, works: Sequence[Work]) -> "Batch":
        """Lay works out as tables."""
        work_rows = [
            {"id": work.id, "digest": work.digest, "source": work.source, "lines": len(work.kept_lines)}
            | vars(work.metadata)
            | vars(work.timeline)
            | {"recording": work.recording and vars(work.recording)}
            for work in works
        ]
        line_rows = [_line_row(work, line) for work in works for line in work.kept_lines]
        further = [[_line_row(work, line) for line in work.further_lines] for work in works]
        tables = pa.Table.from_pylist(work_rows, WORKS), pa.Table.from_pylist(line_rows, LINES)
        textures = [None if work.texture is None else work.texture.packed for work in works]
        return cls(
            *tables,
            pa.chunked_array([further], FURTHER_LINES.type) if any(further) else None,
            pa.chunked_array([textures], TEXTURE.type) if textures.count(None) < len(works) else None,
        )

    @classmethod
    def concat(cls, batches: Sequence["Batch"]) -> "Batch":
        """The works of several batches, in order."""
        if not batches:
            return cls.of([])
        tables = pa.concat_tables(b.works for b in batches), pa.concat_tables(b.lines for b in batches)
        further = [chunk for batch in batches for chunk in batch.further_column().chunks]
        textures = [chunk for batch in batches for chunk in batch.texture_column().chunks]
        return cls(
            *tables,
            pa.chunked_array(further) if any(batch.further for batch in batches) else None,
            pa.chunked_array(textures) if any(batch.textures for batch in batches) else None,
        )

    def __len__(self) -> int:
        return int(self.works.num_rows)

    def __iter__(self) -> Iterator[Work]:
        kept, further = _lines(self.lines), self.further_column().combine_chunks()
        others = _lines(pa.Table.from_struct_array(further.flatten()), further=True)
        counts, textures = further.value_lengths().fill_null(0).to_pylist(), self.texture_column().to_pylist()
        for row, count, packed in zip(self.works.to_pylist(), counts, textures, strict=True):
            lines = (*islice(kept, row["lines"]), *islice(others, count))
            about = Timeline(**_own(Timeline, row)), Metadata(**_own(Metadata, row)), row["source"]
            recording = row["recording"] and Recording(**row["recording"])
            yield Work(row["id"], lines, *about, None if packed is None else Texture(packed), recording)

    def works_without_sound(self) -> pa.Table:
        """`works`, without the copies of recordings that pages would play."""
        if self.works["recording"].null_count == len(self):
            return self.works
        rows = [row and row | {"sound": b""} for row in self.works["recording"].to_pylist()]
        return self.works.drop_columns("recording").append_column(WORKS.field("recording"), pa.array(rows, RECORDING))

    def further_column(self) -> pa.ChunkedArray:
        """`further`, with nulls if there is none."""
        return pa.chunked_array([pa.nulls(len(self), FURTHER_LINES.type)]) if self.further is None else self.further

    def texture_column(self) -> pa.ChunkedArray:
        """`textures`, with nulls if there is none."""
        return pa.chunked_array([pa.nulls(len(self), TEXTURE.type)]) if self.textures is None else self.textures

    @cached_property
    def first_line(self) -> Int64s:
        """Work ``k`` owns the lines ``first_line[k]:first_line[k + 1]``."""
        return offsets(self.works["lines"].to_numpy())

    def take(self, rows: Sequence[int] | Int64s) -> "Batch":
        """The works at these rows, copied."""
        rows = np.asarray(rows, np.int64)
        lines = ranges(self.first_line[rows], np.diff(self.first_line)[rows])
        further, textures = (None if own is None else own.take(rows) for own in (self.further, self.textures))
        return Batch(self.works.take(rows), self.lines.take(lines), further, textures)

    def notes(self) -> Notes:
        """All kept lines end to end, with each note's place in its bar."""
        start, pitch = flatten(self.lines["pitch"])
        onset, duration = (flatten(self.lines[name])[1] for name in ("onset", "duration"))
        into_bar, bar_length = self._bar_positions(np.diff(start[self.first_line]), onset)
        downbeat = (into_bar < BAR_TOLERANCE) | (into_bar + duration > bar_length + BAR_TOLERANCE)
        chord = np.zeros(len(pitch), np.int16)
        for name, values in (("downbeat", downbeat), ("chord", chord)):
            given_start, given = flatten(self.lines[name])
            values[ranges(start[:-1], np.diff(given_start))] = given
        return Notes(start, pitch, onset, duration, downbeat, (into_bar / bar_length).astype(np.float32), chord)

    def _bar_positions(self, counts: Int64s, onset: Float32s) -> tuple[Float64s, Float64s]:
        """How far into its bar each note starts, and that bar's length, in quarter notes. NaN where bars are unknown.

        `counts` has each work's number of notes. This is `Timeline.bars` for many works at once.
        """
        first_run, run_onset = flatten(self.works["bar_onset"])
        run_length = flatten(self.works["bar_length"])[1]
        runs = np.diff(first_run)
        run = np.repeat(np.where(runs > 0, first_run[:-1], -1), counts)
        first_note = offsets(counts)
        for work in np.flatnonzero(runs > 1):
            own = slice(*first_note[work : work + 2])
            run[own] += run_holding(run_onset[first_run[work] : first_run[work + 1]], onset[own])
        length = np.append(run_length, np.nan)[run]
        since = onset - np.append(run_onset, np.nan)[run]
        return np.maximum(since - bars_passed(since, length) * length, 0), length


def _line_row(work: Work, line: Line) -> dict[str, Any]:
    notes = {name: _typed(getattr(line, name), kind) for name, kind in NOTE_COLUMNS.items()}
    return {"work_id": work.id, "name": line.name} | notes


def _lines(table: pa.Table, *, further: bool = False) -> Iterator[Line]:
    """The rows of a table with the schema `LINES`."""
    table = completed(table, LINES)
    columns = {name: flatten(table[name]) for name in NOTE_COLUMNS}
    for row, line_name in enumerate(table["name"].to_pylist()):
        own = {name: values[start[row] : start[row + 1]] for name, (start, values) in columns.items()}
        yield Line(line_name, **{name: values for name, values in own.items() if len(values)}, further=further)


def _typed(values: AnyArray | None, kind: type) -> AnyArray | None:
    return None if values is None else np.asarray(values, kind)


def _own(kind: type, row: dict[str, Any]) -> dict[str, Any]:
    """The values in a table's row that are fields of this dataclass."""
    return {f.name: tuple(row[f.name]) if isinstance(row[f.name], list) else row[f.name] for f in fields(kind)}
