"""The nightly job on copying outside the melody."""

from dataclasses import replace

import pytest

from screening import Catalog
from screening import read as read_works
from screening.cases.store import Cases
from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.workflows.crosscheck import crosscheck
from screening.workflows.nightly.replay import replay
from screening.workflows.results import hits_digest
from screening.workflows.review import store_review
from tests.arrangements import accompaniment, arranged, sung, write_parts
from tests.benchmarks.accompaniments import part
from tests.hits import read_csv, save_csv
from tests.music import tune
from tests.workflows.office import Office
from tests.workflows.results import read


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path)
    office.add(arranged("source", 1, writers=("Arranger",)))
    return office


def flagged(folder):
    rows = (row for row in read(folder / "hits.csv") if float(row["evalue"]) < 1e-4)
    return sorted((*sorted((row["query_id"], row["work_id"])), row["found_in"]) for row in rows)


def test_a_night_finds_arrangements_in_the_catalog_and_among_its_own_works(office, tmp_path):
    for name, melody, backing in (("a", 11, 1), ("b", 12, 7), ("c", 13, 7)):
        write_parts(office.inbox / f"{name}.mid", sung(melody), accompaniment(backing))
    folder = office.run().folder
    assert flagged(folder) == [("a", "source", "arrangement"), ("b", "c", "arrangement")]
    assert all(work.texture for work in office.registered().values())
    office.empty_inbox()
    with Runner(Cluster(workers=1)) as runner, Snapshot.open(office.catalog) as snapshot:
        screening, record = replay(folder, tmp_path / "again", runner=runner)
        checked = crosscheck(snapshot, folder / "hits.csv", runner=runner)
    assert hits_digest(screening) == record.hits_digest
    assert (checked.hits, checked.faults, checked.skipped) == (len(screening.hits), (), ())


def test_a_hit_becomes_one_case_whose_decision_returns(office):
    path = write_parts(office.inbox / "a.mid", sung(11), accompaniment(1))
    sheet = office.run().folder / "hits.csv"
    (case,) = Cases.open(office.catalog).queue().cases
    save_csv(sheet, [row | {"decision": "licensed"} for row in read_csv(sheet)])
    store_review(office.catalog, sheet, reviewer="Reviewer A")
    (hit,) = Catalog.open(office.catalog).check(path).hits
    assert (hit.arrangement, hit.decision) == (True, "licensed")
    assert [one.number for one in Cases.open(office.catalog).queue().cases] == [case.number]


def test_an_explained_hit_opens_when_its_writer_is_corrected(office):
    write_parts(office.inbox / "a/song.mid", sung(11), accompaniment(1))
    office.describe("song.mid,W-1,Song,Arranger", name="a/works.csv")
    assert read(office.run().folder / "hits.csv")[0]["status"] == "explained"
    office.instruct("amend,W-1,,Somebody Else,", name="a/changes.csv")
    (row,) = (row for row in read(office.run().folder / "hits.csv") if row["work_id"] == "source")
    assert (row["status"], row["found_in"]) == ("open", "arrangement")


def hidden_in_drums():
    line = tune(100)
    return replace(part(line.pitch, line.onset, line.duration), drums=True)


@pytest.mark.parametrize(("added", "source"), [(accompaniment(1), "source"), (hidden_in_drums(), "old-0")])
@pytest.mark.parametrize("stored", [True, False])
def test_a_file_sent_again_with_the_same_lines_and_other_notes_is_screened(office, added, source, stored):
    parts, path = (sung(11), accompaniment(7)), office.inbox / "a/song.mid"
    write_parts(path, *parts)
    office.run()
    first = office.registered()["a/song"]
    if not stored:
        changes.remove(office.catalog, ["a/song"])
        office.add(replace(first, texture=None))
    assert read_works(write_parts(path, *parts, added))[0].digest == first.digest
    folder = office.run().folder
    assert source in {id for hit in flagged(folder) for id in hit}
    assert "arrangement" in read(folder / "waiting.csv")[0]["reason"]
    assert office.registered()["a/song"].texture == (first.texture if stored else None)
    office.empty_inbox()
    office.settle("a/song.mid", "replace")
    assert source in {id for hit in flagged(office.run().folder) for id in hit}
    assert len(office.registered()["a/song"].texture) == len(first.texture) + len(added)


def test_the_same_notes_in_a_file_that_was_saved_anew_are_known(office):
    write_parts(office.inbox / "a/song.mid", sung(11), accompaniment(7))
    office.run()
    write_parts(office.inbox / "a/song.mid", accompaniment(7), sung(11))
    assert [row["outcome"] for row in read(office.run().folder / "receipts.csv")] == ["known"]
    office.assert_at_rest()
