"""How much a line is like a melody, in log odds against its rivals.

The weights of the measured traits come from ``python -m tests.benchmarks.melody_weights``. Those of the hints are set
to outweigh a close rival, but not to make a melody of chords.
"""

import re

import numpy as np

from screening.arrays import Int64s
from screening.reading.pieces import Part

SHAPE_WEIGHTS = {
    "moves by step": 4.22,
    "seldom leaps": 9.19,
    "has varied intervals": 0.56,
    "has a varied rhythm": 0.19,
    "plays one note at a time": 3.51,
    "moves at a singing pace": 1.79,
}
"""The weights of the traits that make a line a tune, whatever else is playing."""
ROLE_WEIGHTS = {
    "lasts through the piece": 2.91,
    "lies above the bass": 1.94,
    "lies high": 0.41,
    "is played loudly": 4.46,
    "is in the centre of the mix": 2.34,
}
"""The weights of the traits that make a tune the melody of its piece."""
HINT_WEIGHTS = {"follows the lyrics": 18.0, "is named as the melody": 7.0}
WEIGHTS = SHAPE_WEIGHTS | ROLE_WEIGHTS | HINT_WEIGHTS
COMPARISONS = {
    "moves by step": "moves more by step",
    "seldom leaps": "leaps less often",
    "has varied intervals": "has more varied intervals",
    "has a varied rhythm": "has a more varied rhythm",
    "plays one note at a time": "has fewer other notes around its line",
    "moves at a singing pace": "is nearer to a singing pace",
    "lasts through the piece": "plays in more of the piece",
    "lies above the bass": "lies higher",
    "lies high": "lies higher",
    "is played loudly": "is played louder",
    "is in the centre of the mix": "is nearer the centre of the mix",
    "follows the lyrics": "follows the lyrics more closely",
    "is named as the melody": "is named as the melody",
}
"""How `inspect` says that one line has more of a trait than another. The words compare, as both may have little of
it."""
NOTICED_LOG_ODDS = 0.05

MELODY_NAME = re.compile(
    r"m[eé]lod|vocal|\b(voc|vox|voice|voix|voz|voce|sing(er)?|gesang|chant|canto|tune|soprano)\b|^lead$|メロ|旋律|멜로디|вокал|мелод"
)
ACCOMPANIMENT_NAME = re.compile(r"back|\bbg|harmon(y|ies)|counter|accomp|chord|\bpad\b|drum|perc|副旋律")
SYLLABLE_QUARTERS = 0.15
MIN_SYLLABLES = 5
ACTIVE_QUARTERS = 4.0
"""Time is cut into spans of this length, and a line counts as playing in each span in which it starts a note."""

Traits = dict[str, float]


def measure(line: Part, part_notes: int, piece_quarters: float) -> Traits:
    """The traits of a line that was drawn from a part of `part_notes` notes. More of each makes a melody likelier."""
    interval = np.diff(line.pitch)
    size, moves = np.abs(interval), np.count_nonzero(interval)
    wait = np.round(2 * np.log2(np.diff(line.onset).clip(0.12, 4))).astype(np.int64)
    quarters = ACTIVE_QUARTERS * (1 + np.count_nonzero(np.diff(line.onset // ACTIVE_QUARTERS)))
    height, title = line.pitch.mean(), line.title.lower()
    return {
        "moves by step": (np.count_nonzero(size <= 2) - len(size) + moves) / (moves + 1),
        "seldom leaps": -np.count_nonzero(size > 5) / len(size),
        "has varied intervals": _variety(interval),
        "has a varied rhythm": _variety(wait),
        "plays one note at a time": np.log(len(line) / part_notes),
        "moves at a singing pace": -abs(np.log2(len(line) / quarters / 1.15)),
        "lasts through the piece": np.log(min(quarters / (piece_quarters + ACTIVE_QUARTERS), 0.7)),
        "lies above the bass": min(height - 60, 0) / 12,
        "lies high": min(height, 74) / 12,
        "is played loudly": line.velocity.mean(),
        "is in the centre of the mix": -line.pan,
        "follows the lyrics": _sung_share(line),
        "is named as the melody": -0.5 if ACCOMPANIMENT_NAME.search(title) else float(bool(MELODY_NAME.search(title))),
    }


def score(traits: Traits, weights: dict[str, float] = WEIGHTS) -> float:
    return sum(weight * traits[name] for name, weight in weights.items())


def advantages(own: Traits, rival: Traits) -> list[str]:
    """In words, what makes one line a likelier melody than another, the weightiest first."""
    words = COMPARISONS
    if own["is named as the melody"] <= 0:
        words = words | {"is named as the melody": "is not named as an accompaniment"}
    leads = {name: weight * (own[name] - rival[name]) for name, weight in WEIGHTS.items()}
    weightiest = sorted(leads, key=lambda name: -leads[name])
    return list(dict.fromkeys(words[name] for name in weightiest if leads[name] > NOTICED_LOG_ODDS))


def figures(values: Int64s, length: int) -> Int64s:
    """One number for each run of `length` consecutive values, which are small integers.

    Equal runs get equal numbers.
    """
    return np.convolve(values, 256 ** np.arange(length), "valid") if len(values) >= length else values[:0]


def _variety(values: Int64s) -> float:
    """The entropy in bits of the runs of three values."""
    ordered = np.sort(figures(values, 3))
    alike = ordered.searchsorted(ordered, "right") - ordered.searchsorted(ordered)
    return float(np.log2(len(ordered) / alike).sum() / len(ordered))


def _sung_share(line: Part) -> float:
    """How well notes and syllables pair off, from 0 to 1."""
    if len(line.syllables) < MIN_SYLLABLES:
        return 0.0
    first, stop = (np.searchsorted(line.syllables, line.onset + sign * SYLLABLE_QUARTERS) for sign in (-1, 1))
    return float(2 * np.count_nonzero(stop > first) / (len(line) + len(line.syllables)))
