"""A shard: a folder of works with their index, never changed once it is written."""

import socket
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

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
from screening.textures import Texture
from screening.works import LINES, TEXTURE, WORKS, Batch, column, completed

SHARD_NOTES = 10_000_000
"""The most notes in a shard. Building one then takes a worker under 2 GB."""
TABLES = ("works.parquet", "lines.parquet", "textures.parquet", "recordings.parquet")
WORKS_FILE, LINES_FILE, TEXTURES_FILE, RECORDINGS_FILE = TABLES
"""A shard has the third only if the texture of one of its works is known, and the last only if one is a recording."""
RECORDINGS = pa.schema(
    [
        column("row", pa.int64(), "The recording's row in the works table, from 0."),
        column("id", pa.string(), "Its id."),
        column("inconclusive", pa.bool_(), "Whether its melody was poorly heard."),
    ]
)
TEXTURES = pa.schema(
    [column("digest", pa.string(), "A hash of the texture's notes. Empty or null as that is.", nullable=True), TEXTURE]
)
WORKS_PER_GROUP = 512
LINES_PER_GROUP = 128
TEXTURES_PER_GROUP = 16
"""Row groups this small are read in about a millisecond, and still compress well."""
REINDEX, RESTORE = "`melscreen reindex` rebuilds it", "restore it from a backup"


class TextureCounts(NamedTuple):
    """How many works have a texture, and of how many only the lines are known. The others are single lines."""

    stored: int
    unknown: int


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
        """Whether it has other indexes than a new shard would. With no textures, it needs no index of them."""
        current = current_versions()
        return {"textures": current["textures"], **self.indexes} != current

    @property
    def has_textures(self) -> bool:
        """Whether it has the table of them."""
        return self._has(TEXTURES_FILE)

    def _has(self, name: str) -> bool:
        return any(file.name == name for file in self.files) if self.files else (self.folder / name).exists()

    def recordings(self) -> pa.Table:
        """The `RECORDINGS` among the works that have not been removed."""
        if not self._has(RECORDINGS_FILE):
            return RECORDINGS.empty_table()
        table = read_table(self.file(RECORDINGS_FILE))
        return table.filter(self.live()[table["row"].to_numpy()])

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
        lines = self._conform(read_table(self.file(LINES_FILE)), LINES, self.lines)
        textures = (
            self._conform(read_table(self.file(TEXTURES_FILE)), TEXTURES, self.works) if self.has_textures else None
        )
        return Batch(self.read_works(), lines, textures=textures and textures[TEXTURE.name])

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

    def take_textures(self, rows: Sequence[int] | Integers) -> pa.ChunkedArray | None:
        """The `TEXTURE` of the works at these rows. None if the shard has none."""
        if not self.has_textures:
            return None
        found = take_rows(self.file(TEXTURES_FILE), np.asarray(rows, np.int64))
        return self._conform(found, TEXTURES, len(rows))[TEXTURE.name]

    def texture(self, row: int) -> Texture:
        """That of one work. Empty if it has none."""
        packed = self.take_textures([row])
        return Texture((packed and packed[0].as_py()) or b"")

    def texture_digests(self) -> pa.ChunkedArray:
        """For each row, the digest of its texture, as in `TEXTURES`."""
        if not self.has_textures:
            return pa.chunked_array([pa.nulls(self.works, pa.string())])
        return read_table(self.file(TEXTURES_FILE), ["digest"])["digest"]

    def take(self, rows: Sequence[int] | Integers) -> Batch:
        """The works at these rows, in the order given."""
        return require_usable(self._take(np.asarray(rows, np.int64)))

    def _take(self, rows: Int64s) -> Batch:
        first = _first_lines(self.file(WORKS_FILE), self.files)[rows]
        works = self.take_works(rows)
        lines = take_rows(self.file(LINES_FILE), ranges(first, works["lines"].to_numpy()))
        return Batch(works, self._conform(lines, LINES, len(lines)), textures=self.take_textures(rows))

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
        table = completed(table, schema)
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
    write_table(folder / WORKS_FILE, batch.works_without_sound(), group_rows=WORKS_PER_GROUP)
    write_table(folder / LINES_FILE, batch.lines, group_rows=LINES_PER_GROUP)
    if batch.textures is not None and batch.textures.null_count < len(batch):
        digests = [None if packed is None else Texture(packed).digest for packed in batch.textures.to_pylist()]
        textures = pa.table([digests, batch.textures], schema=TEXTURES)
        write_table(folder / TEXTURES_FILE, textures, group_rows=TEXTURES_PER_GROUP)
    if (recordings := batch.works["recording"]).null_count < len(batch):
        rows = np.flatnonzero(recordings.is_valid().to_numpy())
        unheard = [bool(one["unheard"].as_py()) for one in recordings.take(rows)]
        write_table(
            folder / RECORDINGS_FILE, pa.table([rows, batch.works["id"].take(rows), unheard], schema=RECORDINGS)
        )
    return Shard(folder.absolute(), len(batch), batch.lines.num_rows, int(work_notes(batch).sum()))


def work_notes(batch: Batch) -> Int64s:
    """How many notes each work has, in all its lines."""
    lengths = [chunk.value_lengths().to_numpy() for chunk in batch.lines["pitch"].chunks]
    return np.diff(offsets(np.concatenate([np.zeros(0, np.int32), *lengths]))[batch.first_line])


def inconclusive_ids(shards: Iterable[Shard]) -> tuple[str, ...]:
    """The recordings that were so poorly heard that a search may miss a copy of them, sorted."""
    tables = (shard.recordings() for shard in shards)
    return tuple(sorted(id for table in tables for id in table["id"].filter(table["inconclusive"]).to_pylist()))


def count_textures(shards: Iterable[Shard]) -> TextureCounts:
    """Of the works that have not been removed."""
    counts = [_texture_counts(shard) for shard in shards]
    return TextureCounts(sum(own.stored for own in counts), sum(own.unknown for own in counts))


@lru_cache(OPEN_TABLES)
def _texture_counts(shard: Shard) -> TextureCounts:
    if not shard.has_textures:
        return TextureCounts(0, shard.works - len(shard.removed))
    digests = shard.texture_digests().filter(shard.live()).to_pylist()
    return TextureCounts(sum(map(bool, digests)), digests.count(None))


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
