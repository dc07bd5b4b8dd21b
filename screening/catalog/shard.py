"""A shard: a folder of works with their index, never changed once it is written."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from screening.arrays import Bools, Int64s, Integers
from screening.catalog.files import UNIQUE_NAME, StoredFile, sync
from screening.catalog.guard import Stamp, require_intact
from screening.catalog.layout import current_versions, write_indexes
from screening.catalog.tables import OPEN_TABLES, read_table, take_rows, write_table
from screening.errors import CatalogError
from screening.notes import offsets, ranges
from screening.reading.validity import stored_faults
from screening.works import LINES, WORKS, Batch, with_claims

SHARD_NOTES = 10_000_000
"""The most notes in a shard. Building one then takes a worker under 2 GB."""
WORKS_FILE, LINES_FILE = TABLES = ("works.parquet", "lines.parquet")
WORKS_PER_GROUP = 512
LINES_PER_GROUP = 128
"""Row groups this small are read in about a millisecond, and still compress well."""
REINDEX, RESTORE = "`melscreen reindex` rebuilds it", "restore it from a backup"


@dataclass(frozen=True)
class Shard:
    """A shard as one version of the catalog sees it. The counts include the removed works."""

    folder: Path
    works: int
    lines: int
    notes: int
    removed: tuple[int, ...] = field(default=(), repr=False)
    """The rows of the works that this version no longer has, rising."""
    removed_notes: int = 0
    removed_since: datetime | None = None
    files: tuple[StoredFile, ...] = field(default=(), compare=False, repr=False)
    indexes: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)
    """The version of each index that it has. A staged shard has none, and lists no files."""

    @property
    def outdated(self) -> bool:
        """Whether it has other indexes than a new shard would."""
        return self.indexes != current_versions()

    @property
    def live_notes(self) -> int:
        return self.notes - self.removed_notes

    def live(self) -> Bools:
        """For each row, whether its work is still in the catalog."""
        live = np.ones(self.works, np.bool_)
        live[list(self.removed)] = False
        return live

    def file(self, name: str) -> Path:
        """The path of one of the shard's files, once it is known to be intact."""
        require_visible(self.folder)
        path = self.folder / name
        if stored := next((file for file in self.files if file.name == name), None):
            require_intact(str(path), stored, remedy(path))
        elif self.files:
            raise CatalogError(f"{path} is missing: {remedy(path)}")
        return path

    def check_index(self) -> list[Stamp]:
        """Refuse an index with a damaged file. Returns the files' stamps."""
        require_visible(self.folder)
        folder = str(self.folder)
        return [require_intact(f"{folder}/{f.name}", f, REINDEX) for f in self.files if f.name not in TABLES]

    def read(self) -> Batch:
        """All its works, the removed ones too."""
        return Batch(self.read_works(), self._conform(read_table(self.file(LINES_FILE)), LINES, self.lines))

    def read_works(self) -> pa.Table:
        """The works table."""
        return self._conform(read_table(self.file(WORKS_FILE)), WORKS, self.works)

    def read_live(self) -> Batch:
        """The works that have not been removed."""
        return self.read().take(np.flatnonzero(self.live())) if self.removed else self.read()

    def columns(self, *names: str) -> pa.Table:
        """These columns of the works table, for all rows."""
        return read_table(self.file(WORKS_FILE), names)

    def take_works(self, rows: Sequence[int] | Integers) -> pa.Table:
        """These rows of the works table."""
        return self._conform(take_rows(self.file(WORKS_FILE), np.asarray(rows, np.int64)), WORKS, len(rows))

    def take(self, rows: Sequence[int] | Integers) -> Batch:
        """The works at these rows, in the order given."""
        return require_usable(self._take(np.asarray(rows, np.int64)))

    def _take(self, rows: Int64s) -> Batch:
        first = _first_lines(self.file(WORKS_FILE), self.files)[rows]
        works = self.take_works(rows)
        lines = take_rows(self.file(LINES_FILE), ranges(first, works["lines"].to_numpy()))
        return Batch(works, self._conform(lines, LINES, len(lines)))

    def without(self, rows: Int64s) -> "Shard":
        """The shard with these live works removed too."""
        if not len(rows):
            return self
        return replace(
            self,
            removed=tuple(sorted((*self.removed, *rows.tolist()))),
            removed_notes=self.removed_notes + int(work_notes(self._take(rows)).sum()),
            removed_since=self.removed_since or datetime.now(UTC),
        )

    def _conform(self, table: pa.Table, schema: pa.Schema, rows: int) -> pa.Table:
        """Check a table that was read against its schema and row count, and restore the columns' descriptions."""
        table = with_claims(table) if schema is WORKS else table
        if table.num_rows != rows or not table.schema.equals(schema):
            raise CatalogError(
                f"{self.folder} holds other tables than it should: run `melscreen verify` on the catalog"
            )
        return pa.Table.from_arrays(table.columns, schema=schema)


def write_shard(folder: Path, batch: Batch) -> Shard:
    """Write works into a new folder, with their index."""
    shard = write_tables(folder, require_usable(batch))
    write_indexes(shard.folder, batch)
    files = tuple(StoredFile.seal(path) for path in sorted(folder.iterdir()))
    sync(folder)
    return replace(shard, files=files, indexes=current_versions())


def write_tables(folder: Path, batch: Batch) -> Shard:
    """Write works into a new folder, as a staged shard: one that can be read but not searched."""
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / WORKS_FILE, batch.works, group_rows=WORKS_PER_GROUP)
    write_table(folder / LINES_FILE, batch.lines, group_rows=LINES_PER_GROUP)
    return Shard(folder.absolute(), len(batch), batch.lines.num_rows, int(work_notes(batch).sum()))


def work_notes(batch: Batch) -> Int64s:
    """How many notes each work has, in all its lines."""
    lengths = [chunk.value_lengths().to_numpy() for chunk in batch.lines["pitch"].chunks]
    return np.diff(offsets(np.concatenate([np.zeros(0, np.int32), *lengths]))[batch.first_line])


def require_usable(batch: Batch) -> Batch:
    """These stored works, unless some are such that no search can use them. The error then names those."""
    if faults := stored_faults(batch):
        named = ", ".join(f"{batch.works['id'][row].as_py()!r} ({fault})" for row, fault in faults.items())
        raise CatalogError(f"the catalog holds what cannot be screened: {named}. Take it out with `melscreen remove`")
    return batch


def require_visible(folder: Path) -> None:
    """Refuse to go on where a folder of the catalog is out of sight, as on a worker without the shared storage."""
    if not folder.is_dir():
        raise CatalogError(
            f"{socket.gethostname()} cannot see {folder}: every worker must have the catalog at the same path. "
            "If they do, run `melscreen verify` on the catalog"
        )


def remedy(path: Path) -> str:
    """What to do about a damaged file of a catalog."""
    derived = path.name not in TABLES and UNIQUE_NAME.fullmatch(path.parent.name)
    return REINDEX if derived else RESTORE


@lru_cache(OPEN_TABLES)
def _first_lines(works_file: Path, checksums: tuple[StoredFile, ...]) -> Int64s:
    return offsets(read_table(works_file, ["lines"])["lines"].to_numpy())
