"""A shard's segment table, and the FAISS index that is built from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from screening.arrays import Bytes, Int64s
from screening.similarity.encoding import histograms
from screening.similarity.encoding.histograms import CODE_BITS, SEGMENT_NOTES, Segments
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.windows import Windows
from screening.works import column, flatten

SEGMENTS = pa.schema(
    [
        column("work_id", pa.string(), "The work that it was cut from."),
        column("line", pa.int8(), "Which of the work's lines, from 0."),
        column("note", pa.int32(), "Its first note's index in the line, from 0."),
        column("intervals", pa.list_(pa.int8()), f"The semitones between its {SEGMENT_NOTES} notes."),
        column(
            "rhythms",
            pa.list_(pa.int8()),
            "Each time between its onsets over the time before: 0 if even, 1 for about 3:2, 2 for 2:1 or 3:1, "
            "3 if wider, and negative if shorter.",
        ),
    ]
)
SEGMENTS_PER_GROUP = 1 << 18
MOST_LISTS, LISTS_READ = 1024, 1
"""FAISS sorts the codes into lists, and reads the one that is nearest a query's code."""
MOST_EQUAL = 24
"""A search asks for no more neighbours than this, so further segments with the same code could never be found."""


def segment_table(windows: Windows, ids: pa.ChunkedArray) -> tuple[Bytes, Int64s]:
    """The bytes of the table's file, and each window's first row in it."""
    lines, file = windows.contours, pa.BufferOutputStream()
    segments = histograms.cut(lines.start, lines.notes, histograms.SEGMENT_STRIDE)
    encodings = {
        "use_dictionary": ["work_id", "line", "intervals.list.element", "rhythms.list.element"],
        "column_encoding": {"note": "DELTA_BINARY_PACKED"},
    }
    with pq.ParquetWriter(file, SEGMENTS, compression="zstd", write_statistics=False, **encodings) as table:
        for at in range(0, len(segments.first), SEGMENTS_PER_GROUP):
            group = Segments._make(rows[at : at + SEGMENTS_PER_GROUP] for rows in segments)
            table.write_table(_rows(windows, ids, group))
    return np.frombuffer(file.getvalue(), np.uint8), np.searchsorted(segments.first, lines.start[:-1])


def _rows(windows: Windows, ids: pa.ChunkedArray, segments: Segments) -> pa.Table:
    lines = windows.contours
    window = np.searchsorted(lines.start, segments.first, side="right") - 1
    note = (segments.first - lines.start[window] + lines.first_note[window]).astype(np.int32)
    lists = [
        pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1], rows.ravel())
        for rows in (segments.intervals, segments.rhythms)
    ]
    return pa.Table.from_arrays([ids.take(windows.work[window]), windows.line[window], note, *lists], schema=SEGMENTS)


def faiss_index(table: Bytes) -> Bytes:
    """The bytes of the index, from those of the table alone. Its ids are the table's rows."""
    import faiss

    codes = np.concatenate([np.zeros((0, CODE_BITS // 8), np.uint8), *_codes(pq.ParquetFile(pa.BufferReader(table)))])
    rows = _findable(codes)
    index = _empty_index(codes[rows])
    with _one_thread():
        index.add_with_ids(codes[rows], rows)
    return np.asarray(faiss.serialize_index_binary(index))


def _codes(table: pq.ParquetFile) -> Iterator[Bytes]:
    for group in range(table.num_row_groups):
        rows = table.read_row_group(group, ["intervals", "rhythms"], use_threads=False)
        yield histograms.fold(*(flatten(lists)[1].reshape(len(rows), -1) for lists in rows.columns))


def _findable(codes: Bytes) -> Int64s:
    """The rows to index: the first `MOST_EQUAL` with each code, in rising order."""
    keys = np.sort(codes.view("<u4")[:, 0].astype(np.uint64) << 32 | np.arange(len(codes), dtype=np.uint64))
    kept = np.ones(len(keys), np.bool_)
    kept[MOST_EQUAL:] = keys[MOST_EQUAL:] >> 32 != keys[:-MOST_EQUAL] >> 32
    return np.sort(keys[kept].astype(np.uint32)).astype(np.int64)


def _empty_index(codes: Bytes) -> Any:
    """An index with its lists' centres chosen, but no codes in it yet.

    Evenly spaced codes serve as the centres. They do as well here as trained ones, and are the same on every machine.
    """
    import faiss

    lists = min(int(2 * len(codes) ** 0.5), len(codes), MOST_LISTS)
    centres = faiss.IndexBinaryFlat(CODE_BITS)
    centres.add(codes[:: len(codes) // lists][:lists].copy() if lists else np.zeros((1, CODE_BITS // 8), np.uint8))
    index = faiss.IndexBinaryIVF(centres, CODE_BITS, centres.ntotal)
    index.is_trained, index.nprobe = True, LISTS_READ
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
    """Finds the windows whose segments have nearly the same histograms as a query's."""

    def __init__(self, content: Bytes, first_row: Int64s) -> None:
        """`content` is the bytes of the FAISS file, which are not copied.

        `first_row` has each window's first table row.
        """
        import faiss

        self._content, self._first_row = content, first_row
        self._index = faiss.read_index_binary(faiss.ZeroCopyIOReader(faiss.swig_ptr(content), len(content)))

    def codes(self, query: Probe) -> Bytes:
        """The codes of a query's segments as this index has them, the rarest first."""
        return query.codes

    def nearest(self, codes: Bytes, count: int) -> Int64s:
        """The windows that hold each code's `count` nearest segments, those with most votes first.

        Each segment found votes ``1 + the distance of the last one found - its own distance``, in differing bits. So a
        figure that many works have counts for little. Votes are whole numbers, so the order is the same on every
        machine.
        """
        if not len(codes):
            return np.zeros(0, np.int64)
        with _one_thread():
            distances, rows = self._index.search(codes, count)
        found = rows >= 0
        votes = (np.minimum(distances[:, -1:], self._index.d) + 1 - distances)[found]
        windows, place = np.unique(np.searchsorted(self._first_row, rows[found], side="right") - 1, return_inverse=True)
        return np.asarray(windows[np.argsort(-np.bincount(place, votes), kind="stable")])
