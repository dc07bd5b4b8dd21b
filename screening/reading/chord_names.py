"""Names for the chords that are stored as masks of pitch classes."""

import re
from itertools import product
from typing import NamedTuple

from screening.reading.chords import NO_CHORD, symbol_mask

NOTE_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_QUALITIES = (
    *("", "m", "7", "m7", "maj7", "dim", "aug", "m7b5", "dim7", "sus4", "6", "m6", "9", "m9", "maj9", "7sus4", "sus2"),
    *("7b9", "7#9", "7#5", "7b5", "add9", "6/9", "mM7", "madd9", "9#5", "9b5", "9sus4", "11", "m11", "13", "m13", "5"),
)
"""The commonest first, since several may have the same notes."""
_PARTS = re.compile(r"([A-G](?:##?|bb?)?)(.*?)(?:/([A-G](?:##?|bb?)?))?")


class Symbol(NamedTuple):
    root: str
    quality: str
    bass: str


def split_symbol(text: str) -> Symbol | None:
    found = _PARTS.fullmatch(text)
    return Symbol(*found.groups("")) if found else None


def chord_name(mask: int, printed: str = "") -> str:
    """The printed symbol if it has these notes. Otherwise the plainest that has, on the printed root if possible."""
    printed = printed.replace("♭", "b").replace("♯", "#")
    if mask == NO_CHORD:
        return "N.C."
    if symbol_mask(printed) == mask:
        return printed
    notes = [name for pitch, name in enumerate(NOTE_NAMES) if mask >> pitch & 1]
    hint = split_symbol(printed)
    symbols = [f"{hint.root}{quality}{hint.bass and '/'}{hint.bass}" for quality in _QUALITIES] if hint else []
    symbols += [root + quality for quality, root in product(_QUALITIES, notes)]
    symbols += [f"{root}{quality}/{bass}" for quality, root, bass in product(_QUALITIES, notes, notes)]
    return next((symbol for symbol in symbols if symbol_mask(symbol) == mask), f"({' '.join(notes)})")
