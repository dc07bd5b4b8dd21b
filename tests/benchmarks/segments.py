"""Tunes FAISS's half of the prefilter on half of the borrowings, and measures it on the other half.

    python -m tests.benchmarks.segments [tune]

A borrowing is tuned on if its source is in an even row of the background, so no source is in both halves.
"""

import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

from screening import Catalog, Cluster
from screening.catalog import segments
from screening.catalog.index import fit_rarity, open_index
from screening.search import prefilter
from screening.similarity.encoding import histograms
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.windows import Windows
from tests.benchmarks import accuracy
from tests.benchmarks.page import print_rows, table

HOMES = {"SEGMENT_NOTES": histograms, "SEGMENT_STRIDE": histograms, "LISTS_READ": segments, "MOST_EQUAL": segments}
TRIALS = [
    {},
    *(
        {"SEGMENT_NOTES": notes, "SEGMENT_STRIDE": stride}
        for notes, stride in ((5, 5), (6, 4), (6, 5), (7, 5), (10, 7))
    ),
    {"LISTS_READ": 2},
    {"MOST_EQUAL": 8},
    *({"SEGMENTS": count} for count in (32, 64, 256)),
    {"NEIGHBOURS": 11},
]


def halves():
    """The borrowings to tune on, and the others. Each comes with its source's row."""
    rows = {work.id: row for row, work in enumerate(accuracy.works("background"))}
    pairs = [(query, rows[accuracy.planted()[query.id]["source_id"]]) for query in accuracy.works("borrowings")]
    return [[(query, row) for query, row in pairs if row % 2 == odd] for odd in (0, 1)]


@contextmanager
def background(**constants):
    with TemporaryDirectory() as folder, ExitStack() as patches:
        for name, value in constants.items():
            patches.enter_context(mock.patch.object(HOMES.get(name, prefilter), name, value))
        catalog = Catalog.create(folder, cluster=Cluster(workers=1))
        catalog.add(accuracy.path("background"))
        yield catalog


def places(catalog, pairs):
    """Each source's place in what FAISS finds, from 0 or infinite, and the seconds that a search takes."""
    (shard,), found, seconds = catalog.snapshot.shards, [], 0
    index, rarity = open_index(shard, keep=False), fit_rarity(catalog.snapshot.shards)
    for query, row in pairs:
        codes = Probe(Windows.of_lines(query.lines).contours, 0, rarity).codes[: prefilter._quota(prefilter.SEGMENTS)]
        start = time.process_time()
        near = index.segments.nearest(codes, prefilter.NEIGHBOURS + 1)
        seconds += time.process_time() - start
        found.append(min(np.flatnonzero(index.windows.work[near] == row), default=np.inf))
    return np.array(found), seconds / len(pairs)


def tune():
    pairs, rows = halves()[0], []
    for constants in TRIALS:
        with background(**constants) as catalog:
            found, seconds = places(catalog, pairs)
            size = sum(path.stat().st_size for path in Path(catalog.snapshot.path).rglob("segments.*"))
        shares = (f"{fmean(found < most):.3f}" for most in (prefilter.NEAREST, np.inf))
        rows.append((constants or "as shipped", *shares, f"{seconds * 1000:.2f}", f"{size / 1e6:.1f}"))
    return table(("Setting", f"Source in the first {prefilter.NEAREST}", "Found at all", "ms a query", "MB"), rows)


def rows():
    """Places that neither half of the prefilter fills go to the first works. A source found so is not counted."""
    measured = []
    with background() as catalog, mock.patch.object(prefilter.patterns, "vote", lambda *given: None):
        for name, pairs in zip(("tuned on", "held out"), halves(), strict=True):
            results = catalog.screen([query for query, _ in pairs], evidence=False).queries
            flagged = np.array(
                [
                    any(
                        hit.flagged and hit.work_id == accuracy.planted()[one.query.id]["source_id"] for hit in one.hits
                    )
                    for one in results
                ]
            )
            share = fmean(flagged & np.isfinite(places(catalog, pairs)[0]))
            measured.append(
                (f"Flagged with FAISS alone, of the {len(pairs)} borrowings {name}", f"{share:.3f}", "0.85")
            )
    return measured


if __name__ == "__main__":
    print(tune()) if sys.argv[1:] == ["tune"] else print_rows(rows())
