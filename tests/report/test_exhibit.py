"""Exhibits, and their MusicXML as another program reads it."""

import hashlib
import re
from datetime import date

import music21
import pytest

import screening
from screening import Catalog, Cluster, MelscreenError
from screening.reading.chords import symbol_mask
from tests.browser import CHROMIUM, chromium
from tests.music import borrow, tune, work

SONG = """X:1
T:<b>Morning</b> & Co
M:4/4
L:1/8
K:F
"F"C2 F>G A2 "Dm6"d2|"Bb/D"(3dcB G2- "C7#5"G2 ^G2|"F"A3 c "Gm7b5"B/A/G F2|"C7"E2 z C D2 E2|"F"F8|
w:Morn-ing <i>has</i> come to all of the hills_ and val-leys so far a-way, I hear it sing
"""
COPY = "X:1\nT:Evening\nM:4/4\nL:1/8\nK:G\ng8|D2 G>A B2 e2|(3edc A4 ^A2|B3 d c/B/A G2|F2 z D E2 A2|d8|\n"


@pytest.fixture
def files(tmp_path):
    for name, text in (("song", SONG), ("copy", COPY)):
        (tmp_path / f"{name}.abc").write_text(text)
    return tmp_path / "song.abc", tmp_path / "copy.abc"


@pytest.fixture
def catalog(files, tmp_path):
    catalog = Catalog.create(tmp_path / "catalog", cluster=Cluster(workers=1))
    older = borrow(tune(1), screening.read(files[0])[0].lines[0], start=0)
    catalog.add([*files, work("hymn", older, registered=date(1850, 1, 1)), *(work(f"w{k}", tune(k)) for k in range(9))])
    return catalog


def words(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.DOTALL).split())


def test_another_program_reads_the_notes_lyrics_and_chords_of_the_chosen_bars(files):
    score = music21.converter.parseData(screening.exhibit(*files, bars_a="1-3", bars_b="2-4").a.musicxml())
    line, flat = screening.read(files[0])[0].lines[0], score.stripTies().flatten()
    notes = list(flat.getElementsByClass("Note"))
    assert [(note.pitch.midi, float(note.offset)) for note in notes] == [
        (pitch, pytest.approx(onset, abs=1e-4)) for pitch, onset in zip(line.pitch[:16], line.onset[:16], strict=True)
    ]
    assert [(note.lyric, note.lyrics[0].syllabic) for note in notes[:3]] == [
        ("Morn", "begin"),
        ("ing", "end"),
        ("<i>has</i>", "single"),
    ]
    chords = [(one.offset, sum({1 << p.pitchClass for p in one.pitches})) for one in flat.getElementsByClass("Harmony")]
    printed = {0: "F", 3: "Dm6", 4: "Bb/D", 6: "C7#5", 8: "F", 10: "Gm7b5"}
    assert chords == [(onset, symbol_mask(name)) for onset, name in printed.items()]


def test_the_page_has_lyrics_chords_prior_art_and_sources_and_passes_no_judgement(catalog, files):
    made = catalog.exhibit("copy", "song", title="Exhibit 7")
    text = words(page := made.html())
    for wanted in ("Exhibit 7", "Morn", "Dm6", "hymn", "1850-01-01", str(date.today()), screening.__version__):
        assert wanted in text
    assert all(hashlib.sha256(file.read_bytes()).hexdigest() in text for file in files)
    assert f"version {catalog.snapshot.version} " in text
    assert not re.search("plagiar|infring|<b>Morning|<i>has", page, re.IGNORECASE)
    assert (made.a.excerpt.span.bars, made.b.excerpt.span.bars) == ((2, 5), (1, 4))


def test_the_passages_lie_in_the_chosen_bars_and_one_side_finds_the_other(files):
    made = screening.exhibit(*files, bars_a="2-3")
    (passage,) = made.hit.passages
    assert (passage.query.bars, passage.work.bars, made.b.excerpt.span.bars) == ((2, 3), (3, 4), (3, 4))
    assert (passage.same[0], passage.transposition) == ((5, 6), -2)
    assert "No catalog was searched" in made.html()


def test_a_file_that_has_changed_or_gone_gives_no_lyrics_and_the_page_says_so(catalog, files, tmp_path):
    moved = files[0].rename(tmp_path / "moved.abc")
    gone = words(catalog.exhibit("copy", "song").html())
    assert "is not at hand" in gone and "hills" not in gone and "Gm7b5" in gone
    files[0].write_text(SONG.replace("F8", "A8"))
    assert "no longer gives these notes" in catalog.exhibit("copy", "song").b.unread
    found = catalog.exhibit("copy", "song", sources=[moved]).b
    assert (found.unread, found.file, found.sheet.has_lyrics) == ("", str(moved), True)


def test_the_command_writes_three_files_and_overwrites_only_its_own(files, tmp_path, melscreen):
    melscreen("exhibit", *files, "--out", tmp_path / "out", "--bars-a", "1-4", "--bars-b", "2-5")
    assert len(list((tmp_path / "out").iterdir())) == 3
    made = screening.exhibit(*files)
    made.write(tmp_path / "out")
    (tmp_path / "out" / "passage-a.musicxml").write_text("my own edits")
    with pytest.raises(MelscreenError, match="would be overwritten"):
        made.write(tmp_path / "out")


def test_every_lead_sheet_comes_back_note_for_note(data):
    for path in sorted((data / "scores").glob("*.mxl"))[::6]:
        made = screening.exhibit(path, path, bars_a="3-12", bars_b="3-12")
        notes = music21.converter.parseData(made.a.musicxml()).stripTies().flatten().getElementsByClass("Note")
        assert str(made.a.excerpt.notes.pitch.tolist())[1:-1] in str([note.pitch.midi for note in notes]), path


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_nothing_is_wider_than_the_paper(catalog, tmp_path):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 670, "height": 900})
        page.emulate_media(media="print")
        page.goto(catalog.exhibit("copy", "song").write(tmp_path / "out").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 670
        assert page.locator("svg.system").count() >= 3
