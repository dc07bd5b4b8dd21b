"""What a file prints beside its notes: lyrics and chord symbols. Only an exhibit asks for them."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np

from screening.notes import Line
from screening.reading.chord_names import chord_name
from screening.reading.pieces import ANY_PART, CHORD_SYMBOL, Piece, Printed, Sheet
from screening.reading.text import printable

WRITTEN_QUARTERS, KARAOKE_QUARTERS = 0.15, 0.5
"""How far from its note a syllable may lie. A line's notes may have been moved to the beat, and karaoke is loose."""
LONGEST_TEXT = 40


def sheet_of(data: bytes, piece: Piece, lines: Sequence[Line]) -> Sheet:
    """`lines` are those that were drawn from the piece, which was read from `data`."""
    printed = [one._replace(text=" ".join(printable(one.text).split())[:LONGEST_TEXT]) for one in piece.printed()]
    symbols = {one.onset: one.text for one in printed if one.place == CHORD_SYMBOL and one.text}
    symbols |= {onset: chord_name(mask, symbols.get(onset, "")) for onset, mask in piece.chords}
    lyrics = tuple(_lyrics(line, printed, melody=not number) for number, line in enumerate(lines))
    return Sheet(hashlib.sha256(data).hexdigest(), lyrics, tuple(sorted(symbols.items())))


def _lyrics(line: Line, printed: Sequence[Printed], *, melody: bool) -> dict[int, str]:
    """A score's lyrics belong to their own part. A MIDI file's belong to none, and go to the melody."""
    places = set(re.findall(r"\bpart \d+(?=[,)]| \+|$)", line.name)) | ({ANY_PART} if melody else set())
    middles, lyrics = (line.onset[1:] + line.onset[:-1]) / 2, dict[int, str]()
    for one in printed:
        if one.place in places and one.text.strip("-_"):
            note, loose = int(np.searchsorted(middles, one.onset)), one.place == ANY_PART
            if abs(line.onset[note] - one.onset) <= (KARAOKE_QUARTERS if loose else WRITTEN_QUARTERS):
                before = lyrics.get(note, "")
                joined = before[:-1] + one.text if before.endswith("-") else f"{before} {one.text}".strip()
                lyrics[note] = joined if loose else before or one.text
    return lyrics
