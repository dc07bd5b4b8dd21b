"""Synthetic works with the background's statistics, to make catalogs of any size.

Pitches follow an order-2 Markov chain of the background's scale degrees, and times an order-2 chain of its times
between onsets. So short a memory cannot retrace a long passage of a real work. A work is two to four sections, repeated
with small changes, and has 150 notes on average.

    python -m tests.benchmarks.filler FOLDER WORKS [SEED]
"""

import sys
from pathlib import Path

import numba
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from screening.notes import offsets
from screening.works import flatten
from tests.conftest import DATA

BACKGROUND = DATA / "melodies" / "background.parquet"
TIMES = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 5 / 4, 3 / 2, 2, 5 / 2, 3, 7 / 2, 4, 5, 6, 8], np.float32)
DEGREES = 36
MAJOR = np.array([1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1])
WORKS_PER_FILE = 50_000


def chains():
    """Cumulative chances of the next degree and of the next time, given the last two; and pairs to start from."""
    table = pq.read_table(BACKGROUND, columns=["pitch", "onset"])
    (start, pitch), onset = flatten(table["pitch"]), flatten(table["onset"])[1]
    work = np.repeat(np.arange(len(table)), np.diff(start))
    classes = np.bincount(work * 12 + pitch % 12, minlength=12 * len(table)).reshape(-1, 12)
    tonic = np.argmax([classes @ np.roll(MAJOR, shift) for shift in range(12)], axis=0)
    middle = np.add.reduceat(pitch.astype(np.int64), start[:-1]) / np.diff(start) - tonic
    degree = (pitch - (tonic + 12 * (middle // 12).astype(int) - 12)[work]).clip(0, DEGREES - 1)
    time = np.searchsorted(np.sqrt(TIMES[1:] * TIMES[:-1]), np.diff(onset, append=0))
    inside = np.flatnonzero(work[:-3] == work[3:])
    result = []
    for symbols, count in ((degree, DEGREES), (time, len(TIMES))):
        seen = np.full((count,) * 3, 1e-6)
        np.add.at(seen, (symbols[inside], symbols[inside + 1], symbols[inside + 2]), 1)
        result.append(seen.cumsum(axis=2) / seen.sum(axis=2, keepdims=True))
    return *result, np.c_[degree[inside], degree[inside + 1], time[inside], time[inside + 1]]


@numba.njit
def compose(rng, lengths, degree_chain, time_chain, openings):
    degrees, times, at = np.zeros(lengths.sum(), np.int16), np.zeros(lengths.sum(), np.int16), 0
    for length in lengths:
        sections, size = rng.integers(2, 5), max(12, length // rng.integers(3, 7))
        for note in range(length):
            turn, place = note // size, note % size
            if place == 0:
                source = turn if turn == 0 or (turn < sections + 1 and rng.random() < 0.75) else rng.integers(0, turn)
                opening = openings[rng.integers(0, len(openings))]
            if source < turn and (place < 2 or rng.random() > 0.06):
                degrees[at], times[at] = degrees[at - (turn - source) * size], times[at - (turn - source) * size]
            elif note < 2:
                degrees[at], times[at] = opening[note], opening[2 + note]
            else:
                degrees[at] = np.searchsorted(degree_chain[degrees[at - 2], degrees[at - 1]][:-1], rng.random())
                times[at] = np.searchsorted(time_chain[times[at - 2], times[at - 1]][:-1], rng.random())
            at += 1
    return degrees, times


def table(count, *, seed, first=0, prefix="synthetic", model=None):
    """A melody table of so many works, numbered from `first`."""
    rng = np.random.default_rng([seed, first])
    lengths = (20 + rng.gamma(2.0, 65.25, count)).astype(np.int64)
    degrees, times = compose(rng, lengths, *(model or chains()))
    start, duration = offsets(lengths), TIMES[times]
    onset = np.cumsum(duration, dtype=np.float64) - duration
    columns = {
        "pitch": (degrees + np.repeat(rng.integers(42, 56, count), lengths)).astype(np.int16),
        "onset": (np.round((onset - np.repeat(onset[start[:-1]], lengths)) * 12) / 12).astype(np.float32),
        "duration": duration,
    }
    lists = {name: pa.ListArray.from_arrays(start.astype(np.int32), values) for name, values in columns.items()}
    return pa.table({"id": [f"{prefix}:{first + k:07d}" for k in range(count)]} | lists)


def write(folder, count, *, seed=0, prefix="synthetic"):
    """Write so many works as melody tables, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    model, paths = chains(), []
    for first in range(0, count, WORKS_PER_FILE):
        paths.append(folder / f"{prefix}-{first:08d}.parquet")
        works = table(min(WORKS_PER_FILE, count - first), seed=seed, first=first, prefix=prefix, model=model)
        pq.write_table(works, paths[-1], row_group_size=5000, compression="zstd")
    return paths


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]), seed=int(sys.argv[3]) if len(sys.argv) > 3 else 0)
