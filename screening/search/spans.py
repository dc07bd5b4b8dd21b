"""Where stretches of a line lie, in bars and seconds. A sung line has no bars."""

import numpy as np

from screening.arrays import Int64s
from screening.beats import EARLY
from screening.notes import Line, Timeline
from screening.search.hits import Span


def spans(line: Line, timeline: Timeline, notes: Int64s) -> list[Span]:
    """`notes` has the shape (stretches, 2): each one's first note, and the note after its last."""
    ends = notes - (0, 1)
    onsets = line.onset[ends]
    seconds = timeline.seconds(onsets + line.duration[ends] * (0, 1)).tolist()
    if line.cents is not None:
        return [Span(tuple(own), None, tuple(times), ()) for own, times in zip(notes.tolist(), seconds, strict=True)]
    if timeline.bar_onset[1:]:
        runs = [timeline.bar_runs(*own) for own in onsets + EARLY]
    else:  # With no repeat and no change of metre, the same comes far quicker.
        runs = [((first, last),) for first, last in np.asarray(timeline.bars(onsets + EARLY).number).tolist()]
    return [
        Span((first, stop), (own[0][0], own[-1][1]), (start, end), own)
        for (first, stop), own, (start, end) in zip(notes.tolist(), runs, seconds, strict=True)
    ]
