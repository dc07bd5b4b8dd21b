"""Peels a part with chords into voices, from the top down."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from screening.arrays import Bools
from screening.reading.pieces import Part
from screening.reading.stretches import around
from screening.reading.top_line import CHORD_QUARTERS, top_line

MOST_VOICES = 6
NEAR_NOTES, LEAST_OWN = 12, 8
"""A voice is more than the top line again where `LEAST_OWN` of the notes within `NEAR_NOTES` are not in that."""
BLOCK_NOTES = 3
"""A block is so many notes or more that are struck together, and are all held for over `HELD_QUARTERS`, or none."""
HELD_QUARTERS = 1.7
GROOVE_QUARTERS = (3, 4, 8)
GROOVE_SHARE, GROOVE_HITS = 0.6, 16
"""A drum belongs to the groove if it is hit `GROOVE_HITS` times, and `GROOVE_SHARE` of those come again a bar or two
later."""
LOOP_HITS, LOOP_SHARE = 48, 0.7
"""A line of so many hits is a drum loop, whatever its pitches, if this share of them come again so."""


def without_backing(part: Part) -> Part:
    return _without_groove(part) if part.drums else _without_filling(part)


def beneath(voice: Part, top: Part) -> Part:
    """The stretches of a voice that are more than `top`, its part's top line, again."""
    own = around(~np.isin(voice.serial, top.serial), NEAR_NOTES, LEAST_OWN)
    return voice.take(around(own, NEAR_NOTES))


def peeled(part: Part) -> Iterator[Part]:
    """The top line, then the top line of what is left, and so on."""
    for number in range(1, MOST_VOICES + 1):
        if len(part) < LEAST_OWN:
            return
        yield replace(voice := top_line(part), place=f"{part.place}, voice {number}")
        part = part.take(~np.isin(part.serial, voice.serial))


def _without_filling(part: Part) -> Part:
    """The part without the blocks that only fill in the harmony: those that are held, or struck again."""
    chord = np.cumsum(np.diff(part.onset, prepend=-np.inf) > CHORD_QUARTERS)
    held = part.duration > HELD_QUARTERS
    block = 2 * chord + held
    full = np.flatnonzero(np.bincount(block) >= BLOCK_NOTES)
    again = np.diff(np.bincount(block, 2.0 ** (part.pitch % 48))[full]) == 0
    return part.take(~np.isin(block, (*full[full % 2 == 1], *full[1:][again], *full[:-1][again])))


def is_drum_loop(line: Part) -> bool:
    return len(line) >= LOOP_HITS and bool(_comes_again(line).mean() >= LOOP_SHARE)


def _without_groove(drums: Part) -> Part:
    """A drum part without the drums that keep time."""
    hits, again = np.bincount(drums.pitch), np.bincount(drums.pitch, _comes_again(drums))
    return drums.take(((hits < GROOVE_HITS) | (again < GROOVE_SHARE * hits))[drums.pitch])


def _comes_again(drums: Part) -> Bools:
    """Marks the hits that come again a bar or two later."""
    hits = 128 * np.round(8 * drums.onset).astype(np.int64) + drums.pitch
    return np.asarray(np.isin(hits + 128 * 8 * np.array(GROOVE_QUARTERS)[:, None], hits).any(0))
