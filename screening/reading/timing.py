"""Puts played onsets back on the beats that they aim at, so that a performance has the rhythm of its score."""

from dataclasses import replace

import numpy as np

from screening.arrays import Float64s
from screening.beats import cheapest_divisions
from screening.reading.pieces import Part

EXACT_SHARE = 0.9
"""A line is left as it is if this share of the times between its onsets are whole 24ths of a quarter note."""
ON_GRID = 0.4
"""How closely onsets must gather on a grid to be moved to it: the length of the mean of their phases as unit vectors,
from 0 to 1. Music that was played without a click stays far below."""
GRIDS = {4: 0.0, 3: 2.0, 6: 4.0, 8: 4.0}
"""The numbers of steps that a beat may be divided into, each with the log odds against it."""
SMALL_LAG_QUARTERS = 0.05
"""A line that is steadily early or late by more than this keeps that lag."""


def on_the_grid(line: Part) -> Part:
    """The line with each onset on its likeliest division of a beat, if it was played to the file's beat."""
    steps = 24 * np.diff(line.onset)
    if np.count_nonzero(np.abs(steps - np.round(steps)) < 0.05) >= EXACT_SHARE * len(steps):
        return line
    pulls = {per_quarter: np.exp(2j * np.pi * per_quarter * line.onset).mean() for per_quarter in (4, 3)}
    per_quarter = max(pulls, key=lambda grid: abs(pulls[grid]))
    if abs(pulls[per_quarter]) < ON_GRID:
        return line
    variance = -np.log(abs(pulls[per_quarter])) / (2 * (np.pi * per_quarter) ** 2)  # Of a wrapped normal.
    lag = np.angle(pulls[per_quarter]) / (2 * np.pi * per_quarter)
    onset = _nearest(line.onset - lag, variance) + (np.round(64 * lag) / 64 if abs(lag) > SMALL_LAG_QUARTERS else 0)
    crowded = np.diff(onset) <= 0  # Notes quicker than the grid keep their own times.
    onset = np.where(np.append(crowded, False) | np.append(False, crowded), line.onset, onset.clip(0))
    return replace(line, onset=onset) if (np.diff(onset) > 0).all() else line


def _nearest(onset: Float64s, variance: float) -> Float64s:
    """The onsets moved to the grid that is likeliest for their beat. `variance` is that of the player's timing."""
    beat = np.unique(np.floor(onset + 1 / 16), return_inverse=True)[1]
    snapped = np.array([np.round(grid * onset) / grid for grid in GRIDS])
    costs = 2 * variance * np.array(list(GRIDS.values()))[:, None]
    chosen = cheapest_divisions((snapped - onset) ** 2, beat, costs)
    return np.asarray(snapped[chosen[beat], np.arange(len(onset))])
