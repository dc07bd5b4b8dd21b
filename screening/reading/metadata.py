"""The metadata CSV, and which of its rows belongs to which file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from screening.reading.cells import PARSERS, day_comes_first, parse_date
from screening.reading.folders import Found
from screening.reading.spreadsheet import read_rows
from screening.works import Metadata

Parsers = Mapping[str, Callable[[str], Any]]


@dataclass(frozen=True)
class Entry:
    """A row of a metadata CSV."""

    csv: Path = field(compare=False)
    line: int = field(compare=False)
    file: str = field(compare=False)
    id: str = ""
    track: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    fault: str = ""
    """Why the row cannot be used, if it cannot. Its file must then be skipped, not read without it."""
    instruction: str = ""
    """For the nightly job: what is to be done to the registered work with this id."""
    new_id: str = ""

    @property
    def place(self) -> str:
        return f"{self.csv}, line {self.line}"


def read_metadata(path: Path, column: str = "file", data: bytes | None = None) -> list[Entry]:
    """The rows of a metadata CSV that has this column. Raises `InputError` if the file as a whole cannot be read."""
    saved = read_rows(path, {column}, data)
    rows = [(line, {name: cell.strip() for name, cell in cells.items()}) for line, cells in saved]
    day_first = day_comes_first(cells.get("registered", "") for _, cells in rows)
    parsers = PARSERS | {"registered": partial(parse_date, day_first=day_first)}
    return [_entry(path, line, cells, parsers) for line, cells in rows]


def _entry(path: Path, line: int, cells: dict[str, str], parsers: Parsers) -> Entry:
    metadata, faults = parse_cells(cells, parsers)
    fault = "; ".join(f"{path}, line {line}: {fault}" for fault in faults)
    file, id, track, instruction, new_id = (cells.get(n, "") for n in ("file", "id", "track", "instruction", "new_id"))
    return Entry(path, line, file, id, track, metadata, fault, instruction.lower(), new_id)


def parse_cells(cells: Mapping[str, str], parsers: Parsers = PARSERS) -> tuple[Metadata, list[str]]:
    """The metadata in a row's cells, and what is wrong with each cell that cannot be read."""
    values, faults = {}, []
    for name, parse in parsers.items():
        try:
            values[name] = parse(cells.get(name, ""))
        except ValueError as error:
            faults.append(f"{name} {cells[name]!r} {error}")
    return Metadata(**values), faults


def match_entries(entries: Sequence[Entry], files: Sequence[Found]) -> tuple[dict[Path, Entry], list[Entry]]:
    """Each file's row, and the rows that match no file.

    A file whose rows are ambiguous or disagree gets a faulty row.
    """
    named = list(zip(entries, files_named(entries, files), strict=True))
    return one_row_each(named), [entry for entry, paths in named if not paths]


def files_named(entries: Sequence[Entry], files: Sequence[Found]) -> list[list[Path]]:
    """For each row, the files that it names. Only the most exact of the `_spellings` that fits any file counts."""
    index: dict[tuple[int, str], list[Path]] = defaultdict(list)
    for file in files if entries else ():
        base, within = PurePath(file.name), file.member.name if file.member else file.name
        for key in enumerate(
            _spellings(file.name, file.id, file.path, file.unpacked_name, within, base.name, base.stem)
        ):
            index[key].append(file.path)
    named = []
    for entry in entries:
        name = PurePath(entry.file.replace("\\", "/")).as_posix()
        keys = enumerate(_spellings(name, name, entry.csv.parent / name, name, name, name, name))
        named.append(next((index[key] for key in keys if key in index), []))
    return named


def one_row_each(named: Iterable[tuple[Entry, Sequence[Path]]]) -> dict[Path, Entry]:
    """Each file's row, given the files that each row fits."""
    matched: dict[Path, Entry] = {}
    for entry, paths in named:
        for path in paths:
            matched[path] = _settle(entry, matched.get(path, entry), len(paths))
    return matched


def _spellings(name: str, id: str, path: Path, *others: str) -> list[str]:
    """The ways in which a row can name a file, the most exact first. macOS stores accents apart from their letters."""
    exact = [name, os.path.abspath(path), id, *others]  # noqa: PTH100 (files need not exist)
    return exact + [unicodedata.normalize("NFKC", text).casefold() for text in exact]


def _settle(entry: Entry, earlier: Entry, files: int) -> Entry:
    if files > 1:
        fault = f"{entry.place}: {entry.file!r} could be any of {files} files; give its folder and suffix"
    elif earlier != entry:
        other = f"line {earlier.line}" if earlier.csv == entry.csv else earlier.place
        fault = f"{entry.place}: {other} describes the same file otherwise; remove one of them"
    else:
        return entry
    return Entry(entry.csv, entry.line, entry.file, fault=fault)
