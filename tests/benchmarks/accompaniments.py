"""Excerpts of a piece's parts as a model or a copyist might give them, and stock patterns that nobody owns."""

from dataclasses import replace

import numpy as np

from screening.notes import Timeline
from screening.reading.pieces import Part, Piece, together

BARS = 16


def part(pitch, onset, duration=0.5, *, drums=False):
    order, notes = np.argsort(onset, kind="stable"), len(pitch)
    played = np.asarray(pitch, np.int64), np.asarray(onset, float), np.broadcast_to(np.float64(duration), notes)
    return Part("track 1", "", *(values[order] for values in played), np.full(notes, 0.6), drums=drums)


def piece(*parts):
    return Piece(tuple(replace(one, place=f"track {number}") for number, one in enumerate(parts, 1)), Timeline())


def excerpt(source, rng, quarters=4 * BARS):
    """So much of a part, from a random place and in another key."""
    start = rng.uniform(source.onset[0], max(source.onset[-1] - quarters, source.onset[0]))
    own = source.take((source.onset >= start) & (source.onset < start + quarters))
    shift = rng.choice([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6])
    return part(own.pitch + shift, own.onset - np.floor(start), own.duration)


def spoilt(source, rng, share=0.1):
    """With a share of the notes changed by a tone or less, dropped, or moved by a sixteenth or an eighth."""
    notes = len(source)
    fate = np.where(rng.random(notes) < share, rng.integers(3, size=notes), -1)
    pitch = source.pitch + (fate == 0) * rng.choice([-2, -1, 1, 2], notes)
    onset = np.abs(source.onset + (fate == 1) * rng.choice([-0.5, -0.25, 0.25, 0.5], notes))
    return part(pitch[fate != 2], onset[fate != 2], source.duration[fate != 2])


def played(source, rng):
    """In real time: at any tempo, which wanders by a tenth, and with each note off by about 15 ms."""
    phase, period, pace = rng.uniform(0, 2 * np.pi), rng.uniform(8, 24), 2 ** rng.uniform(-0.5, 1)
    onset = pace * (source.onset + 0.1 * period / (2 * np.pi) * np.sin(phase + 2 * np.pi * source.onset / period))
    return part(source.pitch, np.abs(1 + onset + rng.normal(0, 0.03, len(source))), source.duration * pace)


def scaled(source, factor):
    return part(source.pitch, source.onset * factor, source.duration * factor)


def under(source, melody):
    """The part and the start of another song's melody, in one track."""
    onset = melody.onset - np.floor(melody.onset[0])
    own = onset <= source.onset.max(initial=0)
    return together([source, part(melody.pitch[own], onset[own], melody.duration[own])])


MAJOR, MINOR = (0, 4, 7), (0, 3, 7)
CHORDS = {"1": (0, MAJOR), "2": (2, MINOR), "3": (4, MINOR), "4": (5, MAJOR), "5": (7, MAJOR), "6": (9, MINOR)}
PROGRESSIONS = ("1564", "1645", "6415", "1451", "1625", "15634145", "111144115411")
OPEN_SHAPES = {
    "1": (8, 12, 15, 20, 24),
    "2": (10, 17, 22, 25),
    "3": (0, 7, 12, 15, 19, 24),
    "4": (1, 8, 13, 17, 20, 25),
}
OPEN_SHAPES |= {"5": (3, 7, 10, 15, 19, 27), "6": (5, 12, 17, 20, 24)}
"""A guitar's chords in C, in semitones above its lowest string."""


def stock(kind, progression, key=0, bars=48):
    """An "alberti" or "boogie" bass, an "arpeggio", a "strum" or "drums" on a pitched track, a chord to each bar."""
    notes = []
    for bar in range(bars):
        root, (_, third, fifth) = CHORDS[degree := progression[bar % len(progression)]]
        figures = {
            "alberti": (0, fifth, third, fifth) * 2,
            "boogie": (0, third, fifth, 9, 10, 9, fifth, third),
            "arpeggio": (0, fifth, 12, 12 + third, 12 + fifth, 12 + third, 12, fifth),
        }
        if kind == "strum":
            notes += [(40 + key + up, 4 * bar + at) for at in (0, 1, 1.5, 2.5, 3, 3.5) for up in OPEN_SHAPES[degree]]
        elif kind == "drums":
            fill = [(tom, 2 + at / 2) for at, tom in enumerate((50, 47, 45, 41))] * (bar % 4 == 3)
            hits = [(36, 0), (38, 1), (36, 2), (36, 2.5), (38, 3), *((42, at / 2) for at in range(8)), *fill]
            notes += [(drum, 4 * bar + at) for drum, at in hits]
        else:
            notes += [(43 + key + root + up, 4 * bar + at / 2) for at, up in enumerate(figures[kind])]
    return part(*zip(*notes, strict=True))
