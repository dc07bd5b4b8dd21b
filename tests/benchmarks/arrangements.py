"""Arrangements whose melody is known, and the note F1 of a line against it."""

from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq

from tests.conftest import DATA

FOLDER = DATA / "arrangements"
TOLERANCE_QUARTERS = 1 / 8


def true_melodies(kind):
    """Each "band" or "piano" file's melodies as pitches and onsets. There are several where parts double it."""
    melodies = defaultdict(list)
    for row in pq.ParquetFile(FOLDER / "melody-truth.parquet").read().to_pylist():
        if row["kind"] == kind:
            melodies[FOLDER / row["file"]].append((np.array(row["pitch"]), np.array(row["onset"])))
    return dict(melodies)


def note_f1(line, melodies):
    """A note is found at the same pitch class within an eighth of a quarter note. The best of the melodies counts."""
    scores = []
    for pitch, onset in melodies:
        same = (np.abs(line.onset[:, None] - onset) <= TOLERANCE_QUARTERS) & ((line.pitch[:, None] - pitch) % 12 == 0)
        scores.append(2 * min(same.any(0).sum(), same.any(1).sum()) / (len(line) + len(pitch)))
    return max(scores)
