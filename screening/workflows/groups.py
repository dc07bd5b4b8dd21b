"""The labels that say which works are related. Only evaluation reads them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from screening.errors import InputError
from screening.reading import data_sets
from screening.reading.archives import contents
from screening.reading.folders import Found, list_files
from screening.reading.formats import TABLE, format_of
from screening.reading.metadata import Entry, match_entries
from screening.reading.spreadsheet import read_rows
from screening.reading.suffixes import is_archive, suffix_of
from screening.reading.text import path_text
from screening.works import Skipped


@dataclass(frozen=True)
class Groups:
    """The groups of tables' rows by id, and of music files by path."""

    by_id: dict[str, str]
    by_file: dict[str, str]

    def of(self, id: str, source: str) -> str:
        """A work's group, or empty if it has none."""
        return self.by_file.get(source) or self.by_id.get(id, "")


def read_groups(paths: Sequence[Path], csv: Path | None = None) -> tuple[Groups, list[Skipped]]:
    """The groups in the tables at these paths and in a CSV about the files there, and the CSV's unusable rows."""
    files = list_files(paths).music
    by_id: dict[str, str] = {}
    for file in files:
        if format_of(file.path) is TABLE:
            by_id = _table_groups(file) | by_id
    by_file, skipped = _file_groups(csv, files) if csv else ({}, [])
    return Groups(by_id, by_file), skipped


def find_groups_csv(folder: Path) -> Path | None:
    """The CSV that has a group column, at the top of a folder or anywhere in an archive, if there is one."""
    sheets: Iterable[tuple[Path, bytes | None]] = [(path, None) for path in sorted(folder.glob("*.[cC][sS][vV]"))]
    if is_archive(folder) and folder.is_file():
        packed = [one.member for one in list_files([folder]).others if one.member and suffix_of(one.path) == ".csv"]
        sheets = ((folder / member.name, data) for member, data in contents(packed) if isinstance(data, bytes))
    found = []
    for path, data in sheets:
        with suppress(InputError):
            read_rows(path, {"group"}, data)
            found.append(path)
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} both have a group column; choose one with --groups")
    return found[0] if found else None


def _table_groups(file: Found) -> dict[str, str]:
    path = file.path.absolute()
    with suppress(InputError, OSError, pa.ArrowException):  # The table's reader says why a damaged one is skipped.
        if data_set := data_sets.survey(path, file.id, file.column):
            return {row.id: row.group for row in data_sets.read_rows(path, data_set) if row.group}
        with pq.ParquetFile(path) as table:
            if {"id", "group"} <= set(table.schema_arrow.names):
                ids, groups = (column.cast(pa.string()).to_pylist() for column in table.read(["id", "group"]).columns)
                return {id: group for id, group in zip(ids, groups, strict=True) if group}
    return {}


def _file_groups(csv: Path, files: list[Found]) -> tuple[dict[str, str], list[Skipped]]:
    # The group is passed as the row's id, so that `match_entries` catches two rows that give one file different groups.
    entries = [
        Entry(csv, line, (row.get("file") or row.get("id", "")).strip(), id=row["group"].strip())
        for line, row in read_rows(csv, {"group"})
    ]
    matched, unmatched = match_entries(entries, files)
    faults = [entry.fault for entry in matched.values() if entry.fault]
    faults += [f"line {entry.line}: {entry.file!r} matches no file" for entry in unmatched]
    groups = {path_text(path.absolute()): entry.id for path, entry in matched.items()}
    return groups, [Skipped(path_text(csv), fault) for fault in faults]
