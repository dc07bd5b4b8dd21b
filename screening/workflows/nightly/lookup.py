"""What the catalog says of some works, without the cost of reading their notes."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from screening.catalog.snapshot import Snapshot
from screening.works import LINES, WORKS, Batch, Work


def describe_works(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, tuple[str, Work]]:
    """By id, the digest of each work that the catalog has, and the work without its lines."""
    found = {}
    for shard, rows, _ in snapshot.locate(pa.array(list(ids), pa.string())):
        table = shard.take_works(rows)
        table = table.set_column(WORKS.get_field_index("lines"), "lines", [np.zeros(len(rows), np.int32)])
        for digest, work in zip(table["digest"].to_pylist(), Batch(table, LINES.empty_table()), strict=True):
            found[work.id] = digest, work
    return found
