from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from screening import Catalog, Work, compare
from screening.catalog import shard
from screening.errors import CatalogError, InputError
from screening.notes import Line, Timeline
from screening.works import Metadata
from tests.catalogs import add, listed, songs, stored
from tests.music import line, tune, work

TUNE = tune(1)


def changed(**columns):
    return work("odd", replace(TUNE, **columns))


def with_one(name, value):
    return changed(**{name: np.where(np.arange(len(TUNE)) == 30, value, getattr(TUNE, name).astype(float))})


INVALID = {
    "0 lines": work("odd"),
    "5 lines": work("odd", *[TUNE] * 5),
    "too short": work("odd", line([])),
    "line 2: it has under 5 notes": work("odd", TUNE, line([60, 62])),
    "onset is missing": with_one("onset", np.nan),
    "duration is missing": with_one("duration", -1),
    "go backwards": changed(onset=TUNE.onset[::-1]),
    "not a MIDI number": with_one("pitch", 65536 + 60),
    "a pitch is not": with_one("pitch", 60.5),
    "duration differ in length": changed(onset=TUNE.onset[:30]),
    "downbeat and pitch differ": changed(downbeat=np.ones(3, bool)),
    "mask of 12 bits": changed(chord=np.full(len(TUNE), -1)),
    "pitch is not one row": changed(pitch=["C4"] * len(TUNE)),
    "onset is not one row": changed(onset=None),
    "no id": work("", TUNE),
    "as text": work(7, TUNE),
    "surrogates": work("\udc80", TUNE),
    "not a tuple": Work("odd", TUNE),
    "writers": work("odd", TUNE, writers="Writer A"),
    "registered": work("odd", TUNE, registered="last year"),
    "not a `Metadata`": Work("odd", (TUNE,), metadata={"title": "Odd"}),
    "positive bar length": Work("odd", (TUNE,), Timeline((0.0,), (0.0,), (1,))),
    "its timeline needs": Work("odd", (TUNE,), Timeline(tempo_onset=(0.0, 4.0), tempo_qpm=(90.0,))),
}


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    catalog = Catalog.create(tmp_path_factory.mktemp("catalog"))
    catalog.add(songs([2]))
    return catalog


@pytest.mark.parametrize("reason", INVALID)
def test_a_work_that_is_no_melody_is_refused_with_its_reason_at_every_door(catalog, reason):
    odd, copy = INVALID[reason], work("copy", tune(2))
    change, results = catalog.add([odd, *songs([2])]), catalog.screen([odd, copy])
    assert (change.unchanged, stored(catalog.snapshot.path)) == (1, listed(songs([2])))
    assert [hit.work_id for hit in results.hits] == ["song-2"]
    assert [reason in item.reason for item in (*change.skipped, *results.skipped)] == [True, True]
    for door in (catalog.check, lambda one: compare(one, copy), lambda one: compare(copy, [one])):
        with pytest.raises(InputError, match=reason):
            door(odd)


def test_plain_lists_and_numpy_values_make_the_same_work_as_a_reader_would(tmp_path):
    notes = Line("melody", TUNE.pitch.tolist(), TUNE.onset.astype(float), TUNE.duration.tolist(), downbeat=[])
    metadata = Metadata(np.str_("Air"), ["Writer A"], registered=date(2001, 2, 3), public_domain=np.True_)
    given = Work("song-1", [notes], Timeline(np.zeros(1), [3], np.ones(1, int)), metadata)
    catalog = Catalog.create(tmp_path)
    assert catalog.add(given).added == 1
    assert stored(tmp_path) == listed(songs([1]))
    assert catalog.check(replace(given, id="copy")).hits[0].work.metadata.writers == ("Writer A",)


def release_catalog(folder, works, monkeypatch):
    """A catalog with works that were not checked, as the first release stored them."""
    with monkeypatch.context() as patch, np.errstate(all="ignore"):
        patch.setattr(shard, "require_usable", lambda batch: batch)
        add(folder, works)
    return Catalog.open(folder)


@pytest.mark.parametrize("odd", [work("odd", line([]), TUNE), with_one("onset", np.nan), changed(duration=[1, 1])])
def test_a_stored_work_that_breaks_searches_is_named_and_can_be_removed(tmp_path, monkeypatch, odd):
    catalog = release_catalog(tmp_path, [odd, *songs([1, 2])], monkeypatch)
    with pytest.raises(CatalogError, match=r"'odd'.*melscreen remove"):
        catalog.check(work("copy", TUNE))
    assert catalog.remove("odd").warnings == ()
    assert catalog.check(work("copy", TUNE)).hits[0].work_id == "song-1"


def test_stored_works_with_lesser_faults_stay_and_lend_no_other_work_their_lines(tmp_path, monkeypatch):
    works = [work("none"), *songs([1]), work("short", line([60, 62, 64]), tune(3))]
    catalog = release_catalog(tmp_path, works, monkeypatch)
    assert catalog.check(work("copy", TUNE)).hits[0].work.digest == works[1].digest
    assert catalog.add(songs([4])).warnings == ()
    assert stored(tmp_path) == listed([*works, *songs([4])])
