"""The indexes of a shard: their versions, the names of their files, and how each is built from the shard's tables.

To add an index, add it to `INDEXES`. To change what one holds, raise its version. Either way a stored shard is then
outdated: readers build what it lacks in memory, and the next write to its catalog rewrites it.

The builders import late, so that opening a catalog does not load numba.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from screening.notes import Array
from screening.works import Batch

if TYPE_CHECKING:
    from screening.similarity.parts import Parts

Files = Mapping[str, Array]
"""Files by name. A `.npy` file is its array, and any other an array of its bytes."""


@dataclass(frozen=True)
class IndexKind:
    """One of a shard's indexes."""

    version: int
    build: Callable[[Batch, "Parts"], Files]
    also_reads: tuple[int, ...] = ()
    """Earlier versions that its reader can use as they are stored."""


def _contours(batch: Batch, parts: "Parts") -> Files:
    return {
        "contours-start.npy": parts.contours.start,
        "contours-line.npy": parts.contours.line,
        "contours-first_note.npy": parts.contours.first_note,
        "contours-notes.npy": parts.contours.notes,
        "contours-keys.npy": parts.contours.keys,
        "contours-size.npy": parts.contours.size,
        "parts-work.npy": parts.work,
        "parts-line.npy": parts.line,
        "parts-handicap.npy": parts.handicap,
    }


def _postings(batch: Batch, parts: "Parts") -> Files:
    from screening.similarity.patterns import postings

    keys, start, entries = postings(parts.contours.start, parts.contours.notes)
    return {"postings-keys.npy": keys, "postings-start.npy": start, "postings-parts.npy": entries}


def _counts(batch: Batch, parts: "Parts") -> Files:
    from screening.similarity.rarity import count

    return {"counts.npy": count(parts.contours.start, parts.contours.notes)}


def _segments(batch: Batch, parts: "Parts") -> Files:
    from screening.catalog.segments import faiss_index, segment_table

    table, first_rows = segment_table(parts, batch.works["id"])
    return {"segments.parquet": table, "segments.faiss": faiss_index(table), "segment-parts.npy": first_rows}


INDEXES = {
    "contours": IndexKind(1, _contours),
    "postings": IndexKind(1, _postings),
    "counts": IndexKind(1, _counts),
    "segments": IndexKind(2, _segments, also_reads=(1,)),
}


def current_versions() -> dict[str, int]:
    """The versions of a new shard's indexes."""
    return {name: kind.version for name, kind in INDEXES.items()}


def build_index(name: str, batch: Batch) -> Files:
    """The files of one index."""
    return INDEXES[name].build(batch, _parts(batch))


def write_indexes(folder: Path, batch: Batch) -> None:
    """Write all the indexes of a shard's works into its folder."""
    parts = _parts(batch)
    for kind in INDEXES.values():
        for name, values in kind.build(batch, parts).items():
            with (folder / name).open("wb") as file:  # The writers of numpy and FAISS hide why a write failed.
                if name.endswith(".npy"):
                    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(values))
                file.write(values.data)


def _parts(batch: Batch) -> "Parts":
    from screening.similarity.parts import Parts

    return Parts.of(batch)
