"""The speed of the first paper's method: python -m tests.benchmarks.published"""

import resource
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from screening.reading.sources import find_sources, read_sources
from screening.similarity.published.representations import pitch_symbols
from screening.similarity.published.segments import cut, whole_distances
from tests.benchmarks.machine import cpu_seconds
from tests.benchmarks.page import print_rows
from tests.conftest import DATA

COURT, BACKGROUND = (DATA / "melodies" / f"{name}.parquet" for name in ("court", "background"))


def notes_in(path):
    return read_sources(find_sources([path])[0])[0].notes()


def full_segments(lines, count):
    """Some 7-note segments, as the kernel takes them and as bytes."""
    symbols, segments = pitch_symbols(lines.pitch, lines.start, "relative"), cut(lines.start, 7, 5)[1]
    segments = segments.take(np.flatnonzero(segments.size == 7)[:count])
    return (symbols, segments), [symbols[first : first + 7].tobytes() for first in segments.first]


def kernel_row(court, background):
    """Both get the same segments and unit costs. Each has its best of 15 turns, and rapidfuzz its better order."""
    (ours, our_bytes), (theirs, their_bytes) = full_segments(court, 1000), full_segments(background, 10_000)
    kernel = partial(whole_distances, *ours, *theirs, unit=True)
    peer = partial(cdist, scorer=Levenshtein.distance, dtype=np.int8, workers=1)
    assert (kernel() == peer(our_bytes, their_bytes)).all()
    runs = (kernel, partial(peer, our_bytes, their_bytes), partial(peer, their_bytes, our_bytes))
    own, *others = np.min([[cpu_seconds(run) for run in runs] for _ in range(15)], axis=0)
    millions = len(our_bytes) * len(their_bytes) / 1e6
    measured = f"{min(others) / own:.1f}x ({millions / own:,.0f} against {millions / min(others):,.0f} million pairs/s)"
    return "Edit distances of 7-note segments, against rapidfuzz's cdist on one core", measured, "7x"


def command_row(pairs):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", "screening", *map(str, arguments)], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with TemporaryDirectory() as temporary:
        catalog, hits = Path(temporary, "catalog"), Path(temporary, "hits.csv")
        run("add", catalog, BACKGROUND)
        options = ("--method", "paper", "--exhaustive", "--top", 10, "--workers", 1, "--out", hits)
        before = run("screen", catalog, DATA / "paper" / "set1.parquet", *options)  # Compiles the kernels.
        seconds = run("screen", catalog, COURT, *options) - before
    what = "`screen --method paper --exhaustive --top 10`, court set against the background, whole command"
    return what, f"{pairs / seconds:,.0f} work pairs/s per core", "100,000"


def speed_rows():
    """Rows of what was measured, the figure and its target."""
    court, background = notes_in(COURT), notes_in(BACKGROUND)
    return [kernel_row(court, background), command_row(len(court) * len(background))]


if __name__ == "__main__":
    print_rows(speed_rows())
