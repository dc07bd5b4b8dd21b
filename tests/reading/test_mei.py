import pytest
import verovio

from screening.errors import InputError
from screening.reading.mei import read_mei
from screening.reading.one_file import read
from tests.naive.scores import CORPUS, music21_notes, struck
from tests.reading.test_scores import C_MAJOR, pitches


def notes(letters, value=4, more=""):
    return "".join(f'<note pname="{letter}" oct="4" dur="{value}" {more}/>' for letter in letters)


def bar(*voices, more="", signs=""):
    layers = "".join(f"<layer>{voice}</layer>" for voice in voices)
    return f'<measure {more}><staff n="1">{layers}</staff>{signs}</measure>'


def document(movements):
    head = "<meiHead><fileDesc><titleStmt><title>Étude</title></titleStmt></fileDesc></meiHead>"
    return f'<mei xmlns="http://www.music-encoding.org/ns/mei">{head}<music><body>{movements}</body></music></mei>'.encode()


def score(*bars, staff=""):
    """A score of one staff in 2/4."""
    staves = f'<scoreDef meter.count="2" meter.unit="4"><staffGrp><staffDef n="1" {staff}/></staffGrp></scoreDef>'
    return document(f"<mdiv><score>{staves}<section>{''.join(bars)}</section></score></mdiv>")


def played(*bars, staff=""):
    """The pitches, onsets and bar numbers."""
    piece = read_mei(score(*bars, staff=staff))
    [part] = piece.parts
    return part.pitch.tolist(), part.onset.tolist(), piece.timeline.bars(part.onset)[0].tolist()


@pytest.mark.parametrize("name", ["palestrina/Agnus_01.krn", "bach/bwv66.6.mxl"])
def test_what_verovio_writes_has_the_notes_that_music21_finds_in_its_source(name):
    toolkit = verovio.toolkit()
    toolkit.setOptions({"breaks": "none"})
    toolkit.loadFile(str(CORPUS / name))
    assert struck(read_mei(toolkit.getMEI().encode())) == music21_notes(CORPUS / name)


def test_the_key_holds_unless_an_accidental_in_the_bar_or_a_tie_says_otherwise():
    natural = notes("f", more='accid="n"')
    bars = [bar(notes("f") + natural, notes("c", 8) * 3 + notes("f", 8, 'tie="i"')), bar(notes("ff"))]
    assert played(*bars, staff='key.sig="1s"')[0] == [60, 66, 60, 60, 65, 65, 66]


def test_a_transposing_instrument_and_an_octave_line_sound_as_played():
    assert played(bar(notes("d") + notes("d", more='oct.ges="5"')), staff='trans.semi="-2"')[0] == [60, 72]


def test_a_pickup_tuplets_ties_and_grace_notes_give_the_rhythm():
    triplet = f'<tuplet num="3" numbase="2"><beam>{notes("def", 8)}</beam></tuplet>'
    held = notes("b", 8, 'grace="acc"') + notes("g", more='xml:id="g"')
    bars = [bar(notes("c")), bar(triplet + held, signs='<tie startid="#g"/>'), bar(notes("ga"))]
    assert played(*bars) == (pitches("CDEFGA"), pytest.approx([0, 1, 4 / 3, 5 / 3, 2, 4]), [0, 1, 1, 1, 1, 2])


def test_a_tuplet_may_be_given_by_its_ends_and_a_space_may_fill_the_bar():
    ends = notes("c", 8, 'xml:id="c"') + notes("d", 4, 'xml:id="d"') + notes("e")
    first = bar(ends, signs='<tupletSpan num="3" numbase="2" startid="#c" endid="#d"/>')
    assert played(first, bar("<space/>" + notes("f", 8)))[1] == [0, 1 / 3, 1, 3.5]


def test_copies_and_repeat_signs_are_filled_in():
    first = bar(notes("cd"), more='xml:id="m"')
    bars = [
        first,
        '<measure copyof="#m"/>',
        bar("<mRpt/>"),
        bar('<multiRest num="2"/>'),
        bar(notes("e") + "<beatRpt/>"),
    ]
    assert played(*bars)[:2] == (pitches("CD CD CD EE"), [0, 1, 2, 3, 4, 5, 10, 11])


def test_of_an_editors_alternatives_one_is_played():
    corrected = f"<choice><sic>{notes('b')}</sic><corr>{notes('c')}</corr></choice>"
    variants = f"<app><rdg>{notes('d')}</rdg><rdg>{notes('b')}</rdg></app>"
    assert played(bar(corrected + variants))[:2] == (pitches("CD"), [0, 1])


def test_repeats_endings_and_jumps_are_played():
    first = bar(notes("d", 2), more='right="rptend"')
    second = bar(notes("e", 2), signs='<repeatMark func="fine"/>')
    endings = f'<ending n="1">{first}</ending><ending n="2">{second}</ending>'
    last = bar(notes("f", 2), signs="<dir>D.C. al Fine</dir>")
    assert played(bar(notes("c", 2)), endings, last)[0] == pitches("CD CE F CE")


def test_a_list_of_sections_sets_their_order():
    sections = [f'<section xml:id="{letter}">{bar(notes(letter, 2))}</section>' for letter in "cde"]
    assert played('<expansion plist="#c #d #c"/>', *sections)[0] == pitches("CDC E")


def test_parts_that_are_written_one_after_the_other_play_together():
    parts = "".join(
        f'<part><staffDef n="1" label="{name}"/><section>{bar(notes(tune))}</section></part>'
        for name, tune in (("Flute", "ga"), ("Oboe", "cd"))
    )
    piece = read_mei(document(f"<mdiv><parts>{parts}</parts></mdiv>"))
    assert [(part.title, part.onset.tolist()) for part in piece.parts] == [("Flute", [0, 1]), ("Oboe", [0, 1])]


@pytest.mark.parametrize("suffix", [".mei", ".xml"])
def test_a_file_gives_its_title_tempo_and_chords(tmp_path, suffix):
    signs = '<tempo mm="30" mm.unit="2"/><harm tstamp="2">C</harm><harm tstamp="x">?</harm>'
    (path := tmp_path / f"tune{suffix}").write_bytes(score(bar(notes("cd"), signs=signs), bar(notes("efga", 8))))
    [work] = read(path)
    assert (work.metadata.title, work.lines[0].chord.tolist()[:2]) == ("Étude", [0, C_MAJOR])
    assert work.timeline.seconds(work.lines[0].onset[:3]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"<meiHead/>", "without MEI's <music>"),
        (score(staff='notationtype="mensural.white"'), "mensural"),
        (score(bar(notes("c", 7))), "bar 1 has a value that makes no sense"),
        (score(bar('<beam xml:id="b"><beam copyof="#b"/></beam>')), "within itself"),
        (score(bar('<multiRest num="999999999"/>')), "quarter notes"),
        (score(bar(notes("c") * 100_001)), "100,000 notes"),
    ],
    ids=range(6),
)
def test_a_bad_score_is_refused_with_its_reason(data, reason):
    with pytest.raises(InputError, match=reason):
        read_mei(data)
