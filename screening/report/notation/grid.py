"""Puts played notes on a grid of bars and beats. Positions are in ticks from the start of the first bar shown."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.beats import cheapest_divisions
from screening.notes import Line, Timeline, offsets

QUARTER = 24
"""Ticks in a quarter note: the fewest that hold both 32nds and sextuplets."""
EIGHTH, SIXTEENTH, THIRTY_SECOND, DOTTED_QUARTER = 12, 6, 3, 36
TRIPLET_STEPS = (8, 4)
STEP_COSTS = {SIXTEENTH: 0.0, 8: 1.5, THIRTY_SECOND: 2.5, 4: 3.5}
"""The steps, in ticks, that a beat may be divided into. Each has a cost: the rounding error, in ticks, that it must
save to be chosen. One note that lies exactly on a step saves enough, except for sextuplets."""
PLAYED_CAUTION = 3.0
"""Those costs are this much higher where the timing is played, so that unevenness is not written out."""
COLLISION_COST = 8.0
"""What a step costs for each note that it would put on the same tick as the note before."""
LONGEST_NOTE_BARS = 3
SHORTEST_BAR, LONGEST_BAR = 1 / 32, 64.0
"""Quarter notes. No metre lies beyond these, and they bound the work on a file that claims one."""
CONTEXT_NOTES = 32
"""The most notes before and after a passage that are read to fill its first and last bars."""


@dataclass(frozen=True)
class Beat:
    start: int
    stop: int
    step: int

    @property
    def triplet(self) -> bool:
        return self.step in TRIPLET_STEPS

    def snap(self, position: float, step: int) -> int:
        return min(self.start + round((position - self.start) / step) * step, self.stop)


@dataclass(frozen=True)
class GridBar:
    number: int
    beats: tuple[Beat, ...]
    stands_for: int
    """How many bars it stands for: more than 1 for a run of silent bars."""
    onset: float
    """In quarter notes from the start of the work."""


@dataclass(frozen=True)
class GridNote:
    index: int
    start: int
    stop: int
    """Equal to `start` for a note too quick to have a place of its own."""


def quantise(line: Line, timeline: Timeline, notes: range) -> tuple[list[GridBar], list[GridNote]]:
    """These notes and their neighbours on the simplest grid that fits them."""
    if timeline.bars(line.onset[notes]).length.min() < SHORTEST_BAR:
        timeline = Timeline()
    near = _with_context(line, timeline, notes)
    onset = line.onset[near.start : near.stop].astype(np.float64)
    duration = np.minimum(line.duration[near.start : near.stop], LONGEST_NOTE_BARS * timeline.bars(onset).length)
    numbers, times, counts = _bars_touched(timeline, onset, duration)
    lengths = np.clip(np.diff(times) / counts, THIRTY_SECOND / QUARTER, LONGEST_BAR)
    edges = offsets(np.rint(lengths * QUARTER / THIRTY_SECOND).astype(np.int64) * THIRTY_SECOND)
    starts, stops = np.interp(onset, times, edges), np.interp(onset + duration, times, edges)
    in_six_eight = _is_in_six_eight(line, timeline)
    by_bar = [_beat_starts(start, stop, in_six_eight=in_six_eight) for start, stop in pairwise(edges.tolist())]
    beats = _beats(np.array([*chain(*by_bar), edges[-1]]), starts)
    remaining = iter(beats)
    bars = [
        GridBar(number, tuple(islice(remaining, len(own))), count, time)
        for number, count, time, own in zip(numbers.tolist(), counts.tolist(), times[:-1].tolist(), by_bar, strict=True)
    ]
    return bars, _place(beats, near, starts.tolist(), stops.tolist())


def _with_context(line: Line, timeline: Timeline, notes: range) -> range:
    last = notes.stop - 1
    _, start, length = timeline.bars(np.array([line.onset[notes.start], line.onset[last] + line.duration[last]]))
    first, stop = np.searchsorted(line.onset, [start[0], start[1] + length[1]])
    # One more on each side: it may be held into the first bar, or cut short the last note.
    return range(
        max(first - 1, notes.start - CONTEXT_NOTES, 0), min(max(stop, last) + 1, last + CONTEXT_NOTES, len(line))
    )


def _bars_touched(timeline: Timeline, onset: Float64s, duration: Float64s) -> tuple[Int64s, Float64s, Int64s]:
    """The numbers of the bars in which notes may sound, their edges in quarter notes, and their `stands_for`.

    Each silence between them is given as one bar, however long it is.
    """
    # A note played early belongs to the next bar, so look a little past each end.
    probes = onset + np.linspace(0, 1, 2 * LONGEST_NOTE_BARS + 1)[:, None] * (duration + 0.25)
    _, start, length = timeline.bars(probes.ravel())
    numbers, starts, lengths = timeline.bars(np.concatenate((start, start + length)))
    starts, first = np.unique(starts, return_index=True)
    times = np.append(starts, starts[-1] + lengths[first[-1]])
    return numbers[first], times, np.maximum(np.rint(np.diff(times) / lengths[first]), 1).astype(np.int64)


def _is_in_six_eight(line: Line, timeline: Timeline) -> bool:
    """Whether bars of three quarter notes are in 6/8 rather than 3/4.

    A timeline knows only their length. So this asks whether the fourth eighth carries longer notes than the third and
    the fifth.
    """
    eighth = np.rint((line.onset - timeline.bars(line.onset).start) * 2).astype(np.int64) % 6
    weight = np.bincount(eighth, line.duration, minlength=6)
    return bool(weight[3] > max(weight[2], weight[4]))


def _caution(starts: Float64s) -> float:
    """The factor on the costs of steps: 1 if four notes in five lie on some grid, and otherwise `PLAYED_CAUTION`."""
    off_grid = np.min([np.abs(starts - np.rint(starts / step) * step) for step in STEP_COSTS], axis=0)
    return 1.0 if np.mean(off_grid < 0.25) >= 0.8 else PLAYED_CAUTION


def _beat_starts(start: int, stop: int, *, in_six_eight: bool) -> range:
    """Where a bar's beats start. They are dotted quarters in a compound metre, and otherwise quarters."""
    compound = (stop - start) % DOTTED_QUARTER == 0 and (in_six_eight or (stop - start) % QUARTER != 0)
    return range(start, stop, DOTTED_QUARTER if compound else QUARTER)


def _beats(edges: Int64s, starts: Float64s) -> list[Beat]:
    """The beats between these edges, each with the step that fits the notes that start in it at the least cost."""
    caution, lengths, steps = _caution(starts), np.diff(edges), np.array(list(STEP_COSTS))[:, None]
    beat = np.searchsorted(edges - 1e-6, starts) - 1
    beat, into_beat = beat[beat < len(lengths)], (starts - edges[beat])[beat < len(lengths)]
    snapped = np.rint(into_beat / steps) * steps
    collided = (snapped[:, 1:] == snapped[:, :-1]) & (beat[1:] == beat[:-1])
    collisions = np.array([np.bincount(beat[1:][own], minlength=len(lengths)) for own in collided])
    costs = caution * (np.array(list(STEP_COSTS.values()))[:, None] + COLLISION_COST * collisions)
    # Only a quarter note is divided into triplets.
    possible = np.where(steps % THIRTY_SECOND, lengths == QUARTER, lengths % steps == 0)
    chosen = steps[cheapest_divisions(np.abs(into_beat - snapped), beat, np.where(possible, costs, np.inf)), 0]
    return [Beat(*bounds, step) for bounds, step in zip(pairwise(edges.tolist()), chosen.tolist(), strict=True)]


def _place(beats: list[Beat], indexes: range, starts: list[float], stops: list[float]) -> list[GridNote]:
    beat_starts = [beat.start for beat in beats]

    def beat_at(position: float) -> Beat:
        return beats[bisect_right(beat_starts, position) - 1]

    snapped = [beat_at(start).snap(start, beat_at(start).step) for start in starts]
    placed = []
    for index, start, stop, following in zip(indexes, snapped, stops, [*snapped[1:], beats[-1].stop], strict=True):
        # Players let go early. A gap of under an eighth is articulation, not a rest.
        if following - stop >= EIGHTH - 1:
            beat = beat_at(stop)
            step = beat.step if beat.triplet else EIGHTH
            end = beat.snap(stop + step / 3, step)
            following = min(max(end, start + beat_at(start).step), following)
        placed.append(GridNote(index, start, following))
    return placed
