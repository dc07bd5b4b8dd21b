"""A case's history follows a corrected work, and its decision stands only for what the reviewer saw."""

import shutil
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest

from screening import Catalog
from screening.cases import released
from screening.cases.history import OPINIONS
from screening.cases.store import Cases
from screening.catalog import changes
from screening.cluster import Cluster, Runner
from screening.textures import Texture
from screening.workflows.claims import rule_on_claims
from screening.workflows.nightly.night import UNREGISTERED
from screening.workflows.nightly.replay import replay
from screening.workflows.results import hits_digest
from screening.workflows.review import store_review
from tests.arrangements import accompaniment, work_of
from tests.benchmarks.accompaniments import part
from tests.catalog import released as first_release
from tests.hits import read_csv, save_csv
from tests.music import borrow, line, tune, work
from tests.workflows.office import Office

SOURCE, HOST = tune(101), tune(7, 70)
COPY = borrow(HOST, SOURCE, notes=24)


def altered(melody, note):
    pitch = melody.pitch.copy()
    pitch[note] += 1
    return line(pitch, melody.duration)


CORRECTED, CLOSER = altered(COPY, 2), borrow(HOST, SOURCE, notes=34)
ONLY_THE_PASSAGE = line(COPY.pitch[20:44], COPY.duration[20:44])


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def on_source(catalog, query):
    catalog.refresh()
    return next(hit for hit in catalog.check(query).hits if hit.work_id == "old-1")


def decided(office, decision, query):
    """A catalog in which the query is registered, and its hit decided."""
    catalog = Catalog.open(office.catalog)
    catalog.add(query)
    catalog.cases().file(catalog.screen(query))
    (case,) = catalog.cases().queue(work="old-1").cases
    return catalog, catalog.cases().decide(case.view, "A", decision, "bars 5 to 9").case


def case_of(office):
    (case,) = Cases.open(office.catalog).queue(work="old-1").cases
    return case


@pytest.mark.parametrize(
    ("decision", "notes", "writer", "stands"),
    [
        ("dismissed", CORRECTED, "W", True),
        ("dismissed", CLOSER, "W", False),
        ("dismissed", ONLY_THE_PASSAGE, "W", False),
        ("dismissed", SOURCE, "W", False),
        ("escalate", CLOSER, "W", True),
        ("licensed", CORRECTED, "W", True),
        ("licensed", CORRECTED, "Another", False),
    ],
)
def test_a_replaced_work_keeps_its_case_and_only_a_decision_on_what_was_seen(office, decision, notes, writer, stands):
    catalog, before = decided(office, decision, work("W-1", COPY, writers=("W",)))
    catalog.add(new := work("W-1", notes, writers=(writer,)), replace=True)
    hit = on_source(catalog, new)
    assert (hit.decision, hit.comment) == (decision if stands else "", "bars 5 to 9")
    assert f"A decided {decision}" in hit.history[0]
    case = case_of(office)
    assert (case.number, case.query_digest, case.decision) == (before.number, new.digest, hit.decision)
    catalog.cases().file(catalog.screen(new))
    assert case_of(office) == case
    assert catalog.cases().seen_at(case.history[1]).hit.query.digest == before.query_digest
    assert catalog.cases().decide(before.view, "B", "commonplace").conflict


def test_a_closer_copy_in_a_part_that_the_digest_does_not_cover_is_open_again(office):
    def hiding(hidden):
        texture = Texture.of(hidden.pitch, hidden.onset, hidden.duration, np.zeros(len(hidden), int))
        return replace(work("W-1", tune(3), replace(hidden, further=True)), texture=texture)

    catalog, _ = decided(office, "dismissed", hiding(COPY))
    assert on_source(catalog, hiding(CORRECTED)).decision == "dismissed"
    assert on_source(catalog, hiding(CLOSER)).open
    catalog.cases().file(catalog.screen(hiding(CLOSER)))
    catalog.cases().decide(case_of(office).view, "A", "commonplace")
    assert on_source(catalog, hiding(CLOSER)).decision == "commonplace"


def test_a_file_that_is_read_anew_shows_the_decision_and_hides_no_case_of_the_registered_work(office):
    catalog, before = decided(office, "dismissed", work("W-1", COPY))
    anew = work("W-1", CORRECTED)
    assert on_source(catalog, anew).decision == "dismissed"
    catalog.cases().file(catalog.screen(anew))
    cases = catalog.cases().queue(work="old-1").cases
    assert before in cases and [case.decision for case in cases] == ["dismissed"] * 2


@pytest.mark.parametrize("other", [work("W-2", COPY), work("W-1", borrow(tune(9, 90), SOURCE, notes=24))])
def test_the_same_notes_or_the_same_id_do_not_give_another_work_the_decision(office, other):
    catalog, _ = decided(office, "dismissed", work("W-1", COPY))
    assert (on_source(catalog, other).decision, on_source(catalog, other).history) == ("", ())


def test_late_metadata_takes_the_case_to_the_new_id_and_the_nights_file_still_finds_it(office):
    office.receive("a/song.mid", COPY)
    hits = office.run().folder / "hits.csv"
    before = case_of(office)
    assert (before.sender, before.night) == ("a", hits.parent.name)
    office.describe("song.mid,W-1,Song,Writer A", name="a/works.csv")
    office.run()
    rows = [row | {"decision": "escalate"} for row in read_csv(hits) if row["work_id"] == "old-1"]
    store_review(office.catalog, save_csv(hits, rows))
    case, catalog = case_of(office), Catalog.open(office.catalog)
    assert (case.number, case.query_id, case.query_title) == (before.number, "W-1", "Song")
    assert on_source(catalog, catalog.work("W-1")).decision == "escalate"


@pytest.mark.parametrize(("notes", "decision"), [(CORRECTED, "dismissed"), (CLOSER, "")])
def test_a_sender_who_replaces_a_work_under_a_new_id_gets_no_dismissal_for_a_closer_copy(office, notes, decision):
    office.receive("a/song.mid", COPY)
    office.describe("song.mid,W-1,Song,Writer A", name="a/works.csv")
    office.run()
    Cases.open(office.catalog).decide(case_of(office).view, "A", "dismissed")
    office.receive("a/v2.mid", notes)
    office.instruct("replace,W-1,W-2,,v2.mid", name="a/more.csv")
    office.run()
    case = case_of(office)
    assert (case.query_id, case.decision, case.history[1].summary) == ("W-2", decision, "A decided dismissed")


def test_a_night_that_is_finished_twice_files_once_and_replays_as_it_was(office):
    office.receive("a/song.mid", COPY)
    folder = office.run().folder
    before = Cases.open(office.catalog).decide(case_of(office).view, "A", "dismissed").case
    (folder / UNREGISTERED).touch()
    assert office.run().resumed
    assert case_of(office) == before
    again, record = replay(folder, office.folder / "again", runner=Runner(Cluster(workers=1)))
    assert hits_digest(again) == record.hits_digest
    assert (office.folder / "again" / "hits.csv").read_bytes() == (folder / "hits.csv").read_bytes()


def test_a_case_opens_when_the_writer_that_explained_it_is_corrected(office):
    office.receive("a/song.mid", COPY)
    office.describe("song.mid,W-1,Song,Writer 1", name="a/works.csv")
    office.run()
    assert case_of(office).status == "explained"
    office.instruct("amend,W-1,,Writer A,", name="a/more.csv")
    office.run()
    assert case_of(office).status == "open"


def test_released_decisions_move_in_whole_and_follow_a_replaced_work(tmp_path):
    catalog = Catalog.open(shutil.copytree(first_release.FIXTURE, tmp_path / "catalog"))
    rows = released.table(catalog.snapshot)
    corrected = work("arrival-1", altered(first_release.ARRIVALS["arrival-1"], 2))
    catalog.add(corrected, replace=True)
    assert catalog.check(corrected).hits[0].decision == "licensed"
    cases = catalog.cases().queue().cases
    moved = {
        (*case.pair, case.decision, case.history.comment, event.who, event.time)
        for case in cases
        for event in case.history.of_kind(*OPINIONS)
    }
    now = {corrected.id: {"query_digest": corrected.digest}}
    assert moved == {tuple((row | now.get(row["query_id"], {})).values()) for row in rows.to_pylist()}
    assert all(catalog.cases().evidence(cases))

    first = rows.to_pylist()[0]
    more = [
        first | {"decision": "", "reviewer": "B"},
        first | {"decision": "escalate", "comment": "No", "reviewer": "C"},
    ]
    changes.add_records(catalog.snapshot.path, released.RECORD_KIND, rows.from_pylist(more, rows.schema))
    for _ in range(2):
        (case,) = catalog.cases().queue(decision="escalate").cases
        assert [event.summary for event in case.history.of_kind(*OPINIONS)[2:]] == [
            "B took the decision back",
            "C decided escalate",
            "C commented: No",
        ]


def played(id, *lines):
    return work_of(id, *(part(one.pitch + 17, one.onset, one.duration) for one in lines), accompaniment(5))


def as_released(whole):
    """As a reader that kept no texture, and missed a few notes of the melody, stored it."""
    melody = whole.lines[0]
    kept = np.arange(len(melody)) % 25 != 4
    notes = {name: getattr(melody, name)[kept] for name in ("pitch", "onset", "duration")}
    return replace(whole, lines=(replace(melody, **notes),), texture=None)


def released_dismissal(folder, query, source, *registered):
    catalog = Catalog.create(folder, cluster=Cluster(workers=1))
    catalog.add([source, *registered])
    row = query.id, query.digest, source.id, source.digest, "dismissed", "", "A", datetime.now(UTC)
    rows = pa.Table.from_pylist([dict(zip(released.DECISIONS.names, row, strict=True))], released.DECISIONS)
    changes.add_records(catalog.snapshot.path, released.RECORD_KIND, rows)
    catalog.refresh()
    return catalog


@pytest.mark.parametrize("replaced", [False, True])
def test_a_released_decision_stands_for_files_that_are_only_read_otherwise(tmp_path, replaced):
    query, source = played("new", SOURCE), played("old-1", SOURCE)
    catalog = released_dismissal(tmp_path, as_released(query), as_released(source))
    if replaced:
        catalog.add(source, replace=True)
    assert on_source(catalog, query).decision == "dismissed"
    catalog.cases().file(catalog.screen(query))
    assert [(case.query_digest, case.decision) for case in catalog.cases().queue().cases] == [
        (query.digest, "dismissed")
    ]


@pytest.mark.parametrize(("lines", "decision"), [([COPY], "dismissed"), ([CLOSER], ""), ([COPY, SOURCE], "")])
def test_a_released_dismissal_does_not_cover_a_closer_copy_even_beside_the_old_line(tmp_path, lines, decision):
    old = as_released(played("new", COPY))
    catalog = released_dismissal(tmp_path, old, work("old-1", SOURCE), old)
    assert on_source(catalog, played("new", *lines)).decision == decision


def test_a_released_decision_whose_notes_are_lost_opens_its_own_case_and_says_why(tmp_path):
    query = played("new", COPY)
    catalog = released_dismissal(tmp_path, as_released(query), work("old-1", SOURCE))
    catalog.cases().file(catalog.screen(query))
    (case,) = catalog.cases().queue().cases
    assert case.status == "open" and "were not kept" in case.history[-1].text


def test_a_confirmed_date_reaches_the_case(office):
    office.receive("a/song.mid", COPY)
    office.describe("song.mid,W-1,Café,1940-01-01", name="a/works.csv", header="file,id,title,registered")
    office.run()
    assert "claims the date" in case_of(office).relation
    rule_on_claims(office.catalog, ["W-1"], dates=True, public_domain=True)
    cases, case = Cases.open(office.catalog), case_of(office)
    hit = cases.evidence([case])[0].hit
    assert (hit.query.metadata.registered, hit.earlier, case.relation) == (date(1940, 1, 1), "query", "")
    assert "registered 1940-01-01 (was" in case.history[-1].text
    cases.restate(["W-1"])
    assert case in cases.queue(text="CAFE").cases


@pytest.mark.parametrize(("decision", "after"), [("licensed", ""), ("dismissed", "dismissed")])
def test_a_new_writer_is_shown_and_opens_a_decision_about_owners(office, decision, after):
    office.receive("a/song.mid", COPY)
    office.describe("song.mid,W-1,Song,Writer A", name="a/works.csv")
    office.run()
    cases = Cases.open(office.catalog)
    cases.decide(case_of(office).view, "A", decision)
    office.instruct("amend,W-1,,Writer A; Writer B,", name="a/more.csv")
    office.run()
    assert case_of(office).decision == after
    assert cases.evidence([case_of(office)])[0].hit.query.metadata.writers == ("Writer A", "Writer B")


def test_metadata_that_add_changes_reaches_the_case(office):
    catalog, _ = decided(office, "licensed", work("W-1", COPY, writers=("W",)))
    catalog.add(work("W-1", COPY, writers=("Another",)), replace=True)
    assert case_of(office).status == "open"


def test_a_replacement_is_explained_as_a_correction_of_its_earlier_notes(office):
    office.receive("a/song.mid", HOST)
    office.describe("song.mid,W-1,Song,", name="a/works.csv")
    office.run()
    office.receive("a/v2.mid", altered(HOST, 2))
    office.instruct("replace,W-1,,,v2.mid", name="a/more.csv")
    office.run()
    (case,) = Cases.open(office.catalog).queue(work="W-1", flagged=True).cases
    assert (case.status, case.relation) == ("explained", "corrects this work")


def test_a_work_does_not_get_the_cases_of_other_music_with_its_id(office):
    catalog = Catalog.open(office.catalog)
    catalog.add(own := work("W-1", tune(55)))
    catalog.cases().file(catalog.screen(work("W-1", COPY)))
    assert case_of(office) not in catalog.cases().of_work(own, 10).cases
    assert case_of(office) in catalog.cases().of_work(catalog.work("old-1"), 10).cases
