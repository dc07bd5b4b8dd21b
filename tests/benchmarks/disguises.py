"""Ways to sing or play a passage otherwise than it is written. Each takes its pitches and onsets."""

import numpy as np

from screening.notes import Line

MAJOR = np.array([5, 0, 3, 0, 4, 3, 0, 4, 0, 3, 0, 2])
"""Roughly how much a major key dwells on each degree."""


def in_minor(pitch, onset, degrees=(4, 9, 11)):
    """By default the third, sixth and seventh are lowered."""
    tonic = np.argmax([MAJOR[(pitch - key) % 12].sum() for key in range(12)])
    return pitch - np.isin((pitch - tonic) % 12, degrees), onset


def swung(pitch, onset, late=2 / 3, period=1.0):
    return pitch, period * (onset // period + np.interp(onset / period % 1, (0, 0.5, 1), (0, late, 1)))


def humanised(pitch, onset, rng):
    return pitch, np.sort(onset + rng.normal(0, 0.03, len(onset))).clip(0)


def with_other_syllables(pitch, onset, rng, share=0.4):
    """This share of the repeated notes are tied, and then as many of the notes of an eighth or more are split."""
    kept = np.append(True, (np.diff(pitch) != 0) | (rng.random(len(pitch) - 1) >= share))
    pitch, onset = pitch[kept], onset[kept]
    waits = np.diff(onset, append=onset[-1] + 1)
    split = np.flatnonzero((waits >= 0.5) & (rng.random(len(pitch)) < share))
    again = onset[split] + np.minimum(waits[split] / 2, 1)
    return np.insert(pitch, split + 1, pitch[split]), np.insert(onset, split + 1, again)


def ornamented(pitch, onset, rng, share=0.2):
    """This share of the notes of an eighth or more give their second half to the note a tone above."""
    waits = np.diff(onset, append=onset[-1] + 1)
    at = np.flatnonzero((waits >= 0.5) & (rng.random(len(pitch)) < share))
    return np.insert(pitch, at + 1, pitch[at] + 2), np.insert(onset, at + 1, onset[at] + np.minimum(waits[at] / 2, 1))


def as_sung(pitch, onset, rng):
    """A recording's line, in seconds. It drifts and wavers, and loses half of its repeated notes."""
    kept = np.append(True, (np.diff(pitch) != 0) | (rng.random(len(pitch) - 1) < 0.5))
    pitch, waits = pitch[kept], np.diff(onset[kept], append=onset[-1] + 1).clip(0.1)
    runs = np.cumsum(np.diff(pitch, prepend=-1) != 0)
    exact = (
        pitch
        + rng.random()
        + (np.cumsum(rng.normal(0, 0.08, len(pitch) + 1)) + rng.normal(0, 0.3, len(pitch) + 1))[runs]
    )
    seconds = np.float32(0.6 * waits * 2 ** (rng.normal(0, 0.15, len(pitch)) + np.linspace(0, 0.2, len(pitch))))
    cents, doubt = np.int8(np.round(100 * (exact - np.round(exact)))), np.full(len(pitch), 8, np.int8)
    return Line("melody", np.int16(np.round(exact)), np.cumsum(seconds) - seconds, seconds, cents=cents, doubt=doubt)
