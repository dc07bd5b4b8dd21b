"""Edit distances between segments in plain NumPy. `verify` checks the kernels against these, so this calls none."""

import numpy as np

from screening.arrays import Float64s
from screening.similarity.published.edits import Scoring, Strings, Symbols


def distances(query: Symbols, ours: Strings, work: Symbols, theirs: Strings, scoring: Scoring) -> Float64s:
    """The distance from each of the query's segments (rows) to each of the work's (columns)."""
    places = np.minimum(theirs.first[:, None] + np.arange(theirs.size.max()), len(work.pitch) - 1)
    pitch, duration, weight, gap = work.pitch[places], work.duration[places], work.weight[places], work.gap[places]
    inserted = np.cumsum(np.pad(gap.astype(np.float64), ((0, 0), (1, 0))), axis=1)
    found = np.empty((len(ours.first), len(theirs.first)))
    for segment, (first, size) in enumerate(zip(*ours, strict=True)):
        row = inserted
        for note in range(first, first + size):
            cost = -scoring.table[query.pitch[note], pitch].astype(np.float64)
            cost += scoring.duration_weight * np.abs(duration - query.duration[note])
            reached = row + query.gap[note]
            reached[:, 1:] = np.minimum(reached[:, 1:], row[:, :-1] + cost * weight * query.weight[note])
            row = inserted + np.minimum.accumulate(reached - inserted, axis=1)  # Then any number of insertions.
        found[segment] = row[np.arange(len(row)), theirs.size]
    return found
