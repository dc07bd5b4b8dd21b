"""What a shared stretch of texture scores, and how often chance gives such a score.

The constants were chosen on the design half of `tests/benchmarks/textures.py`, which measures them on the other.
"""

import math

import numpy as np

from screening.arrays import Bools, Float64s, Int64s
from screening.similarity.texture.matching import Printed, Stretch, stretches
from screening.similarity.texture.postings import FEWEST_WORKS, weight

RECENT_NOTES = 6
"""A note earns half if one of so many before it has its pitch, as in a chord that is struck again."""
TOLL = 0.25
"""What every note pays, so that the slips of a long performance of one pattern add up to nothing."""
RHYTHM_DOUBLINGS, RHYTHM_CONTEXT = 0.75, 4
"""A wait is longer or shorter than the last if they differ by so much. Each is judged after so many before it."""
CROWDING = 0.3
"""The score is multiplied by this power of the matched notes' share of all that sound, on the side that has more. Among
many notes, a few can be picked out to match almost anything."""
FIRST_TRIES, MOST_TRIES, PROMISING_SCORE = 12, 200, 20.0
"""A pair is followed from a few fingerprints, and from more only if that gives such a score."""
TRIES_PER_SCORED = 4
"""Only the stretches with the highest totals are scored."""
SLOPE, OFFSET = 3.4, 7.3
"""Two unrelated pop songs for piano share a stretch with a chance of ``2 ** (OFFSET - SLOPE * sqrt(score))``. Other
music that was tried is no more alike."""
USUAL_KEYS, LEAST_SIZE = 320, 0.25
"""That is for a query with this many keys. The chance is in proportion to their number, down to this share."""
CAUTION = 4
"""Evalues are multiplied by this, so that the melody keeps most of the false alarms that a threshold allows."""


def scored(query: Printed, work: Printed, songs: Float64s, works: int) -> list[tuple[float, Stretch]]:
    """A pair's stretches with their scores, the best first.

    `songs` says for each of the query's keys how many songs have it, in a catalog with so many textures.
    """
    found = _scored(query, work, songs, works, FIRST_TRIES)
    return _scored(query, work, songs, works, MOST_TRIES) if found and found[0][0] >= PROMISING_SCORE else found


def _scored(query: Printed, work: Printed, songs: Float64s, works: int, tries: int) -> list[tuple[float, Stretch]]:
    if not (found := sorted(stretches(query, work, tries), key=lambda one: -one.total)[: tries // TRIES_PER_SCORED]):
        return []
    shared = np.flatnonzero(np.isin(query.prints.key, work.keys))
    keys, which = np.unique(query.prints.key[shared], return_inverse=True)
    order = np.argsort(query.keys)
    weights = np.array([weight(count, works) for count in songs[order[np.searchsorted(query.keys[order], keys)]]])
    anchors, results = query.streams.note[query.prints.first[shared]], []
    for one in found:
        matched = np.zeros(len(query.streams.pitch), np.bool_)
        matched[one.query] = True
        rarity, notes = weights[np.unique(which[matched[anchors]])].mean(), len(one.query)
        share = notes / (max(np.ptp(one.query), np.ptp(one.work)) + 1)
        variety = novelty(query.streams.pitch[one.query], query.streams.onset[one.query], one.chord)
        results.append((float(variety * rarity * one.total / notes * share**CROWDING), one))
    return sorted(results, key=lambda result: -result[0])


def novelty(pitch: Int64s, onset: Float64s, chord: Int64s) -> float:
    """What the best run of some notes earns. A figure earns only the first time that they play it, in whatever key."""
    interval = np.diff(pitch, prepend=pitch[0]) & 0xFF
    earned = _is_new(interval, 1).astype(np.float64) + _is_new(interval, 2)
    again = np.zeros(len(pitch), np.bool_)
    for back in range(1, RECENT_NOTES + 1):
        again[back:] |= pitch[back:] == pitch[:-back]
    earned[again] /= 2
    chords = np.flatnonzero(np.diff(chord, prepend=-1))
    change = np.diff(np.log2(np.maximum(np.diff(onset[chords]), 1e-3)))
    earned[chords[2:]] += _is_new(np.digitize(change, (-RHYTHM_DOUBLINGS, RHYTHM_DOUBLINGS)), RHYTHM_CONTEXT)
    total = np.append(0, np.cumsum(earned - TOLL))
    return float((total - np.minimum.accumulate(total)).max())


def evalue(score: float, query: Printed, works: int) -> float:
    """How many of so many unrelated textures would score as high against this query, at most."""
    chance = 2 ** max(OFFSET - SLOPE * math.sqrt(score), -1000) * max(len(query.keys) / USUAL_KEYS, LEAST_SIZE)
    return CAUTION * max(works, FEWEST_WORKS) * min(chance, 1.0)


def _is_new(symbols: Int64s, context: int) -> Bools:
    """Marks each symbol that has not come after the same few before. A symbol is a byte."""
    runs, new = symbols.copy(), np.zeros(len(symbols), np.bool_)
    for back in range(1, context + 1):
        runs[back:] |= symbols[:-back] << 8 * back
    new[context + np.unique(runs[context:], return_index=True)[1]] = True
    return new
