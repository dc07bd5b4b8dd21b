"""A shard's segment table, and the FAISS index over its rows' interval histograms."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from screening.errors import CatalogError
from screening.notes import Array
from screening.similarity.histograms import CODE_BYTES, SEGMENT_NOTES, segments
from screening.similarity.parts import Parts
from screening.works import column

SEGMENTS = pa.schema(
    [
        column("work_id", pa.string(), "The work that it was cut from."),
        column("line", pa.int8(), "Which of the work's lines, from 0."),
        column("note", pa.int32(), "Its first note's index in the line, from 0."),
        column(
            "intervals",
            pa.list_(pa.int8()),
            f"The semitones between its {SEGMENT_NOTES} notes. FAISS searches their histogram.",
        ),
    ]
)
TABLE_FILE, FAISS_FILE = "segments.parquet", "segments.faiss"
SEGMENTS_PER_GROUP = 1 << 18
MOST_LISTS = 2048
"""FAISS sorts the codes into lists, and reads the few that are nearest a query's."""
LISTS_READ = 2


def write_segments(folder: Path, parts: Parts, ids: pa.ChunkedArray) -> Array:
    """Write the table and its index. Returns each part's first row in the table."""
    import faiss

    lines = parts.contours
    first, codes = segments(lines.start, lines.notes)
    with pq.ParquetWriter(
        folder / TABLE_FILE, SEGMENTS, compression="zstd", use_dictionary=["work_id", "intervals.list.element"]
    ) as table:
        for at in range(0, len(first), SEGMENTS_PER_GROUP):
            table.write_table(_rows(parts, ids, first[at : at + SEGMENTS_PER_GROUP]))
    with _one_thread():
        index = _index(codes)
    # FAISS itself only prints when the disk is full.
    (folder / FAISS_FILE).write_bytes(faiss.serialize_index_binary(index).data)
    return np.asarray(np.searchsorted(first, lines.start[:-1]))


def _rows(parts: Parts, ids: pa.ChunkedArray, first: Array) -> pa.Table:
    lines = parts.contours
    part = np.searchsorted(lines.start, first, side="right") - 1
    intervals = np.diff(lines.notes[0][first[:, None] + np.arange(SEGMENT_NOTES)])
    columns = (
        ids.take(parts.work[part]),
        parts.line[part],
        (first - lines.start[part] + lines.first_note[part]).astype(np.int32),
        pa.ListArray.from_arrays(np.arange(len(first) + 1, dtype=np.int32) * intervals.shape[1], intervals.ravel()),
    )
    return pa.Table.from_arrays(list(columns), schema=SEGMENTS)


def _index(codes: Array) -> Any:
    """Evenly spaced codes stand in for trained centres: as good here, and the same on every machine."""
    import faiss

    lists = min(int(2 * len(codes) ** 0.5), len(codes), MOST_LISTS)
    centres = faiss.IndexBinaryFlat(8 * CODE_BYTES)
    centres.add(codes[:: len(codes) // lists][:lists].copy() if lists else np.zeros((1, CODE_BYTES), np.uint8))
    index = faiss.IndexBinaryIVF(centres, 8 * CODE_BYTES, centres.ntotal)
    index.is_trained, index.nprobe = True, LISTS_READ
    index.add(codes)
    return index


@contextmanager
def _one_thread() -> Iterator[None]:
    """Dask supplies the parallelism. The setting belongs to the calling thread, which gets its own back."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


class SegmentIndex:
    """Finds the parts whose segments have nearly the same histograms as a query's."""

    def __init__(self, path: Path, first_row: Array) -> None:
        import faiss

        self._first_row = first_row
        try:
            self._index = faiss.read_index_binary(str(path), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY)
        except RuntimeError as error:
            raise CatalogError(f"{path} is damaged: `melscreen reindex` rebuilds it") from error

    def nearest(self, codes: Array, count: int) -> Array:
        """The parts that hold each code's `count` nearest segments, with repeats."""
        if not len(codes):
            return np.zeros(0, np.int64)
        with _one_thread():
            rows = self._index.search(codes, count)[1]
        return np.asarray(np.searchsorted(self._first_row, rows[rows >= 0], side="right") - 1)
