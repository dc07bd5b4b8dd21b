"""How long the whole `find` command takes, for seeded phrases of the catalog's own works.

    python -m tests.benchmarks.finding CATALOG

`tests.benchmarks.filler` makes the works for a catalog of any size.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from screening.catalog.snapshot import Snapshot


def timed(catalog, pitch, *options):
    """The works found, and the wall-clock and CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        out, notes = Path(folder, "found.csv"), " ".join(map(str, pitch))
        command = [sys.executable, "-m", "screening", "find", catalog, "--notes", notes, "--out", out, *options]
        cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, time.monotonic() - wall
        return len(out.read_bytes().splitlines()) - 1, wall, cpu


def main(catalog):
    rng, shard = np.random.default_rng(0), Snapshot.open(catalog).shards[0]
    lines = [one.lines[0].pitch for one in shard.take(rng.integers(0, shard.works, 9))]
    for name, phrases, options in (
        ("7 notes", [pitch[5:12] for pitch in lines], ()),
        ("3 notes", [[64, 62, 60]], ()),
        ("12 notes, 2 differences", [lines[0][5:17]], ("--differences", "2")),
    ):
        runs = np.array([timed(catalog, phrase, *options) for phrase in phrases])
        for statistic in (np.median, np.max) if phrases[1:] else (np.max,):
            works, wall, cpu = statistic(runs, axis=0)
            print(f"{name}, {statistic.__name__}: {works:,.0f} works, {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1])
