import shutil

import numpy as np
import pytest

from screening.errors import InputError
from screening.reading.abc import read_abc
from screening.reading.one_file import explain, read
from tests.naive.scores import CORPUS
from tests.reading.abc_oracle import Outcome, compare, tunes_of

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
        ("K:C", "CD|1-999999999 EF:|", "99 passes"),
        ("K:C", "Z999999999|", "limit"),
        ("K:C", "".join(f"[V:{k}]C|" for k in range(300)), "256 voices"),
        ("K:H", "CDEFG|", "its key, 'H'"),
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


def piece(music, header="K:C"):
    return read_abc(f"X:1\nM:2/4\nL:1/4\n{header}\n{music}\n")


ORDERS = {
    "three times": ("|::C2::|D2|", "CCCD"),
    "a double repeat": ("C2::D2:|", "CCDD"),
    "spaces in the signs": ("|:C2| [1 D2: | 2 E2|]", "CDCE"),
    "lists of passes": ("|:C2|1,3D2:|2E2:|4F2|]", "CDCECDCF"),
    "endings that take turns": ("|:C2|1,3D2:|2,4E2:|F2|", "CDCECDCEF"),
    "a repeat sign after the wrong ending": ("|:C2|1D2|2E2:|F2|", "CDCEF"),
    "a range of passes": ("|:C2[1-2D2:|[3E2|]", "CDCDCE"),
    "the first repeat, from the beginning": ("C2||D2:|", "CDCD"),
    "a later repeat, from a double bar": ("C2:|D2||E2:|", "CCDEE"),
    "endings twice, without starts": ("C2|1D2:|2E2||F2|1G2:|2A2|]", "CDCE FGFA"),
    "a last ending that nothing closes": ("C2|1D2:|2E2|F2|1G2:|2A2|]", "CDCE FGFA"),
    "a repeat on an invisible bar line": ("C2[|]:|D2|", "CCD"),
    "a segno before its bar line": ("C2!segno!|D2!fine!|E2|]!D.S.!", "CDED"),
    "a symbol of the writer's": ("U:W=!segno!\nC2|WD2!fine!|E2!D.S.!|]", "CDED"),
    "a repeat sign after a line's first note": ("C\nD:|E2|", "CDCDE"),
}


@pytest.mark.parametrize(("music", "expected"), ORDERS.values(), ids=ORDERS)
def test_repeats_are_played_in_order(music, expected):
    assert piece(music).parts[0].pitch.tolist() == pitches(expected)


@pytest.mark.parametrize(
    ("form", "expected"), [("A2B", "CCDE"), ("(AB)2.C", "CDCDE"), ("CA", "ECD"), ("ABD", "CDE"), ("Play twice", "CDE")]
)
def test_a_form_is_followed_if_the_tune_has_its_sections_and_hides_none(form, expected):
    assert piece("P:A\nC2|\nP:B\nD2|[P:C]E2|", f"P:{form}\nK:C").parts[0].pitch.tolist() == pitches(expected)


KEYS = {
    "Bb": "C D _E F G A _B",
    "F#m": "^C D E ^F ^G A B",
    "A Dorian": "C D E ^F G A B",
    "DMIX": "C D E ^F G A B",
    "Dmix=f": "C D E F G A B",
    "E phr ^g": "C D E F ^G A B",
    "D exp _e ^f": "C D _E ^F G A B",
    "Hp": "^C D E ^F G A B",
    "none": "C D E F G A B",
    "G bass middle=d % for the cello": "C D E ^F G A B",
    "G treble-8": "C, D, E, ^F, G, A, B,",
    "C octave=1 transpose=-12": "C D E F G A B",
    "Gx": "C D E ^F G A B",
}


@pytest.mark.parametrize(("key", "spelled"), KEYS.items())
def test_a_key_field_sets_the_pitches(key, spelled):
    assert piece("CDEFGAB", f"K:{key}").parts[0].pitch.tolist() == piece(spelled).parts[0].pitch.tolist()


@pytest.mark.parametrize(
    ("music", "expected"),
    [
        ("^Ff|F", [66, 78, 65]),
        ("I:propagate-accidentals octave\n^FfF", [66, 77, 66]),
        ("%%propagate-accidentals not\n^FF", [66, 65]),
        ("{^F}GF", [67, 66]),
        ("[^FA]-|[FA]F", [66, 69, 65]),
        ("[K:D]F[K:clef=treble+8]F[K:bass]F", [66, 78, 66]),
        ("%%MIDI transpose 2\nC", [62]),
        ("^/C^3/4D", [60, 63]),
        ("+CE+ +f+G!A|!B", [60, 64, 67, 69, 71]),
        ('"^[K:D] fade"C % a bad end', [60]),
        ("C|\nLearned from a friend\nD|\nw:a bad egg\n+:fed", [60, 62]),
    ],
)
def test_signs_give_their_pitches_and_text_gives_none(music, expected):
    assert piece(music).parts[0].pitch.tolist() == expected


@pytest.mark.parametrize(
    ("music", "durations"),
    [
        ("C/D//E3/F3/4G/4", [0.5, 0.25, 1.5, 0.75, 0.25]),
        ("C>>D E<F", [1.75, 0.25, 0.5, 1.5]),
        ('(C{E})>"G".D', [1.5, 0.5]),
        ("[CE]>[DF]", [1.5, 1.5, 0.5, 0.5]),
        ("[C2E2]3/2 D", [3, 3, 1]),
        ("(3{A}C[DF]z E", [2 / 3, 2 / 3, 2 / 3, 1]),
        ("(3:2:2C2D E", [4 / 3, 2 / 3, 1]),
        ("(5CDEFG", [0.4] * 5),
        ("[M:6/8](5CDEFG", [0.6] * 5),
        ("(3:2:4C(3D/E/F/G", [2 / 3, 2 / 9, 2 / 9, 2 / 9, 1]),
        ("(C)-C D|-D", [2, 2]),
        ("[C2\nE2]D", [2, 2, 1]),
        ("[C-E][CE]", [2, 1, 1]),
        ("C[L:1/8]C[M:3/8]C", [1, 0.5, 0.5]),
    ],
)
def test_signs_give_their_lengths(music, durations):
    assert piece(music).parts[0].duration == pytest.approx(durations)


def timed(part):
    return sorted(zip(part.onset.tolist(), part.pitch.tolist(), strict=True))


def test_an_overlay_starts_again_at_its_bar_line():
    assert timed(piece("C2|EF&C2|G2").parts[0]) == [(0, 60), (2, 60), (2, 64), (3, 65), (4, 67)]


def test_voices_keep_their_own_settings_and_share_repeats():
    header = 'V:S name="Ch\\^ant"\nV:T clef=treble-8\nV:D clef=perc\nK:C'
    high, low, drum = piece("[V:S][K:G]F2:|\n[V:T]F2|\n[V:D]F2|", header).parts
    assert (high.title, timed(high), timed(low)) == ("Chânt", [(0, 66), (2, 66)], [(0, 53), (2, 53)])
    assert [part.drums for part in (high, low, drum)] == [False, False, True]


@pytest.mark.parametrize("second", ["Z2|E2|", "z4|E2|", "z|z2|E2|"], ids=["Z", "no bar line", "a short bar"])
def test_a_voice_keeps_in_step_however_its_bars_are_written(second):
    assert timed(piece(f"V:1\nC2|C2|C2|\nV:2\n{second}").parts[1]) == [(4, 64)]


def test_a_voice_may_sit_out_a_section():
    parts = piece("P:A\nV:1\nC2|\nP:B\nV:1\nD2|\nV:2\nF2|", "P:ABA\nK:C").parts
    assert [timed(part) for part in parts] == [[(0, 60), (2, 62), (4, 60)], [(2, 65)]]


def test_chord_symbols_are_transposed_with_their_voice():
    assert piece('"D"D2|', "K:D transpose=-2").chords == ((0, C_MAJOR),)


def test_a_field_that_makes_no_sense_costs_only_itself():
    odd = piece("F2|[K:?]F2|[L:1/0]F2|", "M:slow\nK:G")
    assert timed(odd.parts[0]) == [(0, 66), (2, 66), (4, 66)]
    assert [repair[-13:-5] for repair in odd.repairs] == ["M: field", "K: field", "L: field"]


@pytest.mark.parametrize(
    ("content", "title"),
    [
        (rb"X:1\nT:Air\nK:C\n\"C\"CDEFG|\n", "Air"),
        (b"X:1\nT:Caf\\'e &eacute; \\u00e9 \\ss 5\\% % remark\nK:C\nCDEFG|", "Café é é ß 5%"),
        ("I:abc-charset iso-8859-2\nX:1\nT:Łąka\nK:C\nCDEFG|".encode("iso-8859-2"), "Łąka"),
        ("I:abc-charset iso-8859-1\nX:1\nT:Café\nK:C\nCDEFG|".encode(), "Café"),
        ("X:1\nT:Café\nK:C\nCDEFG|".encode("utf-16"), "Café"),
        ("T:Café\rK:C\rCDEFG|".encode("utf-8-sig"), "Café"),
    ],
    ids=["literal newlines", "spelled letters", "declared charset", "charset that is out of date", "UTF-16", "no X:"],
)
def test_a_tune_is_the_same_however_it_was_saved(tmp_path, content, title):
    (tmp_path / "tune.abc").write_bytes(content)
    [work] = read(tmp_path / "tune.abc")
    assert (work.metadata.title, work.lines[0].pitch.tolist()) == (title, pitches("CDEFG"))


def test_any_text_gives_sound_notes_or_a_refusal():
    rng = np.random.default_rng(0)
    signs = [
        *"CDefz,'^_=/0123|||:[](){}<>-&!+\" \n%Z",
        "(3",
        "(&",
        "[V:2]",
        "[V:1]",
        "[P:A]",
        "[P:B]",
        "[K:",
        "[M:",
        "!D.C.!",
        "|1",
    ]
    notes = 0
    for _ in range(1000):
        try:
            parts = piece("".join(rng.choice(signs, 80)), "P:BAB\nK:C").parts
        except InputError:
            continue
        for part in parts:
            notes += len(part)
            assert (np.diff(part.onset, prepend=0) >= 0).all() and (part.duration > 0).all()
    assert notes > 3000


@pytest.mark.parametrize(
    "music", ["(&E2|F2&C2|D2&)|G2", "(&E2|F2|&C2|D2|&)G2", "(&E2|F2|G2&C2|D2", "(&E2&C2|D2&z2|F2&)|G2"]
)
def test_an_overlay_may_span_several_bars(music):
    assert timed(piece(music).parts[0]) == [(0, 60), (0, 64), (2, 62), (2, 65), (4, 67)]


def test_overlays_do_not_get_round_the_limit_on_bars():
    with pytest.raises(InputError, match="100,000 bars"):
        piece("(&" + "Z60000&" * 1000 + "C|")


@pytest.mark.skipif(not shutil.which("abc2midi"), reason="needs abc2midi, from the package abcmidi")
def test_real_tunes_have_the_notes_that_abc2midi_plays():
    tunes = list(tunes_of(sorted((CORPUS / "ryansMammoth").glob("*.abc"))[::10]).values())
    assert [compare(tune) for tune in tunes].count(Outcome.OTHER) <= 1
