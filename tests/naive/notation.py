"""Reads a staff of MEI as a musician would: key signature, accidentals through the bar, dots, triplets and ties."""

from fractions import Fraction
from xml.etree import ElementTree

SEMITONES = dict(zip("cdefgab", (0, 2, 4, 5, 7, 9, 11), strict=True))
ALTERS = {"ff": -2, "f": -1, "n": 0, "s": 1, "x": 2}


def sight_read(mei):
    """Each note's pitch, onset and duration, from the first bar's start. Every bar must be exactly full."""
    score = ElementTree.fromstring(mei.replace(' xmlns="', ' ignored="'))
    signature = score.find(".//staffDef").get("keysig")
    letters = ("fcgdaeb" if signature.endswith("s") else "beadgcf")[: int(signature[0])]
    key = dict.fromkeys(letters, 1 if signature.endswith("s") else -1)
    notes, now = [], Fraction(0)
    for element in score.iter():
        if element.tag == "scoreDef":
            bar_length = Fraction(4 * int(element.get("meter.count")), int(element.get("meter.unit")))
        elif element.tag == "layer":
            if element[0].tag in ("mRest", "multiRest"):
                now += bar_length * int(element[0].get("num", 1))
                continue
            start, accidentals = now, {}
            for symbol, length in symbols(element, Fraction(1)):
                if symbol.get("tie") in ("m", "t") and notes:
                    notes[-1][2] += length
                elif symbol.tag == "note":
                    letter, octave = symbol.get("pname"), int(symbol.get("oct"))
                    if symbol.get("accid"):
                        accidentals[letter, octave] = ALTERS[symbol.get("accid")]
                    alter = accidentals.get((letter, octave), key.get(letter, 0))
                    notes.append([12 * (octave + 1) + SEMITONES[letter] + alter, now, length])
                now += length
            assert now - start == bar_length
    return [(pitch, float(onset), float(duration)) for pitch, onset, duration in notes]


def symbols(parent, scale):
    for child in parent:
        if child.tag in ("beam", "tuplet"):
            yield from symbols(child, scale * Fraction(int(child.get("numbase", 1)), int(child.get("num", 1))))
        else:
            dotted = Fraction(3, 2) if child.get("dots") else 1
            yield child, 0 if child.get("grace") else Fraction(4, int(child.get("dur"))) * dotted * scale
