import csv
import io
import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

from screening.report.csv_file import write_csv
from screening.report.hits_csv import HITS, hits_table, read_hits, write_hits, write_skipped
from screening.search.hits import PriorArt, PriorWork
from screening.works import Skipped
from tests.hits import hit, passage, read_csv, save_csv, screening


@pytest.fixture
def path(tmp_path):
    return tmp_path / "hits.csv"


def test_a_row_locates_each_passage_in_words_that_no_spreadsheet_takes_for_a_date(path):
    found = hit(score=12.3456789)
    prior = PriorArt(50, (PriorWork("air", "Old Air", date(1850, 1, 2), True, True),), capped=True)
    first = replace(found.passages[0], prior_art=prior)
    second = passage(found.query, found.work, at=0, start=40, notes=8, prior_art=PriorArt(0, ()))
    write_hits(screening(replace(found, passages=(first, second))), path)
    (row,) = read_csv(path)
    assert (row["score"], row["evalue"], row["transposition"], row["query_share"]) == ("12.3457", "0.0001", "3", "0.35")
    assert (row["query_notes"], row["work_notes"]) == ("21 to 40; 1 to 8", "11 to 30; 41 to 48")
    assert row["query_bars"] == "; ".join("{} to {}".format(*p.query.bars) for p in (first, second))
    assert re.fullmatch(r"0:\d\d\.\d to 0:\d\d\.\d; 0:00\.0 to 0:\d\d\.\d", row["query_times"])
    assert row["prior_art"] == "50+; 0"
    assert row["prior_art_earliest"] == "air (Old Air, 1850-01-02, older, public domain); none"


def test_excel_sees_utf8_and_a_plain_reader_gets_ordinary_ids_unchanged(path):
    write_hits(screening(hit("007", 'a/b, "c" #2', title="月亮代表我的心", evalue=None)), path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(path.read_text("utf-8")))
    assert (row["query_id"], row["work_id"], row["work_title"]) == ("007", 'a/b, "c" #2', "月亮代表我的心")
    assert row["evalue"] == ""


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", " =1", "'=1", "a;=1+1;", "'Tis", "a\nb"])
def test_no_cell_starts_a_formula_and_text_is_read_back_as_it_was(path, text):
    write_hits(screening(hit(text, title=text)), path)
    (saved,) = read_csv(path)
    assert not any(text.strip().startswith(tuple("=+-@")) for cell in saved.values() for text in cell.split(";"))
    ((_, row),) = read_hits(path)
    assert row["query_id"] == row["work_title"] == text


def test_negative_numbers_stay_numbers():
    stream = io.StringIO()
    write_csv(pa.table({"semitones": [-3], "ratio": [-1 / 3], "day": [date(2020, 1, 2)], "flag": [True]}), stream)
    assert stream.getvalue().splitlines()[1] == "-3,-0.333333,2020-01-02,true"


def test_finding_nothing_gives_a_header_alone(path):
    write_hits(screening(clear=["new"]), path)
    assert path.read_text("utf-8-sig").splitlines() == [",".join(HITS.names)]
    assert hits_table(screening()).schema == HITS


def test_open_hits_come_before_decided_and_explained_ones(path):
    found = (
        hit("a", evalue=1e-9, decision="licensed"),
        hit("b", evalue=1e-8, explained=True),
        hit("c"),
        hit("d", evalue=1e-5),
    )
    write_hits(screening(*found), path)
    order = [(row["query_id"], row["status"]) for row in read_csv(path)]
    assert order == [("d", "open"), ("c", "open"), ("a", "decided"), ("b", "explained")]


def test_decisions_that_are_not_stored_survive_a_rerun(path):
    write_hits(screening(hit()), path)
    assert write_hits(screening(hit()), path) is None
    rows = [row | {"decision": "escalate"} for row in read_csv(path)]
    kept = []
    for _ in range(2):
        reviewed = save_csv(path, rows, delimiter=";").read_bytes()
        kept.append(write_hits(screening(hit()), path))
    assert [copy.read_bytes() for copy in set(kept)] == [reviewed, reviewed]
    save_csv(path, rows)
    assert write_hits(screening(hit(decision="escalate")), path) is None


def test_a_failed_write_leaves_the_old_file_and_no_litter(path):
    def tables():
        yield pa.table({"a": [1]})
        raise OSError("disk full")

    path.write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_csv(tables(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_skipped_inputs_are_listed_with_their_reasons(path):
    write_skipped([Skipped("=a.mid", "it is empty")], path)
    assert read_csv(path) == [{"source": "'=a.mid", "id": "", "reason": "it is empty"}]


def test_the_reviewers_guide_explains_every_column():
    guide = (Path(__file__).parents[2] / "docs" / "reviewing.md").read_text("utf-8")
    assert [name for name in HITS.names if f"`{name}`" not in guide] == []
