import numpy as np
import pytest

from screening.errors import InputError
from screening.reading.sources import explain, read

STEPS = {"C": 60, "D": 62, "E": 64, "F": 65, "G": 67, "A": 69, "B": 71}
C_MAJOR, B_FLAT_MINOR = 0b10010001, 0b10000100010


def pitches(names):
    return [STEPS[name] for name in names.replace(" ", "")]


@pytest.fixture
def abc(tmp_path):
    """The first line of a tune, its bar numbers, and the work."""

    def abc(music, header="M:2/4\nL:1/4\nK:C"):
        (path := tmp_path / "tune.abc").write_text(f"X:1\nT:Air\n{header}\n{music}\n")
        [work] = read(path)
        return work.lines[0], work.timeline.bars(work.lines[0].onset)[0].tolist(), work

    return abc


def test_tied_notes_are_one_and_a_pickup_is_bar_zero(abc):
    line, bars, work = abc("C|DE-|EF|GA|]")
    assert line.pitch.tolist() == pitches("CDEFGA")
    assert line.onset.tolist() == [0, 1, 2, 4, 5, 6]
    assert line.duration.tolist() == [1, 1, 2, 1, 1, 1]
    assert bars == [0, 1, 1, 2, 3, 3]
    assert work.timeline.bars(np.array([0.0]))[1] == -1


def test_repeats_and_endings_are_played_with_their_printed_bar_numbers(abc):
    line, numbers, _ = abc("CC|:DD|1EE:|2FF||GG:|")
    assert line.pitch.tolist() == pitches("CC DD EE DD FF GG GG")
    assert numbers[::2] == [1, 2, 3, 2, 4, 5, 5]


def test_da_capo_ends_at_fine_without_repeats(abc):
    assert abc("C!fine!D:|EF!D.C.!|]")[0].pitch.tolist() == pitches("CD CD EF CD")


def test_chord_symbols_are_harmony_and_not_notes(abc):
    line, _, _ = abc('"Slowly"CD|"C"E">x"F|G"Bbm"A|')
    assert line.pitch.tolist() == pitches("CDEFGA")
    assert line.chord.tolist() == [0, 0, C_MAJOR, C_MAJOR, C_MAJOR, B_FLAT_MINOR]


def test_a_transposing_instrument_sounds_at_concert_pitch(abc):
    assert (abc("CD|EF|GA|", "L:1/4\nK:C transpose=-2")[0].pitch + 2).tolist() == pitches("CDEFGA")


def test_grace_notes_take_no_time_and_tempo_marks_count(abc):
    line, _, work = abc("{B}CD|EF|GA", "L:1/4\nQ:1/2=30\nK:C")
    assert line.pitch.tolist() == pitches("CDEFGA")
    assert work.timeline.seconds(line.onset).tolist() == list(range(6))


@pytest.mark.parametrize(
    ("header", "music", "reason"),
    [
        ("T:No key", "CDEFG|", "no K: line"),
        ("K:C", "CD|1-999999999 EF:|", "a hundred passes"),
        ("P:((A999)999)999\nK:C", "P:A\nCDEFG|", "limit"),
    ],
)
def test_a_bad_tune_is_refused_with_its_reason(abc, header, music, reason):
    with pytest.raises(InputError, match=reason):
        abc(music, header)


@pytest.mark.parametrize(
    ("music", "expected"),
    [
        ("^FG F|F^C-|CC|", [66, 67, 66, 65, 61, 60]),
        ("CF|[K:D]CF|\nK:F\nBB|", [60, 65, 61, 66, 70, 70]),
        ("[CEG]A|[DF]B|[Cc]2|", [67, 69, 65, 71, 72]),
        ("CD|EF|G2|\n\nA bad age faded.", pitches("CDEFG")),
        ("CD|\n\nEF|G2|", pitches("CDEFG")),
        ("V:1\nCD|EF|\nV:2\nC,2|C,2|\n[V:1]GA|\n[V:2]C,2|", pitches("CDEFGA")),
    ],
    ids=["accidentals", "key changes", "chords", "prose after the tune", "blank line in the tune", "voices"],
)
def test_abc_is_read_as_a_player_would(abc, music, expected):
    assert abc(music)[0].pitch.tolist() == expected


def test_abc_rhythm_follows_triplets_dots_and_long_rests(abc):
    line, bars, _ = abc("(3CDE|F>G|Z3|A2|")
    assert line.onset == pytest.approx([0, 2 / 3, 4 / 3, 2, 3.5, 10])
    assert bars == [1, 1, 1, 2, 2, 6]


def test_an_upbeat_after_a_repeat_belongs_to_the_bar_that_it_completes(abc):
    assert abc("C|DE|F:|G|AB|")[1] == [0, 1, 1, 2, 0, 1, 1, 2, 2, 3, 3]


def test_abc_sections_are_played_in_the_order_of_the_header(abc):
    line, _, _ = abc("P:A\nCD|\nP:B\nEF:|", "M:2/4\nL:1/4\nP:ABA\nK:C")
    assert line.pitch.tolist() == pitches("CD EF EF CD")


@pytest.mark.parametrize(("numbers", "ids"), [((7, 8, 9), ["book#7", "book#9"]), ((1, 1, 1), ["book#1", "book#3"])])
def test_each_tune_of_a_book_is_a_work_and_a_bad_one_stops_no_other(tmp_path, numbers, ids):
    text = "L:1/4\r\n\r\nX:{}\r\nT:Café\r\nK:C\r\nCDEFG|\r\n\r\nX:{}\r\nK:Q\r\nCDEFG|\r\n\r\nX:{}\r\nK:G\r\nGFEDC|"
    (tmp_path / "book.abc").write_bytes(text.format(*numbers).encode("cp1252"))
    readings, [skipped] = explain(tmp_path / "book.abc")
    assert [reading.work.id for reading in readings] == ids
    assert readings[0].work.metadata.title == "Café"
    assert readings[1].work.lines[0].onset.tolist() == [0, 1, 2, 3, 4]
    assert "key" in skipped.reason


def test_generated_abc_has_the_notes_that_abc2midi_gives(data):
    pairs = [(read(path)[0], read(path.with_suffix(".mid"))[0]) for path in (data / "generated").glob("*.abc")]
    assert np.mean([a.lines[0].pitch.tolist() == b.lines[0].pitch.tolist() for a, b in pairs]) > 0.95
