"""The evaluation data's small files with odd but lawful contents, and the notes that each should give."""

import json

import numpy as np

from screening import MelscreenError, read


def read_right(data):
    """For each file by name, whether it is read note for note."""
    expected = json.loads((data / "odd-files" / "expected.json").read_text("utf-8"))
    return {name: is_read_as(data / "odd-files" / name, notes) for name, notes in expected.items()}


def is_read_as(path, expected):
    try:
        [work] = read(path)
    except MelscreenError:
        return False
    notes = work.lines[0].pitch.tolist(), work.lines[0].onset.tolist()
    return notes == (expected["pitch"], np.float32(expected["onset"]).tolist()) and len(work.lines) <= expected.get(
        "lines", 4
    )
