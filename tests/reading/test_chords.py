import pytest
from music21 import harmony

from screening.reading.chords import NO_CHORD, symbol_mask

NAMES = ["C", "Db", "D", "Eb", "E", "F", "Gb", "G", "Ab", "A", "Bb", "B"]


def mask(names):
    return sum(1 << NAMES.index(name) for name in names.split())


@pytest.mark.parametrize("root", ["C", "F#", "A"])
def test_common_symbols_have_the_tones_that_music21_gives(root):
    qualities = " m min maj + aug dim o 7 maj7 M7 m7 mM7 7+ aug7 m7b5 dim7 6 m6 9 m9 M9 11 m11 13 sus sus2 sus4 7sus4"
    for quality in [*qualities.split(" "), "7b9", "7#9", "add9", "/G", "m7/D"]:
        expected = sum({1 << pitch.pitchClass for pitch in harmony.ChordSymbol(root + quality).pitches})
        assert symbol_mask(root + quality) == expected, quality


@pytest.mark.parametrize(
    ("symbol", "tones"),
    [
        ("B♭Δ", "Bb D F A"),
        ("C-7", "C Eb G Bb"),
        ("Cø", "C Eb Gb Bb"),
        ("Cm(maj7)", "C Eb G B"),
        ("Cmadd9", "C Eb G D"),
        ("C6/9", "C E G A D"),
        ("C5", "C G"),
        ("C7(b9, #11)", "C E G Bb Db Gb"),
        ("C7no3/bb", "C G Bb"),
        ("(G/c)", "G B D C"),
    ],
)
def test_symbols_are_read_as_lead_sheets_spell_them(symbol, tones):
    assert symbol_mask(symbol) == mask(tones)


def test_a_symbol_can_be_transposed():
    assert symbol_mask("D/F#", -2) == mask("C E G")


def test_words_are_not_chords():
    assert [symbol_mask(text) for text in ("Fine", "Coda", "Allegro", "End", "D.C.", "")] == [None] * 6
    assert symbol_mask("N.C.") == NO_CHORD
