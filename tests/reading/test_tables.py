from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from screening.reading import tables
from screening.reading.one_file import read
from screening.reading.sources import find_sources, read_sources
from screening.works import LINES, WORKS, Metadata
from tests.music import tune, work, write_table

GOOD = {"id": "good", "pitch": [60, 62, 64, 65, 67], "onset": [0.0, 1, 2, 3, 4], "duration": [1.0] * 5}


def load(path):
    sources, skipped = find_sources([path])
    batch, more = read_sources(sources)
    assert (batch.works.schema, batch.lines.schema) == (WORKS, LINES)
    return batch, skipped + more


@pytest.fixture
def table(tmp_path):
    def write(*rows, **types):
        names = {name: None for row in rows for name in row}
        columns = {name: pa.array([row.get(name) for row in rows], types.get(name)) for name in names}
        pq.write_table(pa.table(columns), tmp_path / "works.parquet")
        return tmp_path / "works.parquet"

    return write


def test_a_row_is_the_same_work_as_its_notes_from_any_other_source(tmp_path):
    batch, skipped = load(write_table(tmp_path / "t.parquet", {"a": tune(1), "b": tune(2)}, group=["x", "x"]))
    assert batch.works["digest"].to_pylist() == [work("a", tune(1)).digest, work("b", tune(2)).digest]
    assert [one.digest for one in batch] == batch.works["digest"].to_pylist()
    assert not skipped


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"pitch": None, "onset": None, "duration": None}, "too short"),
        ({"pitch": [60] * 4, "onset": [0, 1, 2, 3], "duration": [1] * 4}, "too short"),
        ({"duration": [1] * 6}, "differ in length"),
        ({"onset": []}, "differ in length"),
        ({"pitch": [60, 62, 128, 65, 67]}, "MIDI number"),
        ({"pitch": [60, 62, -1, 65, 67]}, "MIDI number"),
        ({"pitch": [60, 62, 64.5, 65, 67]}, "MIDI number"),
        ({"pitch": [60, 62, None, 65, 67]}, "MIDI number"),
        ({"onset": [0, 1, np.nan, 3, 4]}, "onset is missing"),
        ({"onset": [0, 1, 2, 3, 1e30]}, "beyond"),
        ({"onset": [0, 2, 1, 3, 4]}, "backwards"),
        ({"duration": [1, 1, -1, 1, np.inf]}, "duration"),
        ({"onset": [0, 0, 0, 1, 1.01]}, "it has chords"),
        ({"downbeat": [True]}, "downbeat"),
        ({"bar_length": -4.0}, "bar_length"),
        ({"iswc": "12"}, "not an ISWC"),
        ({"registered": "01/02/2020"}, "ambiguous"),
        ({"id": None}, "no id"),
    ],
)
def test_a_bad_row_is_skipped_by_name_and_its_neighbours_are_read(table, fault, reason):
    bad = GOOD | {"id": "bad"} | fault
    batch, [skipped] = load(table(GOOD, bad, GOOD | {"id": "last"}))
    assert [(one.id, one.lines[0].pitch.tolist()) for one in batch] == [
        ("good", GOOD["pitch"]),
        ("last", GOOD["pitch"]),
    ]
    assert skipped.id == (bad["id"] or "")
    assert skipped.reason.startswith("row 2:") and reason in skipped.reason


def test_a_stray_double_stop_or_a_very_quick_run_is_still_one_line(table):
    notes = {"pitch": list(range(60, 80)), "duration": [1.0] * 20}
    rows = [
        notes | {"id": "double", "onset": [0.0, *range(19)]},
        notes | {"id": "run", "onset": [k / 16 for k in range(20)]},
    ]
    assert [one.lines[0].onset.tolist() for one in read(table(*rows))] == [row["onset"] for row in rows]


def test_a_table_of_bad_rows_alone_gives_no_works(table):
    batch, skipped = load(table(GOOD | {"onset": [4, 3, 2, 1, 0]}))
    assert (len(batch), len(skipped)) == (0, 1)


def test_any_kind_of_number_and_list_gives_the_same_work(table):
    [expected] = read(table(GOOD))
    types = {"pitch": pa.large_list(pa.uint8()), "onset": pa.list_(pa.int64(), 5), "duration": pa.list_(pa.float32())}
    [found] = read(table(GOOD | {"id": 7, "onset": range(5)}, **types))
    assert (found.id, found.digest) == ("7", expected.digest)


def test_metadata_columns_count_as_typed_values_or_as_text(table):
    expected = Metadata("Air", ("Writer A", "Writer B"), "T1234567890", date(2020, 2, 1), ("a/b",), True)
    typed = vars(expected) | {"registered": datetime(2020, 2, 1, 9, 30)}
    text = {"title": "Air", "writers": "Writer A; Writer B", "iswc": "T-123.456.789-0", "registered": "1 Feb 2020"}
    for columns in (vars(expected), typed, text | {"derived_from": "a/b", "public_domain": "Yes"}):
        assert [one.metadata for one in read(table(GOOD | columns, GOOD | {"id": "bare"}))] == [expected, Metadata()]


def test_bars_and_downbeats_are_kept(table):
    waltz = GOOD | {"bar_length": 3, "first_downbeat": 1}
    batch, _ = load(table(waltz, GOOD | {"id": "marked", "downbeat": [False, False, True, False, False]}))
    assert next(iter(batch)).timeline.bars(np.arange(5))[0].tolist() == [0, 1, 1, 1, 2]
    assert np.flatnonzero(batch.notes().downbeat).tolist() == [1, 4, 7]


@pytest.mark.parametrize("group_rows", [1, 7, 100])
def test_slices_are_bounded_and_hold_each_row_once_in_whatever_order_they_are_read(tmp_path, monkeypatch, group_rows):
    monkeypatch.setattr(tables, "SLICE_NOTES", 300)
    path = write_table(tmp_path / "t.parquet", {str(k): tune(k, 50) for k in range(40)})
    pq.write_table(pq.ParquetFile(path).read(), path, row_group_size=group_rows)
    sources, _ = find_sources([path])
    assert max(source.works for source in sources) == 6
    assert [row for source in sources for row in source.slice.rows] == list(range(40))
    for source in [*sources[::2], *sources[::-1], *sources]:
        assert [one.id for one in read_sources([source])[0]] == [str(row) for row in source.slice.rows]


def test_another_kind_of_table_is_refused_with_what_it_lacks(table, tmp_path):
    assert "lacks the column onset, duration" in load(table({"id": "a", "pitch": [1]}))[1][0].reason
    assert "lists of numbers" in load(table(GOOD | {"pitch": "C D E"}))[1][0].reason
    (tmp_path / "text.parquet").write_text("id,pitch")
    assert "cannot be read" in load(tmp_path / "text.parquet")[1][0].reason
