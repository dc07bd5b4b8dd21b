"""CSV files that spreadsheets open rightly, and in which users' text stays text."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from screening.reading.text import printable
from screening.report.files import replacing

Target = str | os.PathLike[str] | TextIO

_CELL_START = "(^|;)"
"""A spreadsheet that expects semicolons starts a cell after each one, quoted or not."""
_FORMULA_AHEAD = r"(?=['\s]*[-+=@])"
"""The start of a formula, also behind apostrophes. Such text gets one more apostrophe, so `unguard` can undo it
exactly."""
FORMULA = re.compile(_CELL_START + _FORMULA_AHEAD)
_GUARDED = re.compile(f"{_CELL_START}'{_FORMULA_AHEAD}")
_ROWS_AT_ONCE = 4096


def guard(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    plainly_safe = not text or (text[0].isalnum() and ";" not in text)  # Most cells, and far quicker to see.
    return text if plainly_safe else FORMULA.sub(r"\1'", text)


def unguard(text: str) -> str:
    """The text as it was before `guard`."""
    return _GUARDED.sub(r"\1", text) if "'" in text else text


def write_csv(tables: pa.Table | Iterable[pa.Table], target: Target) -> None:
    """Write a table, or a stream of one or more with the same schema, to a file (atomically) or to a text stream."""
    rows = text_rows([tables] if isinstance(tables, pa.Table) else tables)
    if isinstance(target, str | os.PathLike):
        # Excel takes a file for UTF-8 only if it starts with a byte order mark.
        with replacing(Path(target), encoding="utf-8-sig") as stream:
            _write_rows(rows, stream)
    else:
        _write_rows(rows, target)


def _write_rows(rows: Iterable[tuple[str, ...]], stream: TextIO) -> None:
    """A terminal would obey control characters in a cell. A file or a program gets them as they are."""
    csv.writer(stream).writerows((map(printable, row) for row in rows) if stream.isatty() else rows)


def text_rows(tables: Iterable[pa.Table]) -> Iterator[tuple[str, ...]]:
    """The header, and then each row's cells as they are written."""
    for number, table in enumerate(tables):
        if number == 0:
            yield tuple(table.column_names)
        for batch in table.to_batches(_ROWS_AT_ONCE):
            yield from zip(*map(_cells, batch.columns), strict=True)


def _cells(column: pa.Array) -> list[str]:
    spell = _spelling(column.type)
    return ["" if value is None else spell(value) for value in column.to_pylist()]


def _spelling(kind: pa.DataType) -> Callable[[Any], str]:
    if pa.types.is_floating(kind):
        return "{:.6g}".format
    if pa.types.is_integer(kind):
        return str
    if pa.types.is_boolean(kind):
        return lambda value: str(value).lower()
    if pa.types.is_list(kind):
        return lambda values: guard("; ".join(map(str, values)))
    return lambda value: guard(str(value))
