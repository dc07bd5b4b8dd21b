"""Seeded arrangements for tests: a melody over an accompaniment of no stock pattern."""

import mido
import numpy as np

from screening.reading.further import all_lines
from screening.reading.texture import texture_of
from screening.works import Metadata, Work
from tests.benchmarks.accompaniments import part, piece
from tests.music import tune

SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def accompaniment(seed, bars=16):
    """A chord to each half bar, in one to three notes at a time, under a high drone that leaves it no top line."""
    rng, notes = np.random.default_rng([seed, 1]), []
    for start in range(0, 4 * bars, 2):
        degrees = rng.integers(7) + np.array([0, 2, 4, 7, 9, 11])
        pitches = 36 + 12 * (degrees // 7) + SCALE[degrees % 7]
        for at in [0, *rng.choice([0.5, 0.75, 1, 1.5], 2, replace=False)]:
            notes += [(pitch, start + at) for pitch in [*rng.choice(pitches, rng.integers(1, 4), replace=False), 69]]
    return part(*zip(*notes, strict=True), 0.25)


def sung(seed):
    line = tune(seed)
    return part(line.pitch + 17, line.onset, line.duration)


def work_of(id, *parts, **metadata):
    """The parts as a reader would take them."""
    whole = piece(*parts)
    lines = tuple(choice.line for choice in all_lines(whole).choices)
    return Work(id, lines, metadata=Metadata(**metadata), texture=texture_of(whole.parts))


def arranged(id, seed, **metadata):
    return work_of(id, sung(seed), accompaniment(seed), **metadata)


def write_parts(path, *parts):
    """Write a MIDI file with a track for each part."""
    file = mido.MidiFile(ticks_per_beat=480)
    for number, one in enumerate(parts):
        channel, now, track = 9 if one.drums else number, 0, file.add_track()
        starts, stops = (np.round(480 * times).astype(int).tolist() for times in (one.onset, one.onset + one.duration))
        velocities = [80] * len(one) + [0] * len(one)
        for tick, velocity, pitch in sorted(zip(starts + stops, velocities, one.pitch.tolist() * 2, strict=True)):
            track.append(mido.Message("note_on", channel=channel, note=pitch, velocity=velocity, time=tick - now))
            now = tick
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save(path)
    return path
