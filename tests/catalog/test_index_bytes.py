"""Stored indexes outlive the code that wrote them. If one of these fails, raise that index's version in layout.py."""

import hashlib

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from screening.catalog import segments
from screening.catalog.layout import INDEXES, build_index
from screening.catalog.snapshot import Snapshot
from screening.search import prefilter
from screening.works import Batch
from tests.arrangements import arranged
from tests.catalog.released import FIXTURE
from tests.catalogs import songs
from tests.music import tune, work

LATER = {
    ("postings", 2): "717231c16e2d0809",
    ("segments", 2): "7dc3a7be01c379b4",
    ("figures", 1): "0bb0d56fcba94a02",
    ("textures", 1): "5c429dadbb7ec5a5",
}
"""The fingerprints of indexes that the first release did not write."""


@pytest.fixture(scope="module")
def shard():
    return Snapshot.open(FIXTURE).shards[0]


def fingerprint(files):
    """Parquet's own bytes name the library's version, so a table counts by its values."""
    digest = hashlib.sha256()
    for name, values in sorted(files.items()):
        table = name.endswith(".parquet") and pq.read_table(pa.BufferReader(values)).to_pydict()
        digest.update(name.encode() + (repr(table).encode() if table else values.tobytes()))
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("index", INDEXES)
def test_an_index_comes_out_as_its_version_always_has(shard, index):
    batch = Batch.of([arranged("a", 1), *songs([2]), arranged("b", 3)]) if index == "textures" else shard.read()
    files, version = build_index(index, batch), INDEXES[index].version
    if version != shard.indexes.get(index):
        assert fingerprint(files) == LATER.get((index, version)), (
            "a new index or version needs its fingerprint in LATER"
        )
        return
    for name, values in files.items():
        kept = np.load(shard.file(name))
        assert (values.dtype, values.shape) == (kept.dtype, kept.shape)
        # The last bit of a logarithm may differ between processors.
        np.testing.assert_allclose(values, kept, rtol=1e-6 if values.dtype.kind == "f" else 0, err_msg=name)


def test_a_segment_is_the_notes_that_its_row_names():
    works = {one.id: one for one in [*songs([1, 2]), work("long", tune(3), tune(4, 1100))]}
    rows = pq.read_table(pa.BufferReader(build_index("segments", Batch.of(works.values()))["segments.parquet"]))
    assert max(rows["note"].to_pylist()) > 1090
    for row in rows.to_pylist():
        line, notes = works[row["work_id"]].lines[row["line"]], slice(row["note"], row["note"] + 5)
        assert row["intervals"] == np.diff(line.pitch[notes]).tolist()
        assert np.sign(row["rhythms"]).tolist() == np.sign(np.diff(line.onset[notes], 2)).tolist()


def test_faiss_holds_the_rows_of_the_table_that_it_is_given_and_no_more_copies_than_can_be_found():
    assert prefilter.NEIGHBOURS < segments.MOST_EQUAL
    figures = [[2, 2, -4, 7]] * 100 + [[1, -9, 5, 5]]
    file = pa.BufferOutputStream()
    pq.write_table(pa.table({"intervals": figures, "rhythms": [[0, 2, -2]] * 101}), file)
    content = segments.faiss_index(np.frombuffer(file.getvalue(), np.uint8))
    assert faiss.deserialize_index_binary(content).ntotal == segments.MOST_EQUAL + 1
    code = segments.histograms.fold(np.array(figures[-1:]), np.array([[0, 2, -2]]))
    assert segments.SegmentIndex(content, np.arange(101)).nearest(code, 1).tolist() == [100]
