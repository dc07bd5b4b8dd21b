"""Where each piece's prompt is stated: in a table of prompts, in its own row of a data set, or for its whole set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from screening.errors import InputError
from screening.reading import data_sets
from screening.reading.formats import format_of
from screening.reading.sources import Source
from screening.reading.spreadsheet import read_rows
from screening.reading.suffixes import without_suffix
from screening.reading.text import first_few, path_text
from screening.workflows.audit.prompts import Prompt
from screening.workflows.jobs import PromptKeys

COLUMNS = ("prompt_id", *PromptKeys.model_fields)
ROWS_AT_ONCE = 1000
Row = tuple[str, Mapping[str, object]]
"""Its place, for messages, and its cells."""


class Prompts:
    """The prompts of a set's pieces. The table goes before a piece's own columns, and those before the set's keys."""

    def __init__(self, usual: Prompt, table: Path | pa.Table | None) -> None:
        self._usual, self.has_table = usual, table is not None
        self._rows, self._own = dict[str, Prompt](), dict[str, Prompt]()
        for place, row in () if table is None else _rows(table):
            id, prompt = _parsed(place, row)
            if self._rows.setdefault(id, prompt) != prompt:
                raise InputError(f"{place}: an earlier row gives {id!r} another prompt; remove one of them")

    def __contains__(self, id: str) -> bool:
        return _key(id) in self._rows

    def of(self, id: str) -> Prompt:
        stated = [rows[key] for rows in (self._rows, self._own) if (key := _key(id)) in rows]
        length = next((one for one in stated if one.has_length), self._usual)
        return length._replace(id=next((one.id for one in stated if one.id), ""))

    def read_columns(self, sources: Sequence[Source]) -> Iterator[str]:
        """Take the prompts that data sets and melody tables state. Yields the ids in all the sources."""
        yield from (source.id for source in sources if source.id)
        for place, row in _stored_rows(sources):
            id, prompt = _parsed(place, row)
            if prompt != Prompt():
                self._own.setdefault(id, prompt)
            yield id

    def check(self, name: str, ids: Iterable[str]) -> None:
        """Refuse a table that names none of a set's pieces, since their prompts would count as copies."""
        named = {*self._rows, *(id.rpartition("#")[0] for id in self._rows)}  # A file may hold several pieces.
        example, found = "", False
        for id in ids:
            example, found = example or id, found or _key(id) in named
        if self.has_table and example and not (found or self._usual.has_length):
            raise InputError(
                f"the table of prompts names no piece of {name}: its ids are {first_few(list(self._rows), 2) or 'none'}"
                f", and the set's are like {example!r}. Mend them, or give a set without prompts prompt_notes = 0"
            )


def _key(id: str) -> str:
    return without_suffix(id) if "." in id and format_of(Path(id)) else id


def _parsed(place: str, row: Mapping[str, object]) -> tuple[str, Prompt]:
    filled = ((name, cell) for name, cell in row.items() if cell is not None and cell == cell)  # NaN is empty too.
    cells = {name: text for name, cell in filled if (text := str(cell).strip())}
    try:
        keys = PromptKeys.model_validate({key: cells[key] for key in COLUMNS[1:] if key in cells}, strict=False)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        raise InputError(f"{place}: {reason}") from None
    return _key(cells.get("id", "")), Prompt.of(keys, cells.get("prompt_id", ""))


def _rows(table: Path | pa.Table) -> list[Row]:
    rows: list[Row]
    if isinstance(table, Path):
        rows = [(f"{table}, line {line}", row) for line, row in read_rows(table, {"id"})]
    else:
        table = table.select([name for name in ("id", *COLUMNS) if name in table.column_names])
        rows = [(f"prompts, row {number}", row) for number, row in enumerate(table.to_pylist(), 1)]
    if rows and not ("id" in rows[0][1] and rows[0][1].keys() & set(COLUMNS)):
        raise InputError(f"{rows[0][0]}: it needs the column id, and one or more of {', '.join(COLUMNS)}")
    return rows


def _stored_rows(sources: Sequence[Source]) -> Iterator[Row]:
    """Damage is left for the reading of the pieces to report."""
    for source in sources:
        for row in data_sets.read_rows(source.path, source.data_set, COLUMNS) if source.data_set else ():
            if not row.fault:
                yield f"{path_text(source.path)}, {row.place}", {"id": row.id, **row.others}
    for path in dict.fromkeys(source.path for source in sources if source.slice):
        with suppress(OSError, pa.ArrowException), pq.ParquetFile(path) as file:
            names = [name for name in file.schema_arrow.names if name.lower() in ("id", *COLUMNS)]
            rows = (cells for batch in file.iter_batches(ROWS_AT_ONCE, columns=names) for cells in batch.to_pylist())
            for number, cells in enumerate(rows, 1):
                yield f"{path_text(path)}, row {number}", {name.lower(): cell for name, cell in cells.items()}
