"""Parquet tables that are quick to read a few rows of."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from screening.arrays import Int64s
from screening.catalog.guard import Stamp, stamp
from screening.errors import CatalogError
from screening.notes import offsets

OPEN_TABLES = 1024
"""How many tables' footers a process keeps parsed. No file is held open between reads."""


def write_table(path: Path, table: pa.Table, *, group_rows: int | None = None) -> None:
    """Write a table in row groups of this many rows, the unit of reading."""
    options = {
        "compression": "zstd",
        "compression_level": 5,
        "write_statistics": False,
        "write_page_checksum": True,
        "store_schema": False,
    }
    # Onsets rise and seldom repeat, so a dictionary of them is twice the size of their split bytes.
    leaves = [f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name for field in table.schema]
    split = [leaf for leaf in leaves if leaf == "onset.list.element"]
    encodings = {"use_byte_stream_split": split, "use_dictionary": [leaf for leaf in leaves if leaf not in split]}
    pq.write_table(table, path, row_group_size=group_rows, **options, **encodings)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """All rows of some columns."""
    with _opened(path) as (file, _):
        return file.read(columns, use_threads=False)


def take_rows(path: Path, rows: Int64s, columns: Sequence[str] | None = None) -> pa.Table:
    """These rows, in the order given, from only the row groups that hold them."""
    with _opened(path) as (file, first_row):
        groups, place = np.unique(np.searchsorted(first_row, rows, side="right") - 1, return_inverse=True)
        table = file.read_row_groups(groups.tolist(), columns, use_threads=False)
    return table.take(rows + (offsets(np.diff(first_row)[groups])[:-1] - first_row[groups])[place])


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, Int64s]]:
    try:
        footer, first_row = _footer(path, stamp(path))
        with pq.ParquetFile(pa.OSFile(bytes(path)), metadata=footer, page_checksum_verification=True) as file:
            yield file, first_row
    except (OSError, pa.ArrowException) as error:
        raise CatalogError(f"cannot read {path}: {error}. Run `melscreen verify` on the catalog") from error


@lru_cache(OPEN_TABLES)
def _footer(path: Path, stamp: Stamp) -> tuple[pq.FileMetaData, Int64s]:
    footer = pq.ParquetFile(pa.OSFile(bytes(path))).metadata
    return footer, offsets(np.array([footer.row_group(k).num_rows for k in range(footer.num_row_groups)], np.int64))
