"""The indexes of a shard: their versions, the names of their files, and how each is built from the shard's tables.

To add an index, add it to `INDEXES`. To change what one holds, raise its version. Either way a stored shard is then
outdated: readers build what it lacks in memory, and the next write to its catalog rewrites it.

The files with "parts" in their names are about windows. Catalogs store those names, so they stay.

The builders import late, so that opening a catalog does not load numba.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from screening.arrays import AnyArray
from screening.textures import Texture
from screening.works import Batch

if TYPE_CHECKING:
    from screening.similarity.encoding.windows import Windows

Files = Mapping[str, AnyArray]
"""Files by name. A `.npy` file is its array, and any other an array of its bytes."""


@dataclass(frozen=True)
class IndexKind:
    """One of a shard's indexes."""

    version: int
    build: Callable[[Batch, "Windows"], Files]
    also_reads: tuple[int, ...] = ()
    """Earlier versions that its reader can use as they are stored."""


def _contours(batch: Batch, windows: "Windows") -> Files:
    return {
        "contours-start.npy": windows.contours.start,
        "contours-line.npy": windows.contours.line,
        "contours-first_note.npy": windows.contours.first_note,
        "contours-notes.npy": windows.contours.notes,
        "contours-keys.npy": windows.contours.keys,
        "contours-size.npy": windows.contours.size,
        "parts-work.npy": windows.work,
        "parts-line.npy": windows.line,
        "parts-handicap.npy": windows.handicap,
    }


def _postings(batch: Batch, windows: "Windows") -> Files:
    from screening.similarity.encoding.patterns import postings

    keys, start, entries = postings(windows.contours.start, windows.contours.notes)
    return {"postings-keys.npy": keys, "postings-start.npy": start, "postings-parts.npy": entries}


def _counts(batch: Batch, windows: "Windows") -> Files:
    from screening.similarity.encoding.rarity import count

    return {"counts.npy": count(windows.contours.start, windows.contours.notes)}


def _figures(batch: Batch, windows: "Windows") -> Files:
    from screening.similarity.encoding.figures import count
    from screening.similarity.encoding.songs import songs

    song = songs(windows)
    return {"songs.npy": song, "figures.npy": count(windows.contours.start, windows.contours.notes, song)}


def _segments(batch: Batch, windows: "Windows") -> Files:
    from screening.catalog.segments import faiss_index, segment_table

    table, first_rows = segment_table(windows, batch.works["id"])
    return {"segments.parquet": table, "segments.faiss": faiss_index(table), "segment-parts.npy": first_rows}


def _textures(batch: Batch, windows: "Windows") -> Files:
    textures = [] if batch.textures is None else [Texture(packed or b"") for packed in batch.textures.to_pylist()]
    if not any(textures):
        return {}
    from screening.similarity.texture.matching import Printed
    from screening.similarity.texture.postings import Postings
    from screening.similarity.texture.streams import streams

    start, entries = Postings.of([Printed(streams(t.notes())).keys if t else np.zeros(0, np.int64) for t in textures])
    return {"textures-start.npy": start, "textures-entries.npy": entries}


INDEXES = {
    "contours": IndexKind(1, _contours),
    "postings": IndexKind(2, _postings, also_reads=(1,)),
    "counts": IndexKind(1, _counts),
    "figures": IndexKind(1, _figures),
    "segments": IndexKind(2, _segments, also_reads=(1,)),
    "textures": IndexKind(1, _textures),
}


def current_versions() -> dict[str, int]:
    """The versions of a new shard's indexes."""
    return {name: kind.version for name, kind in INDEXES.items()}


def build_index(name: str, batch: Batch, windows: "Windows | None" = None) -> Files:
    """The files of one index. It is quicker if the batch's windows are at hand."""
    return INDEXES[name].build(batch, windows or _windows(batch))


def write_indexes(folder: Path, batch: Batch) -> None:
    """Write all the indexes of a shard's works into its folder."""
    windows = _windows(batch)
    for kind in INDEXES.values():
        for name, values in kind.build(batch, windows).items():
            with (folder / name).open("wb") as file:  # The writers of numpy and FAISS hide why a write failed.
                if name.endswith(".npy"):
                    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(values))
                file.write(values.data)


def _windows(batch: Batch) -> "Windows":
    from screening.similarity.encoding.windows import Windows

    return Windows.of(batch)
