"""Lyrics and chord symbols, as an exhibit gets them."""

import io

import mido
import pytest

from screening.reading.chord_names import chord_name
from screening.reading.chords import symbol_mask
from screening.reading.one_file import reading_of

VERSES = (("Ly-", "rics", "a", "b"), ("Sec-", "ond", "c", "d"))
"""One bar of four notes, which is repeated."""
SUNG = [*VERSES[0], *VERSES[1]]


def each_note(note, verse):
    texts = ([(one[k].rstrip("-"), one[k].endswith("-")) for one in VERSES] for k in range(4))
    return "".join(note(k, "".join(verse(n, *text) for n, text in enumerate(own))) for k, own in enumerate(texts))


MUSICXML = (
    '<score-partwise><part-list><score-part id="P"/></part-list><part id="P"><measure number="1">'
    "<harmony><root><root-step>D</root-step><root-alter>-1</root-alter></root><kind>major-sixth</kind></harmony>"
    + each_note(
        lambda k, verses: (
            f"<note><pitch><step>{'CDEF'[k]}</step><octave>4</octave></pitch><duration>1</duration>{verses}</note>"
        ),
        lambda n, text, on: (
            f'<lyric number="{n + 1}"><syllabic>{"begin" if on else "end"}</syllabic><text>{text}</text></lyric>'
        ),
    )
    + '<barline><repeat direction="backward"/></barline></measure></part></score-partwise>'
)
MUSESCORE = (
    '<museScore version="4.0"><Score><Part><Staff id="1"/></Part><Staff id="1"><Measure><endRepeat>2</endRepeat><voice>'
    "<Harmony><root>9</root><name>6</name></Harmony>"
    + each_note(
        lambda k, verses: (
            f"<Chord><durationType>quarter</durationType>{verses}<Note><pitch>{60 + 2 * k}</pitch></Note></Chord>"
        ),
        lambda n, text, on: f"<Lyrics><no>{n}</no>{'<syllabic>begin</syllabic>' * on}<text>{text}</text></Lyrics>",
    )
    + "</voice></Measure></Staff></Score></museScore>"
)
MEI = (
    '<mei xmlns="http://www.music-encoding.org/ns/mei"><music><body><mdiv><score><scoreDef><staffGrp><staffDef n="1"/>'
    '</staffGrp></scoreDef><section><measure n="1" right="rptend"><staff n="1"><layer>'
    + each_note(
        lambda k, verses: f'<note pname="{"cdef"[k]}" oct="4" dur="4">{verses}</note>',
        lambda n, text, on: f'<verse n="{n + 1}"><syl wordpos="{"i" if on else "t"}">{text}</syl></verse>',
    )
    + '</layer></staff><harm tstamp="1">D♭6</harm></measure></section></score></mdiv></body></music></mei>'
)
HUMDRUM = (
    "**kern\t**text\t**text\t**mxhm\n4c\tLy-\tSec-\tD- major-sixth\n4d\t-rics\t-ond\t.\n4e\ta\tc\t.\n4f\tb\td\t.\n"
    "=:|!\t=:|!\t=:|!\t=:|!\n*-\t*-\t*-\t*-\n"
)
ABC = 'X:1\nL:1/4\nK:C\n|:"Db6"CDEF:|\nw:Ly-rics a b\nw:Sec-ond c d\n'


@pytest.mark.parametrize(
    ("suffix", "text"),
    {"musicxml": MUSICXML, "mscx": MUSESCORE, "mei": MEI, "krn": HUMDRUM, "abc": ABC}.items(),
    ids=len,
)
def test_a_repeat_takes_the_next_verse_and_a_chord_keeps_its_printed_name(tmp_path, suffix, text):
    (path := tmp_path / f"song.{suffix}").write_text(text, encoding="utf-8")
    sheet = reading_of(path, sheet=True).sheet
    assert sheet.lyrics[0] == dict(enumerate(SUNG))
    assert sheet.chords == ((0, "Db6"), (4, "Db6"))
    assert reading_of(path).sheet is None


def test_abc_lyrics_skip_hold_and_go_by_bars_under_the_line_above_them():
    tune = "X:1\nL:1/4\nK:C\nGGGG|\nCDEz|FGAB|cBAG|\nw:a_ b | c * of~the | caf\\'e x--y\n"
    lyrics = {4: "a", 6: "b", 7: "c", 9: "of the", 11: "café", 12: "x-", 14: "y"}
    assert reading_of(tune, sheet=True).sheet.lyrics[0] == lyrics


def test_a_part_does_not_get_the_lyrics_of_another():
    tune = "X:1\nL:1/4\nK:C\nV:1\ncdef|gfed|cegc|\nV:2\nC,E,D,F,|E,G,F,A,|G,F,E,D,|\nw:only the bass sings this\n"
    reading = reading_of(tune, sheet=True)
    sung = {line.name: len(own) for line, own in zip(reading.work.lines, reading.sheet.lyrics, strict=True)}
    assert sung == {"part 1": 0, "part 2": 5}


def test_karaoke_syllables_go_to_the_nearest_notes():
    track = mido.MidiTrack([mido.MetaMessage("text", text="@TTitle")])
    for pitch, text in zip((60, 62, 64, 65, 67, 69), ("\\Twin", "kle", " lit", "tle", " star", "/How"), strict=True):
        track += [mido.Message("note_on", note=pitch), mido.MetaMessage("text", text=text, time=40)]
        track.append(mido.Message("note_off", note=pitch, time=440))
    mido.MidiFile(tracks=[track]).save(file=(file := io.BytesIO()))
    lyrics = reading_of(file.getvalue(), sheet=True).sheet.lyrics[0]
    assert lyrics == dict(enumerate(["Twin-", "kle", "lit-", "tle", "star", "How"]))


def test_any_stored_chord_gets_a_name_that_has_its_notes():
    for symbol in ("C", "F#m7b5", "Bb7/D", "Am/F#", "Eb13", "C/Db", "N.C."):
        assert symbol_mask(chord_name(symbol_mask(symbol))) == symbol_mask(symbol)
    assert chord_name(symbol_mask("Gb7b9"), "Gb7") == "Gb7b9"
    assert chord_name(0b111) == "(C C# D)"
