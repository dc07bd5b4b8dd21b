"""Seeded melodies for tests, and the files that hold them."""

import mido
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from screening.notes import Line
from screening.works import Batch, Metadata, Work


def line(pitch, duration=None, name="melody"):
    """A line without rests."""
    duration = np.ones(len(pitch), np.float32) if duration is None else np.asarray(duration, np.float32)
    return Line(name, np.asarray(pitch, np.int16), np.cumsum(duration) - duration, duration)


def tune(seed, notes=60):
    """A random walk on a major scale, with a varied rhythm."""
    rng = np.random.default_rng(seed)
    walk = np.cumsum(rng.choice([-4, -3, -2, -1, 0, 1, 2, 3, 4], notes, p=np.array([1, 1, 2, 5, 2, 5, 2, 1, 1]) / 20))
    degree = np.abs((walk + 7) % 28 - 14)
    pitch = 55 + 12 * (degree // 7) + np.array([0, 2, 4, 5, 7, 9, 11])[degree % 7]
    return line(pitch, rng.choice([0.25, 0.5, 0.5, 1, 1, 1.5, 2], notes))


def borrow(host, source, *, at=20, start=10, notes=20, semitones=3):
    """The host with a transposed passage of the source put in before its note `at`."""
    passage = slice(start, start + notes)
    return line(
        np.insert(host.pitch, at, source.pitch[passage] + semitones),
        np.insert(host.duration, at, source.duration[passage]),
    )


def work(id, *lines, **metadata):
    return Work(id, lines, metadata=Metadata(**metadata))


def notes(*lines):
    """Lines as the kernels take them."""
    return Batch.of([work(str(k), one) for k, one in enumerate(lines)]).notes()


def write_table(path, lines, **columns):
    """Write a melody table from a dict of ids and lines."""
    melodies = {name: [getattr(one, name) for one in lines.values()] for name in ("pitch", "onset", "duration")}
    pq.write_table(pa.table({"id": list(lines)} | melodies | columns), path)
    return path


def write_midi(path, melody):
    """Write a line as a MIDI file."""
    track, now = mido.MidiTrack(), 0
    for pitch, onset, duration in zip(melody.pitch.tolist(), melody.onset, melody.duration, strict=True):
        on, off = round(onset * 480), round((onset + duration) * 480)
        track.append(mido.Message("note_on", note=pitch, velocity=80, time=on - now))
        track.append(mido.Message("note_off", note=pitch, time=off - on))
        now = off
    path.parent.mkdir(parents=True, exist_ok=True)
    mido.MidiFile(tracks=[track], ticks_per_beat=480).save(path)
    return path
