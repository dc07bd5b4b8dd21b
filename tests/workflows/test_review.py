import base64
import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from screening import Catalog
from screening.cases.store import Cases
from screening.catalog.changes import add
from screening.catalog.snapshot import Snapshot
from screening.errors import InputError
from screening.search.decisions import Pair
from screening.workflows.review import store_review
from screening.works import Batch
from tests.cases.reviewing import events, later, sheet
from tests.hits import hit, read_csv, save_csv
from tests.music import tune, write_midi, write_table

HIT = hit("007", "月亮")
OTHER = hit("7", "=1+1", seed=5, evalue=0.005)
REVERSED = replace(HIT, query=HIT.work, work=HIT.query, passages=(), evalue=0.001)


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path / "catalog", [Batch.of([HIT.work, OTHER.work])])
    return tmp_path / "catalog"


def test_a_decision_returns_in_either_direction_until_a_melody_changes(catalog, melscreen):
    path = sheet(catalog, [HIT, OTHER], {"decision": " Licensed", "comment": "'=see file"}, {})
    assert "Stored 1 decision" in melscreen("review", catalog, path, "--reviewer", "Reviewer A").stdout
    assert (later(catalog, HIT).decision, later(catalog, HIT).comment) == ("licensed", "=see file")
    assert later(catalog, REVERSED).decision == "licensed"
    assert later(catalog, OTHER).open
    for side in ("query", "work"):
        assert later(catalog, replace(HIT, **{side: replace(getattr(HIT, side), lines=(tune(9),))})).open
    (case,) = Cases.open(catalog).queue().cases
    assert {event.who for event in case.history} == {"Reviewer A"}
    assert all(event.time <= datetime.now(UTC) for event in case.history)


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t"), ("utf-8", ",")])
def test_a_decision_reaches_its_pair_whatever_a_spreadsheet_did_to_the_ids(catalog, encoding, delimiter):
    edit = {"query_id": "7", "query_digest": "1,2E+23", "evalue": "1,00E-04", "decision": "escalate"}
    store_review(catalog, sheet(catalog, [HIT, OTHER], edit, {}, encoding=encoding, delimiter=delimiter))
    assert (later(catalog, HIT).decision, later(catalog, OTHER).decision) == ("escalate", "")
    (case,) = Cases.open(catalog).queue().cases
    assert (case.query_id, case.work_id) == ("007", "月亮")


def test_storing_the_same_file_twice_adds_nothing(catalog):
    edits = {"decision": "duplicate", "comment": "b"}, {"comment": "a"}, {"comment": "ask the publisher"}
    path = sheet(catalog, [HIT, REVERSED, OTHER], *edits)
    assert len(store_review(catalog, path).updates) == 2
    before = events(catalog)
    assert store_review(catalog, path, reviewer="Somebody else").unchanged == 2
    assert events(catalog) == before
    assert (later(catalog, HIT).comment, later(catalog, OTHER).comment) == ("a\nb", "ask the publisher")
    assert later(catalog, OTHER).open


def test_a_changed_decision_keeps_the_earlier_one_and_an_old_file_does_not_undo_it(catalog):
    store_review(catalog, sheet(catalog, [HIT], {"decision": "dismissed"}))
    old = sheet(catalog, [HIT], {}, name="old.csv")
    store_review(catalog, sheet(catalog, [HIT, REVERSED], {}, {"decision": "escalate"}))
    assert store_review(catalog, old).outdated_lines == (2,)
    assert [decision for _, _, decision, _ in events(catalog)] == ["dismissed", "escalate"]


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
    assert events(catalog) == []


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


def test_a_decision_made_without_seeing_a_colleagues_is_a_conflict_until_somebody_settles_it(catalog, melscreen):
    first = sheet(catalog, [HIT], {"decision": "escalate"}, name="a.csv")
    second = sheet(catalog, [HIT], {"decision": "dismissed"}, name="b.csv")
    store_review(catalog, first, reviewer="A")
    done = melscreen("review", catalog, second, "--reviewer", "B", expect=3)
    assert "B decided dismissed, but had not seen that A decided escalate" in done.stderr
    stored = events(catalog)
    assert store_review(catalog, first, reviewer="A").unchanged == 1
    assert store_review(catalog, second, reviewer="B").conflicts
    assert (events(catalog), later(catalog, HIT).decision) == (stored, "escalate")

    melscreen("cases", catalog, "--status", "conflict", "--out", queue := catalog.parent / "queue.csv")
    (row,) = read_csv(queue)
    assert "conflict: B decided dismissed" in row["history"]
    assert store_review(catalog, queue, reviewer="C").unchanged == 1
    store_review(catalog, save_csv(queue, [row | {"comment": "A is right"}]), reviewer="C")
    (case,) = Cases.open(catalog).queue().cases
    assert (case.status, case.decision, case.history.ruling.who) == ("decided", "escalate", "C")


def test_a_reviewer_may_correct_their_own_file_and_store_it_again(catalog):
    path = sheet(catalog, [HIT], {"decision": "escalate", "comment": "bars 5 to 8"})
    store_review(catalog, path, reviewer="A")
    save_csv(path, [row | {"decision": "licensed"} for row in read_csv(path)])
    assert not store_review(catalog, path, reviewer="A").conflicts
    assert (later(catalog, HIT).decision, later(catalog, HIT).comment) == ("licensed", "bars 5 to 8")


def test_every_comment_stays_with_its_author(catalog):
    blind = sheet(catalog, [HIT], {"comment": "ask the publisher"}, name="b.csv")
    store_review(catalog, sheet(catalog, [HIT], {"comment": "the chorus"}), reviewer="A")
    store_review(catalog, blind, reviewer="B")
    store_review(catalog, sheet(catalog, [HIT], {"decision": "licensed", "comment": ""}), reviewer="C")
    both = "A: the chorus\nB: ask the publisher"
    assert later(catalog, HIT).comment == both
    store_review(catalog, sheet(catalog, [HIT], {"comment": f"{both}\nsigned"}), reviewer="C")
    assert later(catalog, HIT).comment == f"{both}\nC: signed"


@pytest.mark.parametrize("dropped", [(), ("query_digest", "work_digest"), ("query_id", "work_id")])
def test_swapped_keys_are_refused(catalog, dropped):
    first, second = read_csv(path := sheet(catalog, [HIT, OTHER], {"decision": "dismissed"}, {}))
    rows = first | {"review_key": second["review_key"]}, second | {"review_key": first["review_key"]}
    save_csv(path, [{name: cell for name, cell in row.items() if name not in dropped} for row in rows])
    with pytest.raises(InputError, match="line 2: its review_key is that of 7 and =1"):
        store_review(catalog, path)
    assert events(catalog) == []


def test_a_file_of_the_first_release_is_stored_and_cannot_overwrite_what_it_did_not_show(catalog):
    key = base64.urlsafe_b64encode(json.dumps([*Pair.of(HIT), ""]).encode()).decode()
    for reviewer, decision, conflicts in (("A", "escalate", 0), ("B", "dismissed", 1)):
        path = save_csv(catalog.parent / "old.csv", [{"decision": decision, "review_key": key}])
        assert len(store_review(catalog, path, reviewer=reviewer).conflicts) == conflicts
    assert later(catalog, HIT).decision == "escalate"


def test_a_review_makes_no_version_and_keeps_the_notes_of_a_query_that_was_never_registered(catalog, melscreen):
    query, path = write_midi(catalog.parent / "new.mid", HIT.query.lines[0]), catalog.parent / "hits.csv"
    before = Catalog.open(catalog)
    before.screen(query).write_csv(path)
    store_review(catalog, save_csv(path, [read_csv(path)[0] | {"decision": "escalate"}]), reviewer="A")
    query.unlink()
    assert Snapshot.open(catalog).version == before.snapshot.version
    shown = melscreen("case", catalog, 1, "--assign", "B", "--reviewer", "A", "--report", catalog.parent / "pages")
    assert all(
        words in shown.stdout for words in ("and work bars 3 to 9 match", "A decided escalate", "A assigned it to B")
    )
    assert list((catalog.parent / "pages").rglob("pair-*.html"))
