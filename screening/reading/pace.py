"""Puts a piece into usual note values, so that its melody is found in halved or doubled ones too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from screening.reading.pieces import Part

USUAL_PACE = 0.72
"""A piece's pace is the geometric mean of the waits between each part's onsets, in quarter notes. This is that of the
median band file."""
ORDINARY_PACES = 0.45, 1.5
"""Nine in ten band files lie between these, and there the written values are the best guide to the beat."""
NEIGHBOURS = 3
LEAST_SHARE = 0.2
"""A wait lies within a chord or an ornament if it is under this share of the longest within `NEIGHBOURS` of it."""


def usual_scale(parts: Sequence[Part], *, always: bool = False) -> float:
    """The power of two that brings the parts nearest to the usual pace. Tempo marks play no part.

    It is 1 for an ordinary pace, unless `always`.
    """
    waits = np.concatenate([np.diff(part.onset) for part in parts])
    if not (waits := waits[waits > 0]).size:
        return 1.0
    longest = sliding_window_view(np.pad(waits, NEIGHBOURS), len(waits)).max(0)
    pace = np.exp(np.log(waits[waits >= LEAST_SHARE * longest]).mean())
    ordinary = ORDINARY_PACES[0] <= pace <= ORDINARY_PACES[1]
    return 1.0 if ordinary and not always else float(2 ** np.round(np.log2(USUAL_PACE / pace)))


def scaled(part: Part, scale: float) -> Part:
    """The part with all its times multiplied."""
    if scale == 1:
        return part
    return replace(part, onset=part.onset * scale, duration=part.duration * scale, syllables=part.syllables * scale)
