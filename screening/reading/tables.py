"""Melody tables: Parquet files of one work a row, read column by column in slices of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from screening.arrays import AnyArray, Bools, Int64s
from screening.errors import InputError
from screening.notes import MIN_NOTES, offsets
from screening.reading.bounded import bounded
from screening.reading.cells import PARSERS
from screening.reading.limits import MAX_EXPANSION, MAX_NOTES, MAX_QUARTERS, check_limit
from screening.reading.text import path_text
from screening.reading.validity import NO_ID, OPTIONAL, line_faults
from screening.works import LINES, NOTE_COLUMNS, WORKS, Batch, Metadata, Skipped, Work, completed, digest_notes

SLICE_NOTES = 500_000
SLICE_ROWS = 100_000
TABLE_ALLOWANCE = 20_000_000
"""The notes that a table may hold however well it is compressed."""
SLICE_ALLOWANCE_BYTES, BYTES_PER_NOTE, BYTES_PER_ROW = 128 << 20, 64, 1024
"""A slice may take this much memory: the allowance, plus so much for each note and each row. The allowance is for a
slice that happens to hold a table's longest melodies."""
READ_BUFFER_BYTES = 1 << 20
NOTES = ("pitch", "onset", "duration")
COLUMNS = ("id", *NOTES, "downbeat", "bar_length", "first_downbeat", *PARSERS)
"""All that is read. `group` holds labels for evaluation, so it must stay out."""
TOGETHER_QUARTERS = 0.06
"""Just under a 64th note. Notes that start closer than this are struck together."""
MOST_CHORD_NOTES = 0.15
"""The share of a row's notes that may be struck with the note before. In piano pieces it is over 0.3."""
HAS_CHORDS = (
    "it has chords, and a row must be one line; give it as MIDI or to screening.melody(), which find its melody"
)


@dataclass(frozen=True)
class Slice:
    """The rows of a table that one task reads: several whole row groups, or one equal share of a large row group."""

    groups: range
    rows: range
    """Counted from the top of the table."""
    notes: int
    share: int = 0
    """Which share of its row group it is."""
    share_rows: int = 0
    """The rows in each share. 0 for whole row groups."""


def find_slices(path: Path) -> list[Slice]:
    """Cut a table into slices, from its footer alone."""
    groups = bounded(partial(_row_groups, path), path)
    room = TABLE_ALLOWANCE + MAX_EXPANSION * path.stat().st_size
    check_limit(sum(max(notes, MIN_NOTES * rows, 0) for rows, notes in groups), room, "notes for its size")
    slices: list[Slice] = []
    first = 0
    for group, (count, notes) in enumerate(groups):
        rows, first = range(first, first + count), first + count
        check_limit(notes / max(len(rows), 1), MAX_NOTES, "notes a row")
        whole = Slice(range(group, group + 1), rows, notes)
        if not _fits(whole):
            slices += _shares(whole)
        elif slices and not slices[-1].share_rows and _fits(joined := _join(slices[-1], whole)):
            slices[-1] = joined
        else:
            slices.append(whole)
    return [one for one in slices if one.rows]


def _row_groups(path: Path) -> list[tuple[int, int]]:
    """The rows and the notes in each row group, as the footer claims."""
    with pq.ParquetFile(path) as file:
        _check_columns(file.schema_arrow)
        pitch = next(k for k in range(len(file.schema)) if file.schema.column(k).path.startswith("pitch."))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return [(group.num_rows, group.column(pitch).num_values) for group in groups]


def _fits(slice_: Slice) -> bool:
    return slice_.notes <= SLICE_NOTES and len(slice_.rows) <= SLICE_ROWS


def _join(a: Slice, b: Slice) -> Slice:
    return Slice(range(a.groups.start, b.groups.stop), range(a.rows.start, b.rows.stop), a.notes + b.notes)


def _shares(whole: Slice) -> Iterator[Slice]:
    size = max(1, min(SLICE_ROWS, len(whole.rows) * SLICE_NOTES // max(whole.notes, 1)))
    for share, first in enumerate(range(0, len(whole.rows), size)):
        rows = whole.rows[first : first + size]
        yield Slice(whole.groups, rows, whole.notes * len(rows) // len(whole.rows), share, size)


def _check_columns(schema: pa.Schema) -> None:
    if missing := [name for name in ("id", *NOTES) if name not in schema.names]:
        raise InputError(f"it is not a melody table: it lacks the column {', '.join(missing)}")
    for name in NOTES:
        kind = schema.field(name).type
        is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
        if not (is_list and (pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type))):
            raise InputError(f"its column {name} holds {kind}; it must hold lists of numbers")


def read_slice(path: Path, slice_: Slice) -> tuple[Batch, list[Skipped]]:
    """The works in a slice, and its rows that are not melodies."""
    return _works(_read_rows(path, slice_), path_text(path), slice_.rows)


def melody(
    pitch: ArrayLike,
    onset: ArrayLike | None = None,
    duration: ArrayLike | None = None,
    velocity: ArrayLike | None = None,
    *,
    id: str = "melody",
    **columns: Any,
) -> Work:
    """A work from notes in memory, in any order. Its lines are found as in a MIDI track, so the notes may have chords.

    Without onsets, each note follows the one before. Without durations, each lasts until the next onset, or a quarter
    note. Velocities are MIDI's. `columns` are the others of a table's row, such as `title`, and are checked alike.
    """
    from screening.reading.loose_notes import arranged, in_order  # Tables are read without loading the compiler.

    if unknown := sorted(set(columns) - set(COLUMNS)):
        raise InputError(f"{id}: a melody has no {', '.join(unknown)}")
    try:
        notes = in_order(pitch, onset, duration, velocity, columns.pop("downbeat", None))
        row = {"id": id} | {name: notes[name] for name in notes if name in COLUMNS} | columns
        batch, skipped = _works(pa.table({name: [value] for name, value in row.items()}), "", range(1), chords=True)
        if skipped:
            raise InputError(skipped[0].reason.removeprefix("row 1: "))
        return arranged(notes, next(iter(batch)))
    except InputError as error:
        raise InputError(f"{id}: {error}") from None


def _works(table: pa.Table, source: str, rows: range, *, chords: bool = False) -> tuple[Batch, list[Skipped]]:
    ids = table["id"].cast(pa.string()).fill_null("")
    faults = dict.fromkeys(np.flatnonzero(pc.equal(ids, "")).tolist(), NO_ID)
    columns = {name: _metadata(table, name, faults) for name in PARSERS} | _bars(table, faults)
    faults |= ({} if chords else _chord_faults(table)) | _note_faults(table)
    skipped = [
        Skipped(source, f"row {rows[row] + 1}: {reason}", ids[row].as_py()) for row, reason in sorted(faults.items())
    ]
    columns |= {"id": ids, "source": _constant(source, len(table)), "lines": _constant(1, len(table))}
    works = pa.table(columns)
    if faults:
        good = np.delete(np.arange(len(table)), list(faults))
        table, works = table.take(good), works.take(good)
    lines = _lines(table, works["id"])
    works = works.append_column("digest", _digests(lines))
    return Batch(completed(works, WORKS).select(WORKS.names).cast(WORKS), lines), skipped


_cursors: dict[tuple[object, ...], tuple[int, Iterator[pa.RecordBatch]]] = {}
"""Where this process stopped in a large row group. Parquet cannot seek to a row, and a fresh start for each share
would take time that grows with the square of the group's size."""


def _read_rows(path: Path, slice_: Slice) -> pa.Table:
    file = pq.ParquetFile(path, buffer_size=READ_BUFFER_BYTES, pre_buffer=False)
    columns = [name for name in COLUMNS if name in file.schema_arrow.names]
    if not slice_.share_rows:
        table = file.read_row_groups(slice_.groups, columns, use_threads=False)
    else:
        status = path.stat()
        key = (status.st_dev, status.st_ino, status.st_mtime_ns, slice_.groups, slice_.share_rows)
        share, batches = _cursors.pop(key, (0, None))
        if batches is None or share > slice_.share:
            share, batches = 0, file.iter_batches(slice_.share_rows, slice_.groups, columns, use_threads=False)
        for _ in range(share, slice_.share):
            next(batches)
        table = pa.Table.from_batches([next(batches)])
        _cursors.clear()
        if (slice_.share + 1) * slice_.share_rows < file.metadata.row_group(slice_.groups.start).num_rows:
            _cursors[key] = (slice_.share + 1, batches)
    if len(table) != len(slice_.rows):
        raise InputError("it changed while it was being read; run the command again")
    if table.nbytes > SLICE_ALLOWANCE_BYTES + BYTES_PER_NOTE * slice_.notes + BYTES_PER_ROW * len(table):
        raise InputError("they unpack to far more than their notes need; write the table again")
    return table.combine_chunks()


def _lengths(lists: pa.ChunkedArray) -> Int64s:
    return np.asarray(pc.list_value_length(lists).fill_null(0).to_numpy(), np.int64)


def _values(lists: pa.ChunkedArray) -> AnyArray:
    """All values end to end. Nulls among numbers become NaN."""
    return np.asarray(pc.list_flatten(lists).to_numpy())


def _note_faults(table: pa.Table) -> dict[int, str]:
    """Why rows cannot be taken as melodies."""
    names = (*NOTES, "downbeat") if _has(table, "downbeat") else NOTES
    return line_faults({name: (offsets(_lengths(table[name])), _values(table[name])) for name in names})


def _chord_faults(table: pa.Table) -> dict[int, str]:
    """The rows that hold chords.

    A row is searched as one line, so a copy that is spread over chords would be missed.
    """
    start, onset = offsets(_lengths(table["onset"])), _values(table["onset"])
    together = 1 + np.flatnonzero(onset[1:] < onset[:-1] + TOGETHER_QUARTERS)
    row = np.searchsorted(start, together, side="right") - 1
    thick = np.bincount(row[together > start[row]], minlength=len(table)) > MOST_CHORD_NOTES * np.diff(start)
    return dict.fromkeys(np.flatnonzero(thick).tolist(), HAS_CHORDS)


def _has(table: pa.Table, name: str) -> bool:
    return name in table.column_names and table[name].null_count < len(table)


def _constant(value: object, rows: int, kind: pa.DataType | None = None) -> pa.Array:
    return pa.repeat(pa.scalar(value, kind), rows)


def _metadata(table: pa.Table, name: str, faults: dict[int, str]) -> pa.Array:
    """A metadata column in the catalog's type. Each distinct value is parsed once, as if it were a CSV's cell."""
    kind = WORKS.field(name).type
    if not _has(table, name):
        return _constant(getattr(Metadata, name), len(table), kind)
    column = table[name]
    if pa.types.is_nested(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), ";")
    texts = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null("")).combine_chunks().dictionary_encode()
    parsed, errors = [], {}
    for code, text in enumerate(texts.dictionary.to_pylist()):
        try:
            parsed.append(PARSERS[name](text))
        except ValueError as error:
            parsed.append(None)
            errors[code] = f"{name} {text!r} {error}"
    codes = texts.indices.to_numpy()
    faults |= {row: errors[codes[row]] for row in np.flatnonzero(np.isin(codes, list(errors))).tolist()}
    return pa.array(parsed, kind).take(codes)


def _bars(table: pa.Table, faults: dict[int, str]) -> dict[str, pa.Array]:
    """The columns of `Timeline`: one run of bars where the row gives their length, and no tempo."""
    length, first = (
        table[name].cast(pa.float64()).to_numpy() if _has(table, name) else np.full(len(table), np.nan)
        for name in ("bar_length", "first_downbeat")
    )
    first = np.where(np.isnan(first), 0, first)
    known = (length > 0) & (length <= MAX_QUARTERS) & (np.abs(first) <= MAX_QUARTERS)
    bad = np.flatnonzero(~known & ~np.isnan(length)).tolist()
    faults |= dict.fromkeys(bad, "bar_length must be positive, and first_downbeat a time in quarter notes")
    length, first = length[known], first[known]
    number = np.maximum(np.ceil(first / length), 1).clip(max=MAX_QUARTERS).astype(np.int32)
    runs = {"bar_onset": first, "bar_length": length, "bar_number": number}
    no_tempo = _constant([], len(table), pa.list_(pa.float64()))
    return {name: _lists(known, values) for name, values in runs.items()} | dict.fromkeys(
        ("tempo_onset", "tempo_qpm"), no_tempo
    )


def _lists(lengths: Int64s | Bools, values: AnyArray) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets(lengths).astype(np.int32), values)


def _lines(table: pa.Table, ids: pa.ChunkedArray) -> pa.Table:
    lengths = _lengths(table["pitch"])
    columns = {name: _lists(lengths, _values(table[name]).astype(NOTE_COLUMNS[name], copy=False)) for name in NOTES}
    columns |= {name: pa.nulls(len(table), LINES.field(name).type) for name in OPTIONAL}
    if _has(table, "downbeat"):
        columns["downbeat"] = table["downbeat"].cast(pa.list_(pa.bool_()))
    return pa.table({"work_id": ids, "name": _constant("melody", len(table))} | columns, LINES)


def _digests(lines: pa.Table) -> pa.Array:
    pitch, onset, duration = (_values(lines[name]) for name in NOTES)
    bounds = pairwise(offsets(_lengths(lines["pitch"])).tolist())
    return pa.array([digest_notes([(pitch[a:b], onset[a:b], duration[a:b])]) for a, b in bounds], pa.string())
