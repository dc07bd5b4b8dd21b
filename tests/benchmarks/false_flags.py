"""How often `compare` flags unrelated pairs, and related ones.

python -m tests.benchmarks.false_flags
"""

from dataclasses import replace
from itertools import combinations
from statistics import fmean

import numpy as np
import pyarrow.parquet as pq

from screening import compare, read
from screening.notes import Line
from tests.benchmarks.page import table
from tests.conftest import DATA

PAIRS = 2000
SHORT_NOTES = 5, 30


def excerpt(work, rng):
    (line,) = work.lines
    notes = min(rng.integers(*SHORT_NOTES, endpoint=True), len(line))
    own = np.arange(notes) + rng.integers(0, len(line) - notes, endpoint=True)
    return replace(work, lines=(Line(line.name, line.pitch[own], line.onset[own], line.duration[own]),))


def pairs():
    rng = np.random.default_rng(0)
    for name, about in (("background", "mixed styles"), ("outsiders", "one style")):
        works = read(DATA / "melodies" / f"{name}.parquet")
        drawn = [[works[k] for k in rng.choice(len(works), 2, replace=False)] for _ in range(PAIRS)]
        yield f"unrelated, {about}, short", [[excerpt(work, rng) for work in two] for two in drawn]
        yield f"unrelated, {about}, whole", drawn
    for name in ("court", "families", "versions"):
        path = DATA / "melodies" / f"{name}.parquet"
        groups = {row["id"]: row["group"] for row in pq.read_table(path, columns=["id", "group"]).to_pylist()}
        yield name, [(a, b) for a, b in combinations(read(path), 2) if groups[a.id] == groups[b.id]]


if __name__ == "__main__":
    rows = [(name, len(drawn), f"{fmean(compare(*two).flagged for two in drawn):.3f}") for name, drawn in pairs()]
    print(table(("Pairs", "Count", "Flagged"), rows))
