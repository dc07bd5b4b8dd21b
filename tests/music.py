"""Seeded melodies for tests, and the files that hold them."""

import base64
import gzip
import io
import json
import tarfile
import zipfile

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
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(midi_bytes(melody))
    return path


def midi_bytes(melody):
    track, now = mido.MidiTrack(), 0
    for pitch, onset, duration in zip(melody.pitch.tolist(), melody.onset, melody.duration, strict=True):
        on, off = round(onset * 480), round((onset + duration) * 480)
        track.append(mido.Message("note_on", note=pitch, velocity=80, time=on - now))
        track.append(mido.Message("note_off", note=pitch, time=off - on))
        now = off
    mido.MidiFile(tracks=[track], ticks_per_beat=480).save(file=(file := io.BytesIO()))
    return file.getvalue()


def write_data_set(path, rows):
    """Write rows as Parquet or JSON Lines, by the path's suffix. In JSON, bytes are in base64."""
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=2)
        return path
    text = "".join(json.dumps(row, default=lambda data: base64.b64encode(data).decode()) + "\n" for row in rows)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def write_archive(path, files):
    """Write a dict of names and contents as a zip or tar archive, by the path's suffix. A content may be a line."""
    files = {name: content if isinstance(content, bytes) else midi_bytes(content) for name, content in files.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    packing = {".tar": "", ".tgz": "gz"}.get(path.suffix, path.suffix[1:])
    with tarfile.open(path, f"w:{packing}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path
