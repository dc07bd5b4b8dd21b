"""A list of hits hides nothing that matters."""

import math
from datetime import date

import numpy as np
import pytest

from screening import Catalog, Cluster, MelscreenError, judge
from screening.search import prefilter
from screening.workflows.review import store_review
from tests.hits import read_csv, save_csv
from tests.music import borrow, line, tune, work, write_midi

CAROL, SONG = tune(500, 90), tune(7)
OTHERS = [work(f"w{k}", tune(k)) for k in range(60)]


def catalog_of(folder, works):
    catalog = Catalog.create(folder / "catalog", cluster=Cluster(workers=1))
    catalog.add([*OTHERS, *works])
    return catalog


def joined(*lines):
    return line(np.concatenate([one.pitch for one in lines]), np.concatenate([one.duration for one in lines]))


def carols(count, **metadata):
    return [work(f"carol{k:04}", line(CAROL.pitch + k % 7, CAROL.duration), **metadata) for k in range(count)]


def quoting(count, **metadata):
    """Different songs that all hold 40 notes of the carol."""
    name = "free" if metadata else "quote"
    hosts = (tune(900 + k + 100 * bool(metadata), 120) for k in range(count))
    return [work(f"{name}{k:02}", borrow(host, CAROL, notes=40), **metadata) for k, host in enumerate(hosts)]


def listed(screened):
    return [hit.work_id for hit in screened.hits if hit.flagged]


@pytest.mark.parametrize("copies", [10, 400])
def test_copies_of_a_carol_take_three_places_and_hide_no_other_song(tmp_path, copies):
    catalog = catalog_of(tmp_path, carols(copies, public_domain=True))
    screened = catalog.check(work("new", borrow(CAROL, SONG, at=90, notes=40)))
    assert listed(screened) == ["carol0000", "carol0001", "carol0002", "w7"]
    assert [hit.left_out for hit in screened.hits[:4]] == [copies - 3, 0, 0, 0]
    assert [hit.rank for hit in screened.hits[:4]] == [1, 2, 3, 4]


def test_the_oldest_copy_of_a_song_always_has_a_place(tmp_path):
    original = work("original", CAROL, registered=date(1950, 1, 1))
    screened = catalog_of(tmp_path, [*carols(5, registered=date(2020, 1, 1)), original]).check(work("new", CAROL))
    assert listed(screened) == ["carol0000", "carol0001", "carol0002", "original"]
    assert sum(hit.left_out for hit in screened.hits) == 2


def test_asking_for_a_number_of_hits_lists_copies_too(tmp_path):
    screened = catalog_of(tmp_path, carols(30)).check(work("new", borrow(CAROL, SONG, at=90, notes=40)), top=20)
    assert listed(screened) == [*(one.id for one in carols(20)), "w7"]
    assert sum(hit.left_out for hit in screened.hits) == 10


def test_a_crowd_of_copies_does_not_keep_a_disguised_song_from_being_a_candidate(tmp_path, monkeypatch):
    for allowance in ("CANDIDATES", "POSTINGS", "LEAST_POSTINGS", "SEGMENTS", "NEIGHBOURS"):
        monkeypatch.setattr(prefilter, allowance, 0, raising=False)
    disguised = line(SONG.pitch + np.resize([0] * 8 + [2], len(SONG)), SONG.duration)
    catalog = catalog_of(tmp_path, [*carols(150), *(work(f"x{k}", tune(2000 + k)) for k in range(900))])
    assert "w7" in listed(catalog.check(work("new", joined(CAROL, disguised))))


@pytest.mark.parametrize("settings", [{}, {"top": 2}, {"evidence": False}])
def test_every_work_of_a_medley_is_listed(tmp_path, settings):
    medley = joined(*(line(tune(k).pitch[:35], tune(k).duration[:35]) for k in range(15)))
    assert set(listed(catalog_of(tmp_path, []).check(work("new", medley), **settings))) == {f"w{k}" for k in range(15)}


def test_songs_that_share_one_stretch_are_cut_at_ten_and_counted(tmp_path):
    screened = catalog_of(tmp_path, quoting(14)).check(work("new", CAROL))
    assert (len(listed(screened)), sum(hit.left_out for hit in screened.hits)) == (10, 4)


def test_explained_works_take_no_place_from_an_open_one_on_the_same_stretch(tmp_path):
    weaker = work("protected", borrow(tune(77, 120), CAROL, start=15, notes=25))
    screened = catalog_of(tmp_path, [*quoting(12, public_domain=True), weaker]).check(work("new", CAROL))
    assert [hit.work_id for hit in screened.hits if hit.open and hit.flagged] == ["protected"]


def test_deciding_the_listed_hits_brings_up_those_that_were_cut(tmp_path):
    catalog, query = catalog_of(tmp_path, quoting(14)), work("new", CAROL)
    catalog.screen(query, max_evalue=0.01).write_csv(tmp_path / "hits.csv")
    rows = [row | {"decision": "dismissed"} for row in read_csv(tmp_path / "hits.csv")]
    store_review(tmp_path / "catalog", save_csv(tmp_path / "hits.csv", rows))
    catalog.refresh()
    hits = catalog.check(query, max_evalue=0.01).hits
    assert (len(hits), sum(hit.open for hit in hits), sum(hit.left_out for hit in hits)) == (14, 4, 0)


def test_chance_hits_never_exceed_the_number_asked_for(tmp_path):
    assert len(catalog_of(tmp_path, []).check(work("new", tune(10**6)), top=4, max_evalue=math.inf).hits) == 4


def test_a_copy_under_its_sources_name_is_not_passed(tmp_path):
    screened = catalog_of(tmp_path, []).check(work("w7", SONG), at_least=1, prior_art=False)
    verdict = judge(screened)
    assert (verdict.verdict, verdict.closest_id, verdict.share_copied) == ("flag", "w7", 1)
    assert "w7" not in [hit.work_id for hit in screened.hits]


def test_the_same_id_and_notes_from_another_writer_is_a_hit(tmp_path):
    catalog = catalog_of(tmp_path, [work("W-1", CAROL, writers=("Writer A",))])
    assert listed(catalog.check(work("W-1", CAROL, writers=("A., Writer",)))) == []
    [hit] = catalog.check(work("W-1", CAROL, writers=("Writer B",)), max_evalue=0.01).hits
    assert (hit.work_id, hit.open) == ("W-1", True)


def test_a_verdict_without_evidence_leaves_the_amounts_empty(tmp_path):
    verdict = judge(catalog_of(tmp_path, []).check(work("new", SONG), evidence=False))
    assert (verdict.verdict, verdict.share_copied, verdict.longest_notes) == ("flag", None, None)


def test_a_verdict_counts_the_notes_of_the_line_that_was_copied(tmp_path):
    verdict = judge(catalog_of(tmp_path, []).check(work("new", tune(10**6, 12), SONG)))
    assert (verdict.notes, verdict.longest_notes) == (60, 60)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"topp": 3}, "no setting 'topp'.*top"), ({"top": "3"}, "whole number"), ({"max_evalue": None}, "above 0")],
)
def test_a_wrong_setting_is_named(tmp_path, settings, message):
    with pytest.raises(MelscreenError, match=message):
        Catalog.create(tmp_path / "catalog").check(work("new", SONG), **settings)


def test_the_terminal_the_csv_and_the_report_count_what_was_cut(tmp_path, melscreen):
    catalog_of(tmp_path, carols(12))
    write_midi(tmp_path / "new.mid", CAROL)
    done = melscreen("screen", "catalog", "new.mid", "--out", "hits.csv", "--report", "report", cwd=tmp_path)
    assert [row["not_listed"] for row in read_csv(tmp_path / "hits.csv")][:3] == ["9", "0", "0"]
    for text in (done.stdout, (tmp_path / "report" / "index.html").read_text()):
        assert "9 more flagged works match the same notes" in text


def test_screening_a_work_of_the_catalog_says_that_it_is_there(tmp_path, melscreen):
    catalog_of(tmp_path, []).add(write_midi(tmp_path / "carol.mid", CAROL))
    done = melscreen("screen", "catalog", "carol.mid", "--max-evalue", 0.001, "--report", "report", cwd=tmp_path)
    for text in (done.stdout, (tmp_path / "report" / "index.html").read_text()):
        assert "is in the catalog already" in text
        assert "Nothing was found" not in text
