"""Data sets: Parquet or JSON Lines files in which one column holds each row's MIDI file, ABC text, score or audio."""

import base64
import gzip
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import pyarrow as pa
import pyarrow.parquet as pq

from screening.errors import InputError
from screening.reading import limits
from screening.reading.bounded import bounded, streamed
from screening.reading.cells import PARSERS
from screening.reading.formats import seconds_per_byte
from screening.reading.limits import MAX_FILE_BYTES, check_limit
from screening.reading.metadata import parse_cells
from screening.reading.pieces import reason_for
from screening.reading.signatures import AUDIO_IN_BASE64, suffix_for
from screening.reading.suffixes import AUDIO, PARQUET, suffix_of, without_suffix
from screening.reading.tables import NOTES, READ_BUFFER_BYTES
from screening.reading.text import as_file, first_few, path_text
from screening.works import Metadata

LEAST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 100, 10_000
"""The column of music is sought in so many rows: the least, or more until one is found."""
ROWS_AT_ONCE = 16
LEAST_ROW_BYTES = 512
"""A row counts as at least this much when unpacked, so that endless empty ones are refused too."""
MAX_LINE_BYTES = 2 * MAX_FILE_BYTES
FILE_COLUMNS = ("file", "file_name", "filename", "path")
DESCRIBING = ("id", *FILE_COLUMNS, *PARSERS, "group")
"""The columns that are read beside the music, in any letter case."""
BASE64 = re.compile(rf"(?:data:[^,]{{0,100}};base64,)?((?:TVRoZ|UklGR|UEsDB|{AUDIO_IN_BASE64})[^:]*)")
"""A MIDI file, plain or wrapped, a compressed score, or audio."""


@dataclass(frozen=True)
class DataSet:
    """What a first look at a data set finds."""

    name: str
    """Rows with no id of their own are numbered under this."""
    column: str
    rows: int
    seconds_per_row: float
    """The rough cost of parsing one."""


@dataclass(frozen=True)
class Row:
    """One piece of a data set, or why some rows cannot be read."""

    place: str
    """Such as "row 3", or "line 3" in JSON Lines."""
    id: str = ""
    data: bytes = b""
    fault: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    group: str = ""
    """The label for evaluation."""
    others: dict[str, str] = field(default_factory=dict)
    """The cells of any further columns that were asked for."""


class _Record(NamedTuple):
    """A row as it is stored."""

    place: str
    number: int
    """From 1. It is 0 for a stretch of rows that cannot be told apart."""
    cells: dict[str, Any]
    fault: str = ""


def survey(path: Path, name: str, column: str = "") -> DataSet | None:
    """Find a data set's column of music, unless that is named, and count its rows. None for a melody table."""
    rows = sum(streamed(partial(_count_rows, path), path))
    if not (found := bounded(partial(_find_column, path, column), path)):
        return None
    check_limit(rows, limits.unpacked_bytes(path) // LEAST_ROW_BYTES, "rows for its size")
    return DataSet(name, found[0][0], rows, found[0][1])


def read_rows(path: Path, data_set: DataSet, others: Collection[str] = ()) -> Iterator[Row]:
    """The rows in order. A fault never raises."""
    last = "its start"
    try:
        for row in streamed(partial(_rows, path, data_set, others), path):
            last = row.place
            yield row
    except (InputError, OSError) as error:
        yield Row("", fault=f"nothing after {last} is read: {reason_for(error)}")


def _find_column(path: Path, named: str) -> list[tuple[str, float]]:
    """The column with the music, and the seconds that a row takes to parse. Nothing for a melody table.

    Written music is taken before audio.
    """
    names = dict.fromkeys(pq.read_schema(path).names if _is_parquet(path) else ())
    if not named and names.keys() >= set(NOTES):
        return []
    seconds, written = dict[str, list[float]](), set[str]()
    for record in _sample(path, named):
        names |= dict.fromkeys(record.cells)
        for name, cell in record.cells.items():
            with suppress(InputError):
                if named in ("", name) and (suffix := suffix_for(data := _content(cell))):
                    seconds.setdefault(name, []).append(len(data) * seconds_per_byte(path, data))
                    written |= set() if suffix in AUDIO else {name}
        if record.fault and not record.number and not seconds:
            raise InputError(f"{record.place}: {record.fault}")
        if seconds and record.number >= LEAST_SAMPLE_ROWS:
            break
    seconds = {name: each for name, each in seconds.items() if name in written or not written}
    if len(seconds) > 1:
        columns, example = first_few(list(seconds), 5), f"{path_text(path.name)}/{next(iter(seconds))}"
        raise InputError(f"its columns {columns} each hold music; name one after the file, as in {example}")
    if not seconds:
        raise InputError(_no_music(path, list(names), named))
    return [(name, sum(each) / len(each)) for name, each in seconds.items()]


def _sample(path: Path, named: str) -> Iterator[_Record]:
    with suppress(EOFError):  # The rows before a cut are read, and then the cut is reported.
        yield from islice(_records(path, [named] if named else None), MOST_SAMPLE_ROWS)


def _no_music(path: Path, names: list[str], named: str) -> str:
    if not names:
        return "it has no rows that can be read: each line must be one JSON object, in UTF-8"
    if named and named not in names:
        return f"it has no column {named!r}, only {first_few(names, 10)}"
    reason = f"none of its columns ({first_few([named] if named else names, 10)}) holds MIDI bytes, ABC text or audio"
    if named or not _is_parquet(path):
        return reason
    lacking = ", ".join(name for name in ("id", *NOTES) if name not in names)
    return f"{reason}, and it is not a melody table: it lacks the column {lacking}"


def _count_rows(path: Path) -> Iterator[int]:
    """Counts that add up to the number of rows."""
    if _is_parquet(path):
        yield pq.read_metadata(path).num_rows
        return
    end = b"\n"
    with _open(path) as file, suppress(EOFError):
        while chunk := file.read(READ_BUFFER_BYTES):
            check_limit(file.tell(), limits.unpacked_bytes(path), "bytes when unpacked")
            yield chunk.count(b"\n")
            end = chunk[-1:]
    yield end != b"\n"


def _rows(path: Path, data_set: DataSet, others: Collection[str]) -> Iterator[Row]:
    room, size = limits.unpacked_bytes(path), 0
    for record in _records(path, [data_set.column, *DESCRIBING, *others]):
        cells = {name.lower(): _text(value) for name, value in record.cells.items() if name.lower() in others}
        row = replace(_row(record, data_set), others=cells)
        size += max(len(row.data) + len(repr((row.id, row.metadata, row.group, row.fault, cells))), LEAST_ROW_BYTES)
        check_limit(size, room, "bytes when unpacked")
        yield row


def _row(record: _Record, data_set: DataSet) -> Row:
    cell = record.cells.get(data_set.column)
    texts = {name.lower(): _text(value) for name, value in record.cells.items() if name.lower() in DESCRIBING}
    files = [*map(texts.get, FILE_COLUMNS), _text(cell.get("path")) if isinstance(cell, dict) else ""]
    id = texts.get("id") or next((without_suffix(file) for file in files if file), f"{data_set.name}#{record.number}")
    metadata, faults = parse_cells(texts)
    if fault := record.fault or "; ".join(faults):
        return Row(record.place, id if record.number else "", fault=fault)
    try:
        return Row(record.place, id, limits.read_bytes(_content(cell)), "", metadata, texts.get("group", ""))
    except InputError as error:
        return Row(record.place, id, fault=f"in the column {data_set.column!r}, {error}")


def _text(value: object) -> str:
    """A cell as it would stand in a CSV."""
    if isinstance(value, list):
        return ";".join(map(_text, value))
    if value is None or value != value:  # NaN is how pandas writes a missing value.
        return ""
    return (value if isinstance(value, bytes) else str(value).encode(errors="replace")).decode(errors="replace").strip()


def _content(cell: object) -> bytes:
    """The file that a cell holds."""
    if isinstance(cell, dict):
        if cell.get("path") and not cell.get("bytes"):
            raise InputError("it has only the path of a file, which is not followed; store the file's bytes")
        cell = cell.get("bytes")
    try:
        if isinstance(cell, str):
            cell = base64.b64decode(found[1]) if (found := BASE64.fullmatch(cell)) else as_file(cell)
        elif isinstance(cell, list):
            cell = bytes(cell)
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not a file's bytes, in base64 or as numbers ({error})") from error
    if not (isinstance(cell, bytes) and cell):
        raise InputError("it has no music")
    return cell


def _is_parquet(path: Path) -> bool:
    return suffix_of(path) in PARQUET


def _records(path: Path, columns: Collection[str] | None) -> Iterator[_Record]:
    """The rows, with these columns at least."""
    return _parquet_records(path, columns) if _is_parquet(path) else _json_records(path)


def _parquet_records(path: Path, columns: Collection[str] | None) -> Iterator[_Record]:
    with pq.ParquetFile(path, buffer_size=READ_BUFFER_BYTES, pre_buffer=False) as file:
        names = [name for name in file.schema_arrow.names if columns is None or {name, name.lower()} & {*columns}]
        stop = 0
        for group in range(file.num_row_groups):
            number, stop = stop, stop + file.metadata.row_group(group).num_rows
            try:
                for batch in file.iter_batches(ROWS_AT_ONCE, [group], names, use_threads=False):
                    for row in range(len(batch)):
                        number += 1
                        yield _parquet_record(batch.slice(row, 1), number)
            except (OSError, pa.ArrowException) as error:
                yield _Record(f"rows {number + 1} to {stop}", 0, {}, reason_for(error))


def _parquet_record(row: pa.RecordBatch, number: int) -> _Record:
    try:
        return _Record(f"row {number}", number, row.to_pylist()[0])
    except (ValueError, OverflowError) as error:
        return _Record(f"row {number}", number, {}, reason_for(error))


def _open(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if suffix_of(path).endswith(".gz") else path.open("rb")


def _json_records(path: Path) -> Iterator[_Record]:
    with _open(path) as file:
        for number in count(1):
            if not (line := file.readline(MAX_LINE_BYTES + 1)):
                return
            if line.strip():
                yield _json_record(line, number)
            while line and not line.endswith(b"\n"):
                line = file.readline(READ_BUFFER_BYTES)


def _json_record(line: bytes, number: int) -> _Record:
    try:
        check_limit(len(line), MAX_LINE_BYTES, "bytes")
        if not isinstance(cells := json.loads(line), dict):
            raise InputError("it is not a JSON object")
        return _Record(f"line {number}", number, cells)
    except (InputError, ValueError, RecursionError) as error:
        fault = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else reason_for(error)
        return _Record(f"line {number}", number, {}, fault)
