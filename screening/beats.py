"""The arithmetic of bars and beats, for reading, searching and engraving alike."""

import numpy as np

from screening.arrays import Float64s, Floats, Int64s

BAR_TOLERANCE = 1e-3
"""Quarter notes by which a stored onset may fall short of the bar line that it sits on."""
EARLY = 0.1
"""Quarter notes by which a played note may come before the bar that it belongs to."""


def run_holding(run_onset: Float64s, onset: Floats) -> Int64s:
    """For each onset, which run of equal bars it lies in, given where the runs start. The first also reaches back."""
    return np.searchsorted(run_onset[1:], onset + BAR_TOLERANCE, side="right")


def bars_passed(since: Float64s, bar_length: Float64s) -> Float64s:
    """How many whole bars fit into the quarter notes `since` the start of a run. It is -1 for a pickup."""
    return np.floor((since + BAR_TOLERANCE) / bar_length)


def cheapest_divisions(errors: Float64s, beat: Int64s, costs: Float64s) -> Int64s:
    """For each beat, the way to divide it with the least sum of its own cost and its notes' errors.

    Args:
        errors: Shape (divisions, notes): what it costs to move each note on to each division's grid.
        beat: The beat that each note lies in, counted from 0.
        costs: Shape (divisions, beats), or (divisions, 1) if all beats are alike. Of equals, the first division wins.
    """
    totals = np.array([np.bincount(beat, own, costs.shape[1]) for own in errors]) + costs
    return np.asarray(totals.argmin(axis=0))
