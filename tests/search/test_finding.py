"""Finding a phrase."""

import csv
from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest

from screening import Catalog, Cluster, MelscreenError, read
from screening.reading.typed import read_abc_phrase, read_names
from screening.search import occurrences
from screening.search.excerpts import Excerpt
from tests.music import borrow, line, tune, work
from tests.naive import phrases as naive

NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
ENDINGS = "X:1\nM:2/4\nL:1/4\nK:C\nCD|:EF|GA|1 Bc:|2 dB|Ge|]\n"


def spelled(pitch, *, octaves=True):
    return " ".join(NAMES[one % 12] + str(one // 12 - 1) * octaves for one in pitch)


def catalog_of(folder, *batches):
    catalog = Catalog.create(folder / "catalog", cluster=Cluster(workers=1))
    for batch in batches:
        catalog.add(batch)
    return catalog


def places(found):
    return {(one.id, place.line, place.span.notes[0]) for one in found.works for place in one.places}


@pytest.fixture(scope="module")
def works():
    """Short lines, second lines, and lines of several windows."""
    short = [work(f"w{k}", tune(k, 5 + k)) for k in range(40)]
    return [*short, work("duet", tune(50), tune(51, 1100)), work("long", tune(52, 2100)), work("edge", tune(53, 1025))]


@pytest.fixture(scope="module")
def catalog(works, tmp_path_factory):
    catalog = catalog_of(tmp_path_factory.mktemp("finding"), [*works, work("gone", tune(52, 2100))])
    catalog.remove("gone")
    return catalog


@pytest.mark.parametrize("octaves", [True, False])
def test_every_place_is_found_as_by_a_plain_scan(catalog, works, octaves, monkeypatch):
    monkeypatch.setattr(occurrences, "CHUNK_NOTES", 97)
    rng = np.random.default_rng(0)
    lines = [(one.id, number, own.pitch.tolist()) for one in works for number, own in enumerate(one.lines)]
    joined = [note for _, _, pitch in lines for note in pitch]
    phrases = [joined[at : at + rng.integers(3, 12)] for at in rng.integers(0, len(joined) - 3, 30)]
    phrases += [lines[-2][2][first:stop] for first, stop in ((900, 1100), (958, 962), (1020, 1030), (1900, 2100))]
    for phrase in phrases:
        scan = {(id, k, at) for id, k, p in lines for at in naive.exact_places(p, phrase, any_octave=not octaves)}
        assert places(catalog.find(spelled(np.add(phrase, 5), octaves=octaves))) == scan


@pytest.mark.parametrize("octaves", [True, False])
def test_differences_are_changed_added_and_dropped_notes(tmp_path, octaves):
    rng, lines = np.random.default_rng(1), {f"w{k}": tune(k, 16) for k in range(14)}
    catalog = catalog_of(tmp_path, [work(id, one) for id, one in lines.items()])
    for seed in range(14):
        most, phrase = 1 + seed % 2, lines[f"w{seed}"].pitch.tolist()[rng.integers(0, 7) :][: 7 + seed % 2 * 4]
        for at in rng.integers(0, len(phrase) - 1, most):
            phrase[at : at + rng.integers(0, 2)] = [int(rng.integers(55, 75))] * rng.integers(0, 2)
        found = catalog.find(spelled(phrase, octaves=octaves), differences=most)
        least = {
            k: naive.distance(v.pitch.tolist(), phrase, anywhere=True, any_octave=not octaves) for k, v in lines.items()
        }
        assert f"w{seed}" in found.ids
        assert {one.id: min(p.differences for p in one.places) for one in found.works} == {
            id: count for id, count in least.items() if count <= most
        }
        for id, place in ((one.id, place) for one in found.works for place in one.places):
            notes = lines[id].pitch[slice(*place.span.notes)].tolist()
            assert naive.distance(notes, phrase, anywhere=False, any_octave=not octaves) <= place.differences


def test_the_rhythm_may_be_at_any_tempo_and_its_differences_are_changed_pitches(tmp_path):
    pitch, beats = [67, 64, 62, 60, 62, 69], np.array([1.5, 0.5, 1, 1, 2, 1])
    versions = {
        "slow": line(pitch, 2 * beats),
        "even": line(pitch),
        "changed": line([67, 64, 63, 60, 62, 69], beats),
        "added": line([67, 64, 62, 61, 60, 62, 69], [1.5, 0.5, 0.5, 0.5, 1, 2, 1]),
    }
    catalog, abc = catalog_of(tmp_path, [work(id, one) for id, one in versions.items()]), "K:D A3F E2D2 | E4 B2"
    assert set(catalog.find(abc=abc).ids) == {"slow", "even"}
    assert set(catalog.find(abc=abc, rhythm=True).ids) == {"slow"}
    assert set(catalog.find(abc=abc, rhythm=True, differences=1).ids) == {"slow", "changed"}
    assert set(catalog.find(abc=abc, differences=1).ids) == set(versions)


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    """Two songs and two copies with one phrase, in two shards."""
    carol, song = borrow(tune(1), tune(0)), borrow(tune(2), tune(0))
    first = [work("song", song, registered=date(1950, 1, 1)), work("undated", borrow(tune(3), tune(0)))]
    carols = [work(f"carol{year}", carol, registered=date(year, 1, 1), title="=Carol") for year in (1990, 1850)]
    return catalog_of(tmp_path_factory.mktemp("dated"), first + [work(f"w{k}", tune(k)) for k in range(4, 40)], carols)


PHRASE = spelled(tune(0).pitch[12:24])


def test_the_oldest_comes_first_with_its_copies(dated):
    songs = [[one.id for one in song] for song in dated.find(PHRASE).songs]
    assert songs == [["carol1850", "carol1990"], ["song"], ["undated"]]


def test_dates_keep_undated_works_unless_told_otherwise_and_count_what_they_leave_out(dated):
    found = dated.find(PHRASE, before="1950-01-01")
    assert (found.ids, found.outside, found.undated) == (["carol1850", "undated"], 2, 1)
    assert dated.find(PHRASE, since=1950, dated_only=True).ids == ["song", "carol1990"]


def test_the_csv_has_every_work_whatever_the_limit(dated, melscreen, tmp_path):
    options = "--limit", 2, "--out", tmp_path / "found.csv", "--page", tmp_path / "found.html"
    said = melscreen("find", dated.snapshot.path, "--notes", PHRASE, *options).stdout
    rows = list(csv.DictReader((tmp_path / "found.csv").open(encoding="utf-8-sig")))
    assert [row["work_id"] for row in rows] == ["carol1850", "song", "carol1990", "undated"]
    assert [row["notes"] for row in rows] == ["23 to 34", "23 to 34", "", ""]
    assert rows[0]["title"] == "'=Carol"
    assert "4 works have it" in said and "Only the first 2" in said
    assert "carol1850" in (tmp_path / "found.html").read_text()


def test_bars_are_chosen_and_given_as_they_are_played(tmp_path):
    (song,) = read(ENDINGS, id="song")
    catalog = catalog_of(tmp_path, [song, replace(song, id="copy")])
    found = catalog.find(work="song", bars="4,2")
    assert [[(one.id, place.span.bar_runs) for place in one.places] for one in found.works] == [
        [(id, ((4, 4), (2, 2)))] for id in ("copy", "song")
    ]
    runs = {"2-3": ((2, 3),), "1 to 4": ((1, 4),), "3-6": ((3, 3), (5, 6)), (5, 99): ((5, 6),), 1: ((1, 1),)}
    assert {bars: Excerpt.of_bars(song, bars).span.bar_runs for bars in runs} == runs


@pytest.mark.parametrize(
    "text",
    [
        *("G4 F#4 Bb3 B3", "g4,f#4,bb3,b3", "G4-F♯4-B♭3-B♮3", "G4F#4Bb3B3", "67 66 58 59", "G4 - Gb4 | A#3 Cb4"),
        *("G4 F-sharp4 B flat3 A double sharp3", "sol4 fa#4 sib3 Si3", "G4 -> Fs4 -> Cbb4 -> Ax3"),
    ],
)
def test_note_names_are_read_as_people_type_them(text):
    notes, placed = read_names(text)
    assert (notes.pitch.tolist(), placed) == ([67, 66, 58, 59], True)


@pytest.mark.parametrize("text", ["G F# Bb B", "g f# bb b", "GF#BbB", "G4 F# B-flat B", "G-F#-Bb-B"])
def test_one_note_without_its_octave_frees_all_the_octaves(text):
    notes, placed = read_names(text)
    assert (notes.pitch.tolist(), placed) == ([67, 66, 70, 71], False)


@pytest.mark.parametrize(
    "text",
    [
        "G^F_B=B",
        "K:F G^FB=B",
        "[K:G] G F _B =B",
        "X:1\nT:A\nK:G\nGF_B=B|",
        "L:1/4\nG^F[_BD]=B",
        "M:3/4 K:D dor G^F_B=B",
    ],
)
def test_abc_needs_no_header(text):
    assert read_abc_phrase(text).pitch.tolist() == [67, 66, 70, 71]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"notes": "C D"}, "3 to 1,000 notes"),
        ({"notes": "C D H"}, "'H' is not the name"),
        ({"notes": "C4 B-3 A3"}, "'B-3' is not the name"),
        ({"notes": "C4 D4 B9"}, "outside MIDI's range"),
        ({"notes": "C D E", "rhythm": True}, "no rhythm"),
        ({"notes": "C D E F", "differences": 1}, "allows no differences"),
        ({"notes": "C D E", "abc": "CDE"}, "in one way"),
        ({"notes": "C D E", "limit": 0}, "limit must be"),
        ({"abc": "C# D# E"}, "not all understood"),
        ({"abc": ""}, "with notes in it"),
        ({"work": "w9", "bars": "70-80"}, "has notes in bars 1 to"),
        ({"work": "w9", "bars": "8-5"}, "names no bars"),
        ({"work": "w9", "line": 1}, "has no line 2"),
        ({"work": "gone"}, "neither the id"),
    ],
)
def test_a_phrase_that_makes_no_sense_is_refused_with_the_cause(catalog, given, cause):
    with pytest.raises(MelscreenError, match=cause):
        catalog.find(**given)


def test_an_empty_catalog_has_no_phrase(tmp_path):
    assert catalog_of(tmp_path).find("C D E").table().num_rows == 0


def test_two_hundred_phrases_are_found_in_the_background_as_by_a_plain_scan(data, tmp_path):
    table = pq.read_table(background := data / "melodies" / "background.parquet", columns=["id", "pitch"]).to_pydict()
    catalog, rng = catalog_of(tmp_path, background), np.random.default_rng(0)
    steps = [bytes(128 + b - a for a, b in pairwise(pitch)) for pitch in table["pitch"]]
    assert len(catalog) == len(steps)
    for number in range(200):
        notes = 3 + number % 18
        pitch = next(one for row in rng.integers(0, len(steps), 99) if len(one := table["pitch"][row]) >= notes)
        phrase = pitch[(at := rng.integers(0, len(pitch) - notes + 1)) : at + notes]
        wanted = bytes(128 + b - a for a, b in pairwise(phrase))
        scan = [id for id, own in zip(table["id"], steps, strict=True) if wanted in own]
        assert sorted(catalog.find(spelled(phrase), limit=1).ids) == sorted(scan)
