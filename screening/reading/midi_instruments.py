"""Sorts a MIDI file's notes by instrument. As a rule that is one channel of one track."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from screening.arrays import Int64s
from screening.reading import midi_events as ev
from screening.reading.limits import MAX_TRACKS, check_limit
from screening.reading.midi_bends import Clock

LEAST_PITCH_TRACKS = 4
"""From this many parts of one sound that have one pitch each, the file is taken to have a track for each pitch."""
IN_TURN_SHARE, CHANGING_SHARE, RINGING_QUARTERS = 0.8, 0.1, 0.15
"""A track's channels are the strings of one instrument if they have one sound, `IN_TURN_SHARE` of the notes end within
`RINGING_QUARTERS` of the next one's start, and `CHANGING_SHARE` are followed by another channel."""
LOWEST_MARKER, MARKER_GAP = 96, 12
"""Singing games mark phrases with long notes, from this pitch up and at least this far above the tune."""


def instruments(notes: Int64s, quarters: Clock, *, one_track: bool) -> Iterator[tuple[Int64s, str]]:
    """Each instrument's notes, by onset, and what must be added to its first track and channel to name it.

    A channel that plays drums for only some of the time is two instruments.
    """
    key = (notes[:, ev.TRACK] * 16 + notes[:, ev.CHANNEL] % 16) * 2 + notes[:, ev.DRUM]
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    check_limit(len(starts), MAX_TRACKS, "parts")
    if not len(starts):
        return
    notes = notes[order]
    groups = np.split(notes, starts[1:])
    lowest, highest = (extreme.reduceat(notes[:, ev.PITCH], starts).tolist() for extreme in (np.minimum, np.maximum))
    by_pitch, by_string = defaultdict(list), defaultdict(list)
    for k, first in enumerate(notes[starts].tolist()):
        if not first[ev.DRUM] and lowest[k] == highest[k]:
            by_pitch[first[ev.PROGRAM]].append(k)
        if not first[ev.DRUM] and not one_track:
            by_string[first[ev.TRACK], first[ev.PROGRAM]].append(k)
    joined = [own for own in by_pitch.values() if len({lowest[k] for k in own}) >= LEAST_PITCH_TRACKS]
    taken = {k for own in joined for k in own}
    for own in by_string.values():
        if len(own) > 1 and taken.isdisjoint(own) and _are_strings(_joined([groups[k] for k in own]), quarters):
            joined.append(own)
            taken.update(own)
    leaders = {own[0]: own for own in joined}
    for k, group in enumerate(groups):
        if k in leaders:
            yield _joined([groups[member] for member in leaders[k]]), f", with {len(leaders[k]) - 1} more"
        elif k not in taken:
            yield from _apart_from_markers(group) if highest[k] >= LOWEST_MARKER else [(group, "")]


def _joined(groups: list[Int64s]) -> Int64s:
    notes = np.concatenate(groups)
    return notes[np.argsort(notes[:, ev.ON], kind="stable")]


def _are_strings(notes: Int64s, quarters: Clock) -> bool:
    on, off = quarters(notes[1:, ev.ON]), quarters(np.maximum(notes[:-1, ev.OFF], 0))
    in_turn = (off <= on + RINGING_QUARTERS) & (np.diff(notes[:, ev.ON]) > 0)
    return bool(in_turn.mean() >= IN_TURN_SHARE and (np.diff(notes[:, ev.CHANNEL]) != 0).mean() >= CHANGING_SHARE)


def _apart_from_markers(notes: Int64s) -> list[tuple[Int64s, str]]:
    """Markers would cover the tune as its top notes, so they become a part of their own."""
    high = notes[:, ev.PITCH] >= LOWEST_MARKER
    markers, tune = notes[high], notes[~high]
    if len(tune) and not notes[0, ev.DRUM] and markers[:, ev.PITCH].min() - tune[:, ev.PITCH].max() >= MARKER_GAP:
        covered = np.diff(np.searchsorted(tune[:, ev.ON], markers[:, [ev.ON, ev.OFF]]))
        if len(markers) > 1 and np.median(covered) >= 2:
            return [(tune, ""), (markers, ", markers")]
    return [(notes, "")]
