"""Chord symbols as masks of pitch classes, as `Line.chord` holds them."""

import re
from functools import lru_cache

STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
"""The semitones from C up to each natural note."""
NO_CHORD = 0

Tones = dict[int, int]
"""A chord's tones: for each degree, such as 3 for the third, its semitones above the root."""

_DOMINANT = (0, 2, 4, 5, 7, 9, 10)
_SIGNS = {"": 0, "#": 1, "+": 1, "b": -1, "-": -1}
_SPELLINGS = str.maketrans(
    {"♭": "b", "♯": "#", "°": "o", "º": "o", "Ø": "ø", "△": "Δ", "∆": "Δ", "^": "Δ"} | dict.fromkeys("(), ")
)
_SYMBOL = re.compile(r"([A-G][#b]?)(.{0,30}?)(?:/([A-Ga-g][#b]?))?")
_CHANGE = r"(sus|add|no|omit|)([-+#b]?)(1[13]|[2-79])"
_QUALITY = re.compile(
    r"(?P<triad>min|mi|m(?!a(?!dd))|-|dim|o|ø|aug|\+|)(?P<major>[Mm]aj|[Mm]a(?!dd)|M|Δ|)(?P<top>6/?9|1[13]|[5679]|)"
    rf"(?P<changes>(?:{_CHANGE})*)(?P<last>sus|\+|aug|alt|)"
)
_FIFTHS = {"dim": 6, "o": 6, "ø": 6, "aug": 8, "+": 8}


def degree_semitones(degree: int, alter: int = 0) -> int:
    """How far a degree lies above the root. Unaltered degrees are those of a dominant chord."""
    return _DOMINANT[(degree - 1) % 7] + alter


def chord_mask(root: int, tones: Tones, bass: int | None = None) -> int:
    """`root` and `bass` are in semitones above any C."""
    pitches = [root + semitones for semitones in tones.values()] + ([] if bass is None else [bass])
    return sum({1 << pitch % 12 for pitch in pitches})


@lru_cache(maxsize=1024)
def symbol_mask(symbol: str, semitones: int = 0) -> int | None:
    """The mask of a symbol such as "Bbm7/F", transposed. None for text that is no chord symbol."""
    symbol = symbol.translate(_SPELLINGS)
    if symbol.replace(".", "") == "NC":
        return NO_CHORD
    if not (found := _SYMBOL.fullmatch(symbol)) or not (tones := quality_tones(found[2])):
        return None
    root, bass = (name and STEPS[name[0].upper()] + _SIGNS[name[1:]] + semitones for name in (found[1], found[3]))
    return chord_mask(int(root), tones, None if bass is None else int(bass))


def quality_tones(quality: str) -> Tones | None:
    """The tones that the letters after a root stand for, such as "m7b5". None if they are not understood."""
    if not (found := _QUALITY.fullmatch(quality.translate(_SPELLINGS))):
        return None
    triad, top = found["triad"], found["top"]
    tones = {1: 0, 3: 4 if triad in ("", "aug", "+") else 3, 5: _FIFTHS.get(found["last"], _FIFTHS.get(triad, 7))}
    if top == "5":
        del tones[3]
    elif top.startswith("6"):
        tones |= {6: 9} if top == "6" else {6: 9, 9: 2}
    elif top or triad == "ø" or found["major"] == "Δ":
        tones[7] = 11 if found["major"] else 9 if triad in ("dim", "o") else 10
        tones |= {degree: degree_semitones(degree) for degree in range(9, int(top or 7) + 1, 2)}
    changes = re.findall(_CHANGE, found["changes"]) + [("sus", "", "4")] * (found["last"] == "sus")
    for verb, sign, number in changes:
        if verb == "sus":
            tones.pop(3, None)
        if verb in ("no", "omit"):
            tones.pop(int(number), None)
        else:
            tones[int(number)] = degree_semitones(int(number), _SIGNS[sign])
    return tones
