from dataclasses import replace
from datetime import UTC, datetime

import pytest

from screening.catalog.changes import add
from screening.catalog.snapshot import Snapshot
from screening.errors import InputError
from screening.report.hits_csv import write_hits
from screening.search.decisions import load_decisions
from screening.workflows.review import store_review
from screening.works import Batch
from tests.hits import hit, read_csv, save_csv, screening
from tests.music import tune, write_table

HIT = hit("007", "月亮")
OTHER = hit("7", "=1+1", seed=5, evalue=0.005)
REVERSED = replace(HIT, query=HIT.work, work=HIT.query, passages=(), evalue=0.001)


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path / "catalog", [Batch.of([HIT.work, OTHER.work])])
    return tmp_path / "catalog"


def later(catalog, found):
    return load_decisions(Snapshot.open(catalog)).apply(found)


def sheet(catalog, hits, *edits, name="hits.csv", **saving):
    """Today's CSV of these hits, with each row edited and saved."""
    path = catalog.parent / name
    write_hits(screening(*(later(catalog, one) for one in hits)), path)
    return save_csv(path, [row | edit for row, edit in zip(read_csv(path), edits, strict=True)], **saving)


def test_a_decision_returns_in_either_direction_until_a_melody_changes(catalog, melscreen):
    path = sheet(catalog, [HIT, OTHER], {"decision": " Licensed", "comment": "'=see file"}, {})
    assert "Stored 1 decision" in melscreen("review", catalog, path, "--reviewer", "Reviewer A").stdout
    assert (later(catalog, HIT).decision, later(catalog, HIT).comment) == ("licensed", "=see file")
    assert later(catalog, REVERSED).decision == "licensed"
    assert later(catalog, OTHER).open
    for side in ("query", "work"):
        assert later(catalog, replace(HIT, **{side: replace(getattr(HIT, side), lines=(tune(9),))})).open
    (record,) = Snapshot.open(catalog).records("decisions").to_pylist()
    assert record["reviewer"] == "Reviewer A"
    assert record["time"] <= datetime.now(UTC)


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t"), ("utf-8", ",")])
def test_a_decision_reaches_its_pair_whatever_a_spreadsheet_did_to_the_ids(catalog, encoding, delimiter):
    edit = {"query_id": "7", "query_digest": "1,2E+23", "evalue": "1,00E-04", "decision": "escalate"}
    store_review(catalog, sheet(catalog, [HIT, OTHER], edit, {}, encoding=encoding, delimiter=delimiter))
    assert (later(catalog, HIT).decision, later(catalog, OTHER).decision) == ("escalate", "")
    (record,) = Snapshot.open(catalog).records("decisions").to_pylist()
    assert (record["query_id"], record["work_id"]) == ("007", "月亮")


def test_storing_the_same_file_twice_adds_nothing(catalog):
    edits = {"decision": "duplicate", "comment": "b"}, {"comment": "a"}, {"comment": "ask the publisher"}
    path = sheet(catalog, [HIT, REVERSED, OTHER], *edits)
    assert len(store_review(catalog, path).updates) == 2
    version = Snapshot.open(catalog).version
    assert store_review(catalog, path).unchanged == 2
    assert Snapshot.open(catalog).version == version
    assert (later(catalog, HIT).comment, later(catalog, OTHER).comment) == ("a\nb", "ask the publisher")
    assert later(catalog, OTHER).open


def test_a_changed_decision_keeps_the_earlier_one_and_an_old_file_does_not_undo_it(catalog):
    store_review(catalog, sheet(catalog, [HIT], {"decision": "dismissed"}))
    old = sheet(catalog, [HIT], {}, name="old.csv")
    store_review(catalog, sheet(catalog, [HIT, REVERSED], {}, {"decision": "escalate"}))
    assert store_review(catalog, old).outdated_lines == (2,)
    assert Snapshot.open(catalog).records("decisions")["decision"].to_pylist() == ["dismissed", "escalate"]


def test_only_reopen_takes_a_decision_back(catalog):
    store_review(catalog, sheet(catalog, [HIT], {"decision": "dismissed"}))
    store_review(catalog, sheet(catalog, [HIT], {"decision": "", "comment": "a second look"}))
    assert later(catalog, HIT).decision == "dismissed"
    store_review(catalog, sheet(catalog, [HIT], {"decision": "reopen"}))
    assert later(catalog, HIT).open


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"decision": "dismised"}, "line 3: 'dismised' is not a decision"),
        ({"decision": "dismissed", "review_key": "WyIw"}, "line 3: its review_key"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_stored(catalog, edit, message):
    with pytest.raises(InputError, match=message):
        store_review(catalog, sheet(catalog, [HIT, REVERSED], {"decision": "escalate"}, edit))
    assert Snapshot.open(catalog).records("decisions") is None


def test_a_pair_whose_two_rows_disagree_is_named_and_holds_up_no_other(catalog, melscreen):
    edits = {"decision": "escalate"}, {"decision": "dismissed"}, {"decision": "licensed"}
    done = melscreen("review", catalog, sheet(catalog, [HIT, REVERSED, OTHER], *edits), expect=3)
    assert "007 and 月亮 are escalate on line 2 but dismissed on line 3" in done.stderr
    assert (later(catalog, HIT).decision, later(catalog, OTHER).decision) == ("", "licensed")


def test_the_next_screening_lists_a_decided_pair_after_the_open_ones(catalog, melscreen, tmp_path):
    queries = write_table(tmp_path / "new.parquet", {one.query_id: one.query.lines[0] for one in (HIT, OTHER)})
    screen = "screen", catalog, queries, "--top", 1, "--out", (path := tmp_path / "hits.csv")
    melscreen(*screen)
    first, second = read_csv(path)
    melscreen("review", catalog, save_csv(path, [first | {"decision": "licensed"}], delimiter=";"))
    assert "kept" not in melscreen(*screen).stderr
    listed = [(row["query_id"], row["decision"]) for row in read_csv(path)]
    assert listed == [(second["query_id"], ""), (first["query_id"], "licensed")]
