"""Judges whether a recording was heard well enough that finding nothing in it means something."""

import numpy as np

from screening.arrays import Bools
from screening.reading.listening.sung_notes import Sung
from screening.reading.listening.tracking import Frames

FEWEST_MOVES, CLEAR_DOUBT, FEWEST_DOUBTFUL_MOVES = 22, 0.125, 30
"""A melody with fewer changes of pitch seldom stands out from chance when it is sung. It needs more if it is heard with
more doubt on average than humming is."""
MOST_DOUBT, MOST_WOBBLE = 0.26, 0.35
"""With more doubt on average, a melody is partly guessed. A note's wobble is the median distance of its frames from its
pitch, in semitones: nearly all humming stays under this on average, and speech does not."""
LOWEST, HIGHEST, MOST_HIGH = 37.0, 94.5, 0.1
"""A line that is mostly lower than the first is a bass. The tracker stops at 96, so a line with this share of its notes
above the second has probably lost others."""
SPELL_FRAMES, SOUNDING_DB, SOUNDING_SHARE, HEARD_SHARE = 312, 30.0, 0.6, 0.3
"""A recording is also judged in spells of 5 s. One counts if `SOUNDING_SHARE` of its frames are within `SOUNDING_DB` of
the recording's loudest. It is poor if sure notes cover under `HEARD_SHARE` of it, or they are doubtful or wobble."""
SPELL_SLACK, MOST_POOR_SPELLS = 1.25, 1
"""The limits on doubt and wobble are this much wider for a spell. One poor spell is too short to hide a passage."""


def why_inconclusive(frames: Frames, sure: Sung, faint: Sung) -> str:
    """The reason in a few words, or nothing. `faint` has the faint notes as well as the sure ones."""
    clear = np.sum(1 - sure.confidence) <= CLEAR_DOUBT * len(sure.pitch)
    if np.count_nonzero(np.diff(sure.pitch)) < (FEWEST_MOVES if clear else FEWEST_DOUBTFUL_MOVES):
        return "too few notes were heard"
    if _wobble(frames, sure) > MOST_WOBBLE:
        return "it is spoken, or holds no pitch"
    if np.median(sure.pitch) < LOWEST:
        return "only a bass line was heard"
    if np.mean(sure.pitch > HIGHEST) > MOST_HIGH:
        return "it goes too high to be followed"
    if 1 - faint.confidence.mean() > MOST_DOUBT:
        return "the melody is unclear"
    sounding = frames.level_db > np.quantile(frames.level_db, 0.95) - SOUNDING_DB
    spells = range(0, len(sounding), SPELL_FRAMES)
    poor = sum(_is_poor(frames, sounding, first, sure, faint) for first in spells)
    return "the melody was not heard in parts of it" if poor > MOST_POOR_SPELLS else ""


def _is_poor(frames: Frames, sounding: Bools, first: int, sure: Sung, faint: Sung) -> bool:
    stop = first + SPELL_FRAMES
    if np.count_nonzero(sounding[first:stop]) < SOUNDING_SHARE * SPELL_FRAMES:
        return False
    sure, faint = sure.within(first, stop), faint.within(first, stop)
    if np.sum(np.minimum(sure.stop, stop) - np.maximum(sure.first, first)) < HEARD_SHARE * SPELL_FRAMES:
        return True
    doubt = np.sum(1 - faint.confidence) / max(len(faint.pitch), 1)
    return bool(doubt > SPELL_SLACK * MOST_DOUBT or _wobble(frames, sure) > SPELL_SLACK * MOST_WOBBLE)


def _wobble(frames: Frames, notes: Sung) -> float:
    """The mean over the notes, by their lengths."""
    own = zip(notes.first, notes.stop, notes.pitch, strict=True)
    wobbles = [np.median(np.abs(frames.pitch[first:stop] - pitch)) for first, stop, pitch in own]
    return float(np.average(wobbles, weights=notes.stop - notes.first))
