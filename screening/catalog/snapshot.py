"""Reading one version of a catalog."""

import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import pyarrow as pa

from screening.arrays import Int32s, Int64s
from screening.catalog import versions
from screening.catalog.guard import require_intact
from screening.catalog.manifest import RECORDS, decode
from screening.catalog.shard import RESTORE, Shard
from screening.catalog.tables import read_table
from screening.errors import CatalogError
from screening.notes import offsets
from screening.works import Batch, Work


class Snapshot:
    """One version of a catalog. Writers do not change it, and it cannot expire until it is closed or let go."""

    def __init__(self, path: Path, version: int, held: BinaryIO) -> None:
        self.close = weakref.finalize(self, held.close)
        """Let the version expire."""
        self.path = path
        self.version = version
        self.manifest = decode(held.read(), path, version)
        self.shards = self.manifest.shards
        self.works = sum(shard.works - len(shard.removed) for shard in self.shards)
        self.notes = sum(shard.live_notes for shard in self.shards)

    @classmethod
    def open(cls, path: Path | str, version: int | None = None) -> Self:
        """Open a retained version, or the current one."""
        path = Path(path).resolve()
        while True:
            number = versions.current(path) if version is None else version
            if held := versions.hold(path, number):
                return cls(path, number, held)
            if version is not None or versions.current(path) == number:
                raise CatalogError(
                    f"{path} has no version {number}: it has expired or was never made. "
                    f"The current one is {versions.current(path)}"
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def locate(self, ids: pa.Array | pa.ChunkedArray) -> list[tuple[Shard, Int64s, Int32s]]:
        """Each shard that has some of these ids, with the rows that hold them and each one's index in `ids`."""
        import pyarrow.compute as pc

        if not len(ids) or not self.shards:
            return []
        stored = pa.concat_tables(shard.columns("id") for shard in self.shards)["id"]
        places = pc.index_in(stored, value_set=ids).fill_null(-1).to_numpy()
        stops = offsets(np.array([shard.works for shard in self.shards]))[1:-1]
        found = []
        for shard, place in zip(self.shards, np.split(places, stops), strict=True):
            if len(rows := np.flatnonzero((place >= 0) & shard.live())):
                found.append((shard, rows, place[rows]))
        return found

    def find(self, ids: Iterable[str]) -> dict[str, Work]:
        """The works with these ids, of those that the catalog has."""
        found = self.locate(pa.array(list(ids), pa.string()))
        return {work.id: work for shard, rows, _ in found for work in shard.take(rows)}

    def batches(self) -> Iterator[Batch]:
        """All works, a shard at a time."""
        return (shard.read_live() for shard in self.shards)

    def records(self, kind: str) -> pa.Table | None:
        """A side table, its rows in the order in which they were added. None if it has none."""
        tables = []
        for file in self.manifest.records.get(kind, ()):
            path = self.path / RECORDS / file.name
            require_intact(str(path), file, RESTORE)
            tables.append(read_table(path))
        return pa.concat_tables(tables, promote_options="default") if tables else None
