"""Key signatures, clefs and the names of notes.

Keys and names are places on the line of fifths: F is -1, C is 0, G is 1, F sharp is 6.
"""

from dataclasses import dataclass

import numpy as np

from screening.arrays import Int16s

_SIGNATURES = np.array(sorted(range(-6, 7), key=abs))
"""The key signatures, those with the fewest sharps or flats first, so that they win a tie."""
_FIT = np.array([1.25, 0, 1.05, 0, 1.2, 1, 0.1, 1.15, 0.2, 1.15, 0, 1])
"""How well each pitch class suits the signature of C major and A minor. Tonic chords count a little more, and the
two commonest leading notes a little."""
_WHOLE_LINE_WEIGHT = 0.5
"""A short passage fits several keys; the rest of its line settles which."""


@dataclass(frozen=True)
class Name:
    letter: str
    alter: int
    """Sharps, or flats below 0."""
    octave: int


def key_signature(passage: Int16s, whole: Int16s) -> int:
    """The sharps, or flats below 0, that suit a passage's pitches and those of the line around it."""
    shares = [np.bincount(pitch % 12, minlength=12) / len(pitch) for pitch in (passage, whole)]
    weight = shares[0] + _WHOLE_LINE_WEIGHT * shares[1]
    return int(_SIGNATURES[np.argmax(_FIT[(np.arange(12) - 7 * _SIGNATURES[:, None]) % 12] @ weight)])


def clefs(upper: Int16s, lower: Int16s) -> tuple[str, str]:
    """Clefs that need few ledger lines for two staves: one clef for both, unless they lie about an octave apart."""
    first, second = float(np.median(upper)), float(np.median(lower))
    return (_clef(first), _clef(second)) if abs(first - second) > 8 else (_clef((first + second) / 2),) * 2


def _clef(middle: float) -> str:
    return "descant" if middle >= 81 else "treble" if middle >= 62 else "tenor" if middle >= 54 else "bass"


def name(pitch: int, following: int, key: int) -> Name:
    """A note's name. One outside the key is sharp if it leads up a semitone and flat if it leads down one."""
    flattest = key + {1: -1, -1: -5}.get(following - pitch, -3)
    fifths = flattest + (pitch * 7 - flattest) % 12
    alter = (fifths + 1) // 7
    return Name("fcgdaeb"[(fifths + 1) % 7], alter, (pitch - alter) // 12 - 1)


def signature_alter(letter: str, key: int) -> int:
    """What a key signature does to a letter."""
    return (key + 6 - "fcgdaeb".index(letter)) // 7
