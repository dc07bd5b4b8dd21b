import re
import zipfile

import pytest

from screening.errors import InputError
from screening.reading.musescore import read_musescore
from screening.reading.one_file import read
from tests.reading.test_scores import B_FLAT_MINOR, C_MAJOR, STEPS, pitches

TWO_FOUR = "<TimeSig><sigN>2</sigN><sigD>4</sigD></TimeSig>"
TIE = '<Spanner type="Tie"><Tie/><next><location><measures>1</measures></location></next></Spanner>'


def notes(steps, value="quarter", chord="", head=""):
    return "".join(
        f"<Chord>{chord}<durationType>{value}</durationType><Note>{head}<pitch>{STEPS[step]}</pitch></Note></Chord>"
        for step in steps
    )


def bar(*voices, signs="", length=""):
    return f'<Measure len="{length}">{signs}{"".join(f"<voice>{voice}</voice>" for voice in voices)}</Measure>'


def line(content, bars=0, fraction="0/1"):
    end = f"<location><measures>{bars}</measures><fractions>{fraction}</fractions></location>"
    return f"<Spanner>{content}<next>{end}</next></Spanner>"


def tuplet(actual, normal, content):
    return (
        f"<Tuplet><normalNotes>{normal}</normalNotes><actualNotes>{actual}</actualNotes></Tuplet>{content}<endTuplet/>"
    )


def marker(label):
    return f"<Marker><label>{label}</label></Marker>"


def score(*staves, instrument="", more="", version="4.20"):
    """A score in 2/4, with a player for each staff. Each staff is a list of its bars."""
    parts = f"<Part><Staff/><trackName>Voice</trackName><Instrument>{instrument}</Instrument></Part>" * len(staves)
    music = "".join(f"<Staff>{''.join(bars).replace('<voice>', f'<voice>{TWO_FOUR}', 1)}</Staff>" for bars in staves)
    return f'<museScore version="{version}"><Score>{parts}{music}{more}</Score></museScore>'.encode()


def played(*staves, **options):
    """The pitches, onsets and bar numbers of the top staff."""
    piece = read_musescore(score(*staves, **options))
    part = piece.parts[0]
    return part.pitch.tolist(), part.onset.tolist(), piece.timeline.bars(part.onset)[0].tolist()


PLAIN = [bar(notes("CD")), bar(notes("EF")), bar(notes("GA"))]


def test_a_pickup_is_bar_zero_and_ties_and_dots_lengthen_notes():
    bars = [
        bar(notes("C"), signs="<irregular>1</irregular>", length="1/4"),
        bar(notes("D", chord="<dots>1</dots>") + notes("E", "eighth", head=TIE)),
        bar(notes("EF")),
    ]
    assert played(bars) == (pitches("CDEF"), [0, 1, 2.5, 4], [0, 1, 1, 2])


def test_tuplets_nest_and_grace_notes_take_no_time():
    triplet = tuplet(3, 2, notes("CD", "eighth") + tuplet(3, 2, notes("EFG", "16th")))
    found, onsets, _ = played([bar(triplet + notes("B", "eighth", "<acciaccatura/>") + notes("A"))])
    assert (found, onsets) == (pitches("CDEFGA"), [0, 1 / 3, 2 / 3, 7 / 9, 8 / 9, 1])


def test_a_second_voice_may_start_within_the_bar():
    late = "<location><fractions>1/4</fractions></location>" + notes("C")
    assert played([bar(notes("GA"), late)])[:2] == (pitches("GCA"), [0, 1, 1])


def test_repeats_and_endings_are_played():
    bars = [
        bar(notes("C", "half")),
        bar(notes("D", "half"), signs="<startRepeat/>"),
        bar(line("<Volta><endings>1, 2</endings></Volta>", bars=2) + notes("E", "half")),
        bar(notes("F", "half"), signs="<endRepeat>3</endRepeat>"),
        bar(line("<Volta><endings>3</endings></Volta>", fraction="1/2") + notes("G", "half")),
    ]
    assert played(bars)[::2] == (pitches("C DEF DEF DG"), [1, 2, 3, 4, 2, 3, 4, 2, 5])


def test_a_jump_follows_its_labels():
    jump = "<Jump><jumpTo>varsegno</jumpTo><playUntil>coda</playUntil><continueAt>codab</continueAt></Jump>"
    signs = [marker("segno"), marker("varsegno"), marker("coda"), jump, marker("codab")]
    bars = [bar(notes(step, "half"), signs=sign) for step, sign in zip("CDEFG", signs, strict=True)]
    assert played(bars)[0] == pitches("CDEF DE G")


def test_a_new_movement_has_its_own_repeats_and_bar_numbers():
    last = bar(notes("C", "half"), signs="<LayoutBreak><subtype>section</subtype></LayoutBreak>")
    assert played([last, bar(notes("D", "half"), signs="<endRepeat>2</endRepeat>")])[::2] == (pitches("CDD"), [1, 1, 1])


def test_repeat_signs_stand_for_one_bar_or_several():
    first, second = (f"<measureRepeatCount>{k}</measureRepeatCount>" for k in (1, 2))
    twice = [bar("<MeasureRepeat><subtype>2</subtype></MeasureRepeat>", signs=first), bar("", signs=second)]
    assert played([*PLAIN[:2], *twice, bar("<RepeatMeasure/>")])[:2] == (pitches("CDEF CDEF EF"), list(range(10)))


def test_a_rest_of_several_bars_counts_once():
    rest = bar("<Rest><durationType>measure</durationType><duration>2/4</duration></Rest>")
    printed = bar("", signs="<multiMeasureRest>2</multiMeasureRest>", length="4/4")
    assert played([rest, printed, rest, PLAIN[0]]) == (pitches("CD"), [4, 5], [3, 3])


def test_an_octave_line_moves_the_notes_under_it():
    high = line("<Ottava><subtype>8va</subtype></Ottava>", bars=1)
    assert played([bar(notes("C") + high + notes("C")), bar(notes("CC"))])[0] == [60, 72, 72, 60]


def test_notes_and_chord_symbols_of_a_transposing_instrument_are_at_concert_pitch():
    symbols = ["<root>16</root>", "<harmonyInfo><root>14</root><name>m</name></harmonyInfo>", "<name>V7</name>"]
    bars = [bar(f"<Harmony>{symbol}</Harmony>" + notes("CD")) for symbol in symbols]
    piece = read_musescore(score(bars, instrument="<transposeChromatic>-2</transposeChromatic>"))
    assert (piece.parts[0].pitch.tolist(), piece.chords) == (pitches("CD") * 3, ((0, C_MAJOR), (2, B_FLAT_MINOR)))


def test_silent_cues_and_slashes_are_left_out_but_a_muted_tune_is_not():
    silent = "<play>0</play>"
    marks = notes("B", head=f"{silent}<head>slash</head>") + notes("B", chord="<small>1</small>", head=silent)
    assert played([bar(marks), bar(notes("CD", head=silent))])[:2] == (pitches("CD"), [2, 3])


def test_a_drum_set_is_drums():
    assert read_musescore(score(PLAIN, instrument="<useDrumset>1</useDrumset>")).parts[0].drums


def test_the_parts_that_are_set_out_for_printing_are_not_read_again(tmp_path):
    excerpt = score(PLAIN * 9)
    (tmp_path / "3.mscx").write_bytes(
        score(PLAIN, more=re.search("<Score>.*</Score>", excerpt.decode())[0], version="3.02")
    )
    with zipfile.ZipFile(tmp_path / "4.MSCZ", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Excerpts/Voice/Voice.mscx", excerpt)
        archive.writestr("song.mscx", score(PLAIN, more='<metaTag name="workTitle">Étude</metaTag>'))
    [plain], [packed] = read(tmp_path / "3.mscx"), read(tmp_path / "4.MSCZ")
    assert (len(plain.lines[0]), packed.digest, packed.metadata.title) == (6, plain.digest, "Étude")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (score(PLAIN, version="2.06"), "save it with MuseScore 3"),
        (b"<invoice/>", "not a MuseScore score"),
        (score(PLAIN, more="<Staff/>"), "do not match"),
        (score(PLAIN).replace(b"<sigN>2", b"<sigN>9999999"), "256 beats"),
        (score([PLAIN[0], bar(tuplet(0, 2, notes("C")))]), "bar 2 has a value that makes no sense"),
        (score([bar(notes("CD"), signs="<endRepeat>999999999</endRepeat>")]), "with its repeats"),
    ],
    ids=range(6),
)
def test_a_bad_score_is_refused_with_its_reason(data, reason):
    with pytest.raises(InputError, match=reason):
        read_musescore(data)
