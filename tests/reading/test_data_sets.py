"""Parquet and JSON Lines files with a column of MIDI bytes or ABC text."""

import base64
import gzip
import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from screening.errors import InputError
from screening.reading import data_sets, limits
from screening.reading.one_file import read
from screening.reading.sources import find_sources
from screening.works import Metadata
from tests.music import midi_bytes, tune, work, write_data_set, write_midi
from tests.reading.test_sources import load

MIDI = [midi_bytes(tune(k)) for k in range(3)]
DIGESTS = [work("", tune(k)).digest for k in range(3)]
ABC = "X:1\nT:Scale\nK:C\nCDEF|GABc|\n"


@pytest.fixture(params=[".parquet", ".jsonl", ".jsonl.gz"])
def path(request, tmp_path):
    return tmp_path / f"set{request.param}"


@pytest.mark.parametrize(
    ("row", "ids"),
    [
        (lambda k: {"midi": MIDI[k], "caption": "A tune"}, ["set#1", "set#2", "set#3"]),
        (lambda k: {"ID": 10 + k, "anything": list(MIDI[k])}, ["10", "11", "12"]),
        (lambda k: {"music": {"bytes": MIDI[k], "path": f"pop/{k}.mid"}}, ["pop/0", "pop/1", "pop/2"]),
        (lambda k: {"file_name": f"{k}.mid", "data": base64.encodebytes(MIDI[k]).decode()}, ["0", "1", "2"]),
    ],
    ids=["bytes", "numbers", "struct", "base64"],
)
def test_a_row_of_midi_is_read_as_its_file_is(path, row, ids):
    works = read(write_data_set(path, [row(k) for k in range(3)]), strict=True)
    assert [(one.id, one.digest) for one in works] == list(zip(ids, DIGESTS, strict=True))


def test_a_row_of_abc_has_its_metadata_from_the_columns(path):
    about = {"id": "W-1", "Title": "Élan", "writers": ["A", "B"], "registered": "2021-03-25", "public_domain": True}
    rows = [about | {"abc notation": ABC, "key": "K:C"}, {"id": "W-2", "abc notation": f"{ABC}\n{ABC}"}]
    rows.append({"id": "W-3", "abc notation": "L:1/8\nK:C\nCDEF|GABc|"})
    works = read(write_data_set(path, rows), strict=True)
    assert [(one.id, one.metadata.title) for one in works[1:]] == [("W-2#1", "Scale"), ("W-2#2", "Scale"), ("W-3", "")]
    assert works[0].metadata == Metadata("Élan", ("A", "B"), registered=date(2021, 3, 25), public_domain=True)
    assert works[0].lines[0].pitch.tolist() == [60, 62, 64, 65, 67, 69, 71, 72]


def test_a_bad_row_costs_only_itself_and_is_named_by_its_number_and_id(path):
    cells = [None, {"bytes": b"junk", "path": None}, {"bytes": None, "path": "a.mid"}, {"bytes": MIDI[0][:14]}]
    rows = [{"id": f"w{k}", "midi": cell, "iswc": ""} for k, cell in enumerate([*cells, {"bytes": MIDI[1]}])]
    works = read(write_data_set(path, [*rows, rows[-1] | {"id": "w5", "iswc": "T-1"}]))
    assert [(one.id, one.digest) for one in works] == [("w4", DIGESTS[1])]
    causes = {1: "no music", 2: "not MIDI", 3: "only the path", 4: "no notes", 6: "not an ISWC"}
    for item, (number, cause) in zip(works.skipped, causes.items(), strict=True):
        assert (item.id, item.reason.split()[1], cause in item.reason) == (f"w{number - 1}", f"{number}:", True)


def test_a_line_that_is_not_a_json_object_costs_only_itself(tmp_path):
    good = json.dumps({"abc": ABC}).encode()
    lines = [b"\xef\xbb\xbf" + good, b"", good[:-5], b"[1]", b"\xff\xfe\xfd", b"[" * 100_000, b'{"abc": "TVRoZ"}', good]
    (tmp_path / "set.jsonl").write_bytes(b"\r\n".join(lines))
    works = read(tmp_path / "set.jsonl")
    assert [one.id for one in works] == ["set#1", "set#8"]
    assert [item.reason.partition(":")[0] for item in works.skipped] == [f"line {k}" for k in range(3, 8)]


def test_a_damaged_row_group_costs_only_its_own_rows(tmp_path):
    path = write_data_set(tmp_path / "set.parquet", [{"midi": data} for data in MIDI * 2])
    start, data = pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset, bytearray(path.read_bytes())
    data[start : start + 20] = b"\xff" * 20
    path.write_bytes(data)
    works = read(path)
    assert [one.id for one in works] == ["set#1", "set#2", "set#5", "set#6"]
    assert [(item.id, item.reason.partition(":")[0]) for item in works.skipped] == [("", "rows 3 to 4")]


def test_a_compressed_file_that_is_cut_short_gives_its_first_rows_and_says_so(tmp_path):
    path = write_data_set(tmp_path / "set.jsonl.gz", [{"midi": midi_bytes(tune(k))} for k in range(6)])
    path.write_bytes(path.read_bytes()[:-200])
    works = read(path)
    assert works[0].digest == DIGESTS[0]
    assert [f"nothing after line {len(works)} is read" in item.reason for item in works.skipped] == [True]


def test_two_columns_of_music_are_ambiguous_until_one_is_named(path):
    write_data_set(path, [{"prompt": ABC, "completion": MIDI[0]}])
    with pytest.raises(InputError, match=f"'prompt', 'completion' each hold music.*{path.name}/prompt"):
        read(path)
    assert [one.digest for one in read(path / "completion")] == DIGESTS[:1]
    with pytest.raises(InputError, match="no column 'sample'"):
        read(path / "sample")


def test_a_table_without_music_is_refused_with_its_columns(path):
    with pytest.raises(InputError, match=r"none of its columns \('tokens', 'text'\) holds MIDI"):
        read(write_data_set(path, [{"tokens": [300, 2], "text": "A tune"}]))


def test_a_log_in_a_folder_is_not_taken_for_a_data_set(path, caplog):
    write_data_set(path.with_name(f"log{''.join(path.suffixes)}".replace(".parquet", ".ndjson")), [{"loss": 1}])
    write_data_set(path, [{"text": ABC}])
    write_midi(path.with_name("a.mid"), tune(0))
    assert load(path.parent) == (["a", "set#1"], {})
    assert "Passed over as not music: 'log." in caplog.text


def test_endless_rows_are_refused_before_they_are_read(tmp_path):
    path = tmp_path / "set.jsonl.gz"
    blank_lines = 2 * limits.UNPACKED_ALLOWANCE_BYTES // data_sets.LEAST_ROW_BYTES
    path.write_bytes(gzip.compress(json.dumps({"abc": ABC}).encode() + b"\n" * blank_lines))
    sources, [skipped] = find_sources([path])
    assert (sources, "rows for its size" in skipped.reason) == ([], True)


def test_rows_that_unpack_out_of_all_proportion_are_not_read_to_the_end(tmp_path):
    cells = pa.DictionaryArray.from_arrays([0] * 20, [MIDI[0] + bytes(limits.MAX_FILE_BYTES // 2)])
    pq.write_table(pa.table({"midi": cells}), tmp_path / "set.parquet", compression="zstd")
    rows = data_sets.read_rows(tmp_path / "set.parquet", data_sets.DataSet("set", "midi", 20, 0))
    faults = [row.fault for row in rows]
    assert (len(faults) < 20, "bytes when unpacked" in faults[-1]) == (True, True)
