"""Pieces that a program holds, and one work picked from several."""

import io
import json
import zipfile

import mido
import pytest

import screening
from screening.errors import InputError
from screening.reading.limits import MAX_FILE_BYTES
from tests.music import borrow, midi_bytes, tune, work, write_archive, write_data_set, write_midi, write_table
from tests.reading.test_archives import BOOK
from tests.reading.test_data_sets import ABC
from tests.reading.test_scores import PLAIN, score

MIDI, DIGEST = midi_bytes(tune(0)), work("", tune(0)).digest


def just_written(data):
    (file := io.BytesIO()).write(data)
    return file


def as_pretty_midi(data):
    return pytest.importorskip("pretty_midi").PrettyMIDI(io.BytesIO(data))


def as_symusic(data, unit="tick"):
    return pytest.importorskip("symusic").Score.from_midi(data, ttype=unit)


@pytest.fixture(
    params=[
        *(bytes, bytearray, memoryview, io.BytesIO, just_written, as_pretty_midi, as_symusic),
        pytest.param(lambda data: as_symusic(data, "second"), id="symusic in seconds"),
        pytest.param(lambda data: mido.MidiFile(file=io.BytesIO(data)), id="mido"),
    ]
)
def held(request):
    return request.param


def test_a_piece_in_memory_is_taken_wherever_its_file_is(held, tmp_path):
    copy = midi_bytes(borrow(tune(100), tune(0), notes=30))
    assert [(one.id, one.digest) for one in screening.read(held(MIDI), id="W-1")] == [("W-1", DIGEST)]
    assert screening.compare(held(copy), held(MIDI)).flagged
    with screening.Catalog.create(tmp_path / "catalog") as catalog:
        assert catalog.add(held(MIDI)).added == 1
        assert catalog.add(held(midi_bytes(tune(k))) for k in range(3)).added == 2
        assert [hit.work.digest for hit in catalog.screen(held(copy), top=1).hits] == [DIGEST]
        assert catalog.check(held(copy)).hits[0].work.digest == DIGEST


def test_an_open_file_has_the_id_of_its_path_and_stays_open(tmp_path):
    with write_midi(tmp_path / "song.mid", tune(0)).open("rb") as file:
        assert ([one.id for one in screening.read(file)], file.closed) == (["song"], False)
    with write_archive(tmp_path / "set.zip", {"a.mid": tune(0)}).open("rb") as file:
        assert [one.id for one in screening.read(file)] == ["a"]


def test_abc_and_scores_are_known_by_their_content(tmp_path):
    (tmp_path / "a.abc").write_text(ABC)
    (tmp_path / "a.musicxml").write_text(xml := score(PLAIN))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("META-INF/container.xml", "<container/>")
        archive.writestr("a.xml", xml)
    tunes = [ABC, ABC.encode(), ABC.encode("utf-16"), io.StringIO(ABC), "K:C\nCDEF|GABc|"]
    for name, pieces in {"a.abc": tunes, "a.musicxml": [xml, xml.encode(), packed]}.items():
        assert {screening.read(piece)[0].digest for piece in pieces} == {screening.read(tmp_path / name)[0].digest}
    assert [one.id for one in screening.read(BOOK, id="book")] == ["book#1", "book#2"]


def test_a_score_as_text_keeps_its_accents_whatever_encoding_it_declares():
    [piece] = screening.read(f'<?xml version="1.0" encoding="ISO-8859-1"?>{score(PLAIN)}')
    assert piece.metadata.title == "Étude"


def test_pieces_keep_their_order_and_a_bad_one_is_named_by_its_place(tmp_path):
    with screening.Catalog.create(tmp_path / "catalog") as catalog:
        catalog.add(work("old", tune(0)))
        results = catalog.screen([MIDI, b"junk", ABC, MIDI])
    assert [one.query.digest == DIGEST for one in results.queries] == [True, False, True]
    assert [item.source for item in results.skipped] == ["<bytes 2>"]


@pytest.mark.parametrize(
    ("piece", "cause"),
    [
        (lambda _: b"", "is empty"),
        (lambda _: "Two lines\nof prose", "not MIDI"),
        (lambda _: "CDEF|" * 1000, "not MIDI"),
        (lambda _: "typo.mid", "no such file"),
        (lambda _: 5, "of the type int"),
        (lambda _: io.BytesIO(MIDI + bytes(MAX_FILE_BYTES)), "over the limit"),
        (lambda _: io.TextIOWrapper(io.BytesIO(MIDI), "utf-8"), '"rb"'),
        (lambda _: mido.MidiFile(tracks=[[mido.Message("note_on", time=0.5)]]), "time must be int"),
        (lambda folder: write_archive(folder / "a.tar", {"a.mid": tune(0)}).read_bytes(), "only from its path"),
        (lambda folder: write_archive(folder / "a.zip", {"a.mid": tune(0)}).read_bytes(), "only from its path"),
        (lambda _: json.dumps({"abc": ABC}), "only from its path"),
    ],
)
def test_what_is_not_a_piece_is_refused_with_the_cause(piece, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        screening.read(piece(tmp_path))


def test_a_bad_tune_costs_only_itself_and_is_never_lost_from_sight(tmp_path, caplog):
    book = f"{ABC}\nX:2\nK:C\nCD|\n"
    works = screening.read(book, id="book")
    assert ([one.id for one in works], [item.id for item in works.skipped]) == (["book#1"], ["book#2"])
    assert "'book#2' could not be read" in caplog.text
    with pytest.raises(InputError, match="too short"):
        screening.read(book, strict=True)
    with screening.Catalog.create(tmp_path / "catalog") as catalog:
        assert [item.id for item in catalog.add(works).skipped] == ["book#2"]
        for whole in (book, works):
            with pytest.raises(InputError, match="holds 2 works"):
                catalog.check(whole)


@pytest.fixture
def shelf(tmp_path):
    (tmp_path / "in C#.abc").write_bytes(BOOK + b"\nX:3\nK:C\nCD|\n")
    write_archive(tmp_path / "set.tgz", {"pop/in F#.mid": tune(0), "book.abc": BOOK, "take.wav": b""})
    write_table(tmp_path / "table.parquet", {"a": tune(1), "b": tune(0)})
    write_data_set(tmp_path / "set.jsonl", [{"midi": b"junk"}, {"midi": MIDI}])
    return tmp_path


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("in C#.abc#2", "in C##2"),
        ("set.tgz/book.abc#2", "book#2"),
        ("set.tgz#book#2", "book#2"),
        ("set.tgz/pop/in F#.mid", "in F#"),
        ("set.tgz#pop/in F#", "pop/in F#"),
        ("table.parquet#b", "b"),
        ("set.jsonl#2", "set#2"),
    ],
)
def test_one_work_of_several_is_picked_by_its_number_id_or_path(shelf, name, id):
    hit = screening.compare(shelf / name, MIDI)
    assert (hit.query_id, hit.query.digest == DIGEST or hit.query.metadata.title == "Two") == (id, True)
    assert [one.id for one in screening.read(f"{shelf}/{name}", strict=True)] == [id]
    with screening.Catalog.create(shelf / "catalog") as catalog:
        assert [one.query.id for one in catalog.screen(shelf / name).queries] == [id]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("in C#.abc", r"holds 3 works.*as in .*in C#.abc#1\."),
        ("set.tgz", "as in .*set.tgz#pop/in F#"),
        ("in C#.abc#3", "too short"),
        ("in C#.abc#4", "no work with the id '4'"),
        ("set.tgz#rock", "no work with the id 'rock'"),
        ("set.tgz#take", "empty"),
        ("set.jsonl#1", "line 1: it is not MIDI"),
    ],
)
def test_a_pick_that_is_missing_or_fails_says_why(shelf, name, cause):
    with pytest.raises(InputError, match=cause):
        screening.compare(shelf / name, MIDI)


def test_the_commands_pick_alike(shelf, melscreen):
    hit = json.loads(melscreen("compare", "in C#.abc#2", "set.tgz/book.abc#2", "--json", cwd=shelf).stdout)
    assert (hit["query_id"], hit["work_id"]) == ("in C##2", "book#2")
    assert json.loads(melscreen("inspect", "set.tgz", "--work", "book#2", "--json", cwd=shelf).stdout)["title"] == "Two"
